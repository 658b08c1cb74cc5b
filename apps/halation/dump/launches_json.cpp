#include <algorithm>

#include "dump/recorder.h"
#include "json.h"

namespace halation::dump {
namespace {

Json json_of(const Recording& recording, const trace::Launch& launch) {
    Json arguments = Json::array();
    for (const ShownArgument& argument : shown_arguments(recording, launch)) {
        arguments.push_back({{"name", argument.name},
                             {"type", argument.type},
                             {"address_space", argument.address_space},
                             {"value", argument.value}});
    }
    return {{"program", recording.program_of(launch).name},
            {"kernel", launch.kernel},
            {"global_size", launch.global_size},
            {"local_size", launch.local_size},
            {"global_offset", launch.offset},
            {"local_memory_bytes", local_bytes(launch)},
            {"arguments", arguments}};
}

}  // namespace

std::string launches_json(const Recording& recording) {
    Json json = {{"device", recording.device()},
                 {"queue_devices", recording.queue_devices},
                 {"programs", Json::array()},
                 {"buffer_bytes", recording.buffer_bytes},
                 {"launches", Json::array()},
                 {"transfers", Json::array()},
                 {"device_copies", Json::array()},
                 {"not_replayed", Json::array()},
                 {"replay_limit_reached", recording.replay_limit.empty() ? Json() : Json(recording.replay_limit)},
                 {"unlisted_calls", recording.unlisted_events}};
    for (const Build& build : recording.builds) {
        json["programs"].push_back({{"name", recording.programs[build.program].name},
                                    {"options", build.options},
                                    {"build_ms", build.milliseconds},
                                    {"failed", build.failed}});
    }
    for (const auto& [gap, count] : recording.gaps) {
        json["not_replayed"].push_back({{"call", gap.first}, {"reason", gap.second}, {"count", count}});
    }
    std::size_t order = 0;
    for (const Event& event : recording.events) {
        const auto add = [&](const char* list, const Json& facts) {
            Json entry = {{"order", order++},
                          {"queue", event.queue},
                          {"start_ms", event.start_ms - recording.events.front().start_ms},
                          {"ms", event.milliseconds}};
            entry.update(facts);
            json[list].push_back(std::move(entry));
        };
        if (const auto* launch = std::get_if<trace::Launch>(&event.action)) {
            add("launches", json_of(recording, *launch));
        } else if (const auto* transfer = std::get_if<trace::Transfer>(&event.action)) {
            add("transfers", {{"direction", transfer->to_device ? "upload" : "download"},
                              {"buffer", transfer->buffer},
                              {"what", transfer->what},
                              {"bytes", transfer->region.bytes()}});
        } else if (const auto* copy = std::get_if<trace::Copy>(&event.action)) {
            add("device_copies", {{"from", copy->from}, {"to", copy->to}, {"bytes", copy->source.bytes()}});
        } else if (const auto* fill = std::get_if<trace::Fill>(&event.action)) {
            add("device_copies", {{"from", "a pattern"}, {"to", fill->buffer}, {"bytes", fill->region.bytes()}});
        }
    }
    return text_of(json);
}

}  // namespace halation::dump

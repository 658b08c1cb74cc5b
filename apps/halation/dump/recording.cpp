// Describes a recording, in words and in JSON.
#include "dump/recording.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "json.h"

namespace halation::dump {
namespace {

using Kind = trace::Argument::Kind;

std::string value_of(const trace::Argument& argument, const inspect::Parameter& parameter) {
    switch (argument.kind) {
        case Kind::buffer:
            return fmt::format("buffer {}", argument.number);
        case Kind::local:
            return fmt::format("{} bytes", argument.number);
        case Kind::scalar:
            return fmt::format("{}", fmt::join(inspect::numbers_in(argument.bytes, parameter.type), " "));
        case Kind::opaque:
            break;
    }
    return "not recorded";
}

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

std::string Recording::device() const {
    const auto launch = std::ranges::find_if(
        events, [](const Event& event) { return std::holds_alternative<trace::Launch>(event.action); });
    return queue_devices.empty() ? "" : queue_devices[launch != events.end() ? launch->queue : 0];
}

std::vector<ShownArgument> shown_arguments(const Recording& recording, const trace::Launch& launch) {
    // Source that chooses between kernels of one name by `#if`, or makes arguments by macros, may have none that fits.
    const std::vector<inspect::KernelSignature>& kernels = recording.program_of(launch).kernels;
    const auto kernel = std::ranges::find_if(kernels, [&](const inspect::KernelSignature& each) {
        return each.name == launch.kernel && each.parameters.size() == launch.arguments.size();
    });
    std::vector<ShownArgument> shown;
    for (const trace::Argument& argument : launch.arguments) {
        const inspect::Parameter parameter =
            kernel != kernels.end() ? kernel->parameters[shown.size()] : inspect::Parameter();
        shown.push_back({parameter, value_of(argument, parameter)});
    }
    return shown;
}

std::string why_not_replayable(const Recording& recording, const trace::Launch& launch) {
    if (recording.program_of(launch).form == trace::NewProgram::Form::other) {
        return "its program comes from clLinkProgram, clCreateProgramWithIL or clCreateProgramWithBuiltInKernels";
    }
    return std::ranges::count(launch.arguments, Kind::opaque, &trace::Argument::kind) != 0
               ? "an argument is not a number, a buffer or local memory"
               : "";
}

std::uint64_t local_bytes(const trace::Launch& launch) {
    std::uint64_t bytes = 0;
    for (const trace::Argument& argument : launch.arguments) {
        bytes += argument.kind == Kind::local ? argument.number : 0;
    }
    return bytes;
}

std::string work_sizes(const trace::Launch& launch) {
    auto dimensions = std::ssize(launch.global_size);
    while (dimensions > 1 && launch.global_size[dimensions - 1] == 1) {
        --dimensions;
    }
    const auto product = [&](const std::vector<std::uint64_t>& sizes) {
        return fmt::format("{}", fmt::join(sizes.begin(), sizes.begin() + dimensions, " x "));
    };
    return fmt::format("{} work-items in groups of {}", product(launch.global_size),
                       launch.local_size.empty() ? "the driver's choice" : product(launch.local_size));
}

inspect::Notes notes_on(const Recording& recording, const std::string& program) {
    const auto named = std::ranges::find(recording.programs, program, &Program::name);
    inspect::Notes notes = named != recording.programs.end() ? named->formulas : inspect::Notes();
    for (const auto& [key, use] : recording.kernels) {
        if (recording.programs[key.first].name != program) {
            continue;
        }
        inspect::KernelNotes& kernel = notes[key.second];
        kernel.remarks.push_back(fmt::format(
            "{}: {}.", use.total.count == 1 ? "Its launch" : fmt::format("The first of {} launches", use.total.count),
            work_sizes(use.first)));
        const std::vector<ShownArgument> parameters = shown_arguments(recording, use.first);
        for (std::size_t index = 0; index < parameters.size(); ++index) {
            const ShownArgument& parameter = parameters[index];
            if (use.first.arguments[index].kind != Kind::buffer) {
                kernel.values[parameter.name] = parameter.value;
            } else if (use.tables.contains(index) && parameter.is_const) {
                kernel.tables[parameter.name] = inspect::numbers_in(use.tables.at(index), parameter.type);
            }
        }
    }
    return notes;
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view several) {
    return fmt::format("{} {}", count, count == 1 ? one : several);
}

std::uint32_t digest_of(std::string_view bytes) {
    std::uint32_t hash = 2166136261U;
    for (const unsigned char byte : bytes) {
        hash = (hash ^ byte) * 16777619U;
    }
    return hash;
}

std::string launches_json(const Recording& recording, std::uint32_t data_crc) {
    Json json = {{"device", recording.device()},
                 {"queue_devices", recording.queue_devices},
                 {"programs", Json::array()},
                 {"buffer_bytes", recording.buffer_bytes},
                 {"launches", Json::array()},
                 {"transfers", Json::array()},
                 {"device_copies", Json::array()},
                 {"not_replayed", Json::array()},
                 {"replay_limit_reached", recording.replay_limit.empty() ? Json() : Json(recording.replay_limit)},
                 {"unlisted_calls", recording.unlisted_events},
                 {"replay_bin_crc32", data_crc}};
    for (const trace::Build& build : recording.builds) {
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

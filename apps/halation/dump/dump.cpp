#include "dump/dump.h"

#include <fmt/core.h>

#include "halation/error.h"
#include "inspect/readable/readable.h"
#include "json.h"
#include "opencl/context.h"
#include "whole_files.h"

namespace halation::dump {
namespace {

Json json_of(const Recording& recording, const std::string& device_name) {
    Json json = {{"device", device_name},
                 {"programs", Json::array()},
                 {"buffer_bytes", recording.buffer_bytes},
                 {"launches", Json::array()},
                 {"transfers", Json::array()}};
    for (const BuiltProgram& program : recording.programs) {
        json["programs"].push_back(
            {{"name", program.name}, {"options", program.options}, {"build_ms", program.milliseconds}});
    }
    for (std::size_t order = 0; order < recording.events.size(); ++order) {
        if (const auto* copy = std::get_if<Copy>(&recording.events[order])) {
            json["transfers"].push_back({{"order", order},
                                         {"direction", copy->to_device ? "upload" : "download"},
                                         {"buffer", copy->buffer},
                                         {"what", copy->what},
                                         {"bytes", copy->bytes},
                                         {"ms", copy->milliseconds}});
            continue;
        }
        const auto& launch = std::get<opencl::Launch>(recording.events[order]);
        Json arguments = Json::array();
        for (const ShownArgument& argument : shown_arguments(recording, launch)) {
            arguments.push_back({{"name", argument.name},
                                 {"type", argument.type},
                                 {"address_space", argument.address_space},
                                 {"value", argument.value}});
        }
        json["launches"].push_back({{"order", order},
                                    {"program", launch.program},
                                    {"kernel", launch.kernel},
                                    {"global_size", launch.global_size},
                                    {"local_size", launch.local_size},
                                    {"local_memory_bytes", launch.local_bytes},
                                    {"ms", launch.milliseconds},
                                    {"arguments", arguments}});
    }
    return json;
}

}  // namespace

Device open_recorded(std::string_view selector, std::shared_ptr<Recorder> recorder) {
    return opencl::Access::device_for(
        std::make_shared<opencl::Context>(opencl::find_device(selector), std::move(recorder)));
}

ChosenDevice::ChosenDevice(const CommandLine& line, Backend backend) : folder_(line.value("--dump-opencl")) {
    if (backend != Backend::opencl) {
        return;
    }
    const std::filesystem::path edits = line.value("--opencl-source");
    if (line.has("--opencl-source") && !std::filesystem::is_directory(edits)) {
        throw Error(
            Error::Kind::data,
            fmt::format("--opencl-source {}: there is no such folder; --dump-opencl makes one", edits.string()));
    }
    if (!line.has("--dump-opencl") && edits.empty()) {
        device_ = Device::open(line.value("--device"));
        return;
    }
    std::ignore = opencl::find_device(line.value("--device"));
    if (std::error_code error;
        line.has("--dump-opencl") && !std::filesystem::create_directories(folder_, error) && error) {
        throw Error(Error::Kind::data, fmt::format("--dump-opencl {}: {}", folder_.string(), error.message()));
    }
    recorder_ = std::make_shared<Recorder>(edits, folder_.empty() ? "" : folder_ / "replay.bin");
    device_ = open_recorded(line.value("--device"), recorder_);
}

void ChosenDevice::finish() const {
    if (folder_.empty() || !device_) {
        return;
    }
    const Recording& recording = recorder_->recording();
    for (const BuiltProgram& program : recording.programs) {
        write_file(folder_ / (program.name + ".cl"), program.source);
        write_file(folder_ / (program.name + ".readable.cl"), inspect::readable_source(program.source));
    }
    write_file(folder_ / "launches.json", text_of(json_of(recording, device_->info().name)));
    write_file(folder_ / "replay.c", replay_source(recording, device_->info().name));
    recorder_->commit_data();
}

}  // namespace halation::dump

#include "dump/recorder.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "halation/error.h"
#include "messages.h"
#include "whole_files.h"

namespace halation::dump {

using Form = trace::NewProgram::Form;
using Kind = trace::Argument::Kind;

Recorder::Recorder(const std::filesystem::path& folder, int replay_mib)
    : folder_(folder), limit_(static_cast<std::uint64_t>(replay_mib) << 20U) {
    if (std::error_code error; !std::filesystem::create_directories(folder, error) && error) {
        throw Error(Error::Kind::data, fmt::format("--dump-opencl {}: {}", folder.string(), error.message()));
    }
    std::ignore = source_files_in(folder);
    data_.emplace(folder / "replay.bin");
}

void Recorder::add(const std::string& name, const trace::NewProgram& source, const std::string& built) {
    std::vector<Program>& programs = recording_.programs;
    const std::size_t index = std::ranges::find(programs, name, &Program::name) - programs.begin();
    if (index == programs.size()) {
        programs.push_back({name, source.form, built,
                            inspect::kernel_signatures(source.form == Form::text ? built : ""), source.bytes});
    }
    programs_[source.program] = index;
    if (source.form == Form::other) {
        add(trace::Build{source.program});
    }
}

void Recorder::add(trace::Build build) {
    if (!programs_.contains(build.program)) {
        return;
    }
    const trace::Id id = std::exchange(build.program, programs_.at(build.program));
    std::vector<trace::Build>& builds = recording_.builds;
    const auto same = std::ranges::find_if(builds, [&](const trace::Build& each) {
        return each.program == build.program && each.options == build.options && each.failed == build.failed;
    });
    builds_[id] = same - builds.begin();
    if (same == builds.end()) {
        builds.push_back(std::move(build));
    } else {
        same->milliseconds += build.milliseconds;
    }
}

void Recorder::add(const trace::Queue& queue) {
    queues_[queue.queue] = recording_.queue_devices.size();
    recording_.queue_devices.push_back(queue.device);
}

void Recorder::add(trace::Command command) {
    Total* total = nullptr;
    try {
        total = std::visit([&](auto& action) { return take(action); }, command.action);
    } catch (const trace::Gap& gap) {
        take(command.action.emplace<trace::Gap>(gap));
    }
    if (total != nullptr) {
        ++total->count;
        total->milliseconds += command.milliseconds;
        if (command.id != 0) {
            awaited_[command.id] = {total, recording_.events.size()};
        }
    }
    if (recording_.events.size() == most_listed_events) {
        ++recording_.unlisted_events;
        return;
    }
    command.queue = queues_.contains(command.queue) ? queues_.at(command.queue) : 0;
    auto* transfer = std::get_if<trace::Transfer>(&recording_.events.emplace_back(std::move(command)).action);
    if (data_ && recording_.replay_limit.empty()) {
        add_to_replay(transfer);
    }
    if (transfer != nullptr) {
        std::string().swap(transfer->data);
    }
}

void Recorder::add(const std::vector<trace::Timing>& timings) {
    for (const trace::Timing& timing : timings) {
        if (const auto awaited = awaited_.extract(timing.command)) {
            awaited.mapped().total->milliseconds += timing.milliseconds;
            if (const std::size_t event = awaited.mapped().event; event < recording_.events.size()) {
                recording_.events[event].start_ms = timing.start_ms;
                recording_.events[event].milliseconds = timing.milliseconds;
            }
        }
    }
}

std::size_t Recorder::add(const inspect::HostCode& host) {
    std::size_t kernels = 0;
    for (Program& program : recording_.programs) {
        program.formulas = program.form == Form::text ? host.notes_on(program.own_source) : inspect::Notes();
        kernels += program.formulas.size();
    }
    return kernels;
}

void Recorder::forget_commands() {
    recording_.events.clear();
    recording_.kernels.clear();
    recording_.uploads = recording_.downloads = recording_.device_copies = {};
}

const std::string& Recorder::name_of(trace::Id program) const {
    return recording_.programs[programs_.at(program)].name;
}

void Recorder::add_to_replay(const trace::Transfer* transfer) {
    if (recording_.replayed_events == most_replayed_events) {
        recording_.replay_limit = fmt::format("{} calls", most_replayed_events);
    } else if (transfer != nullptr &&
               (transfer->region.bytes() > room() || transfer->data.size() != transfer->region.bytes())) {
        recording_.replay_limit = fmt::format("{} MiB of data", limit_ >> 20U);
    } else {
        ++recording_.replayed_events;
        if (transfer != nullptr && data_) {
            data_bytes_ += transfer->data.size();
            data_crc_ =
                crc32_z(data_crc_, reinterpret_cast<const Bytef*>(transfer->data.data()), transfer->data.size());
            data_->write(transfer->data);
        }
    }
}

std::size_t Recorder::index_of(trace::Id buffer, const std::string& call) const {
    return buffers_.contains(buffer) ? buffers_.at(buffer)
                                     : throw trace::Gap{call, "the making of its buffer was not seen"};
}

Total* Recorder::take(trace::Allocation& allocation) {
    allocation.parent = allocation.parent != 0 ? buffers_.at(allocation.parent) + 1 : 0;
    allocation.buffer = buffers_[allocation.buffer] = recording_.buffer_bytes.size();
    recording_.buffer_bytes.push_back(allocation.bytes);
    return nullptr;
}

Total* Recorder::take(trace::Release& release) {
    const trace::Id id = std::exchange(release.buffer, buffers_.at(release.buffer));
    buffers_.erase(id);
    small_uploads_.erase(release.buffer);
    return nullptr;
}

Total* Recorder::take(trace::Transfer& transfer) {
    transfer.buffer = index_of(transfer.buffer, transfer.what);
    if (transfer.to_device) {
        const bool is_table = transfer.region.bytes() <= trace::small_upload_bytes &&
                              transfer.region.bytes() == recording_.buffer_bytes[transfer.buffer];
        small_uploads_.erase(transfer.buffer);
        if (is_table) {
            small_uploads_[transfer.buffer] = transfer.data;
        }
    }
    Total& total = transfer.to_device ? recording_.uploads : recording_.downloads;
    total.bytes += transfer.region.bytes();
    return &total;
}

Total* Recorder::take(trace::Copy& copy) {
    copy.from = index_of(copy.from, "clEnqueueCopyBuffer");
    small_uploads_.erase(copy.to = index_of(copy.to, "clEnqueueCopyBuffer"));
    recording_.device_copies.bytes += copy.source.bytes();
    return &recording_.device_copies;
}

Total* Recorder::take(trace::Fill& fill) {
    small_uploads_.erase(fill.buffer = index_of(fill.buffer, "clEnqueueFillBuffer"));
    recording_.device_copies.bytes += fill.region.bytes();
    return &recording_.device_copies;
}

Total* Recorder::take(trace::Launch& launch) {
    if (!builds_.contains(launch.program)) {
        throw trace::Gap{"clEnqueueNDRangeKernel of " + launch.kernel, "the making of its program was not seen"};
    }
    launch.program = builds_.at(launch.program);
    for (trace::Argument& argument : launch.arguments) {
        if (argument.kind == Kind::buffer) {
            const auto buffer = buffers_.find(argument.number);
            argument = buffer != buffers_.end() ? trace::Argument{Kind::buffer, buffer->second} : trace::Argument{};
        }
    }
    if (const std::string reason = why_not_replayable(recording_, launch); !reason.empty()) {
        ++recording_.gaps[{"clEnqueueNDRangeKernel of " + launch.kernel, reason}];
    }
    KernelUse& use = recording_.kernels[{recording_.builds[launch.program].program, launch.kernel}];
    if (use.total.count == 0) {
        use.first = launch;
        for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
            const trace::Argument& argument = launch.arguments[index];
            if (argument.kind == Kind::buffer && small_uploads_.contains(argument.number)) {
                use.tables[index] = small_uploads_.at(argument.number);
            }
        }
    }
    return &use.total;
}

Total* Recorder::take(trace::Gap& gap) {
    ++recording_.gaps[{gap.call, gap.reason}];
    return nullptr;
}

void Recorder::finish() {
    if (!data_) {
        return;
    }
    std::map<std::string, DumpedSource> sources;
    std::map<std::filesystem::path, std::string> files;
    const std::map<std::string, ProgramFiles> present = source_files_in(folder_);
    for (const Program& program : recording_.programs) {
        if (program.form == Form::binary) {
            files[folder_ / program.file_name()] = program.source;
        } else if (program.form == Form::text) {
            const std::string readable =
                inspect::readable_source(program.own_source, notes_on(recording_, program.name));
            // An edit that came from another folder is written out, unless this one has an edit of its own.
            const auto files_here = present.find(program.name);
            const bool has_edit =
                files_here != present.end() && files_here->second.readable && files_here->second.readable->is_edited;
            sources[program.file_name()] = {program.own_source, has_edit ? program.own_source : program.source};
            sources[program.name + ".readable.cl"] = {readable, readable};
        }
    }
    files.merge(files_keeping_edits(folder_, sources));
    files[folder_ / "launches.json"] = launches_json(recording_, data_crc_);
    files[folder_ / "replay.c"] = replay_source(recording_, sources);
    data_->flush();
    write_files(files);
    data_->commit();
    if (!recording_.replay_limit.empty()) {
        say("note", fmt::format("the replay stops at its limit of {}; later calls were recorded without data",
                                recording_.replay_limit));
    }
}

}  // namespace halation::dump

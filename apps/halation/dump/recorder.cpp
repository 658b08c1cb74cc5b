#include "dump/recorder.h"

#include <fmt/format.h>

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
    data_.emplace(folder / "replay.bin");
}

void Recorder::add(const std::string& name, const trace::NewProgram& source) {
    std::vector<Program>& programs = recording_.programs;
    const std::size_t index = std::ranges::find(programs, name, &Program::name) - programs.begin();
    if (index == programs.size()) {
        programs.push_back({name, source.form, source.bytes,
                            inspect::kernel_signatures(source.form == Form::text ? source.bytes : "")});
    }
    programs_[source.program] = index;
    if (source.form == Form::other) {
        add(trace::Build{source.program});
    }
}

void Recorder::add(const trace::Build& build) {
    if (!programs_.contains(build.program)) {
        return;
    }
    const Build added{programs_.at(build.program), build.options, build.milliseconds, build.failed};
    std::vector<Build>& builds = recording_.builds;
    const auto same = std::ranges::find_if(builds, [&](const Build& each) {
        return each.program == added.program && each.options == added.options && each.failed == added.failed;
    });
    builds_[build.program] = same - builds.begin();
    if (same == builds.end()) {
        builds.push_back(added);
    } else {
        same->milliseconds += added.milliseconds;
    }
}

void Recorder::add(const trace::Queue& queue) {
    queues_[queue.queue] = recording_.queue_devices.size();
    recording_.queue_devices.push_back(queue.device);
}

void Recorder::add(trace::Command command) {
    if (std::optional<trace::Gap> gap = gap_in(command.action)) {
        command.action = std::move(*gap);
    }
    Total* total = std::visit([&](auto& action) { return take(action); }, command.action);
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
    const std::size_t queue = queues_.contains(command.queue) ? queues_.at(command.queue) : 0;
    Event& event =
        recording_.events.emplace_back(Event{std::move(command.action), queue, command.start_ms, command.milliseconds});
    if (data_ && recording_.replay_limit.empty()) {
        add_to_replay(event);
    }
    if (auto* transfer = std::get_if<trace::Transfer>(&event.action)) {
        std::string().swap(transfer->data);
    }
}

void Recorder::add(const trace::Timing& timing) {
    if (const auto awaited = awaited_.extract(timing.command)) {
        awaited.mapped().total->milliseconds += timing.milliseconds;
        if (const std::size_t event = awaited.mapped().event; event < recording_.events.size()) {
            recording_.events[event].start_ms = timing.start_ms;
            recording_.events[event].milliseconds = timing.milliseconds;
        }
    }
}

void Recorder::forget_commands() {
    recording_.events.clear();
    recording_.kernels.clear();
    recording_.uploads = recording_.downloads = recording_.device_copies = {};
}

const std::string& Recorder::name_of(trace::Id program) const {
    return recording_.programs[programs_.at(program)].name;
}

void Recorder::add_to_replay(Event& event) {
    const auto* transfer = std::get_if<trace::Transfer>(&event.action);
    if (recording_.replayed_events == most_replayed_events) {
        recording_.replay_limit = fmt::format("{} calls", most_replayed_events);
    } else if (transfer != nullptr &&
               (transfer->region.bytes() > room() || transfer->data.size() != transfer->region.bytes())) {
        recording_.replay_limit = fmt::format("{} MiB of data", limit_ >> 20U);
    } else {
        ++recording_.replayed_events;
        if (transfer != nullptr && data_) {
            event.data_offset = std::exchange(data_bytes_, data_bytes_ + transfer->data.size());
            data_->write(transfer->data.data(), transfer->data.size());
        }
    }
}

std::optional<trace::Gap> Recorder::gap_in(const trace::Action& action) const {
    std::string call;
    std::vector<trace::Id> used;
    if (const auto* launch = std::get_if<trace::Launch>(&action)) {
        call = "clEnqueueNDRangeKernel of " + launch->kernel;
        if (!builds_.contains(launch->program)) {
            return trace::Gap{call, "the making of its program was not seen"};
        }
    } else if (const auto* transfer = std::get_if<trace::Transfer>(&action)) {
        call = transfer->what;
        used = {transfer->buffer};
    } else if (const auto* copy = std::get_if<trace::Copy>(&action)) {
        call = "clEnqueueCopyBuffer";
        used = {copy->from, copy->to};
    } else if (const auto* fill = std::get_if<trace::Fill>(&action)) {
        call = "clEnqueueFillBuffer";
        used = {fill->buffer};
    }
    if (std::ranges::all_of(used, [&](trace::Id buffer) { return buffers_.contains(buffer); })) {
        return std::nullopt;
    }
    return trace::Gap{call, "the making of its buffer was not seen"};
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
    transfer.buffer = buffers_.at(transfer.buffer);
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
    copy.from = buffers_.at(copy.from);
    small_uploads_.erase(copy.to = buffers_.at(copy.to));
    recording_.device_copies.bytes += copy.source.bytes();
    return &recording_.device_copies;
}

Total* Recorder::take(trace::Fill& fill) {
    small_uploads_.erase(fill.buffer = buffers_.at(fill.buffer));
    recording_.device_copies.bytes += fill.region.bytes();
    return &recording_.device_copies;
}

Total* Recorder::take(trace::Launch& launch) {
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
    for (std::size_t index = 0; index < recording_.programs.size(); ++index) {
        const Program& program = recording_.programs[index];
        if (program.form == Form::text) {
            write_file(folder_ / (program.name + ".readable.cl"),
                       inspect::readable_source(program.source, notes_on(recording_, index)));
        }
        if (program.form != Form::other) {
            write_file(folder_ / program.file_name(), program.source);
        }
    }
    write_file(folder_ / "launches.json", launches_json(recording_));
    write_file(folder_ / "replay.c", replay_source(recording_));
    data_->commit();
    if (!recording_.replay_limit.empty()) {
        say("note", fmt::format("the replay stops at its limit of {}; later calls were recorded without data",
                                recording_.replay_limit));
    }
}

}  // namespace halation::dump

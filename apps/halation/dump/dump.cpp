#include "dump/dump.h"

#include <fmt/format.h>

#include <chrono>

#include "core/words.h"
#include "halation/error.h"
#include "messages.h"
#include "opencl/context.h"
#include "opencl/halide_hooks.h"

namespace halation::dump {
namespace {

using Kind = trace::Argument::Kind;

constexpr trace::Id only_queue = 1;

trace::Id id_of(int buffer) {
    return static_cast<trace::Id>(buffer) + 1;
}

std::string text_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A dump of another release may hold programs that this one does not have.
void refuse_unknown_programs(const Edits& edits) {
    for (const auto& [program, file] : edits.files()) {
        try {
            std::ignore = opencl::embedded_source(program);
        } catch (const std::exception&) {
            throw Error(
                Error::Kind::data,
                fmt::format("{} cannot run, since this version has no OpenCL program called {}; make a new dump "
                            "with --dump-opencl, and carry the edit over",
                            file.path.string(), program));
        }
    }
}

}  // namespace

std::string Watcher::source_to_build(const std::string& program, std::string_view embedded) {
    const trace::Id id = programs_.try_emplace(program, programs_.size() + 1).first->second;
    const trace::Source source{id, trace::Source::Form::text, edits.source_for(program, embedded)};
    recorder.add(program, source);
    return source.bytes;
}

void Watcher::built(const std::string& program, const std::string& options, double milliseconds) {
    recorder.add(trace::Build{programs_.at(program), options, milliseconds});
}

void Watcher::created(int buffer, std::size_t bytes) {
    add_finished(trace::Allocation{id_of(buffer), bytes}, 0);
}

void Watcher::transferred(const opencl::Transfer& transfer) {
    const std::size_t bytes = transfer.bytes.size();
    const bool keeps = bytes <= std::max(recorder.room(), trace::small_upload_bytes);
    add_finished(trace::Transfer{transfer.to_device, id_of(transfer.buffer), trace::Region::range(0, bytes),
                                 transfer.what, keeps ? text_of(transfer.bytes) : ""},
                 transfer.milliseconds);
}

void Watcher::launching(const std::string& program, const std::string& kernel) {
    if (const auto& misfits = edits.misfits(program); misfits.contains(kernel)) {
        throw Error(Error::Kind::data, misfits.at(kernel));
    }
}

void Watcher::launched(const opencl::Launch& launch) {
    trace::Launch call{.program = programs_.at(launch.program),
                       .kernel = launch.kernel,
                       .global_size = {launch.global_size.begin(), launch.global_size.end()},
                       .local_size = {launch.local_size.begin(), launch.local_size.end()}};
    for (const opencl::Launch::Argument& argument : launch.arguments) {
        call.arguments.push_back(argument.buffer ? trace::Argument{Kind::buffer, id_of(*argument.buffer)}
                                                 : trace::Argument{Kind::scalar, 0, text_of(argument.value)});
    }
    call.arguments.push_back({Kind::local, launch.local_bytes});
    add_finished(std::move(call), launch.milliseconds);
}

void Watcher::add_finished(trace::Action action, double milliseconds) {
    const std::chrono::duration<double, std::milli> now = std::chrono::steady_clock::now().time_since_epoch();
    recorder.add(trace::Command{std::move(action), 0, only_queue, now.count() - milliseconds, milliseconds});
}

Device open_watched(std::string_view selector, const std::shared_ptr<Watcher>& watcher) {
    Device device =
        opencl::Access::device_for(std::make_shared<opencl::Context>(opencl::find_device(selector), watcher));
    watcher->recorder.add(trace::Queue{only_queue, device.info().name});
    return device;
}

ChosenDevice::ChosenDevice(const CommandLine& line, Backend backend) {
    if (backend != Backend::opencl) {
        return;
    }
    if (!line.has("--dump-opencl") && !line.has("--opencl-source")) {
        device_ = Device::open(line.value("--device"));
        return;
    }
    watcher_ = std::make_shared<Watcher>();
    if (line.has("--opencl-source")) {
        watcher_->edits = Edits(line.value("--opencl-source"));
        refuse_unknown_programs(watcher_->edits);
    }
    // No folder is made for a device that is not there.
    std::ignore = opencl::find_device(line.value("--device"));
    if (line.has("--dump-opencl")) {
        watcher_->recorder = Recorder(line.value("--dump-opencl"));
    }
    device_ = open_watched(line.value("--device"), watcher_);
}

void ChosenDevice::finish() const {
    if (!watcher_) {
        return;
    }
    watcher_->recorder.finish();
    for (const auto& [program, file] : watcher_->edits.files()) {
        if (!file.is_used && trimmed(file.text) != trimmed(opencl::embedded_source(program))) {
            say("note", fmt::format("{} did not run, since this chain does not use that program", file.path.string()));
        }
    }
}

}  // namespace halation::dump

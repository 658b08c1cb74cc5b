#include "chosen_device.h"

#include "core/words.h"
#include "messages.h"
#include "opencl/context.h"
#include "opencl/halide_hooks.h"

namespace halation {
namespace {

/// A dump of another release may hold programs that this one does not have.
void refuse_unknown_programs(const dump::Edits& edits) {
    for (const auto& [program, file] : edits.files()) {
        try {
            std::ignore = file.as_dumped || is_printed_name(program) ? "" : opencl::embedded_source(program);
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

ChosenDevice::ChosenDevice(const CommandLine& line, Backend backend) {
    if (backend != Backend::opencl) {
        return;
    }
    if (!line.has("--dump-opencl") && !line.has("--opencl-source")) {
        device_ = Device::open(line.value("--device"));
        return;
    }
    if (line.has("--opencl-source")) {
        edits_ = dump::Edits(line.value("--opencl-source"));
        refuse_unknown_programs(edits_);
    }
    // No folder is made for a device that is not there.
    std::ignore = opencl::find_device(line.value("--device"));
    if (line.has("--dump-opencl")) {
        recorder_ = dump::Recorder(line.value("--dump-opencl"));
    }
    device_ = open_watched(line.value("--device"), recorder_, edits_);
}

void ChosenDevice::finish() {
    recorder_.finish();
    for (const auto& [program, file] : edits_.files()) {
        const bool is_edited = file.as_dumped ? file.is_edited
                               : is_printed_name(program)
                                   ? printed_name(file.text) != program
                                   : trimmed(file.text) != trimmed(opencl::embedded_source(program));
        if (!file.is_used && is_edited) {
            say("note", fmt::format("{} did not run, since this chain does not use that program", file.path.string()));
        }
    }
}

}  // namespace halation

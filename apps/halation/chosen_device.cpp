#include "chosen_device.h"

#include "core/backends.h"
#include "core/words.h"
#include "cuda/driver.h"
#include "gpu/halide_hooks.h"
#include "messages.h"
#include "opencl/driver.h"
#include "steps/generated.h"

namespace halation {
namespace {

/// Without a record of what was dumped, by the program's own source, if that is known.
bool is_edited(const std::string& program, const dump::SourceFile& file) {
    if (file.as_dumped || file.is_edited || program.starts_with(jit_kernel_name(0))) {
        return file.is_edited;
    }
    return is_printed_name(program) ? printed_name(file.text) != program
                                    : trimmed(file.text) != trimmed(gpu::embedded_source(program));
}

/// A dump of another release may hold programs that this one does not have.
void refuse_unknown_programs(const dump::Edits& edits) {
    for (const auto& [program, file] : edits.files()) {
        const bool is_made_here = is_printed_name(program) || program.starts_with(jit_kernel_name(0));
        try {
            std::ignore = is_made_here || (file.as_dumped && !file.is_edited) ? "" : gpu::embedded_source(program);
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
    if (!is_gpu(backend)) {
        return;
    }
    const bool is_cuda = backend == Backend::cuda;
    const std::string selector = line.value("--device");
    if (!line.has("--dump-opencl") && !line.has("--opencl-source")) {
        device_ = is_cuda ? Device::open_cuda(selector) : Device::open(selector);
        return;
    }
    if (line.has("--opencl-source")) {
        edits_ = dump::Edits(line.value("--opencl-source"));
        refuse_unknown_programs(edits_);
    }
    // No folder is made for a device that is not there.
    is_cuda ? void(cuda::find_device(selector)) : void(opencl::find_device(selector));
    if (line.has("--dump-opencl")) {
        recorder_ = dump::Recorder(line.value("--dump-opencl"));
    }
    device_ = open_watched(backend, selector, recorder_, edits_);
}

void ChosenDevice::finish() {
    recorder_.finish();
    for (const auto& [program, file] : edits_.files()) {
        if (!file.is_used && is_edited(program, file)) {
            say("note", fmt::format("{} did not run, since this chain does not use that program", file.path.string()));
        }
    }
}

}  // namespace halation

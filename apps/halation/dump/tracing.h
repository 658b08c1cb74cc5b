#pragma once

#include <set>

#include "dump/edits.h"
#include "dump/recorder.h"
#include "halation/filter.h"

/// The two ways by which OpenCL calls reach a recorder. Both build edited source where there is some.
namespace halation::dump {

// watcher.cpp: from Halation's own runtime.

/// A device with a context of its own. Nothing may run on it once `recorder` or `edits` is gone.
[[nodiscard]] Device open_watched(Backend backend, std::string_view selector, Recorder& recorder, Edits& edits);

// tracer.cpp: from the layer in other processes.

/// A traced program's name: its first kernel's Func or name, and a digest of its source. The digest leaves out comments
/// and the numbers of Halide's temporaries, which depend on what else the process has compiled.
[[nodiscard]] std::string program_name(const trace::NewProgram& source);

struct Outcome {
    int status = 0;  ///< As `waitpid` gives it.
    std::size_t processes = 0;
    std::size_t still_running = 0;
    /// Messages on edits that were refused or did not build.
    std::set<std::string> refusals = {};
};

/// Runs a program, and records its processes' calls until it ends. Throws if the recorder failed, as on a full disk.
[[nodiscard]] Outcome trace_program(const std::vector<std::string>& words, Recorder& recorder, Edits& edits);

// traced_program.cpp

/// Changes this process's environment so that its children load the layer. Throws if the layer is missing, or if the
/// system's OpenCL loader cannot be made to use it.
void pass_layer_to_children();

/// The program shares this process's standard streams, and gets the signals that are sent here. Returns its status.
[[nodiscard]] int run_program(const std::vector<std::string>& words);

/// Ends this process by the signal that ended the program.
[[noreturn]] void die_of(int signal);

}  // namespace halation::dump

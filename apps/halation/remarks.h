#pragma once

#include "command_line.h"
#include "halation/files.h"

/// What a run tells the user on standard error besides errors and notes.
namespace halation {

/// Says so, once a process, if a kernel that was given without a divisor turns most of an image white.
void hint_at_washed_out_kernels(const CommandLine& line, const Chain& chain, const Options& options);

/// For `--verbose`.
void describe_run(const Chain& chain, const Options& options, const io::FileReport& file);

}  // namespace halation

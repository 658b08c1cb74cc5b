#pragma once

#include "files/filter_files.h"
#include "files/stream.h"

/// What a run tells the user on standard error besides errors and notes.
namespace halation::files {

/// Says so, once a process, if a kernel that was given without a divisor turns most of an image white.
void hint_at_washed_out_kernels(const Job& job);

/// For `--verbose`.
void describe_run(const Job& job, const Shape& input, const Filter& filter, const StreamTimes& times, double total_ms);

}  // namespace halation::files

#pragma once

#include "command_line.h"
#include "halation/files.h"

/// What a run tells the user on standard error besides errors and notes.
namespace halation {

/// Names likely mistakes in the stages' settings, once a process.
void say_hints(const Recipe& recipe, View view, SampleType output);

/// For `--verbose`.
void describe_run(const Recipe& recipe, const Options& options, const io::FileReport& file);

}  // namespace halation

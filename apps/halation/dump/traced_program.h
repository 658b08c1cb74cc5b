#pragma once

#include <string>
#include <vector>

namespace halation::dump {

/// Throws if the layer is missing, or if the system's OpenCL loader cannot be made to use it.
void check_that_tracing_works();

/// Runs a program with the layer, which reports to the socket of that name. The program shares this process's standard
/// streams, and gets the signals that are sent here. Returns its status as `waitpid` gives it.
[[nodiscard]] int run_traced(const std::vector<std::string>& words, const std::string& socket_name);

/// Ends this process by the signal that ended the program.
[[noreturn]] void die_of(int signal);

}  // namespace halation::dump

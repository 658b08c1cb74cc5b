#pragma once

#include <map>

#include "program/program.h"
#include "steps/tuned.h"

namespace halation {

/// The least and the greatest value of some params, by their names.
using Ranges = std::map<std::string, std::pair<double, double>>;

/// For each of the program's `in_flags`, with these ranges in place of its params' own. Throws a usage error for one
/// that a compiled function cannot work out.
[[nodiscard]] std::vector<Adjustable> adjustables_of(const program::Program& program, const Ranges& narrowed);

}  // namespace halation

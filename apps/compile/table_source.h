#pragma once

#include <string>

#include "dispatch/table.h"
#include "steps/sizes.h"

namespace halation::compile {

/// C for a `struct halation_piece`.
struct PieceSource {
    /// What must stand before it.
    std::string definitions;
    std::string initializer;
};

/// Each kernel is the function that has its code's name and `_argv`, and the rules are the array `rules_name`. A table
/// for a CPU has the `rooms` of each call's kernel, and one for OpenCL none. `name` is unique to this source.
[[nodiscard]] PieceSource piece_source(CallTable& table, const std::vector<int>& rooms, const std::string& rules_name,
                                       const std::string& name);
/// Defines the rules of a plan, which its tables for all instruction sets share.
[[nodiscard]] std::string size_rules_source(const SizeRules& sizes, const std::string& name);

}  // namespace halation::compile

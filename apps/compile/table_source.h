#pragma once

#include <string>

#include "dispatch/table.h"
#include "steps/sizes.h"

namespace halation::compile {

/// C that defines `name` as a constant `struct halation_filter`: the table, and the rules for its sizes. Each kernel is
/// the function that has its code's name and `_argv`.
[[nodiscard]] std::string table_source(const CallTable& table, const std::string& name);
/// Defines `halation_rules`, which all the tables of a filter share.
[[nodiscard]] std::string size_rules_source(const SizeRules& sizes);

}  // namespace halation::compile

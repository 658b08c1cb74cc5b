#pragma once

#include <string>

#include "dispatch/table.h"

namespace halation::compile {

/// C that defines `name` as a constant `struct halation_filter`: the table, and the rules for its sizes. Each kernel is
/// the function that has its code's name and `_argv`.
[[nodiscard]] std::string table_source(const CallTable& table, const std::string& name);

}  // namespace halation::compile

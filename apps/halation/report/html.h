#pragma once

#include <string>
#include <vector>

#include "dump/recording.h"

/// The parts of the report's page.
namespace halation::report {

[[nodiscard]] std::string escaped(std::string_view text);
/// `html` behind a title that the reader clicks on.
[[nodiscard]] std::string foldout(std::string_view title, const std::string& html, bool is_open = false);
[[nodiscard]] std::string argument_table(const std::vector<dump::ShownArgument>& arguments,
                                         std::string_view last_heading);

/// A drawing of when each transfer and launch ran, the totals, and a table of the calls.
[[nodiscard]] std::string timeline_section(const dump::Recording& run);

}  // namespace halation::report

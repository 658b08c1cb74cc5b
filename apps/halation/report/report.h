#pragma once

#include <optional>

#include "dump/recording.h"
#include "inspect/extract.h"

namespace halation::report {

struct Contents {
    std::string title;
    /// What was run on what, or why nothing was.
    std::string summary;
    std::vector<inspect::ProgramSource> programs;
    std::optional<dump::Recording> run = {};
};

/// One page that needs no network and has no script.
[[nodiscard]] std::string html_page(const Contents& contents);

// The parts of that page.

[[nodiscard]] std::string escaped(std::string_view text);
/// `html` behind a title that the reader clicks on.
[[nodiscard]] std::string foldout(std::string_view title, const std::string& html, bool is_open = false);
/// An outline of each kernel in OpenCL C from Halide: its GPU loops, and inside them the Funcs that it produces, its
/// arrays, loops and barriers, indented by what holds what. Empty for source that is not Halide's.
[[nodiscard]] std::string loop_nest_of(std::string_view source);
/// A drawing of when each transfer and launch ran, the totals, and a table of the calls.
[[nodiscard]] std::string timeline_section(const dump::Recording& run);

}  // namespace halation::report

#pragma once

#include <optional>

#include "inspect/extract.h"
#include "profile/profile.h"

namespace halation::report {

struct Contents {
    std::string title;
    /// What was run on what, or why nothing was.
    std::string summary;
    std::vector<inspect::ProgramSource> programs;
    std::optional<dump::Recording> run = {};
    profile::Yardstick yardstick = {};
    /// By program: what is known of its kernels without a run, and the edit that was built, as a unified difference.
    std::map<std::string, inspect::Notes> notes = {};
    std::map<std::string, std::string> edits = {};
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
/// Of a kernel's source, and escaped.
[[nodiscard]] std::string anchor_of(const std::string& program, const std::string& kernel);
/// A row for each kernel, with a link to its source.
[[nodiscard]] std::string profile_section(const dump::Recording& run, std::span<const profile::Kernel> kernels,
                                          const profile::Yardstick& yardstick);
/// A drawing of when each transfer and launch ran, the totals, and a table of the calls.
[[nodiscard]] std::string timeline_section(const dump::Recording& run, std::span<const profile::Kernel> kernels);

}  // namespace halation::report

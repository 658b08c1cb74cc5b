#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dump/recording.h"
#include "inspect/extract.h"

namespace halation::inspect {

struct ReportContents {
    std::string title;
    /// What was run on what, or why nothing was.
    std::string summary;
    std::vector<ProgramSource> programs;
    std::optional<dump::Recording> run = {};
};

/// One page that needs no network and has no script.
[[nodiscard]] std::string html_report(const ReportContents& contents);

/// The loops and allocations of a prebuilt pipeline, from Halide's statement. Empty for any other name.
[[nodiscard]] std::string_view loop_nest_of(std::string_view pipeline);

}  // namespace halation::inspect

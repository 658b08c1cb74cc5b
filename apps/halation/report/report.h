#pragma once

#include <optional>
#include <string>
#include <vector>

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

}  // namespace halation::report

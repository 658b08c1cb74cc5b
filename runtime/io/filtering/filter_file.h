#pragma once

#include "io/filtering/planning.h"

namespace halation::io {

/// With `keeps_format`, an output whose extension names no format gets the input's.
void run_job(const Job& job, const std::filesystem::path& input, const std::filesystem::path& output,
             bool keeps_format);

}  // namespace halation::io

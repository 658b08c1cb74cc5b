#pragma once

#include <string>

#include "steps/plan.h"

namespace halation::compile {

/// For `--jit`: the bytes of a shared library for this system, with a pipeline for each piece of the plan.
[[nodiscard]] std::string shared_library(const Plan& plan, Backend backend);

}  // namespace halation::compile

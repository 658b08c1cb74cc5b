#pragma once

#include <string>

#include "steps/plan.h"

namespace halation::compile {

/// For `--jit`: the bytes of a shared library for this system, with the kernels of the plan.
[[nodiscard]] std::string shared_library(const Plan& plan, int instruction_set, const std::string& terminal);

}  // namespace halation::compile

#pragma once

#include <vector>

#include "driver/sizes.h"
#include "steps/plan.h"

namespace halation {

/// For each value, how its size follows the input's. Each differs from its origin by as much as it does in the plan.
[[nodiscard]] std::vector<halation_size_rule> size_rules(const Plan& plan);

}  // namespace halation

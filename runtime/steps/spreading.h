#pragma once

#include <optional>

#include "steps/plan.h"

namespace halation {

/// For a formula that treats several channels alike: the one channel of this operand that it reads for all of them.
[[nodiscard]] std::optional<int> spread_channel(const Step& step, const Operand& operand);

/// The same plan for a CPU, where such a formula reads whole rows of samples. A `Spread` makes those of each operand
/// that it reads in another way.
[[nodiscard]] Plan with_spread_reads(const Plan& given);

}  // namespace halation

#pragma once

#include "dispatch/calls.h"
#include "driver/table.h"

namespace halation {

/// On a CPU most values live only within a tile, and are computed again by each pass that needs them. For each value,
/// this says whether it is kept for the whole request instead, and made first by a pass of its own.
[[nodiscard]] std::vector<bool> kept_values(const Calls& calls, std::span<const halation_kernel_call> kernel_calls);

}  // namespace halation

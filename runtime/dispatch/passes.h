#pragma once

#include <span>
#include <utility>
#include <vector>

#include "dispatch/calls.h"
#include "driver/table.h"

namespace halation {

/// Chooses how a CPU goes through the calls, and notes in `values` how long each lives. Each pass comes with the list
/// that its `calls` is to point to.
[[nodiscard]] std::vector<std::pair<halation_pass, std::vector<int>>> plan_passes(
    const Calls& calls, std::span<const halation_kernel_call> kernel_calls, std::span<halation_value> values);

}  // namespace halation

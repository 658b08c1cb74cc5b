#pragma once

#include "plan/linear_filter.h"

namespace halation {

/// The filter through Fourier transforms, in the input's type, which for a window of several planes is f64. The result
/// has the transforms' noise everywhere.
[[nodiscard]] int add_transform(PlanBuilder& plan, int input, LinearFilter filter);

}  // namespace halation

#pragma once

#include "parts/order.h"

namespace halation::generators {

/// A rank on a GPU, for any window. The result's key is found from its highest bit down: a bit is set if no more
/// samples than the rank lie below the key with it. That needs no memory beside a few registers.
[[nodiscard]] StepFuncs by_bisection(const Site& site, const Rank& step);

}  // namespace halation::generators

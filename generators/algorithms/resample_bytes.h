#pragma once

#include "parts/resize_taps.h"

namespace halation::generators {

/// A CPU's `Resample` from bytes to bytes, in fixed point.
[[nodiscard]] StepFuncs resized_bytes(const Site& site, const Expr& filter, const AxisTaps& down,
                                      const AxisTaps& across);

}  // namespace halation::generators

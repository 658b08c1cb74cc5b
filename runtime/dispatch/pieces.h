#pragma once

#include "steps/plan.h"

namespace halation {

/// The same plan with its long formulas in pieces, since a driver's time for a kernel grows faster than its size. The
/// pieces of a long sum are alike, and so can share a program.
[[nodiscard]] Plan with_short_formulas(Plan given);

}  // namespace halation

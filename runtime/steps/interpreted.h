#pragma once

#include "steps/plan.h"

namespace halation {

/// The step that interprets a formula whose operands all have its own type. Throws if the formula reads more images
/// or needs more registers than the interpreter has.
[[nodiscard]] Step interpreted(const Plan& plan, int formula);

}  // namespace halation

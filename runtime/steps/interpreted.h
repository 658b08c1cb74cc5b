#pragma once

#include "steps/plan.h"

namespace halation {

/// The step that interprets a formula whose operands all have its own type. Throws if the formula reads more images
/// or needs more registers than the interpreter has.
[[nodiscard]] Step interpreted(const Plan& plan, int formula);

/// A `Sample` for the kernel that serves any. That takes only operands of the result's type.
[[nodiscard]] Step in_general(Step step);

}  // namespace halation

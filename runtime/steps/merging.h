#pragma once

#include "steps/plan.h"

namespace halation {

/// Joins the turns of a loop that builds up an image of several channels, such as a running sum, into a few long
/// formulas. Each turn would otherwise be stored, or else be written out again for each channel of the next.
[[nodiscard]] Plan with_merged_turns(Plan plan);

}  // namespace halation

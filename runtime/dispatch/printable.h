#pragma once

#include "steps/segment.h"

/// Which steps are printed as one OpenCL kernel.
namespace halation {

/// The longest segment from this step on that can be printed, or -1 as its end. That is a formula with a conversion
/// before and after it, or formulas around steps that gather or, if it `may_merge`, around windows of few taps.
[[nodiscard]] int end_of_printable(const Plan& plan, int first, bool may_merge);

/// The nodes that an item goes through for a value. What a window reads is computed for each of its cells.
[[nodiscard]] int printed_size(const Segment& segment, int value);

}  // namespace halation

#pragma once

#include "halation/pipeline.h"
#include "io/metadata/annotations.h"

namespace halation::io {

/// The curve by which a file's samples encode light, from the sources that `ColourSpace::of` lists. sRGB's is exactly
/// `TransferCurve{}`, and linear light is exactly `{1, 0, 0}`.
/// Throws a data error for PQ, HLG and any other curve that a `TransferCurve` misses by more than 2% of white.
[[nodiscard]] TransferCurve transfer_curve_of(const Annotations& annotations);

}  // namespace halation::io

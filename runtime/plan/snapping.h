#pragma once

#include <span>

#include "halation/image.h"
#include "steps/snap.h"

/// Plans the `Snap` that makes a mean of equal samples exact.
namespace halation {

/// An f32 mean is moved by at most this, which is three quarters of its promised error.
inline constexpr int most_snapped_f32_ulps = 64;
/// Equal terms all round the same way, by a third of an ulp each on average. More than this many are summed in f64.
inline constexpr int most_equal_f32_terms = 3 * (most_snapped_f32_ulps - 4);

/// Whether weights with these totals of the positive and of the negative ones make a mean.
[[nodiscard]] bool is_mean(double positive_gain, double negative_gain);

/// For a mean with these weights, in rows of `width`, that is made by `terms` additions in `type`.
[[nodiscard]] Snap snap_for(std::span<const double> weights, int width, double terms, SampleType type);

}  // namespace halation

#pragma once

#include <span>

#include "steps/fields.h"

/// Arithmetic on lists of weights.
namespace halation {

[[nodiscard]] double total(std::span<const double> weights);
/// The total of the weights that are positive once multiplied by `sign`, which is 1 or -1.
[[nodiscard]] double positive_part(std::span<const double> weights, double sign);
[[nodiscard]] Numbers times(Numbers weights, double factor);
/// Row by row.
[[nodiscard]] Numbers outer_product(const Numbers& row, const Numbers& column);
/// Whole numbers whose total is the rounded total, so that a flat image stays flat.
[[nodiscard]] Numbers quantize(std::span<const double> weights);
/// The most that using `taken` for `wanted` can change a sum of samples from 0 to 1.
[[nodiscard]] double worst_error(const Numbers& taken, const Numbers& wanted);

}  // namespace halation

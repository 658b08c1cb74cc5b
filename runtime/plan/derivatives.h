#pragma once

#include <cmath>

#include "plan/linear_filter.h"

namespace halation {

/// Below this, the Gaussian is next to nothing at the nearest neighbour, and so is its derivative.
inline constexpr double least_derivative_sigma = 0.1;

/// The taps of `scipy.ndimage.gaussian_filter1d` for an order from 0 to 3, as they lie on the image, out to 4 sigma.
/// They are the normalised Gaussian times a Hermite polynomial.
[[nodiscard]] inline Numbers derivative_taps(double sigma, int order) {
    const int radius = static_cast<int>(std::ceil(4 * sigma));
    Numbers taps = gaussian_taps(sigma, radius);
    for (int index = 0; order > 0 && index < std::ssize(taps); ++index) {
        const double t = (index - radius) / sigma;
        taps[index] *= (order == 1 ? t : order == 2 ? t * t - 1 : t * (t * t - 3)) / std::pow(sigma, order);
    }
    return taps;
}

}  // namespace halation

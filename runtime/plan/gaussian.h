#pragma once

#include <optional>

#include "steps/fields.h"
#include "steps/tuned.h"

namespace halation {

/// Below this, the Gaussian is next to nothing at the nearest neighbour, and so is its derivative.
inline constexpr double least_derivative_sigma = 0.1;

/// The taps along one axis of a Gaussian that sums to 1, or of its derivative as `scipy.ndimage.gaussian_filter1d` has
/// it. Where the sigma varies, there are as many as its largest needs, and the rest of them are 0.
struct Gaussian {
    Adjustable sigma;
    /// In sigmas: where it is cut off, unless a radius is given.
    double reach = 4;
    std::optional<int> given_radius = {};
    /// From 0 to 3.
    int order = 0;
    /// Taps that are not 0 are raised to this share of the largest.
    double least_share = 0;

    /// Bytes are cut off sooner.
    [[nodiscard]] static Gaussian blur(const Adjustable& sigma, bool input_is_u8, std::optional<int> radius = {}) {
        return {sigma, input_is_u8 ? 3.0 : 4.0, radius};
    }

    [[nodiscard]] Tuned radius() const { return radius_at(sigma); }
    [[nodiscard]] bool has_one_radius() const { return radius_at(sigma.least).value == radius().value; }
    [[nodiscard]] int count() const { return 2 * static_cast<int>(radius().value) + 1; }
    /// Where they vary, these stand in for them, with a gain that none exceeds.
    [[nodiscard]] Numbers taps() const;
    [[nodiscard]] std::string rule() const;
    /// The taps for sigmas all over the range, on both sides of places where the radius changes.
    [[nodiscard]] std::vector<Numbers> samples() const;

private:
    [[nodiscard]] Tuned radius_at(const Tuned& at) const;
    [[nodiscard]] Numbers taps_at(double at) const;
};

}  // namespace halation

#pragma once

#include <optional>

#include "plan/builder.h"
#include "plan/gaussian.h"
#include "plan/weights.h"

namespace halation {

/// A correlation: `bias + sum(weight * sample) / divisor`.
struct LinearFilter {
    Window window;
    /// Row by row, and plane by plane. Empty where `row` and `column` say it all.
    Numbers cells = {};
    /// Both or neither: the factors of a separable kernel. They may miss `cells` by the rounding of a float.
    Numbers row = {};
    Numbers column = {};
    double divisor = 1;  ///< Positive.
    double bias = 0;
    /// Every weight is 1, the divisor is the area, and there is no bias.
    bool is_box = false;
    /// The third factor, along z, which goes with the other two.
    Numbers pillar = {1};
    /// Of a factor whose sigma varies. `row` or `column` then only stands in for it.
    std::optional<Gaussian> tuned_row = {}, tuned_column = {};
    /// Likewise for `bias`.
    std::string bias_rule = {};

    [[nodiscard]] static LinearFilter box(const Window& window);
    /// Finds out whether the kernel is a box, or separable.
    [[nodiscard]] static LinearFilter of_cells(const Window& window, Numbers cells, double divisor, double bias);
    [[nodiscard]] static LinearFilter of_factors(Numbers row, Numbers column, Numbers pillar = {1});
    [[nodiscard]] static LinearFilter of_gaussians(const Gaussian& x, const Gaussian& y, const Gaussian& z = {});

    [[nodiscard]] bool has_tuned_taps() const { return tuned_row || tuned_column; }
    /// Whether a sigma comes as an image. Both factors are then Gaussians.
    [[nodiscard]] bool has_given_taps() const {
        return tuned_row && tuned_column && (tuned_row->sigma.image >= 0 || tuned_column->sigma.image >= 0);
    }
    /// Whether the window is only the largest of several.
    [[nodiscard]] bool has_tuned_window() const {
        return (tuned_row && !tuned_row->has_one_radius()) || (tuned_column && !tuned_column->has_one_radius());
    }
    [[nodiscard]] Tuned tuned_bias() const { return {bias, bias_rule}; }
    [[nodiscard]] bool is_separable() const { return !row.empty(); }
    /// Whether the factors miss the cells by at most this share of the gain.
    [[nodiscard]] bool has_factors_within(double share) const;
    /// Up to 15x15, results from 8-bit input must be the same bytes everywhere.
    [[nodiscard]] bool is_small() const { return window.width <= 15 && window.height <= 15 && window.depth <= 15; }
    /// Whether the product of the factors is 0 in every cell that is.
    [[nodiscard]] bool factors_keep_zeros() const;
    [[nodiscard]] bool has_whole_numbers() const;
    /// Whether it is a box, or all its cells that are not 0 are equal.
    [[nodiscard]] bool has_equal_weights() const;
    [[nodiscard]] Numbers dense() const;
    /// Sums of the positive weights, and of the negative ones' sizes, over the divisor.
    [[nodiscard]] double positive_gain() const;
    [[nodiscard]] double negative_gain() const;
    [[nodiscard]] double gain() const { return positive_gain() + negative_gain(); }
    [[nodiscard]] double sum() const { return positive_gain() - negative_gain(); }
    /// For a division by the sum of alpha, where the smallest weight may be the only one that counts.
    [[nodiscard]] LinearFilter with_small_weights_kept() const;
};

/// Empty for a constant factor.
[[nodiscard]] inline std::string rule_of(const std::optional<Gaussian>& factor) {
    return factor ? factor->rule() : "";
}

}  // namespace halation

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/builder.h"

namespace halation {

using Weights = std::vector<double>;

/// `convolve`, `blur` or `sharpen` as a correlation: `bias + sum(weight * sample) / divisor`.
struct LinearFilter {
    Window window;
    /// Row by row. Empty where `row` and `column` say it all.
    Weights cells = {};
    /// Both or neither: the factors of a separable kernel.
    Weights row = {};
    Weights column = {};
    double divisor = 1;  ///< Positive.
    double bias = 0;
    /// Every weight is 1, the divisor is the area, and there is no bias.
    bool is_box = false;
    /// The filter is the blur of an unsharp mask.
    std::optional<Sharpen> sharpen = {};

    [[nodiscard]] bool is_separable() const { return !row.empty(); }
    [[nodiscard]] bool prefers_two_passes() const {
        return is_separable() && window.width * window.height > window.width + window.height + 3;
    }
    /// Up to 15x15, results from 8-bit input must be the same bytes everywhere.
    [[nodiscard]] bool is_small() const { return window.width <= 15 && window.height <= 15; }
    [[nodiscard]] bool has_whole_numbers() const;
    [[nodiscard]] Weights dense() const;
    /// Sums of the positive weights, and of the negative ones' sizes, over the divisor.
    [[nodiscard]] double positive_gain() const;
    [[nodiscard]] double negative_gain() const;
    [[nodiscard]] double gain() const { return positive_gain() + negative_gain(); }
    [[nodiscard]] double sum() const { return positive_gain() - negative_gain(); }
    /// An unsharp mask without a threshold as one dense kernel.
    [[nodiscard]] LinearFilter with_sharpening_folded() const;
    /// For a division by the sum of alpha, where the smallest weight may be the only one that counts.
    [[nodiscard]] LinearFilter with_small_weights_kept() const;
};

/// For a stage that is `Convolve`, `GaussianBlur`, `BoxBlur` or `Sharpen`.
[[nodiscard]] LinearFilter linear_filter_of(const Stage& stage, bool input_is_u8);

[[nodiscard]] double total(std::span<const double> weights);
/// The total of the weights that are positive once multiplied by `sign`, which is 1 or -1.
[[nodiscard]] double positive_part(std::span<const double> weights, double sign);
[[nodiscard]] Weights times(Weights weights, double factor);
/// `weights * scale` as whole numbers, whose total is the rounded total, so that a flat image stays flat.
[[nodiscard]] Weights quantize(std::span<const double> weights, double scale);

}  // namespace halation

#pragma once

#include <optional>

#include "plan/linear_filter.h"
#include "plan/signal.h"

namespace halation {

/// The flags that every stage takes.
struct CommonFlags {
    Border border = Border::reflect101;
    double border_value = 0;
    Alpha alpha = Alpha::automatic;
    bool linear = false;
    /// Unset to go by what the input says. Set, but without a number, for `--nodata none`.
    std::optional<std::optional<double>> nodata = {};
    bool fills = false;
    /// An image with a palette is to be given as its indices.
    bool takes_indices = false;

    [[nodiscard]] Window bordered(Window window) const {
        window.border = border;
        window.border_value = border == Border::constant ? border_value : 0;
        return window;
    }
};

struct UnsharpMask {
    Tuned amount = 1;
    Tuned threshold = 0;
};

/// A linear filter with all that is wrapped around it.
struct LinearStage {
    LinearFilter filter;
    CommonFlags flags;
    /// The filter is the blur of this unsharp mask.
    std::optional<UnsharpMask> sharpen = {};
    /// Equal windows must give equal results, bit for bit, because a decision is taken on their differences.
    bool is_decided_on = false;
};

/// Picks a method that is exact enough for the goal, and wraps it in linear light, alpha and unsharp masking.
[[nodiscard]] Signal plan_linear_stage(PlanBuilder& plan, Signal input, LinearStage stage, const Goal& goal);

[[nodiscard]] Term sharpened(const Term& own, const Term& blurred, const UnsharpMask& sharpen);

/// Where a constant border has to go through the same formula as the pixels, it is first made part of the image.
/// The same happens to one that the samples' type cannot hold.
void pad_constant_border(PlanBuilder& plan, Signal& input, Window& window, SampleType real);

}  // namespace halation

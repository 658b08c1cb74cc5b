#pragma once

#include "plan/channels.h"

/// Filtering with missing data. The samples are floats, and a missing one, a gap, is NaN.
namespace halation {

[[nodiscard]] inline Term is_gap(const Term& sample) {
    return apply(Op::is_nan, {sample});
}
[[nodiscard]] inline Term gap() {
    return parameter("gap", NAN);
}

/// A value with further gaps where `own` has them.
int keep_gaps(PlanBuilder& plan, int value, const Operand& own);
/// The same for all channels, where the first channel of `own` has one.
int keep_gaps_of_pixels(PlanBuilder& plan, int value, int own);

/// What a filter that knows no gaps is given: samples that may be NaN, and a result in floats.
[[nodiscard]] Signal unbounded(Signal signal);
[[nodiscard]] Goal in_floats(const Goal& goal);

/// Puts gaps into `result` wherever `window` holds one of the input's. With `mixes_channels`, a gap in any channel
/// spoils all.
[[nodiscard]] Signal spoiled(PlanBuilder& plan, Signal result, const Signal& input, const Window& window,
                             bool mixes_channels);

/// The mean of what is left of a window.
struct MeanOfPresent {
    CommonFlags flags;
    /// Adds the weighted sums of a value. They must be 0 where all its samples are.
    std::function<int(int)> add_sums;
    /// The mean is multiplied by `total / divisor`, and gets the bias.
    double total = 1;
    double divisor = 1;
    Tuned bias = 0;
    /// The result is rounded next, so that may as well be done exactly.
    bool rounds = false;
    /// The result has gaps where less than this share of the weight is left, or none. Above 0, the weights sum to 1.
    double least_share = 0;
    /// The sample at the window's anchor. A mean that only rounding keeps from being that sample becomes it.
    std::optional<Operand> own = {};
};
int add_mean_of_present(PlanBuilder& plan, const Signal& input, const MeanOfPresent& mean);

/// A filter without negative weights divides by the weight that is left, and so does the blur of an unsharp mask. Any
/// other is spoiled by gaps.
[[nodiscard]] Signal plan_linear_stage_with_gaps(PlanBuilder& plan, Signal input, LinearStage stage, const Goal& goal);

}  // namespace halation

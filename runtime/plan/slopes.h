#pragma once

#include <functional>

#include "plan/linear_stage.h"

/// What gradients and edges share: the brightness that they are taken of, and its slopes.
namespace halation {

/// Samples without alpha, which are `scale` times the brightness, and the window's border on them.
struct Brightness {
    Signal signal;
    Window window;
    double scale = 1;
};

struct BrightnessRequest {
    CommonFlags flags;
    Window window;
    /// Each colour stays a channel of its own. Otherwise colour becomes Rec. 601 luma.
    bool per_channel = false;
    SampleType type = SampleType::f32;
};

/// Colour is multiplied by alpha, so that what is hidden under it makes no edge. Luma is counted in thousandths for
/// samples that came as integers, so that it is a whole number too.
[[nodiscard]] Brightness add_brightness(PlanBuilder& plan, Signal input, const BrightnessRequest& request);

/// `unit` times the Rec. 601 luma of three colours.
[[nodiscard]] Term luma_of(const std::function<Term(int)>& colour, double unit);

/// How fast brightness rises to the right, and downwards.
struct Slopes {
    Term x, y;

    [[nodiscard]] Term squared_magnitude() const { return widened(x) * widened(x) + widened(y) * widened(y); }
};

/// The weights across a central difference: `side, centre, side`.
struct Smoothing {
    Term side, centre;
};

/// Of a 3x3 window. With `of_bytes` they lie within 16 * 255, and are computed in 16 bits.
[[nodiscard]] Slopes slopes_of(const Operand& window, int channel, const Smoothing& smoothing, bool of_bytes);
/// The same for bytes. The two slopes share nothing, but each shares its terms with the rows above and below.
[[nodiscard]] Slopes byte_slopes_by_rows(const Operand& window, int channel, const Smoothing& smoothing);

}  // namespace halation

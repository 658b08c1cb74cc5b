#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "halation/pipeline.h"
#include "plan/builder.h"

/// What stages hand to one another.
namespace halation {

/// What a full-range step in the input makes of one channel.
struct ChannelRange {
    /// NaN where it depends on a sigma that varies.
    double reach = 1;
    bool is_signed = false;
    bool is_angle = false;
    bool operator==(const ChannelRange&) const = default;
};

/// Which samples of a value are missing. They come as samples that equal a marker. The first stage or formula turns
/// them into gaps, which are NaN, and they stay gaps until the output is made. So no valid sample on the way can be
/// taken for a missing one.
struct Missing {
    std::optional<double> marker = {};
    /// Samples that equal the marker are missing.
    bool is_marked = false;
    /// Samples that are NaN are missing.
    bool has_gaps = false;
    /// A formula has made the samples, and may have written the marker on purpose.
    bool is_computed = false;
    /// The samples are still the picture for which the marker was chosen, so the output may use it too.
    bool keeps_marker = false;
};

/// A value, and what its numbers mean. Every stage and formula passes this on, and a file's metadata follows from it.
struct Signal {
    int value = 0;
    double white = 1;  ///< Of the chain's input.
    TransferCurve curve = {};
    std::vector<ChannelRange> ranges = {};
    /// As in `OutputMeaning`.
    std::vector<int> bands = {};
    bool is_picture = true;
    bool has_alpha = false;
    /// It came along with one colour channel of another image, and so does not go into a `stack`.
    bool is_alpha_borrowed = false;
    /// Clear pixels may hold colours that are not made from visible ones.
    bool hides_colour = true;
    Missing missing = {};
    /// Where it lies on the chain's input.
    Placement placement = {};

    /// No sample is larger in size. Infinite for samples that came as floats, which may also be NaN.
    double largest = HUGE_VAL;
    bool may_be_negative = true;
    /// By how much samples may differ that should be equal, because an approximate method made them.
    double noise = 0;
    /// Whether the stage counts as reading u8, which shortens a Gaussian.
    bool came_as_bytes = false;

    [[nodiscard]] bool is_bounded() const { return std::isfinite(largest); }
    /// Follows a stage that starts at this pixel of its input.
    void move_by(int x, int y) {
        placement.left += x * placement.step_x;
        placement.top += y * placement.step_y;
    }
    /// Follows a stage whose window may crop.
    void crop_by(const Window& window) {
        if (window.border == Border::crop) {
            move_by(-window.left, -window.top);
        }
    }
    /// Widens the bounds for a constant border.
    void admit(double level) {
        largest = std::max(largest, std::abs(level));
        may_be_negative = may_be_negative || level < 0;
    }
    [[nodiscard]] int channels() const { return static_cast<int>(ranges.size()); }
    [[nodiscard]] int colours() const { return channels() - (has_alpha ? 1 : 0); }
    /// Whether a pixel with this alpha is invisible: even in 16 bits it would round to 0.
    [[nodiscard]] Term is_clear(const Term& alpha) const { return alpha < parameter("least_alpha", white * 0x1p-17); }
};

/// What a stage has to deliver. All but the last of a chain deliver floats.
struct Goal {
    SampleType type = SampleType::f32;
    View view = View::raw;
    /// An error of this many levels keeps the chain's integer result within 1 of the truth. 0 for a float result.
    double tolerance = 0;
    /// The type that stages compute in, unless they need more digits: f32, or f64 if the chain's result is.
    SampleType real = SampleType::f32;
    /// One stage from u8 to an integer type: all backends must give the same bytes.
    bool is_bit_exact = false;
    /// As in `Options`: the caller rounds and saturates, so no step may saturate.
    bool is_unrounded = false;

    /// Whether the samples are to be rounded as they are.
    [[nodiscard]] bool rounds() const { return !is_float(type) && view == View::raw; }
};

/// Applies the goal's view.
[[nodiscard]] Signal plan_view(PlanBuilder& plan, Signal input, const Goal& goal);

/// Decodes the first `colours` channels if `linear`, and multiplies them by the last channel if `weighted`.
/// Returns a value of `type`.
int add_light(PlanBuilder& plan, const Signal& input, int colours, bool linear, bool weighted, SampleType type);

/// From a sample of `signal` to light, and back. Both keep white, go on past it, and are odd.
[[nodiscard]] Term decoded(const Term& sample, const Signal& signal);
[[nodiscard]] Term encoded(const Term& light, const Signal& signal);
[[nodiscard]] double decoded(double sample, const Signal& signal);
/// A bound on the size of its decoded samples.
[[nodiscard]] double largest_decoded(const Signal& signal);

}  // namespace halation

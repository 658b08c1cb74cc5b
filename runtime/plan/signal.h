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
    double reach = 1;
    bool is_signed = false;
    bool is_angle = false;
    bool operator==(const ChannelRange&) const = default;
};

/// A value, and what its numbers mean.
struct Signal {
    int value = 0;
    double white = 1;  ///< Of the chain's input.
    std::vector<ChannelRange> ranges = {};
    bool has_alpha = false;
    /// No sample is larger in size. Infinite for samples that came as floats, which may also be NaN.
    double largest = HUGE_VAL;
    bool may_be_negative = true;
    /// By how much samples may differ that should be equal, because an approximate method made them.
    double noise = 0;
    /// Whether the stage counts as reading u8, which shortens a Gaussian.
    bool came_as_bytes = false;
    /// Where it lies on the chain's input.
    Placement placement = {};
    /// The default for `--nodata`.
    std::optional<double> nodata = {};
    /// What NaN becomes after the view.
    std::optional<double> marker_of_gaps = {};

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
};

/// What a stage has to deliver. All but the last of a chain deliver floats.
struct Goal {
    SampleType type = SampleType::f32;
    View view = View::raw;
    /// An error of this many levels keeps the chain's integer result within 1 of the truth. 0 for a float result.
    double tolerance = 0;
    /// The type that stages compute in, unless they need more digits: f32, or f64 if the chain's result is.
    SampleType real = SampleType::f32;
    /// One stage from u8 to an integer type: every backend owes the same bytes.
    bool owes_same_bytes = false;

    /// Whether the samples are to be rounded as they are.
    [[nodiscard]] bool rounds() const { return !is_float(type) && view == View::raw; }
};

/// Applies the view, and converts to the goal's type. Returns the value.
int plan_view(PlanBuilder& plan, const Signal& input, const Goal& goal);

/// Decodes sRGB in the first `colours` channels if `linear`, and multiplies them by the last channel if `weighted`.
/// Returns a value of `type`.
int add_light(PlanBuilder& plan, const Signal& input, int colours, bool linear, bool weighted, SampleType type);

/// The sRGB curves on samples whose white is `white`.
[[nodiscard]] Term decoded(const Term& sample, double white);
[[nodiscard]] Term encoded(const Term& sample, double white);
/// A bound on decoded samples, from one on the encoded.
[[nodiscard]] double largest_decoded(double largest, double white);

}  // namespace halation

#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace halation {

/// The cells that make one output pixel. `left` and `top`, 0 or less, lead from that pixel to the first cell.
struct Window {
    int width = 1;
    int height = 1;
    int left = 0;
    int top = 0;
    Border border = Border::clamp;
    double border_value = 0;

    /// The vertical and horizontal halves of a separable pass. `gain` is what the first did to a constant border.
    [[nodiscard]] Window column() const { return {1, height, 0, top, border, border_value}; }
    [[nodiscard]] Window row(double gain) const { return {width, 1, left, 0, border, border_value * gain}; }
    /// Such as "5x3", for a step's description.
    [[nodiscard]] std::string size() const;
};

/// Appends steps to a plan. Each function returns the index of the value that it made.
class PlanBuilder {
public:
    explicit PlanBuilder(const Layout& input) { plan_.values.push_back(input); }

    [[nodiscard]] Layout layout(int value) const { return plan_.values[value]; }

    int add(Step step, const Layout& output);
    /// Of the size of the first input.
    int add(Step step, Element output);
    /// A step that reads `window` of its first input, and is smaller than it with `Border::crop`.
    /// Each input sample gives `samples_each` output samples.
    int add_windowed(Step step, const Window& window, Element output, int samples_each = 1);
    /// A step that also reads the pixel of `original` under the anchor of the `window` that made its first input.
    int add_with_original(Step step, int original, const Window& window);
    /// Adds nothing when the value already has that type.
    int convert(int value, Element to);

    [[nodiscard]] Plan take() { return std::move(plan_); }

private:
    Plan plan_;
};

/// What a full-range step in the input makes of one channel.
struct ChannelRange {
    double reach = 1;
    bool is_signed = false;
    bool is_angle = false;
};

/// A value, and what its numbers mean.
struct Signal {
    int value = 0;
    double white = 1;  ///< Of the chain's input.
    std::vector<ChannelRange> ranges = {};
    bool has_alpha = false;
    double scale = 1;  ///< The stored samples are this many times the result.
};

/// What the last stage of a chain has to deliver. Other stages deliver f32.
struct Goal {
    Element type = Element::f32;
    View view = View::raw;

    [[nodiscard]] bool is_integer() const { return type != Element::f32; }
    [[nodiscard]] bool is_plain(Element element) const { return type == element && view == View::raw; }
};

[[nodiscard]] double white_of(Element element);
[[nodiscard]] bool is_whole(double number);
/// Whether a sample of this type can be that number.
[[nodiscard]] bool holds(Element element, double number);

}  // namespace halation

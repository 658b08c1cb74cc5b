#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/types.h"
#include "plan/term.h"
#include "steps/sizes.h"

namespace halation {

/// A place in a window, from its top left. A kernel sees the planes of a window below one another, so `y` counts the
/// rows of those before it too.
struct Cell {
    int x = 0;
    int y = 0;
    auto operator<=>(const Cell&) const = default;  // NOLINT(modernize-use-nullptr): it takes a 0 for a pointer.
};

/// The cells that make one output pixel. `left`, `top` and `front`, 0 or less, lead from that pixel to the first cell.
struct Window {
    int width = 1;
    int height = 1;
    int left = 0;
    int top = 0;
    Border border = Border::clamp;
    double border_value = 0;
    int depth = 1;
    int front = 0;

    /// A window around its pixel. An even one has one more cell before the pixel than after it, as in OpenCV and SciPy.
    [[nodiscard]] static Window centred(int width, int height, Border border = Border::clamp, double value = 0) {
        return {width, height, -(width / 2), -(height / 2), border, value};
    }
    /// The same window in each of this many planes around its pixel.
    [[nodiscard]] Window deepened(int planes) const {
        return {width, height, left, top, border, border_value, planes, -(planes / 2)};
    }
    /// Turned by half a turn about its pixel.
    [[nodiscard]] Window mirrored() const {
        return {width, height, 1 - width - left, 1 - height - top, border, border_value, depth, 1 - depth - front};
    }
    /// The vertical and horizontal halves of a separable pass. `gain` is what the first did to a constant border.
    [[nodiscard]] Window column() const { return {1, height, 0, top, border, border_value}; }
    [[nodiscard]] Window row(double gain) const { return {width, 1, left, 0, border, border_value * gain}; }
    /// The same for a pass along z, and the one in x and y that follows it.
    [[nodiscard]] Window pillar() const { return {1, 1, 0, 0, border, border_value, depth, front}; }
    [[nodiscard]] Window plane(double gain) const { return {width, height, left, top, border, border_value * gain}; }
    /// Whether it has only one cell in each plane.
    [[nodiscard]] bool is_pillar() const { return width == 1 && height == 1; }
    [[nodiscard]] int cells() const { return width * height * depth; }
    /// Cells count along the rows, and then down and from plane to plane.
    [[nodiscard]] Cell cell(int index) const;
    /// Such as "5x3", for a step's description.
    [[nodiscard]] std::string size() const;
    /// This window on a value.
    [[nodiscard]] Operand on(int value) const;
    /// The pixel of a value that the window belongs to, which with `Border::crop` is not at the output's own place.
    [[nodiscard]] Operand anchor_on(int value) const;
};

/// Appends steps to a plan. Each function returns the index of the value that it made.
class PlanBuilder {
public:
    /// A nominal plan is for code that learns the real size when it runs, and checks that then.
    explicit PlanBuilder(bool is_nominal = false) : is_nominal_(is_nominal) {}

    /// Inputs come before all other steps. Those of a volume have a depth.
    int add_input(const Shape& shape, std::optional<int> depth = {}, bool has_any_size = false);
    /// A rule for `Step::size_rule`, as in `SizeRules::add_formula`. Equal formulas get one.
    int add_size(const Formula& sides, int width, int height);
    int add_size(int width, int height);
    /// That of an image of `width` columns, or with 0 the value's own, and of a row for every `rows` of the value.
    int add_size_in_groups(int value, int width, int rows);
    /// Works out the step's depth. One that reads along z alone runs across the planes.
    int add(Step step);
    /// A step with the channels of its first operand, and with its size, less the window where that crops.
    int add(Kind kind, const std::vector<Operand>& operands, SampleType type, std::string description);
    /// A formula that treats all channels alike.
    int each_sample(const Term& result, SampleType type, std::string description);
    /// A formula for each channel. One that reads no image has the size of the first input.
    int each_pixel(const std::vector<Term>& results, SampleType type, std::string description);
    /// Adds nothing when the value already has that type.
    int convert(int value, SampleType to);
    /// A value of its own, which is stored whole.
    int copy(int value);
    /// Makes the border of `window` part of the image, after which the window crops.
    int pad(int value, Window& window);
    /// Each plane is the one that lies `offset` planes behind the first of its window.
    int shift_planes(int value, const Window& window, int offset);
    /// Says that a windowed step makes its rows in groups, each of which needs the windows of all its rows.
    void read_in_groups(int value, int rows);
    /// Compiled code calls the value so.
    void name(int value, const std::string& name) { plan_.steps[value].name = name; }
    /// Lets one of its step's fields follow a rule of `steps/tuned.h`. An empty rule leaves it constant.
    void tune(int value, const std::string& field, const std::string& rule) {
        if (!rule.empty()) {
            plan_.steps[value].rules[field] = rule;
        }
    }
    void store_whole(int value) { plan_.steps[value].is_stored_whole = true; }
    /// For a rule that gives the same size, and says more about it.
    void set_size_rule(int value, int rule) { plan_.steps[value].size_rule = rule; }
    void set_depth(int value, int depth) { plan_.steps[value].depth = depth; }
    /// The table that `make` gave for these numbers, which is made only once.
    [[nodiscard]] SharedNumbers shared(const Numbers& recipe, const std::function<Numbers()>& make);

    [[nodiscard]] bool is_nominal() const { return is_nominal_; }
    [[nodiscard]] bool is_volume() const { return is_volume_; }
    /// Throws for a volume. `what` is the subject of the complaint.
    void require_planes(std::string_view what) const;
    /// The planes that a window leaves. Throws if there are none.
    [[nodiscard]] int depth_after(const Operand& operand) const;
    /// Throws if a value of this shape would be past a limit.
    void check_limits(const Shape& shape) const;
    [[nodiscard]] const Step& step(int value) const { return plan_[value]; }
    [[nodiscard]] Shape shape(int value) const { return plan_[value].shape; }
    [[nodiscard]] SampleType type(int value) const { return plan_[value].shape.type; }
    [[nodiscard]] const SizeRules& sizes() const { return sizes_; }
    [[nodiscard]] int size() const { return plan_.size(); }
    /// A value's width or height, which compiled code learns when it runs.
    [[nodiscard]] Term side_of(int value, Origin side) const;
    /// Whether two rules give one size, for the real inputs too.
    [[nodiscard]] bool is_same_size(int rule, int other) const;
    /// Whether a value has one pixel, whatever the size of the inputs.
    [[nodiscard]] bool is_statistic(int value) const;

    /// The plan for these outputs, without the steps that they do not need.
    [[nodiscard]] Plan finish(int output, std::vector<int> further_outputs = {});

private:
    int add_formula(Step step, SampleType type, std::string description);
    void set_size(Step& step, const Operand& operand) const;

    [[nodiscard]] std::optional<int> converted_table(int value, SampleType to);
    [[nodiscard]] std::vector<bool> needed_for(std::vector<int> outputs) const;

    Plan plan_;
    SizeRules sizes_;
    /// By the formula's fields.
    std::map<Numbers, int> size_formulas_;
    std::map<Numbers, SharedNumbers> shared_;
    bool is_nominal_;
    bool is_volume_ = false;
};

}  // namespace halation

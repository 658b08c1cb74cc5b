#include "plan/builder.h"

#include <fmt/format.h>

#include "core/limits.h"
#include "core/names.h"

namespace halation {

namespace {

/// The rows from one plane of a window to the next, where a kernel sees them below one another. The rows between are
/// what one call can make, and should be several margins, which each call copies again.
int plane_pitch(const Window& window) {
    return window.is_pillar() ? 1 : window.height - 1 + std::max(64, 4 * (window.height - 1));
}

}  // namespace

std::string Window::size() const {
    return depth == 1 ? fmt::format("{}x{}", width, height) : fmt::format("{}x{}x{}", width, height, depth);
}

Cell Window::cell(int index) const {
    return {index % width, index / width % height + index / width / height * plane_pitch(*this)};
}

Operand Window::on(int value) const {
    const bool crops = border == Border::crop || (cells() == 1 && left == 0 && top == 0);
    const int pitch = depth == 1 || is_pillar() ? 0 : plane_pitch(*this);
    return {.value = value,
            .x = {crops ? 0 : left, width},
            .y = {crops ? 0 : top, (depth - 1) * pitch + height},
            .border = crops ? Border::crop : border,
            .border_value = !crops && border == Border::constant ? border_value : 0,
            .z = {crops ? 0 : front, depth},
            .plane_pitch = pitch};
}

Operand Window::anchor_on(int value) const {
    return border == Border::crop ? Operand{.value = value, .x = {-left}, .y = {-top}, .z = {-front}} : Operand{value};
}

int PlanBuilder::add_input(const Shape& shape, std::optional<int> depth) {
    is_volume_ = depth.has_value();
    plan_.steps.push_back({.kind = Input{}, .operands = {}, .shape = shape, .depth = depth.value_or(1)});
    return plan_.size() - 1;
}

int PlanBuilder::depth_after(const Operand& operand) const {
    if (!is_volume_ && !operand.z.is_pointwise()) {
        throw Error(Error::Kind::usage,
                    "a third number, or a kernel of several planes, needs a volume; give --axes with z, or for "
                    "a TIFF's pages --volume");
    }
    const int planes = plan_[operand.value].depth;
    const int left = planes - (operand.border == Border::crop ? operand.z.first + operand.z.size - 1 : 0);
    if (left < 1) {
        throw Error(Error::Kind::data,
                    fmt::format("--border crop leaves none of the {} planes; choose another border", planes));
    }
    return left;
}

SharedNumbers PlanBuilder::shared(const Numbers& recipe, const std::function<Numbers()>& make) {
    SharedNumbers& table = shared_[recipe];
    table = table ? table : std::make_shared<const Numbers>(make());
    return table;
}

int PlanBuilder::add(Step step) {
    std::optional<int> depth;
    for (Operand& operand : step.operands) {
        if (operand.z.is_whole) {
            continue;
        }
        const int left = depth_after(operand);
        depth = std::min(depth.value_or(left), left);
        if (operand.z.size > 1 && operand.plane_pitch == 0) {
            std::swap(operand.y, operand.z);
            step.runs_across_planes = true;
        }
    }
    step.depth = depth.value_or(plan_[0].depth);
    plan_.steps.push_back(std::move(step));
    return plan_.size() - 1;
}

void PlanBuilder::check_limits(const Shape& shape) const {
    check_size(is_nominal_ ? 1 : shape.width, is_nominal_ ? 1 : shape.height, shape.channels);
}

void PlanBuilder::set_size(Step& step, const Operand& operand) const {
    const Shape input = shape(operand.value);
    step.shape = input;
    step.sizing = plan_[operand.value].sizing;
    const int rows = operand.unstacked(false).y.size;
    if (operand.border == Border::crop) {
        step.shape.width -= operand.x.first + operand.x.size - 1;
        step.shape.height -= operand.y.first + rows - 1;
    }
    if (step.shape.width < 1 || step.shape.height < 1) {
        throw Error(Error::Kind::data,
                    fmt::format("--border crop leaves no pixel: a window of {}x{} does not fit into {}x{}; choose "
                                "another border",
                                operand.x.size, rows, input.width, input.height));
    }
}

int PlanBuilder::add(Kind kind, const std::vector<Operand>& operands, SampleType type, std::string description) {
    Step step{std::move(kind), operands, {}, std::move(description)};
    set_size(step, operands.front());
    step.shape.type = type;
    return add(std::move(step));
}

int PlanBuilder::add_formula(Step step, SampleType type, std::string description) {
    // The result ends where the first of its operands does.
    std::optional<Step> smallest;
    for (const Operand& operand : step.operands) {
        if (Step sized; !operand.y.is_whole) {
            set_size(sized, operand);
            const bool is_smaller =
                !smallest || sized.shape.width < smallest->shape.width || sized.shape.height < smallest->shape.height;
            smallest = is_smaller ? sized : smallest;
        }
    }
    const Formula& formula = std::get<Formula>(step.kind);
    step.shape = smallest ? smallest->shape : shape(0);
    step.sizing = smallest ? smallest->sizing : Sizing{};
    step.shape.channels =
        formula.treats_channels_alike ? step.shape.channels : static_cast<int>(formula.results.size());
    step.shape.type = type;
    step.description = std::move(description);
    return add(std::move(step));
}

int PlanBuilder::each_sample(const Term& result, SampleType type, std::string description) {
    return add_formula(formula_step({result}, true), type, std::move(description));
}

int PlanBuilder::each_pixel(const std::vector<Term>& results, SampleType type, std::string description) {
    return add_formula(formula_step(results, false), type, std::move(description));
}

int PlanBuilder::convert(int value, SampleType to) {
    if (type(value) == to) {
        return value;
    }
    if (!is_float(type(value)) && !is_float(to)) {
        value = convert(value, sample_bytes(type(value)) == 4 ? SampleType::f64 : SampleType::f32);
    }
    return add(Convert{}, {{value}}, to, fmt::format("{} to {}", is_float(to) ? "convert" : "round", name_of(to)));
}

int PlanBuilder::pad(int value, Window& window) {
    Step step{Pad{},
              {{value, {window.left}, {window.top}, window.border, window.border_value, {window.front}}},
              shape(value),
              "add the border"};
    step.shape.width += window.width - 1;
    step.shape.height += window.height - 1;
    window.border = Border::crop;
    window.border_value = 0;
    const int padded = add(std::move(step));
    plan_.steps[padded].depth += window.depth - 1;
    return padded;
}

int PlanBuilder::shift_planes(int value, const Window& window, int offset) {
    Operand operand = window.pillar().on(value);
    operand.z = {operand.z.first + offset};
    const int shifted = add(Pad{}, {operand}, type(value), "shift the planes");
    plan_.steps[shifted].depth -= window.border == Border::crop ? window.depth - 1 - offset : 0;
    return shifted;
}

void PlanBuilder::read_in_groups(int value, int rows) {
    Reach& reach = plan_.steps[value].operands.front().y;
    reach = {.first = reach.first, .size = reach.size + rows - 1, .group = rows, .stride = rows};
}

Plan PlanBuilder::finish(int output) {
    if (plan_[output].is<Input>()) {
        output = add(Pad{}, {{output}}, type(output), "copy");
    }
    std::vector<bool> is_needed(output + 1);
    is_needed[output] = true;
    for (int value = output; value >= 0; --value) {
        for (const Operand& operand : plan_[value].operands) {
            is_needed[operand.value] = is_needed[operand.value] || is_needed[value];
        }
    }
    Plan kept;
    std::vector<int> new_index(output + 1);
    for (int value = 0; value <= output; ++value) {
        if (is_needed[value] || plan_[value].is<Input>()) {
            new_index[value] = kept.size();
            for (Operand& operand : kept.steps.emplace_back(std::move(plan_.steps[value])).operands) {
                operand.value = new_index[operand.value];
            }
        }
    }
    return kept;
}

}  // namespace halation

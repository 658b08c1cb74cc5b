#include "plan/builder.h"

#include <fmt/format.h>

#include "core/limits.h"
#include "core/names.h"

namespace halation {

std::string Window::size() const {
    return fmt::format("{}x{}", width, height);
}

Operand Window::on(int value) const {
    const bool crops = border == Border::crop || (cells() == 1 && left == 0 && top == 0);
    return {.value = value,
            .x = {crops ? 0 : left, width},
            .y = {crops ? 0 : top, height},
            .border = crops ? Border::crop : border,
            .border_value = !crops && border == Border::constant ? border_value : 0};
}

Operand Window::anchor_on(int value) const {
    return border == Border::crop ? Operand{value, {-left}, {-top}} : Operand{value};
}

int PlanBuilder::add(Step step) {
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
    if (operand.border == Border::crop) {
        step.shape.width -= operand.x.first + operand.x.size - 1;
        step.shape.height -= operand.y.first + operand.y.size - 1;
    }
    if (step.shape.width < 1 || step.shape.height < 1) {
        throw Error(Error::Kind::data,
                    fmt::format("--border crop leaves no pixel: a window of {}x{} does not fit into {}x{}; choose "
                                "another border",
                                operand.x.size, operand.y.size, input.width, input.height));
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
              {{value, {window.left}, {window.top}, window.border, window.border_value}},
              shape(value),
              "add the border"};
    step.shape.width += window.width - 1;
    step.shape.height += window.height - 1;
    window.border = Border::crop;
    window.border_value = 0;
    return add(std::move(step));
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

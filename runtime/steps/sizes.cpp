#include "steps/sizes.h"

#include <span>

namespace halation {
namespace {

/// For an image that has `shape` when `origin` has its planned size.
halation_size_rule following(const Plan& plan, int origin, const Shape& shape, const Sizing& sizing) {
    const Shape& planned = plan[origin].shape;
    const int divisor = sizing.row_divisor;
    const bool has_pixels = !sizing.has_fixed_width && divisor == 1;
    halation_size_rule rule{};
    rule.origin = origin;
    rule.offset[0] = shape.width - (sizing.has_fixed_width ? 0 : planned.width);
    rule.divisor[0] = sizing.has_fixed_width ? 0 : 1;
    // With a divisor there is a spare row, whichever way the plan rounded.
    rule.offset[1] =
        sizing.has_fixed_height ? shape.height : (shape.height + (divisor > 1 ? 1 : 0)) * divisor - planned.height;
    rule.divisor[1] = sizing.has_fixed_height ? 0 : divisor;
    rule.least[0] = rule.least[1] = has_pixels ? 1 : 0;
    rule.partner = -1;
    return rule;
}

/// Says that two origins must differ from their planned sizes alike. Each set of such origins is a tree of partners.
void join(const Plan& plan, std::vector<halation_size_rule>& rules, int one, int other) {
    for (int* origin : {&one, &other}) {
        while (rules[*origin].partner >= 0) {
            *origin = rules[*origin].partner;
        }
    }
    if (const auto [earlier, later] = std::minmax(one, other); earlier != later) {
        rules[later].partner = earlier;
        rules[later].difference[0] = plan[earlier].shape.width - plan[later].shape.width;
        rules[later].difference[1] = plan[earlier].shape.height - plan[later].shape.height;
    }
}

}  // namespace

std::vector<halation_size_rule> size_rules(const Plan& plan) {
    std::vector rules = {following(plan, 0, plan.input_shape(), {})};
    rules.front().origin = -1;
    const auto origin_of = [&](int value) {
        return value == 0 || rules[value].is_origin ? value : rules[value].origin;
    };
    const auto is_statistic = [&](const Operand& operand) { return plan[operand.value].sizing.has_fixed_height; };
    for (const Step& step : std::span(plan.steps).subspan(1)) {
        const auto sized = std::ranges::find_if_not(step.operands, is_statistic);
        const Operand operand = sized != step.operands.end() ? *sized : Operand{};
        const auto* resample = std::get_if<Resample>(&step.kind);
        const bool is_crop = step.is<Pad>() && std::get<Pad>(step.kind).has_fixed_size;
        const bool is_origin = resample != nullptr || is_crop;
        halation_size_rule rule =
            following(plan, origin_of(operand.value), is_origin ? plan[operand.value].shape : step.shape, step.sizing);
        rule.is_origin = is_origin ? 1 : 0;
        if (resample != nullptr) {
            rule.lengths[0] = resample->width_rule;
            rule.lengths[1] = resample->height_rule;
        } else if (is_crop) {
            rule.lengths[0].own_limit = step.shape.width;
            rule.lengths[1].own_limit = step.shape.height;
            rule.least[0] = operand.x.first + step.shape.width;
            rule.least[1] = operand.y.first + step.shape.height;
        }
        rules.push_back(rule);
        for (const Operand& other : step.operands) {
            join(plan, rules, rule.origin, is_statistic(other) ? rule.origin : origin_of(other.value));
        }
    }
    return rules;
}

}  // namespace halation

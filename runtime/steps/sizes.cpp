#include "steps/sizes.h"

#include <algorithm>

namespace halation {
namespace {

/// It has the size that it starts from.
halation_size_rule plain_origin() {
    halation_size_rule rule{};
    rule.divisor[0] = rule.divisor[1] = rule.least[0] = rule.least[1] = rule.is_origin = 1;
    rule.lengths[0] = rule.lengths[1] = {0, 0, 1, 1};
    rule.partner = -1;
    return rule;
}

}  // namespace

/// For an image that has `shape` when `origin` has its planned size.
halation_size_rule SizeRules::following(int origin, const Shape& shape, const Sizing& sizing) const {
    const Shape& planned = planned_[origin];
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
    rule.follows_further_input = rules_[origin].follows_further_input;
    return rule;
}

int SizeRules::add(const halation_size_rule& rule, const Shape& shape) {
    rules_.push_back(rule);
    planned_.push_back(shape);
    const int index = static_cast<int>(rules_.size()) - 1;
    if (rule.is_origin != 0) {
        known_[{index, 0, 0, 1, 1}] = index;
    }
    return index;
}

int SizeRules::add_once(const halation_size_rule& rule, const Shape& shape) {
    const std::array key = {rule.origin, rule.offset[0], rule.offset[1], rule.divisor[0], rule.divisor[1]};
    if (!known_.contains(key)) {
        known_[key] = add(rule, shape);
    }
    return known_.at(key);
}

/// Says that two origins must differ from their planned sizes alike. Each set of such origins is a tree of partners.
void SizeRules::join(int one, int other) {
    for (int* origin : {&one, &other}) {
        while (rules_[*origin].partner >= 0) {
            *origin = rules_[*origin].partner;
        }
    }
    if (const auto [earlier, later] = std::minmax(one, other); earlier != later) {
        rules_[later].partner = earlier;
        rules_[later].difference[0] = planned_[earlier].width - planned_[later].width;
        rules_[later].difference[1] = planned_[earlier].height - planned_[later].height;
    }
}

int SizeRules::add_input(const Shape& shape, bool has_any_size) {
    if (!rules_.empty() && !has_any_size) {
        return add_once(following(0, shape, {}), shape);
    }
    halation_size_rule rule = plain_origin();
    rule.origin = -++given_;
    rule.follows_further_input = given_ > 1 ? 1 : 0;
    return add(rule, shape);
}

int SizeRules::add_formula(const Formula& sides, const Shape& shape) {
    halation_size_rule rule = plain_origin();
    for (const Node& node : sides.nodes) {
        rule.follows_further_input |= node.size_rule >= 0 ? rules_[node.size_rule].follows_further_input : 0;
    }
    formulas_[static_cast<int>(rules_.size())] = sides;
    return add(rule, shape);
}

int SizeRules::add_step(const Plan& plan, const Step& step) {
    // The operands whose pixels line up with the step's own.
    std::vector<const Operand*> aligned;
    for (const Operand& operand : step.operands) {
        const bool is_statistic =
            plan[operand.value].sizing.has_fixed_height || (step.is<Formula>() && operand.y.is_whole);
        if (!is_statistic && !operand.is_gathered() && !step.is<Repeat>()) {
            aligned.push_back(&operand);
        }
    }
    const Operand first = aligned.empty() ? Operand{} : *aligned.front();
    const auto* resample = std::get_if<Resample>(&step.kind);
    const bool is_crop = step.is<Pad>() && std::get<Pad>(step.kind).has_fixed_size;
    const bool is_origin = resample != nullptr || is_crop;
    const int origin = origin_of(step.size_rule >= 0 ? step.size_rule : plan[first.value].size_rule);
    halation_size_rule rule = following(origin, is_origin ? plan[first.value].shape : step.shape, step.sizing);
    rule.is_origin = is_origin ? 1 : 0;
    if (resample != nullptr) {
        rule.lengths[0] = resample->width_rule;
        rule.lengths[1] = resample->height_rule;
    } else if (is_crop) {
        rule.lengths[0].own_limit = step.shape.width;
        rule.lengths[1].own_limit = step.shape.height;
        rule.least[0] = first.x.first + step.shape.width;
        rule.least[1] = first.y.first + step.shape.height;
    }
    for (const Operand* other : aligned) {
        join(origin, origin_of(plan[other->value].size_rule));
    }
    return is_origin ? add(rule, step.shape) : add_once(rule, step.shape);
}

bool SizeRules::is_constant(int rule) const {
    const auto formula = formulas_.find(origin_of(rule));
    return formula != formulas_.end() && std::ranges::count(formula->second.nodes, Op::parameter, &Node::op) == 0;
}

}  // namespace halation

#pragma once

#include <map>
#include <vector>

#include "driver/sizes.h"
#include "steps/plan.h"

namespace halation {

/// How the sizes of a plan's values follow those of its inputs, for code that is compiled before these are known.
/// Values that are sure to have one size have one rule.
class SizeRules {
public:
    /// Each of these returns a rule. The first input, and any that `has_any_size`, is given to compiled code.
    int add_input(const Shape& shape, bool has_any_size);
    /// The formula's two results are the width and the height. Its parameters are the sizes of earlier rules.
    int add_formula(const Formula& sides, const Shape& shape);
    /// For a step whose operands are values of `plan`. It differs from its origin by as much as it does in the plan.
    int add_step(const Plan& plan, const Step& step);

    [[nodiscard]] const std::vector<halation_size_rule>& rules() const { return rules_; }
    /// By rule. The rules' own pointers to them are null.
    [[nodiscard]] const std::map<int, Formula>& formulas() const { return formulas_; }
    [[nodiscard]] const Shape& planned(int rule) const { return planned_[rule]; }
    /// Whether it gives the planned size for any input.
    [[nodiscard]] bool is_constant(int rule) const;

private:
    [[nodiscard]] int origin_of(int rule) const { return rules_[rule].is_origin != 0 ? rule : rules_[rule].origin; }
    [[nodiscard]] halation_size_rule following(int origin, const Shape& shape, const Sizing& sizing) const;
    int add(const halation_size_rule& rule, const Shape& shape);
    int add_once(const halation_size_rule& rule, const Shape& shape);
    void join(int one, int other);

    std::vector<halation_size_rule> rules_;
    std::vector<Shape> planned_;
    std::map<int, Formula> formulas_;
    /// The rules that are no origins, by their origin, offsets and divisors.
    std::map<std::array<int, 5>, int> known_;
    int given_ = 0;
};

}  // namespace halation

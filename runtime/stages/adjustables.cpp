#include "stages/adjustables.h"

#include <fmt/format.h>

#include "filters/flags.h"

namespace halation {
namespace {

/// A param is the function's argument, within its range even where that has no float at its ends.
Adjustable of_param(const program::Program& program, int index, const Ranges& narrowed) {
    const program::Param& param = program.params[index];
    if (param.is_fixed || !param.range) {
        return param.value;
    }
    const auto place = std::count_if(program.params.begin(), program.params.begin() + index,
                                     [](const program::Param& each) { return !each.is_fixed; });
    const auto [low, high] = narrowed.contains(param.name) ? narrowed.at(param.name) : *param.range;
    return {low, high, lesser_of(greater_of({0, fmt::format("params[{}]", place)}, low), high).rule};
}

/// Each of these operations has its extremes where its arguments have theirs.
std::optional<Adjustable> applied(Op op, const Adjustable& a, const Adjustable& b) {
    using Operation = Tuned (*)(const Tuned&, const Tuned&);
    const std::map<Op, Operation> known = {
        {Op::add, [](const Tuned& x, const Tuned& y) { return x + y; }},
        {Op::subtract, [](const Tuned& x, const Tuned& y) { return x - y; }},
        {Op::multiply, [](const Tuned& x, const Tuned& y) { return x * y; }},
        {Op::divide, [](const Tuned& x, const Tuned& y) { return x / y; }},
        {Op::minimum, lesser_of},
        {Op::maximum, greater_of},
        {Op::floor, [](const Tuned& x, const Tuned& /*none*/) { return rounded_down(x); }},
        {Op::sqrt, [](const Tuned& x, const Tuned& /*none*/) { return root_of(x); }}};
    constexpr std::size_t longest_rule = 1 << 12;
    if (!known.contains(op) || (op == Op::divide && b.least <= 0 && b.most >= 0) || (op == Op::sqrt && a.least < 0) ||
        a.rule.size() + b.rule.size() > longest_rule) {
        return std::nullopt;
    }
    Numbers corners;
    for (const double x : a.ends()) {
        std::ranges::transform(b.ends(), std::back_inserter(corners),
                               [&](double y) { return known.at(op)(x, y).value; });
    }
    const auto [least, most] = std::ranges::minmax(corners);
    // A compiler may round a product and a sum as one.
    const Tuned within = lesser_of(greater_of(known.at(op)(a, b), least), most);
    return std::isfinite(least) && std::isfinite(most) ? std::optional(Adjustable(least, most, within.rule))
                                                       : std::nullopt;
}

}  // namespace

std::vector<Adjustable> adjustables_of(const program::Program& program, const Ranges& narrowed) {
    std::map<int, Adjustable> made = {{-1, 0}};
    std::vector<Adjustable> adjustables;
    for (const int root : program.in_flags) {
        for (const int part : program.graph.parts_of(root)) {
            const program::Expression& own = program.graph[part];
            const std::optional<Adjustable> number =
                own.op == Op::literal          ? std::optional<Adjustable>(own.value)
                : own.origin == Origin::caller ? of_param(program, own.read.operand, narrowed)
                                               : applied(own.op, made.at(own.arguments[0]), made.at(own.arguments[1]));
            require(
                number.has_value(),
                "a flag that changes at run time is made of params with + - * /, min, max, floor and sqrt, and must "
                "be finite over their ranges; leave 'within' out to compile a param in");
            made[part] = *number;
        }
        // The planner puts these numbers right after the inputs.
        const auto image = static_cast<int>(program.inputs.size() + adjustables.size());
        adjustables.emplace_back(made.at(root)).image = program.options.given.empty() ? -1 : image;
    }
    return adjustables;
}

}  // namespace halation

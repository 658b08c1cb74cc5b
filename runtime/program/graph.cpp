#include "program/graph.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "core/types.h"

namespace halation::program {
namespace {

/// A whole exponent up to this becomes products.
constexpr double most_multiplied_exponent = 64;

std::optional<double> folded(Op op, double a, double b, double c) {
    switch (op) {
        case Op::add:
            return a + b;
        case Op::subtract:
            return a - b;
        case Op::multiply:
            return a * b;
        case Op::divide:
            return a / b;
        case Op::minimum:
            return a < b ? a : b;
        case Op::maximum:
            return b < a ? a : b;
        case Op::less:
            return a < b;
        case Op::less_equal:
            return a <= b;
        case Op::equal:
            return a == b;
        case Op::both:
            return a != 0 && b != 0;
        case Op::either:
            return a != 0 || b != 0;
        case Op::select:
            return a != 0 ? b : c;
        case Op::abs:
            return std::abs(a);
        case Op::floor:
            return std::floor(a);
        case Op::sqrt:
            return std::sqrt(a);
        case Op::hypot:
            return std::hypot(a, b);
        case Op::atan2:
            return std::atan2(a + 0.0, b + 0.0);
        case Op::exp:
            return std::exp(a);
        case Op::log:
            return std::log(a);
        case Op::sin:
            return std::sin(a);
        case Op::cos:
            return std::cos(a);
        case Op::is_nan:
            return std::isnan(a);
        default:
            return std::nullopt;
    }
}

}  // namespace

int Graph::add(const Expression& expression) {
    const Key key{expression.op, expression.arguments, std::bit_cast<std::uint64_t>(expression.value),
                  expression.origin, expression.read};
    const auto [found, is_new] = known_.try_emplace(key, size());
    if (is_new) {
        const bool varies = expression.op == Op::read || expression.op == Op::x || expression.op == Op::y ||
                            expression.origin == Origin::width || expression.origin == Origin::height;
        is_uniform_.push_back(!varies && std::ranges::all_of(expression.arguments, [&](int argument) {
            return argument < 0 || is_uniform(argument);
        }));
        affine_.push_back(affine_of(expression));
        expressions_.push_back(expression);
    }
    return found->second;
}

std::optional<Affine> Graph::affine_of(const Expression& expression) const {
    const Op op = expression.op;
    if (op == Op::literal || op == Op::x || op == Op::y) {
        return Affine{op == Op::x ? 1.0 : 0.0, op == Op::y ? 1.0 : 0.0, expression.value};
    }
    if (op != Op::add && op != Op::subtract) {
        return std::nullopt;
    }
    const std::optional<Affine>&a = affine(expression.arguments[0]), &b = affine(expression.arguments[1]);
    if (!a || !b) {
        return std::nullopt;
    }
    const double sign = op == Op::add ? 1 : -1;
    return Affine{a->across + sign * b->across, a->down + sign * b->down, a->constant + sign * b->constant};
}

std::optional<double> Graph::constant(int index) const {
    return expressions_[index].op == Op::literal ? std::optional(expressions_[index].value) : std::nullopt;
}

int Graph::apply(Op op, int a, int b, int c) {
    const auto number = [&](int argument) { return argument < 0 ? 0.0 : constant(argument); };
    const std::optional<double> first = number(a), second = number(b), third = number(c);
    if (const auto result = first && second && third ? folded(op, *first, *second, *third) : std::nullopt) {
        return literal(*result);
    }
    // The side that is not picked still decides the channels, so only a plain number can be dropped.
    if (op == Op::select && first && is_uniform(*first != 0 ? c : b)) {
        return *first != 0 ? b : c;
    }
    // The centre of a window differs from itself by 0, or by NaN, and a positive divisor changes neither.
    const bool is_zero_or_nan = op == Op::divide && expressions_[a].op == Op::subtract &&
                                expressions_[a].arguments[0] == expressions_[a].arguments[1];
    return is_zero_or_nan && value_at_zero(b, a).value_or(0) > 0 ? a : add({op, {a, b, c}});
}

std::optional<double> Graph::value_at_zero(int root, int variable) const {
    std::map<int, std::optional<double>> values = {{-1, 0.0}};
    for (const int part : parts_of(root)) {
        const Expression& expression = expressions_[part];
        const auto [a, b, c] = expression.arguments;
        values[part] = part == variable               ? 0.0
                       : expression.op == Op::literal ? expression.value
                       : values[a] && values[b] && values[c]
                           ? folded(expression.op, values[a].value_or(0), values[b].value_or(0), values[c].value_or(0))
                           : std::nullopt;
    }
    return values[root];
}

int Graph::reduce(Op op, std::vector<int> terms) {
    while (terms.size() > 1) {
        std::vector<int> pairs;
        for (std::size_t index = 0; index < terms.size(); index += 2) {
            pairs.push_back(index + 1 < terms.size() ? apply(op, terms[index], terms[index + 1]) : terms[index]);
        }
        terms = std::move(pairs);
    }
    return terms.front();
}

int Graph::power(int base, int exponent) {
    const std::optional<double> times = constant(exponent);
    if (const std::optional<double> number = constant(base); number && times) {
        return literal(std::pow(*number, *times));
    }
    if (times == 0.5) {
        return apply(Op::sqrt, base);
    }
    if (times && *times != 0 && is_whole(*times) && std::abs(*times) <= most_multiplied_exponent) {
        std::vector<int> factors;
        for (int left = static_cast<int>(std::abs(*times)), square = base; left > 0; left /= 2) {
            factors.insert(factors.end(), left % 2, square);
            square = left > 1 ? apply(Op::multiply, square, square) : square;
        }
        const int product = reduce(Op::multiply, factors);
        return *times < 0 ? apply(Op::divide, literal(1), product) : product;
    }
    const int size = exp(apply(Op::multiply, exponent, log(apply(Op::abs, base))));
    const auto is_whole_number = [&](int value) { return apply(Op::equal, apply(Op::floor, value), value); };
    const int sign = apply(Op::select, is_whole_number(apply(Op::multiply, exponent, literal(0.5))), literal(1),
                           apply(Op::select, is_whole_number(exponent), literal(-1), literal(NAN)));
    const int result =
        apply(Op::multiply, size, apply(Op::select, apply(Op::less, base, literal(0)), sign, literal(1)));
    // Anything to the power of 0 is 1, which is written so that it is still computed from the base.
    return times && *times != 0 ? result : apply(Op::select, exponent, result, apply(Op::either, base, literal(1)));
}

/// Halide's vectorised curves take only finite arguments. Past 1000, any float type gives 0 or infinity.
int Graph::exp(int argument) {
    const int bounded = apply(Op::minimum, apply(Op::maximum, argument, literal(-1000)), literal(1000));
    return apply(Op::select, apply(Op::is_nan, argument), argument, apply(Op::exp, bounded));
}

/// For what is not finite, the logarithm is the same as the square root.
int Graph::log(int argument) {
    const int is_finite = apply(Op::less, apply(Op::abs, argument), literal(HUGE_VAL));
    return apply(Op::select, is_finite, apply(Op::log, argument), apply(Op::sqrt, argument));
}

/// Half up. Adding a half first would round the float just below it up too.
int Graph::round(int argument) {
    const int below = apply(Op::floor, argument);
    return apply(Op::add, below, apply(Op::less_equal, literal(0.5), apply(Op::subtract, argument, below)));
}

std::vector<int> Graph::parts_of(int root) const {
    std::vector<int> parts;
    // Arguments are numbered before what uses them, so the largest that is left has been reached by all its uses.
    for (std::set<int> left = {root}; !left.empty();) {
        parts.push_back(left.extract(std::prev(left.end())).value());
        std::ranges::copy_if(expressions_[parts.back()].arguments, std::inserter(left, left.end()),
                             [](int argument) { return argument >= 0; });
    }
    std::ranges::reverse(parts);
    return parts;
}

}  // namespace halation::program

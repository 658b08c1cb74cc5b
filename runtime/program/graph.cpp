#include "program/graph.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "core/limits.h"
#include "core/types.h"

namespace halation::program {
namespace {

/// A read at a larger offset is one at an address.
constexpr double max_offset = 512;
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
        case Op::remainder: {
            const double rest = std::fmod(a, b);
            return rest + ((b < 0 ? rest > 0 : rest < 0) ? b : 0);
        }
        case Op::log2:
            return std::log2(a);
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
    const Key key{expression.op,     expression.arguments, std::bit_cast<std::uint64_t>(expression.value),
                  expression.origin, expression.read,      expression.measured};
    const auto [found, is_new] = known_.try_emplace(key, size());
    if (is_new) {
        const bool varies =
            expression.op == Op::read || expression.op == Op::x || expression.op == Op::y ||
            expression.op == Op::channel ||
            (expression.measured < 0 && (expression.origin == Origin::width || expression.origin == Origin::height));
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
    return is_zero_or_nan && value_at(b, a, 0).value_or(0) > 0 ? a : add({op, {a, b, c}});
}

std::optional<double> Graph::value_at(int root, int variable, double value) const {
    std::map<int, std::optional<double>> values = {{-1, 0.0}};
    for (const int part : parts_of(root)) {
        const Expression& expression = expressions_[part];
        const auto [a, b, c] = expression.arguments;
        values[part] = part == variable               ? value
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
    if (times == 0) {
        return apply(Op::either, base, literal(1));
    }
    if (times == 0.5) {
        return apply(Op::sqrt, base);
    }
    if (times && is_whole(*times) && std::abs(*times) <= most_multiplied_exponent) {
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
    return times ? result : apply(Op::select, exponent, result, apply(Op::either, base, literal(1)));
}

/// Halide's vectorised curves take only finite arguments. Past 1000, any float type gives 0 or infinity.
int Graph::exp(int argument) {
    const int bounded = apply(Op::minimum, apply(Op::maximum, argument, literal(-1000)), literal(1000));
    return apply(Op::select, apply(Op::is_nan, argument), argument, apply(Op::exp, bounded));
}

/// For what is not finite, the logarithm is the same as the square root.
int Graph::logarithm(Op op, int argument) {
    const int is_finite = apply(Op::less, apply(Op::abs, argument), literal(HUGE_VAL));
    return apply(Op::select, is_finite, apply(op, argument), apply(Op::sqrt, argument));
}

int Graph::log(int argument) {
    return logarithm(Op::log, argument);
}

int Graph::log2(int argument) {
    return logarithm(Op::log2, argument);
}

int Graph::sign(int argument) {
    const int sign = apply(Op::subtract, apply(Op::less, literal(0), argument), apply(Op::less, argument, literal(0)));
    return apply(Op::select, apply(Op::is_nan, argument), argument, sign);
}

/// Near 0 the exponential's form would lose digits, and Taylor's series has all those of an f64.
int Graph::tanh(int argument) {
    const int square = apply(Op::multiply, argument, argument);
    int series = literal(21844.0 / 6081075);
    for (const double term : {-1382.0 / 155925, 62.0 / 2835, -17.0 / 315, 2.0 / 15, -1.0 / 3, 1.0}) {
        series = apply(Op::add, apply(Op::multiply, series, square), literal(term));
    }
    const int raised = apply(Op::add, exp(apply(Op::multiply, argument, literal(2))), literal(1));
    return apply(Op::select, apply(Op::less, square, literal(0.01)), apply(Op::multiply, argument, series),
                 apply(Op::subtract, literal(1), apply(Op::divide, literal(2), raised)));
}

bool Graph::is_power_of_two(int index) const {
    int exponent = 0;
    return std::frexp(constant(index).value_or(0), &exponent) == 0.5 && exponent >= 1 && exponent <= 64;
}

/// The quotient is rounded to a whole number, so that it agrees with the remainder.
int Graph::whole_quotient(int dividend, int divisor) {
    const int plain = apply(Op::divide, dividend, divisor);
    if (is_power_of_two(divisor)) {
        return apply(Op::floor, plain);
    }
    const int whole = round(apply(Op::divide, apply(Op::subtract, dividend, remainder(dividend, divisor)), divisor));
    return constant(divisor).value_or(0) != 0 ? whole : apply(Op::select, divisor, whole, plain);
}

int Graph::remainder(int dividend, int divisor) {
    return is_power_of_two(divisor)
               ? apply(Op::subtract, dividend, apply(Op::multiply, whole_quotient(dividend, divisor), divisor))
               : apply(Op::remainder, dividend, divisor);
}

/// Half up. Adding a half first would round the float just below it up too.
int Graph::round(int argument) {
    const int below = apply(Op::floor, argument);
    return apply(Op::add, below, apply(Op::less_equal, literal(0.5), apply(Op::subtract, argument, below)));
}

int Graph::read_at(int image, const std::array<int, 3>& addresses) {
    const auto whole_offset = [&](std::size_t axis, double least, double most) -> std::optional<int> {
        const std::optional<Affine>& form = affine(addresses.at(axis));
        return form && form->across == (axis == 0 ? 1 : 0) && form->down == (axis == 1 ? 1 : 0) &&
                       is_whole(form->constant) && form->constant >= least && form->constant <= most
                   ? std::optional(static_cast<int>(form->constant))
                   : std::nullopt;
    };
    const std::optional<int> dx = whole_offset(0, -max_offset, max_offset),
                             dy = whole_offset(1, -max_offset, max_offset);
    const std::optional<int> channel = addresses[2] < 0 ? Read::own_channel : whole_offset(2, 0, max_channels - 1);
    return dx && dy && channel ? read({image, *dx, *dy, *channel})
                               : add({.op = Op::read, .arguments = addresses, .read = {image}});
}

int Graph::with_arguments(int index, const std::function<int(int)>& replacement) {
    Expression expression = expressions_[index];
    for (int& argument : expression.arguments) {
        argument = argument < 0 ? argument : replacement(argument);
    }
    const auto [a, b, c] = expression.arguments;
    return expression.arguments == expressions_[index].arguments ? index
           : expression.op == Op::read ? read_at(expression.read.operand, expression.arguments)
                                       : apply(expression.op, a, b, c);
}

int Graph::substituted(int root, const std::function<std::optional<int>(const Expression&)>& replacement) {
    std::map<int, int> copies;
    for (const int part : parts_of(root)) {
        const int copy = with_arguments(part, [&](int argument) { return copies.at(argument); });
        const Expression expression = expressions_[copy];
        const bool is_asked = expressions_[part].op == Op::read || expressions_[part].arguments[0] < 0;
        copies[part] = is_asked ? replacement(expression).value_or(copy) : copy;
    }
    return copies.at(root);
}

std::optional<int> Graph::image_in(int index) const {
    const Expression& root = expressions_[index];
    const bool is_plain = root.op == Op::read && !root.is_addressed() && root.read == Read{root.read.operand};
    return is_plain ? std::optional(root.read.operand) : std::nullopt;
}

bool Graph::uses(int root, Op op) const {
    return std::ranges::any_of(parts_of(root), [&](int part) { return expressions_[part].op == op; });
}

bool Graph::is_shift(int root, std::size_t axis) const {
    std::map<int, std::array<double, 2>> slopes;
    for (const int part : parts_of(root)) {
        const auto& [op, arguments, value, origin, read, measured] = expressions_[part];
        if (op == Op::add || op == Op::subtract) {
            const std::array<double, 2>&a = slopes.at(arguments[0]), &b = slopes.at(arguments[1]);
            slopes[part] = op == Op::add ? std::array{a[0] + b[0], a[1] + b[1]} : std::array{a[0] - b[0], a[1] - b[1]};
        } else if (op == Op::x || op == Op::y || is_uniform(part)) {
            slopes[part] = {op == Op::x ? 1.0 : 0.0, op == Op::y ? 1.0 : 0.0};
        } else {
            return false;
        }
    }
    return slopes.at(root) == std::array{axis == 0 ? 1.0 : 0.0, axis == 1 ? 1.0 : 0.0};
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

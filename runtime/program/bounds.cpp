// What can be said of an address before any pixel is known. Coordinates are never negative.
#include "program/bounds.h"

#include <algorithm>
#include <numeric>

#include "core/types.h"

namespace halation::program {
namespace {

Affine sum_of(const Affine& a, const Affine& b) {
    return {a.across + b.across, a.down + b.down, a.constant + b.constant};
}

Bounds scaled(Bounds bounds, double factor) {
    for (Affine* each : {&bounds.lower, &bounds.upper}) {
        *each = {each->across * factor, each->down * factor, factor == 0 ? 0 : each->constant * factor};
    }
    return factor < 0 ? Bounds{bounds.upper, bounds.lower} : bounds;
}

/// A bound that both keep.
Affine lowest(const Affine& a, const Affine& b) {
    return {std::min(a.across, b.across), std::min(a.down, b.down), std::min(a.constant, b.constant)};
}

/// Of two upper bounds that both hold, the one that follows the pixel, or else the lower.
Affine tighter(const Affine& a, const Affine& b) {
    const auto rank = [](const Affine& each) {
        return std::tuple(!std::isfinite(each.constant), each.across == 0 && each.down == 0, each.constant);
    };
    return rank(a) < rank(b) ? a : b;
}

Bounds either_of(const Bounds& a, const Bounds& b) {
    return {lowest(a.lower, b.lower), scaled({lowest(scaled(a, -1).lower, scaled(b, -1).lower)}, -1).upper};
}

/// Where `a` is NaN, the minimum is `b`.
Bounds minimum_of(const Bounds& a, const Bounds& b, bool may_be_nan) {
    return {lowest(a.lower, b.lower), may_be_nan ? b.upper : tighter(a.upper, b.upper)};
}

Bounds product_of(const Bounds& a, const Bounds& b) {
    for (const auto& [factor, other] : {std::pair(a, b), std::pair(b, a)}) {
        if (factor.are_level() && (factor.lower.constant == factor.upper.constant || other.are_level())) {
            return either_of(scaled(other, factor.lower.constant), scaled(other, factor.upper.constant));
        }
    }
    return {};
}

/// Only the two ends of the result count.
Bounds ends_of(Op op, const Bounds& a, const Bounds& b, const Bounds& c) {
    const bool is_positive = b.are_level() && b.lower.constant > 0;
    switch (op) {
        case Op::add:
            return {sum_of(a.lower, b.lower), sum_of(a.upper, b.upper)};
        case Op::subtract:
            return {sum_of(a.lower, scaled(b, -1).lower), sum_of(a.upper, scaled(b, -1).upper)};
        case Op::multiply:
            return product_of(a, b);
        case Op::divide:
            return is_positive ? product_of(a, Bounds::between(1 / b.upper.constant, 1 / b.lower.constant, false))
                               : Bounds{};
        case Op::remainder:
            return is_positive ? Bounds::between(0, b.upper.constant, false) : Bounds{};
        case Op::minimum:
            return minimum_of(a, b, a.may_be_nan);
        case Op::maximum:
            return scaled(minimum_of(scaled(a, -1), scaled(b, -1), a.may_be_nan), -1);
        case Op::select:
            return either_of(b, c);
        case Op::floor:
            return {sum_of(a.lower, {0, 0, -1}), a.upper};
        case Op::abs:
            return {{0, 0, 0}, either_of(a, scaled(a, -1)).upper};
        case Op::sin:
        case Op::cos:
            return Bounds::between(-1, 1, false);
        default:
            return {};
    }
}

Bounds bounds_for(Op op, const Bounds& a, const Bounds& b, const Bounds& c) {
    if ((op >= Op::less && op <= Op::either) || op == Op::is_nan) {
        return Bounds::between(0, 1, true);
    }
    Bounds made = ends_of(op, a, b, c);
    const bool keeps_whole = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::remainder ||
                             op == Op::minimum || op == Op::maximum || op == Op::abs;
    made.is_whole =
        op == Op::floor || (op == Op::select ? b.is_whole && c.is_whole : keeps_whole && a.is_whole && b.is_whole);
    made.may_be_nan = op == Op::minimum || op == Op::maximum ? b.may_be_nan
                      : op == Op::select                     ? b.may_be_nan || c.may_be_nan
                                         : a.may_be_nan || b.may_be_nan || !a.are_finite() || !made.are_finite();
    return made;
}

/// An expression that rises by `slope * length` whenever its coordinate does by `length`.
struct Period {
    double slope = 0;
    int length = 1;
};

/// The shortest multiple of a period in which the expression rises by a multiple of `unit`.
std::optional<Period> in_units(Period period, double unit) {
    const int times = denominator_of(period.slope / unit, Lattice::most_phases);
    period.length = std::lcm(period.length, times);
    return times != 0 && period.length <= Lattice::most_phases ? std::optional(period) : std::nullopt;
}

std::optional<Period> period_for(const Graph& graph, const Expression& expression, const std::array<Period, 3>& parts) {
    const auto& [a, b, c] = parts;
    const int length = std::lcm(std::lcm(a.length, b.length), c.length);
    const auto number = [&](std::size_t argument) { return graph.constant(expression.arguments.at(argument)); };
    const auto is_level = [](const Period& part) { return std::abs(part.slope) < 1e-12; };
    const Op op = expression.op;
    if (op == Op::add || op == Op::subtract || std::ranges::all_of(parts, is_level)) {
        return Period{op == Op::add ? a.slope + b.slope : op == Op::subtract ? a.slope - b.slope : 0, length};
    }
    if (op == Op::multiply && (number(0) || number(1))) {
        return Period{a.slope * number(1).value_or(0) + b.slope * number(0).value_or(0), length};
    }
    if (op == Op::divide && number(1)) {
        return Period{a.slope / number(1).value_or(1), length};
    }
    if (op == Op::remainder && number(1)) {
        const std::optional<Period> whole = in_units(a, number(1).value_or(1));
        return whole ? std::optional(Period{0, whole->length}) : std::nullopt;
    }
    return op == Op::floor ? in_units(a, 1) : std::nullopt;
}

}  // namespace

bool Bounds::are_level() const {
    return are_finite() && lower.across == 0 && lower.down == 0 && upper.across == 0 && upper.down == 0;
}

Bounds bounds_of(const Graph& graph, int root, const std::function<Bounds(const Expression&)>& of_leaf) {
    std::map<int, Bounds> known = {{-1, Bounds::between(0, 0, true)}};
    for (const int part : graph.parts_of(root)) {
        const Expression& expression = graph[part];
        const auto [a, b, c] = expression.arguments;
        const std::optional<Affine>& form = graph.affine(part);
        known[part] =
            form && a < 0 && std::isfinite(form->constant) ? Bounds{*form, *form, is_whole(form->constant), false}
            : expression.op == Op::literal                 ? Bounds{}
            : expression.op == Op::read || a < 0           ? of_leaf(expression)
                                                 : bounds_for(expression.op, known.at(a), known.at(b), known.at(c));
    }
    return known.at(root);
}

int denominator_of(double number, int most) {
    for (int times = 1; times <= most; ++times) {
        if (std::abs(number * times - std::round(number * times)) < 1e-11) {
            return times;
        }
    }
    return 0;
}

std::optional<Lattice> lattice_of(Graph& graph, int address, Op axis) {
    constexpr double steepest = 64, farthest = 1 << 21;
    std::map<int, Period> known = {{-1, {}}};
    for (const int part : graph.parts_of(address)) {
        const Expression& expression = graph[part];
        const auto [a, b, c] = expression.arguments;
        const bool is_leaf = a < 0 || expression.op == Op::read;
        const std::optional<Period> period =
            expression.op == axis          ? Period{1}
            : expression.op == Op::literal ? Period{}
            : is_leaf                      ? std::nullopt
                                           : period_for(graph, expression, {known.at(a), known.at(b), known.at(c)});
        if (!period || period->length > Lattice::most_phases) {
            return std::nullopt;
        }
        known[part] = *period;
    }
    const std::optional<Period> period = in_units(known.at(address), 1);
    if (!period || !(period->slope > -1e-12 && period->slope <= steepest)) {
        return std::nullopt;
    }
    Lattice lattice{static_cast<int>(std::lround(period->slope * period->length)), {}};
    for (const int coordinate = graph.apply(axis); lattice.phases() < period->length;) {
        const double place = graph.value_at(address, coordinate, lattice.phases()).value_or(NAN);
        if (!(std::abs(place) <= farthest)) {
            return std::nullopt;
        }
        lattice.addresses.push_back(std::abs(place - std::round(place)) < 1e-9 ? std::round(place) : place);
    }
    return lattice;
}

}  // namespace halation::program

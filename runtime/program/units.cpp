#include "program/units.h"

#include <cmath>
#include <map>

namespace halation::program {
namespace {

/// Weights such as 0.333 are meant to sum to 1.
constexpr double weight_tolerance = 2e-3;

Quantity sum_of(Quantity a, const Quantity& b, double sign) {
    a.weight += sign * b.weight;
    return a.bands == b.bands ? a : Quantity{};
}

/// `factor` is unset where it varies. A difference stays one whatever it is multiplied by.
Quantity product_of(Quantity quantity, std::optional<double> factor) {
    quantity.weight *= factor.value_or(1);
    return factor || std::abs(quantity.weight) < 1e-9 ? quantity : Quantity{};
}

Quantity choice_of(const Quantity& a, const Quantity& b) {
    if (a.is_neutral || b.is_neutral) {
        return a.is_neutral ? b : a;
    }
    return a.bands == b.bands && std::abs(a.weight - b.weight) < weight_tolerance ? a : Quantity{};
}

Quantity made_by(const Graph& graph, const Expression& expression, const Quantity& a, const Quantity& b,
                 const Quantity& c) {
    const auto number = [&](std::size_t argument) { return graph.constant(expression.arguments.at(argument)); };
    switch (expression.op) {
        case Op::add:
        case Op::subtract:
            return sum_of(a, b, expression.op == Op::add ? 1 : -1);
        case Op::multiply: {
            const Quantity product = product_of(a, number(1));
            return product.bands.empty() ? product_of(b, number(0)) : product;
        }
        case Op::divide: {
            const std::optional<double> divisor = number(1);
            return product_of(a, divisor ? std::optional(1 / *divisor) : std::nullopt);
        }
        case Op::minimum:
        case Op::maximum:
            return choice_of(a, b);
        case Op::select:
            return choice_of(b, c);
        case Op::floor:
            return a;
        default:
            return {};
    }
}

bool is_test(Op op) {
    return op == Op::less || op == Op::less_equal || op == Op::equal || op == Op::both || op == Op::either ||
           op == Op::is_nan;
}

}  // namespace

bool Quantity::keeps_units() const {
    return !bands.empty() && std::abs(weight - 1) < weight_tolerance;
}

Quantity quantity_of(const Graph& graph, int root, const std::function<Quantity(const Read&)>& of_read) {
    std::map<int, Quantity> known;
    for (const int part : graph.parts_of(root)) {
        const Expression& expression = graph[part];
        if (expression.op == Op::read) {
            known[part] = of_read(expression.read);
            continue;
        }
        const Quantity &a = known[expression.arguments[0]], &b = known[expression.arguments[1]],
                       &c = known[expression.arguments[2]];
        // `round` adds a test to a floor.
        const bool is_rounding = expression.op == Op::add && graph[expression.arguments[0]].op == Op::floor &&
                                 is_test(graph[expression.arguments[1]].op);
        Quantity made = is_rounding ? a : made_by(graph, expression, a, b, c);
        made.is_neutral =
            graph.is_uniform(part) || (made.is_neutral && made.bands.empty() && expression.op == Op::select);
        made.is_picture =
            !is_test(expression.op) && ((a.is_picture && expression.op != Op::select) || b.is_picture || c.is_picture);
        known[part] = std::move(made);
    }
    return known.at(root);
}

}  // namespace halation::program

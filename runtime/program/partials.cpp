// Reverse-mode differentiation of expressions. Functions such as `log` and `^` are built with `select`, and so are many
// formulas. The side that is not picked may have an infinite slope, which a gradient of 0 must not turn into NaN.
#include "program/partials.h"

#include <cmath>
#include <numbers>
#include <set>

#include "core/limits.h"
#include "halation/error.h"

namespace halation::program {
namespace {

class ChainRule {
public:
    explicit ChainRule(Graph& graph) : graph_(graph), zero_(graph.literal(0)) {}

    /// What an argument of `part` gets of its gradient, or nothing. With `is_masked`, that may be 0 because a side was
    /// not picked.
    std::optional<int> share(int part, int argument, int gradient, bool is_masked) {
        const Op op = graph_[part].op;
        const auto [a, b, c] = graph_[part].arguments;
        const int other = argument == 0 ? b : a, own = argument == 0 ? a : b;
        const auto guarded = [&](int product) { return only_if(gradient, product); };
        switch (op) {
            case Op::add:
                return gradient;
            case Op::subtract:
                return argument == 0 ? gradient : graph_.negate(gradient);
            case Op::multiply:
                return is_masked && !graph_.is_uniform(other) ? guarded(times(gradient, other))
                                                              : times(gradient, other);
            case Op::divide: {
                const int plain = over(gradient, b), share = argument == 0 ? plain : graph_.negate(times(plain, part));
                return graph_.is_uniform(b) ? share : guarded(share);
            }
            case Op::remainder:
                return argument == 0 ? gradient : times(gradient, graph_.negate(graph_.whole_quotient(a, b)));
            case Op::minimum:
            case Op::maximum: {
                // A tie goes to the first that is no constant, so a sample that lies on the limit of a clamp has one.
                const Op test = graph_.is_uniform(a) ? Op::less : Op::less_equal;
                const int takes_first = op == Op::minimum ? graph_.apply(test, a, b) : graph_.apply(test, b, a);
                return picked(takes_first, argument == 0, gradient);
            }
            case Op::select:
                return picked(a, argument == 1, gradient);
            case Op::abs:
                return only_if(
                    a, graph_.apply(Op::select, graph_.apply(Op::less, a, zero_), graph_.negate(gradient), gradient));
            case Op::sqrt:
                return only_if(a, guarded(over(times(gradient, graph_.literal(0.5)), part)));
            case Op::hypot:
                return only_if(part, guarded(times(gradient, over(own, part))));
            case Op::atan2: {
                const int length = graph_.apply(Op::hypot, a, b);
                const int slope = over(over(argument == 0 ? b : graph_.negate(a), length), length);
                return only_if(length, guarded(times(gradient, slope)));
            }
            case Op::exp:
                return guarded(times(gradient, part));
            case Op::log:
                return guarded(over(gradient, a));
            case Op::log2:
                return guarded(over(times(gradient, graph_.literal(std::numbers::log2e)), a));
            case Op::sin:
                return guarded(times(gradient, graph_.apply(Op::cos, a)));
            case Op::cos:
                return guarded(times(gradient, graph_.negate(graph_.apply(Op::sin, a))));
            default:
                return std::nullopt;
        }
    }

private:
    int times(int a, int b) { return graph_.apply(Op::multiply, a, b); }
    int over(int a, int b) { return graph_.apply(Op::divide, a, b); }
    int only_if(int test, int value) { return graph_.apply(Op::select, test, value, zero_); }
    int picked(int test, bool side, int value) {
        return side ? only_if(test, value) : graph_.apply(Op::select, test, zero_, value);
    }

    Graph& graph_;
    int zero_;
};

/// The pixels around an offset, with the weights of `generators/algorithms/sample.cpp`.
std::map<int, double> taps_at(double offset, int taps) {
    const auto below = static_cast<int>(std::floor(offset));
    const double t = offset - below, near = t * (t * (2 - 1.5 * t) + 0.5), outer = -0.5 * t * (1 - t);
    if (t == 0 || taps == 1) {
        return {{below + (t < 0.5 ? 0 : 1), 1}};
    }
    if (taps == 2) {
        return {{below, 1 - t}, {below + 1, t}};
    }
    return {{below - 1, outer * (1 - t)}, {below, 1 - near - outer}, {below + 1, near}, {below + 2, outer * t}};
}

}  // namespace

int with_whole_offsets(Graph& graph, int root, int taps) {
    return graph.substituted(root, [&](const Expression& leaf) -> std::optional<int> {
        const auto offset_along = [&](std::size_t axis) {
            const std::optional<Affine>& form = graph.affine(leaf.arguments.at(axis));
            return form && graph.is_shift(leaf.arguments.at(axis), axis) ? form->constant : NAN;
        };
        if (!leaf.is_addressed() || !(std::abs(offset_along(0)) + std::abs(offset_along(1)) <= max_image_side)) {
            return std::nullopt;
        }
        const int centre =
            graph.read_at(leaf.read.operand, {graph.apply(Op::x), graph.apply(Op::y), leaf.arguments[2]});
        if (graph[centre].is_addressed()) {
            return std::nullopt;
        }
        std::vector<int> terms;
        for (const auto& [dy, down] : taps_at(offset_along(1), taps)) {
            for (const auto& [dx, across] : taps_at(offset_along(0), taps)) {
                const int read = graph.read({leaf.read.operand, dx, dy, graph[centre].read.channel});
                terms.push_back(graph.apply(Op::multiply, read, graph.literal(across * down)));
            }
        }
        return graph.reduce(Op::add, terms);
    });
}

std::map<int, int> gradients_of_reads(Graph& graph, int root, int gradient,
                                      const std::function<bool(int image)>& is_wanted) {
    const std::vector<int> parts = graph.parts_of(root);
    std::set<int> varying, masked;
    for (const int part : parts) {
        if ((graph[part].op == Op::read && is_wanted(graph[part].read.operand)) ||
            std::ranges::any_of(graph[part].arguments, [&](int argument) { return varying.contains(argument); })) {
            varying.insert(part);
        }
    }
    ChainRule rule(graph);
    std::map<int, std::vector<int>> shares = {{root, {gradient}}};
    std::map<int, int> found;
    for (auto part = varying.rbegin(); part != varying.rend(); ++part) {
        if (!shares.contains(*part)) {
            continue;
        }
        const Expression own = graph[*part];
        if (own.is_addressed()) {
            throw Error(Error::Kind::usage, "a read at an address has no gradient; only one at a constant offset has");
        }
        const int sum = graph.reduce(Op::add, shares.at(*part));
        if (own.op == Op::read) {
            found[*part] = sum;
        }
        const bool picks = own.op == Op::select || own.op == Op::minimum || own.op == Op::maximum;
        for (int index = own.op == Op::select ? 1 : 0; index < std::ssize(own.arguments); ++index) {
            const int argument = own.arguments.at(index);
            if (const std::optional<int> share =
                    varying.contains(argument) ? rule.share(*part, index, sum, masked.contains(*part)) : std::nullopt) {
                shares[argument].push_back(*share);
                if (picks || masked.contains(*part)) {
                    masked.insert(argument);
                }
            }
        }
    }
    return found;
}

}  // namespace halation::program

// A missing sample is NaN, which arithmetic carries along by itself. Comparisons, `and`, `or`, `min`, `max` and the
// test of a `select` would lose it, so each gets a guard. `isnan(f)` and `f == V` are there to find missing samples,
// and so their results are never missing.
#include "program/missing.h"

#include <map>

#include "plan/markers.h"

namespace halation::program {
namespace {

class Guard {
public:
    Guard(Graph& graph, const std::function<Gaps(int)>& images) : graph_(graph), images_(images) {}

    Guarded run(int root) {
        for (const int index : graph_.parts_of(root)) {
            parts_[index] = rewritten(index);
        }
        return {parts_.at(root).node, parts_.at(root).gaps};
    }

private:
    struct Part {
        int node = -1;
        Gaps gaps = {};
        /// It is a truth value that tests whether something is missing.
        bool finds_gaps = false;
    };

    Part rewritten(int index) {
        const Expression expression = graph_[index];
        if (expression.op == Op::read) {
            return {index, images_(expression.read.operand)};
        }
        if (expression.arguments[0] < 0) {
            return {index};
        }
        const Part &a = parts_[expression.arguments[0]], &b = parts_[expression.arguments[1]];
        if (expression.op == Op::select) {
            return selection(a, b, parts_[expression.arguments[2]]);
        }
        const int plain = graph_.apply(expression.op, a.node, b.node);
        const Gaps gaps = joined(a.gaps, b.gaps);
        switch (expression.op) {
            case Op::is_nan:
                return {plain, {}, a.gaps.are_possible};
            case Op::minimum:
            case Op::maximum:
                return {unless_missing(a, plain), gaps};
            case Op::equal:
                return graph_.is_uniform(a.node) ? equality(b, a, plain) : equality(a, b, plain);
            case Op::less:
            case Op::less_equal:
                return comparison(a, b, plain);
            case Op::both:
            case Op::either:
                return junction(expression.op, a, b, plain);
            default:
                return {plain, gaps};
        }
    }

    int unless_missing(const Part& part, int node) {
        return part.gaps.are_possible ? graph_.apply(Op::select, graph_.apply(Op::is_nan, part.node), part.node, node)
                                      : node;
    }

    Part comparison(const Part& a, const Part& b, int plain) {
        return {unless_missing(a, unless_missing(b, plain)),
                {a.gaps.are_possible || b.gaps.are_possible},
                a.finds_gaps || b.finds_gaps};
    }

    Part equality(const Part& image, const Part& number, int plain) {
        const std::optional<double> marker = image.gaps.marker, constant = graph_.constant(number.node);
        if (!image.gaps.are_possible || !marker || !graph_.is_uniform(number.node) ||
            (constant && !is_marker(*constant, *marker))) {
            return comparison(image, number, plain);
        }
        // Compiled code learns only when it runs whether a param is the marker.
        const int names_marker =
            constant ? graph_.literal(1) : graph_.apply(Op::equal, number.node, graph_.literal(*marker));
        const int if_missing = graph_.apply(Op::select, names_marker, graph_.literal(1), graph_.literal(NAN));
        return {graph_.apply(Op::select, graph_.apply(Op::is_nan, image.node), if_missing, plain), {!constant}, true};
    }

    /// A test for missing samples may decide alone, so that `isnan(f) or f > 9` is true for them.
    Part junction(Op op, const Part& a, const Part& b, int plain) {
        Part result = comparison(a, b, plain);
        const int decision = graph_.literal(op == Op::either ? 1 : 0);
        for (const Part* side : {&a, &b}) {
            if (side->finds_gaps && result.gaps.are_possible) {
                result.node =
                    graph_.apply(Op::select, graph_.apply(Op::equal, side->node, decision), decision, result.node);
            }
        }
        return result;
    }

    Part selection(const Part& test, const Part& a, const Part& b) {
        // `select(f > 9000, -9999, f)` marks samples as missing. A marker such as 0 or 255 is a likely result too.
        const auto side = [&](const Part& own, const Part& other) {
            const double number = graph_.constant(own.node).value_or(0);
            return number < 0 && is_marker(number, other.gaps.marker.value_or(0)) ? graph_.literal(NAN) : own.node;
        };
        const int first = side(a, b), second = side(b, a);
        Gaps gaps = joined(a.gaps, b.gaps);
        gaps.are_possible = gaps.are_possible || test.gaps.are_possible;
        return {unless_missing(test, graph_.apply(Op::select, test.node, first, second)), gaps,
                test.finds_gaps && graph_.constant(a.node) && graph_.constant(b.node)};
    }

    Graph& graph_;
    const std::function<Gaps(int)>& images_;
    /// By expression. Arguments that an operation lacks are -1, and get an empty part.
    std::map<int, Part> parts_;
};

}  // namespace

Guarded guarded(Graph& graph, int root, const std::function<Gaps(int)>& images) {
    return Guard(graph, images).run(root);
}

}  // namespace halation::program

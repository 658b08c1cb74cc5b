#pragma once

#include "inspect/readable/expressions.h"

/// Builds expressions in one standard form, so that the copies of an unrolled statement differ only in their numbers.
///
/// Halide's simplifier leaves an address as `min(x, t) + -1` in one copy and as `min(x, t + -1)` in the next. Like that
/// simplifier, this takes `int` arithmetic on addresses and sizes not to overflow. Floating-point operations stay as
/// they are, in their order.
namespace halation::inspect {

/// As `NodePool::operation`, but in standard form, and without casts that change nothing.
[[nodiscard]] Expr standard(NodePool& pool, Node::Kind kind, const std::string& text, Exprs operands);
[[nodiscard]] Expr converted(NodePool& pool, Expr value, const std::string& type);
/// For an `int`: `value + addend` and `value * factor`.
[[nodiscard]] Expr plus(NodePool& pool, Expr value, Expr addend);
[[nodiscard]] Expr times(NodePool& pool, Expr value, Expr factor);

/// folding.cpp. A binary operation with fewer constants and casts, or null if it has none to lose.
[[nodiscard]] Expr folded(NodePool& pool, const std::string& operation, Expr left, Expr right);

/// An `int` as a constant plus multiples of other expressions.
struct Sum {
    std::vector<std::pair<Expr, std::int64_t>> terms;
    std::int64_t constant = 0;

    /// Adds `factor * value`. Where `distributes`, a multiple of a sum is taken apart too.
    void add(Expr value, std::int64_t factor, bool distributes = false);
    /// Whether all its numbers are far from the limits of an `int`.
    [[nodiscard]] bool is_modest() const;

private:
    void add_term(Expr value, std::int64_t factor);

    /// A graph of n nodes can spell a sum of 2^n terms.
    int steps_left_ = 4096;
};

}  // namespace halation::inspect

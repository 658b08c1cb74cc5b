#pragma once

#include "step.h"

namespace halation::generators {

/// A kernel whose weights are the table `table`, row by row.
struct Weights {
    std::string table;
    Expr width, height;
};

/// Whether the weights are known, and so few differ that writing the sum out beats a loop.
bool is_worth_writing_out(const Context& context, const Weights& weights, int most_products);

/// Covers the rows of a kernel with runs of the given lengths, the longest first. Unrolled, a run lets a block of
/// output rows share its loads, at any kernel size. `add` gets the column and the row, which are reduction variables.
void in_runs(const std::vector<int>& lengths, const Expr& width, const Expr& height,
             const std::function<void(Expr, Expr)>& add);

/// The sum, in `type`, of `start` and, of each weight times the sample of `window` under it. A sample outside the
/// kernel is never read, not even with a weight of 0, so that a NaN stays in its window.
Func weighted_sum(const Context& context, const std::string& name, const Func& window, const Expr& channels,
                  const Weights& weights, Type type, const Expr& start = 0);

/// The same sum of floats with the same roundings on every backend. It gives up fused multiply-adds.
Func repeatable_sum(const Context& context, const std::string& name, const Func& window, const Expr& channels,
                    const Weights& weights, Type type, const Expr& start);

}  // namespace halation::generators

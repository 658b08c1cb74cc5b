#pragma once

#include "parts/site.h"

namespace halation::generators {

/// A table of weights, row by row, and the samples that it lies on.
struct Taps {
    const Numbers& weights;
    Expr width, height;
    Func samples;
    Expr channels;
};

/// Calls `add(column, row)` with reduction variables that cover the cells. Their innermost is a short run of rows,
/// which when unrolled lets the rows of a block share their loads. The order does not depend on the target.
void in_runs(const Expr& width, const Expr& height, const std::function<void(Expr, Expr)>& add);

/// The sum of the products in `type`, from `start` on. Keep it in registers.
[[nodiscard]] Func weighted_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start);

/// The same for floats, with each product and sum rounded by itself.
[[nodiscard]] Func repeatable_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start);

}  // namespace halation::generators

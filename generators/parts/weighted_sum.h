#pragma once

#include "parts/site.h"

namespace halation::generators {

/// A table of weights, row by row, and the samples that it lies on.
struct Taps {
    const Numbers& weights;
    Expr width, height;
    Func samples;
    Expr channels;
    /// The table is a single row, and its taps are taken in unrolled runs, as those of a column are.
    bool is_unrolled_row = false;
    /// Of the unrolled runs, a multiple of 4.
    int longest_run = 4;
    /// Unless this is undefined, the table is one row or column, and so many taps at both its ends are left out.
    Expr skipped = {};
    /// Unless this is undefined, its first row stands for the table, and taps that are 0 are left out.
    Func given = {};
};

/// Calls `add(column, row)` with reduction variables that cover the cells. Their innermost is a short run of rows,
/// which when unrolled lets the rows of a block share their loads. The order does not depend on the target.
void in_runs(const Expr& width, const Expr& height, const std::function<void(Expr, Expr)>& add, int longest_run = 4);

/// The sum of the products in `type`, from `start` on. Keep it in registers.
[[nodiscard]] Func weighted_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start);

/// `(a * b + 2^14) >> 15` for two i16, which are not both -2^15. For that pair, x86's instruction wraps around where
/// those of Arm and WebAssembly saturate.
[[nodiscard]] Expr rounded_product(const Machine& machine, const Expr& a, const Expr& b);

/// How a GPU adds `((byte << 6) * weight + 2^14) >> 15`, a CPU's rounded product, with one multiply-add. A float
/// between 2^23 and 2^24 is whole, so the addition rounds the product, and a little more weight makes halves round up.
namespace rounded_products {
inline constexpr float zero = 0x1.8p23F;
/// `sample` is a float up to 510.
[[nodiscard]] Expr add(const Expr& sum, const Expr& sample, const Expr& weight);
/// As an i32.
[[nodiscard]] Expr total(const Expr& sum);
}  // namespace rounded_products

/// Sums `pair(k)`, which is sample k plus its mirror image, times weight k. Samples are 8.6 fixed point, so a pair is
/// below 2^15; weights have 15 fraction bits and total one half. Each product is rounded, as pmulhrsw does it, so that
/// all lanes stay 16 bits wide. Given the `centre` sample, a CPU need not add that to itself.
[[nodiscard]] Func folded_sum(const Site& site, const std::string& name, const Numbers& weights, const Expr& radius,
                              const Lookup& pair, int start = 0, const Expr& centre = {});

/// `mean`, or a sample of the window where `snap` says so. `samples` are those of the step's first operand.
[[nodiscard]] Expr snapped(const Site& site, const Snap& snap, const Func& samples, const Expr& mean);

/// `weighted_sum` on a GPU for whole numbers in floats, whose sums are below 2^24 and so are never rounded.
[[nodiscard]] Func exact_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start);

/// `weighted_sum` for floats, with each product and sum rounded by itself, in one order for prebuilt and generated
/// code.
[[nodiscard]] Func repeatable_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start);

}  // namespace halation::generators

// Convolution with a column of weights and then a row of them. A CPU sums the columns of a few rows at a time, so that
// they are still in the nearest cache when the rows are summed. A GPU does both passes in one tile's local memory.
#include "algorithms/algorithms.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

/// `staged` is summed into `column_sums`, stored as `columns`, and summed into `row_sums`.
struct Passes {
    Func staged, column_sums, columns{"columns"}, row_sums;
    /// The first pass is unrolled, and with few registers its block is half as wide.
    bool is_unrolled = false;
    int rows_per_word = 1;  ///< Of `columns`.
};

StepFuncs in_two_passes(const Site& site, const Passes& passes, const Expr& result, int vectors, int rows) {
    const int samples = vectors * site.lanes(passes.columns.type());
    const int first_samples = passes.is_unrolled && !site.has_32_registers() ? samples / 2 : samples;
    return {named(site, "convolved", result),
            {.block_samples = samples,
             .block_rows = rows,
             .tile_samples = usual_tile_samples(site.source(), passes.columns.type()),
             .cases = passes.is_unrolled ? with_usual_channels(site.source()) : std::vector<Expr>()},
            [passes, first_samples, source = site.source()](const Loops& loops) {
                loops.stage_by_strips(passes.staged, source);
                Loops first = loops.first_pass(passes.columns, source, first_samples, passes.rows_per_word);
                first.block_rows *= loops.uses_global_memory ? passes.rows_per_word : 1;
                first.keep_in_registers(passes.column_sums);
                loops.keep_in_registers(passes.row_sums);
            }};
}

}  // namespace

StepFuncs define(const Site& site, const Separable& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    if (step.is_box && !site.is_gpu()) {
        return box_of_floats(site, step);
    }
    const auto sum = step.is_repeatable ? repeatable_sum : weighted_sum;
    const Expr zero = cast(site.type(), 0);

    Passes passes;
    passes.staged = staged_as(site, source, site.type());
    passes.column_sums =
        sum(site, "column_sums", {step.column, 1, source.window_height, passes.staged, source.channels}, zero);
    passes.columns(x, y) = source.prefetching(passes.column_sums(x, y), y + source.window_height - 1);
    // The instructions that unrolling saves make up for those of the snap.
    const bool unrolls = step.snap.is_on() && !site.is_gpu() && !site.binding.is_generated();
    passes.row_sums =
        sum(site, "row_sums", {step.row, source.window_width, 1, passes.columns, source.channels, unrolls}, zero);
    const Expr result = step.snap.is_on() ? snapped(site, step.snap, passes.staged, passes.row_sums(x, y))
                                          : ieee::add(passes.row_sums(x, y), site.number(step.bias, site.type()));
    return in_two_passes(site, passes, result, site.has_32_registers() ? 4 : 2, 4);
}

StepFuncs define(const Site& site, const SeparableFixed& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr radius_x = source.window_width / 2, radius_y = source.window_height / 2;
    constexpr int bits = SeparableFixed::fraction_bits;

    Passes passes;
    // A GPU is faster in floats, as long as local memory has the room for them.
    const bool is_fixed = is_small_constant(radius_y + 1), in_floats = site.is_gpu() && is_fixed;
    passes.staged = site.is_gpu() && !in_floats ? named(site, "staged", i16(source.samples(x, y)) << bits)
                                                : staged_as(site, source, in_floats ? Float(32) : UInt(8));
    passes.column_sums = folded_sum(site, "column_sums", step.column, radius_y, [&](const Expr& k) {
        const Expr above = passes.staged(x, y + k), below = passes.staged(x, y + source.window_height - 1 - k);
        return in_floats ? above + below : site.is_gpu() ? i32(above) + below : (i16(above) + i16(below)) << bits;
    });
    // Reading local memory is what limits a GPU here, so two rows share a word. A pair's sum cannot carry.
    passes.rows_per_word = site.is_gpu() ? 2 : 1;
    const Expr top = site.is_gpu() ? site.first_row() : Expr();
    const auto column_sum = [&](const Expr& row) {
        return in_floats ? rounded_products::total(passes.column_sums(x, row)) : passes.column_sums(x, row);
    };
    passes.columns(x, y) = site.is_gpu() ? column_sum(top + 2 * y) | column_sum(top + 2 * y + 1) << 16
                                         : source.prefetching(column_sum(y), y + source.window_height - 1);
    const auto pair_in_row = [&](const Expr& k) {
        const auto column = [&](const Expr& tap) {
            return passes.columns(x + tap * source.channels, site.is_gpu() ? (y - top) / 2 : y);
        };
        const Expr pair = column(k) + column(source.window_width - 1 - k);
        return site.is_gpu() ? select((y - top) % 2 == 0, pair & 0xffff, pair >> 16) : pair;
    };
    const bool rounds = site.type() == UInt(8) && step.amount == 0;
    passes.row_sums = folded_sum(site, "row_sums", step.row, radius_x, pair_in_row, rounds ? 1 << (bits - 1) : 0);
    const Expr sum = passes.row_sums(x, y);
    Expr result = rounds ? u8_sat(sum >> bits) : i16(sum);
    if (step.amount != 0) {
        // Twice the detail fills an i16, and its rounded product with the amount has 3 fraction bits.
        const Expr centre = cast(sum.type(), passes.staged(x + radius_x * source.channels, y + radius_y));
        const Expr own = site.is_gpu() && !in_floats ? centre : centre << bits;
        const Expr twice = (own - sum) * 2, amount = site.number(step.amount, sum.type()), start = (own >> 3) + 4;
        result = u8_sat((site.is_gpu()
                             ? start + ((twice * amount + (1 << 14)) >> 15)
                             : saturating_add(start, i16(rounding_shift_right(widening_mul(twice, amount), 15)))) >>
                        3);
    }
    passes.is_unrolled = is_fixed;
    const bool is_tall = site.has_32_registers() || is_fixed;
    return in_two_passes(site, passes, result, is_tall ? 2 : 4, is_tall ? 4 : 2);
}

}  // namespace halation::generators

// Convolution with a column of weights and then a row of them. A CPU sums the columns of a few rows at a time, so that
// they are still in the nearest cache when the rows are summed. A GPU does both passes in one tile's local memory.
#include "algorithms/algorithms.h"
#include "parts/runs.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

/// `staged` is summed into `column_sums`, stored as `columns`, and summed into `row_sums`.
struct Passes {
    Func staged, column_sums, columns{"columns"}, row_sums;
    /// Unless this is undefined, `column_sums` reads it in place of `staged`, from registers.
    Func raised;
    /// The first pass is unrolled, and with few registers its block is half as wide.
    bool is_unrolled = false;
    int rows_per_word = 1;  ///< Of `columns`.
};

StepFuncs in_two_passes(const Site& site, const Passes& passes, const Expr& result, int vectors, int rows) {
    // On Arm the second pass is bound by its loads, which the processor overlaps best in a short loop.
    const bool is_by_row = passes.is_unrolled && site.is_arm_64();
    const int samples = vectors * site.lanes(passes.columns.type());
    const int first_samples = passes.is_unrolled && !site.has_32_registers() ? samples / 2 : samples;
    // A loop steps its addresses only if a second copy of its block serves the row's end. Generated code is to be
    // small, so it has that copy only of a short first pass, which gains the most.
    const bool is_compact = passes.is_unrolled && site.binding.is_generated() && !site.is_gpu();
    const bool has_one_first_block =
        is_compact && !Internal::can_prove(site.source().window_height <= (site.has_32_registers() ? 9 : 13));
    return {named(site, "convolved", result),
            {.block_samples = is_by_row ? 2 * samples : samples,
             .block_rows = rows,
             .tile_samples = usual_tile_samples(site.source(), passes.columns.type()),
             .has_long_blocks = is_compact,
             .unrolls_rows = !is_by_row,
             .cases = passes.is_unrolled ? with_usual_channels(site.source()) : std::vector<Expr>()},
            [passes, first_samples, is_by_row, has_one_first_block, source = site.source()](const Loops& loops) {
                loops.stage_by_strips(passes.staged, source);
                Loops first = loops.first_pass(passes.columns, source, first_samples, passes.rows_per_word);
                if (has_one_first_block) {
                    Func(passes.columns).never_partition_all();
                }
                first.block_rows *= loops.uses_global_memory ? passes.rows_per_word : 1;
                first.keep_in_registers(passes.column_sums);
                if (Func raised = passes.raised; raised.defined()) {
                    raised.compute_at(first.block).bound_extent(loops.x, first.block_samples).vectorize(loops.x);
                    raised.bound_extent(loops.y, first.block_rows + source.margin_rows()).unroll(loops.y);
                }
                Loops second = loops;
                second.block = is_by_row ? loops.line : loops.block;
                second.block_rows = is_by_row ? 1 : loops.block_rows;
                second.keep_in_registers(passes.row_sums);
            }};
}

constexpr int lane_fraction_bits = SeparableFixed::fraction_bits;

bool is_arm(const Site& site) {
    return !site.is_gpu() && site.target.arch == Target::ARM;
}

/// A half, where the sum is rounded to a byte. Arm rounds as it narrows.
int start_of_row(const Site& site, const SeparableFixed& step) {
    return site.type() == UInt(8) && step.amount == 0 && !is_arm(site) ? 1 << (lane_fraction_bits - 1) : 0;
}

/// The step's result, from the blur and the pixel's own sample in fixed point.
Expr level_of(const Site& site, const SeparableFixed& step, const Expr& sum, const Expr& own) {
    if (step.amount == 0) {
        return site.type() == UInt(8)
                   ? u8_sat(is_arm(site) ? rounding_shift_right(sum, lane_fraction_bits) : sum >> lane_fraction_bits)
                   : i16(sum);
    }
    // Twice the detail fills an i16, and its rounded product with the amount has 3 fraction bits.
    const Expr twice = (own - sum) * 2, amount = site.number(step.amount, sum.type()), start = (own >> 3) + 4;
    return u8_sat((site.is_gpu() ? start + ((twice * amount + (1 << 14)) >> 15)
                                 : saturating_add(start, rounded_product(site, twice, amount))) >>
                  3);
}

StepFuncs in_runs_of_bytes(const Site& site, const SeparableFixed& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height;
    RunTile tile(site, site.step.operands.front().y.size <= 5 ? 6 : 4);
    const Func column_sums = folded_sum(site, "column_sums", step.column, height / 2, [&](const Expr& k) {
        return tile.floats()(x, y + k) + tile.floats()(x, y + height - 1 - k);
    });
    // Sharpening also needs the pixel's own byte, which goes along above the sum.
    const Expr sum = u16(rounded_products::total(column_sums(x, y)));
    const RunStage columns = tile.stage_of(
        "columns",
        named(site, "column", step.amount == 0 ? sum : u32(sum) | u32(tile.bytes()(x, y + height / 2)) << 16));
    const auto beside = [&](const Expr& tap) { return i32(columns.samples(x + tap * source.channels, y)); };
    const auto pair = [&](const Expr& k) {
        const Expr both = beside(k) + beside(width - 1 - k);
        return step.amount == 0 ? both : both & 0xffff;
    };
    const Func row_sums = folded_sum(site, "row_sums", step.row, width / 2, pair, start_of_row(site, step));
    const Expr own = beside(width / 2) >> 16 << lane_fraction_bits;
    return {tile.result("convolved", level_of(site, step, row_sums(x, y), own)), tile.tiling(),
            [=](const Loops& loops) {
                const Loops down = tile.share(loops, columns, tile.rows());
                tile.load_words(down, tile.rows() + source.margin_rows());
                down.keep_in_registers(column_sums);
                tile.by_row(loops).keep_in_registers(row_sums);
            }};
}

/// A long window of floats, through a GPU's global memory. A row pass with a load for each tap would be bound by those
/// loads, where the samples of a run share them. So that neighbouring work-items still read neighbouring floats, both
/// stages have each 32 runs side by side.
StepFuncs in_runs_of_floats(const Site& site, const Separable& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    constexpr int run = gpu_run_samples, side_by_side = 32, block = run * side_by_side;
    const auto place_of = [](const Expr& own_run, const Expr& lane) {
        return own_run + own_run / side_by_side * (block - side_by_side) + lane * side_by_side;
    };
    const Expr sample = x / block * block + x % side_by_side * run + x % block / side_by_side;
    const Func staged = named(site, "staged", f32(source.samples(sample, y)));
    const Func column_sums = weighted_sum(
        site, "column_sums", {step.column, 1, source.window_height, staged, source.channels, false, 16}, 0.0F);
    const Func columns = named(site, "columns", column_sums(x, y));

    Func row_sums("row_sums");
    row_sums(x, y) = 0.0F;
    const auto add = [&](const Expr& eights, const Expr& rest) {
        const Expr ahead = x % run + rest * source.channels;
        row_sums(x, y) += columns(place_of(x / run + eights * source.channels + ahead / run, ahead % run), y) *
                          site.table(step.row, Float(32))(run * eights + rest);
    };
    const RDom tap(0, run, 0, source.window_width / run, "tap");
    add(tap.y, tap.x);
    // The few taps that are left over stay a loop.
    const RDom last(0, 1, 0, source.window_width - source.window_width / run * run, "last");
    add(source.window_width / run, unsafe_promise_clamped(last.x + last.y, 0, source.window_width % run - 1));

    const Expr result =
        step.snap.is_on()
            ? snapped(site, step.snap, named(site, "staged_in_order", staged(place_of(x / run, x % run), y)),
                      row_sums(x, y))
            : row_sums(x, y) + site.number(step.bias, Float(32));
    const Func convolved = named(site, "convolved", result);
    return {convolved, {.gpu_samples = block, .gpu_rows = gpu_tile_rows, .gpu_run_rows = 2}, [=](const Loops& loops) {
                loops.stage(staged, source);
                loops.first_pass(columns, source, 1).keep_in_registers(column_sums);
                loops.keep_in_registers(row_sums);
                loops.keep_block(convolved);
            }};
}

}  // namespace

StepFuncs define(const Site& site, const Separable& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    if (step.is_box && !site.is_gpu()) {
        return box_of_floats(site, step);
    }
    if (site.is_gpu() && site.uses_global_memory && site.is_last && site.type() == Float(32) && !step.is_repeatable &&
        !step.skips && !step.reads_taps && Internal::is_const(source.channels)) {
        return in_runs_of_floats(site, step);
    }
    const auto sum = step.is_repeatable ? repeatable_sum : weighted_sum;
    const Expr zero = cast(site.type(), 0);

    Passes passes;
    passes.staged = staged_as(site, source, site.type());
    const auto skipping = [&](Taps taps, const int& skipped) {
        taps.given = step.reads_taps ? site.sources.at(&taps.weights == &step.column ? 1 : 2).samples : Func();
        taps.skipped = step.skips ? site.integer(skipped) : Expr();
        return taps;
    };
    passes.column_sums =
        sum(site, "column_sums",
            skipping({step.column, 1, source.window_height, passes.staged, source.channels}, step.skipped_rows), zero);
    passes.columns(x, y) = source.prefetching(passes.column_sums(x, y), y + source.window_height - 1);
    // The instructions that unrolling saves make up for those of the snap.
    const bool unrolls = step.snap.is_on() && !site.is_gpu() && !site.binding.is_generated();
    passes.row_sums = sum(
        site, "row_sums",
        skipping({step.row, source.window_width, 1, passes.columns, source.channels, unrolls}, step.skipped_columns),
        zero);
    const Expr result = step.snap.is_on() || step.reads_taps
                            ? snapped(site, step.snap, passes.staged, passes.row_sums(x, y))
                            : ieee::add(passes.row_sums(x, y), site.number(step.bias, site.type()));
    return in_two_passes(site, passes, result, site.has_32_registers() ? 4 : 2, 4);
}

StepFuncs define(const Site& site, const SeparableFixed& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr radius_x = source.window_width / 2, radius_y = source.window_height / 2;
    if (takes_runs(site)) {
        return in_runs_of_bytes(site, step);
    }

    Passes passes;
    // A GPU is faster in floats, as long as local memory has the room for them.
    const bool is_fixed = is_small_constant(radius_y + 1), in_floats = site.is_gpu() && is_fixed;
    passes.staged = site.is_gpu() && !in_floats ? named(site, "staged", i16(source.samples(x, y)) << lane_fraction_bits)
                                                : staged_as(site, source, in_floats ? Float(32) : UInt(8));
    // Arm shifts as it widens, once for all the rows of a block.
    const bool shares_rows = is_fixed && is_arm(site);
    if (shares_rows) {
        passes.raised = named(site, "raised", i16(widening_shift_left(passes.staged(x, y), lane_fraction_bits)));
    }
    const auto pair_in_column = [&](const Expr& k) {
        const Func& samples = shares_rows ? passes.raised : passes.staged;
        const Expr above = samples(x, y + k), below = samples(x, y + source.window_height - 1 - k);
        return in_floats || shares_rows ? above + below
               : site.is_gpu()          ? i32(above) + below
                                        : (i16(above) + i16(below)) << lane_fraction_bits;
    };
    passes.column_sums = folded_sum(site, "column_sums", step.column, radius_y, pair_in_column, 0,
                                    shares_rows ? passes.raised(x, y + radius_y) : Expr());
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
    passes.row_sums = folded_sum(site, "row_sums", step.row, radius_x, pair_in_row, start_of_row(site, step),
                                 site.is_gpu() ? Expr() : passes.columns(x + radius_x * source.channels, y));
    const Expr centre = cast(passes.row_sums.type(), passes.staged(x + radius_x * source.channels, y + radius_y));
    const Expr result = level_of(site, step, passes.row_sums(x, y),
                                 site.is_gpu() && !in_floats ? centre : centre << lane_fraction_bits);
    passes.is_unrolled = is_fixed;
    const bool is_tall = site.has_32_registers() || is_fixed;
    return in_two_passes(site, passes, result, is_tall ? 2 : 4, is_tall ? 4 : 2);
}

}  // namespace halation::generators

// Convolution with a column of weights and then a row of them.
#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "plan/geometry.h"
#include "schedule.h"
#include "staging.h"
#include "weighted_sum.h"

namespace halation::generators {
namespace {

/// `staged` is summed into `column_sums`, stored as `columns`, summed into `row_sums` and stored as `output`.
struct Passes {
    Func staged{"staged"}, column_sums, columns{"columns"}, row_sums, output{"convolved"};
    int rows_per_word = 1;  ///< Of `columns`.
};

Built schedule_passes(const Context& context, Passes passes, const Margin& margin, bool shares_rows) {
    const Var &x = context.x, &y = context.y;
    if (context.on_gpu()) {
        const Tiled tiled = tile_for_gpu(context, passes.output);
        stage_in_tile(context, passes.staged, tiled, margin);
        const int rows = context.gpu_rows / passes.rows_per_word;
        share_in_group(context, passes.columns, tiled, {margin.samples, rows - context.gpu_rows});
        passes.columns.bound_extent(y, rows).unroll(y);
        keep_in_registers(context, passes.column_sums, {{}, {}, {passes.columns, x}, 1, context.gpu_rows});
        keep_in_registers(context, passes.row_sums, tiled);
        return tiled.built;
    }

    const int lanes = context.lanes(passes.staged.type());
    // A sum that is written out loads all its samples first, so a wider block would spill.
    const bool is_written_out = !passes.column_sums.has_update_definition() && !passes.row_sums.has_update_definition();
    const int block_rows = shares_rows ? 4 : 2;
    const int block_samples = lanes * (is_written_out ? 1 : shares_rows && !context.has_32_registers() ? 2 : 4);
    const int column_samples = is_written_out ? lanes : 8 * lanes / block_rows;
    const Tiled tiled =
        tile_for_cpu(context, passes.output, cpu_tile_for(block_samples, block_rows, passes.staged.type(), margin));
    stage_in_tile(context, passes.staged, tiled, margin);
    passes.columns.compute_at(passes.output, y)
        .bound_extent(y, block_rows)
        .align_storage(x, lanes)
        .vectorize(x, column_samples, TailStrategy::RoundUp)
        .reorder(y, x)
        .unroll(y);
    keep_in_registers(context, passes.column_sums, {{}, {}, {passes.columns, x}, column_samples, block_rows});
    keep_in_registers(context, passes.row_sums, tiled);
    return tiled.built;
}

/// Sums `pair(k)`, which is sample k plus its mirror image, times weight k. The centre's weight is therefore halved.
/// Samples are 8.6 fixed point, so a pair is below 2^15; weights have 15 fraction bits and total one half.
/// Each product is rounded, as pmulhrsw does it, so that all lanes stay 16 bits wide.
Func folded_sum(const Context& context, const std::string& name, const std::vector<Expr>& here, const Expr& radius,
                const std::vector<int>& runs, const Lookup& pair) {
    const Lookup weight = context.arguments.table(name + "_weights", Int(16));
    Func sums(name + "_sums");
    sums(here) = context.on_gpu() ? Expr(0) : i16(0);
    in_runs(runs, 1, radius + 1, [&](const Expr& /*column*/, const Expr& k) {
        sums(here) += context.on_gpu() ? (pair(k) * weight(k) + (1 << 14)) >> 15
                                       : i16(rounding_shift_right(widening_mul(pair(k), weight(k)), 15));
    });
    return sums;
}

}  // namespace

Built separable(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, context.input);
    const Expr width = context.arguments.integer("kernel_width");
    const Expr height = context.arguments.integer("kernel_height");
    const Margin margin{(width - 1) * source.channels, height - 1};

    Passes passes;
    passes.staged = staged_input(context, source, margin, [](const Expr& sample) { return f32(sample); });
    const std::vector<Expr> here = site(passes.staged, x, y);
    passes.column_sums =
        weighted_sum(context, "column_sums", passes.staged, source.channels, {"column_weights", 1, height}, Float(32));
    passes.columns(here) = passes.column_sums(here);
    passes.row_sums =
        weighted_sum(context, "row_sums", passes.columns, source.channels, {"row_weights", width, 1}, Float(32));
    passes.output(x, y) = round_to(
        context.output, passes.row_sums(output_site(context, passes.row_sums)) + context.arguments.real("bias"));
    return schedule_passes(context, passes, margin, true);
}

Built separable_fixed(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, context.input);
    const Expr radius_x = context.arguments.integer("kernel_width") / 2;
    const Expr radius_y = context.arguments.integer("kernel_height") / 2;
    const Margin margin{2 * radius_x * source.channels, 2 * radius_y};
    const Type lane = context.on_gpu() ? Int(32) : Int(16);

    Passes passes;
    passes.staged = staged_input(context, source, margin, [](const Expr& sample) { return i16(sample) << 6; });
    const auto at = [&](const Expr& column, const Expr& row) { return site(passes.staged, column, row); };
    const std::vector<int> runs = context.on_gpu() ? std::vector{3, 2, 1} : std::vector{1};
    passes.column_sums = folded_sum(context, "column", at(x, y), radius_y, runs, [&](const Expr& k) {
        return cast(lane, passes.staged(at(x, y + k))) + passes.staged(at(x, y + 2 * radius_y - k));
    });
    // Reading local memory is what limits a GPU here, so two rows share a word. A pair's sum cannot carry.
    passes.rows_per_word = context.on_gpu() ? 2 : 1;
    passes.columns(at(x, y)) = context.on_gpu()
                                   ? passes.column_sums(at(x, 2 * y)) | passes.column_sums(at(x, 2 * y + 1)) << 16
                                   : Expr(passes.column_sums(x, y));
    passes.row_sums = folded_sum(context, "row", at(x, y), radius_x, {1}, [&](const Expr& k) {
        const auto column = [&](const Expr& tap) {
            return passes.columns(at(x + tap * source.channels, y / passes.rows_per_word));
        };
        const Expr pair = column(k) + column(2 * radius_x - k);
        return context.on_gpu() ? select(y % 2 == 0, pair & 0xffff, pair >> 16) : pair;
    });
    passes.output(x, y) = u8_sat((passes.row_sums(output_site(context, passes.row_sums)) + 32) >> 6);
    return schedule_passes(context, passes, margin, false);
}

}  // namespace halation::generators

// Convolution with a column of weights and then a row of them.
#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "border.h"
#include "plan/geometry.h"
#include "schedule.h"
#include "weighted_sum.h"

namespace halation::generators {
namespace {

/// `staged` is summed into `column_sums`, stored as `columns`, summed into `row_sums` and stored as `output`.
struct Passes {
    Func staged{"staged"}, column_sums, columns{"columns"}, row_sums, output{"convolved"};
};

Built schedule_passes(const Context& context, Passes passes, const Margin& margin, bool shares_rows) {
    const Var &x = context.x, &y = context.y;
    if (context.on_gpu()) {
        const Tiled tiled = tile_for_gpu(context, passes.output);
        stage_in_tile(context, passes.staged, tiled, margin);
        share_in_group(context, passes.columns, tiled, {margin.samples, 0});
        passes.columns.bound_extent(y, knob("GR",16)).unroll(y);
        keep_in_registers(context, passes.column_sums, {{}, {}, {passes.columns, x}, 1, knob("GR",16)});
        keep_in_registers(context, passes.row_sums, tiled);
        return tiled.built;
    }

    const int lanes = context.lanes(passes.staged.type());
    const int block_rows = shares_rows ? 4 : 2;
    const int block_samples = lanes * (shares_rows && !context.has_32_registers() ? 2 : 4);
    const int column_samples = 8 * lanes / block_rows;
    const Tiled tiled = tile_for_cpu(context, passes.output,
                                     cpu_tile_for(block_samples, block_rows, 4096 / passes.staged.type().bytes(),
                                                  margin));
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

/// Sums `sample(k) + sample(2 * radius - k)` times weight k, for k up to `radius`, whose weight is therefore halved.
/// Samples are 8.6 fixed point, so a pair is below 2^15; weights have 15 fraction bits and total one half.
/// Each product is rounded, as pmulhrsw does it, so that all lanes stay 16 bits wide.
Func folded_sum(const Context& context, const std::string& name, const Expr& radius, const Lookup& sample) {
    const Var &x = context.x, &y = context.y;
    const Lookup weight = context.arguments.table(name + "_weights", Int(16));
    const RDom k(0, radius + 1, "k");
    Func sums(name + "_sums");
    if (context.on_gpu()) {
        sums(x, y) = 0;
        sums(x, y) += ((i32(sample(k)) + sample(2 * radius - k)) * weight(k) + (1 << 14)) >> 15;
    } else {
        sums(x, y) = i16(0);
        sums(x, y) += i16(rounding_shift_right(widening_mul(sample(k) + sample(2 * radius - k), weight(k)), 15));
    }
    return sums;
}

}  // namespace

Built separable(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, context.input);
    const Expr width = context.arguments.integer("kernel_width");
    const Expr height = context.arguments.integer("kernel_height");

    Passes passes;
    passes.staged(x, y) = f32(extend(context, source)(x, y));
    passes.column_sums =
        weighted_sum(context, "column_sums", passes.staged, source.channels, {"column_weights", 1, height}, Float(32));
    passes.columns(x, y) = passes.column_sums(x, y);
    passes.row_sums =
        weighted_sum(context, "row_sums", passes.columns, source.channels, {"row_weights", width, 1}, Float(32));
    passes.output(x, y) = round_to(context.output, passes.row_sums(x, y) + context.arguments.real("bias"));
    return schedule_passes(context, passes, {(width - 1) * source.channels, height - 1}, true);
}

Built separable_fixed(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, context.input);
    const Expr radius_x = context.arguments.integer("radius_x");
    const Expr radius_y = context.arguments.integer("radius_y");

    Passes passes;
    passes.staged(x, y) = i16(extend(context, source)(x, y)) << 6;
    passes.column_sums = folded_sum(context, "column", radius_y, [&](const Expr& k) { return passes.staged(x, y + k); });
    passes.columns(x, y) = i16(passes.column_sums(x, y));
    passes.row_sums =
        folded_sum(context, "row", radius_x, [&](const Expr& k) { return passes.columns(x + k * source.channels, y); });
    passes.output(x, y) = u8_sat((passes.row_sums(x, y) + 32) >> 6);
    return schedule_passes(context, passes, {2 * radius_x * source.channels, 2 * radius_y}, false);
}

}  // namespace halation::generators

#include "schedule.h"

#include <algorithm>

#include "arithmetic.h"
#include "plan/geometry.h"

namespace halation::generators {

void launch_over(const Context& context, Halide::Stage stage, const VarOrRVar& second_dimension) {
    const Var item("item");
    stage.split(context.x, context.x, item, gpu_tile_samples, TailStrategy::GuardWithIf)
        .reorder(item, context.x, second_dimension)
        .gpu_threads(item)
        .gpu_blocks(context.x, second_dimension)
        .never_partition_all();
}

Built schedule_pointwise(const Context& context, Func output) {
    if (context.on_gpu()) {
        launch_over(context, output, context.y);
    } else {
        output.vectorize(context.x, 2 * context.lanes(Float(32)), TailStrategy::GuardWithIf);
    }
    return {output, context.y};
}

CpuTile cpu_tile_for(int block_samples, int block_rows, Type staged, const Margin& margin) {
    // Long rows keep the hardware's prefetcher busy, as far as the caches have room for them.
    const int cache_bytes = 1536 * 1024;
    // The 8 are for the next step of a chain, which needs a band and its own margin.
    const Expr rows = 4 * margin.rows + 8;
    const Expr fitting = cache_bytes / staged.bytes() / (rows + margin.rows);
    return {block_samples, block_rows, Internal::simplify(max(fitting, 1024, 4 * margin.samples)), rows};
}

Tiled tile_for_cpu(const Context& context, Func output, const CpuTile& tile) {
    const Var &x = context.x, &y = context.y;
    const Var lane("lane"), line("line"), tile_x("tile_x"), tile_y("tile_y");
    const Expr blocks_down = divide_up(tile.rows, tile.block_rows);
    output.split(x, x, lane, tile.block_samples, TailStrategy::GuardWithIf)
        .split(y, y, line, tile.block_rows, TailStrategy::GuardWithIf)
        .split(x, tile_x, x, divide_up(tile.samples, tile.block_samples), TailStrategy::GuardWithIf)
        .split(y, tile_y, y, blocks_down, TailStrategy::GuardWithIf)
        .reorder(lane, line, x, y, tile_x, tile_y)
        .vectorize(lane)
        .unroll(line)
        .never_partition(y, tile_x, tile_y);
    return {{output, tile_y, blocks_down * tile.block_rows, 1, true},
            {output, tile_x},
            {output, x},
            tile.block_samples,
            tile.block_rows};
}

Tiled tile_for_gpu(const Context& context, Func output) {
    const Var &x = context.x, &y = context.y;
    const Var item("item"), line("line");
    output.tile(x, y, item, line, gpu_tile_samples, context.gpu_rows, TailStrategy::GuardWithIf)
        .reorder(line, item, x, y)
        .unroll(line)
        .gpu_threads(item)
        .gpu_blocks(x, y)
        .never_partition_all();
    return {{output, y, 1, context.gpu_rows}, {output, x}, {output, item}, 1, context.gpu_rows};
}

void share_in_group(const Context& context, Func shared, const Tiled& tiled, const Margin& margin) {
    const Var &x = context.x, &y = context.y;
    // Column by column, so that a work-item finds its rows at constant offsets. An odd number of words from one
    // column to the next puts neighbours into different banks.
    const int per_word = std::max(1, 4 / shared.type().bytes());
    const Expr rows = (context.gpu_rows + margin.rows + per_word - 1) / (2 * per_word) * (2 * per_word) + per_word;
    shared.compute_at(tiled.tile).reorder_storage(y, x).reorder(y, x).gpu_threads(x).never_partition(x);
    // The size must be the same for all groups, or Halide visits each on the host to find the largest.
    shared.bound_storage(y, rows).bound_storage(x, gpu_tile_samples + margin.samples);
    if (shared.dimensions() == 3) {
        shared.bound_extent(shared.args().back(), 1);
    }
    for (int index = 0; index < shared.num_update_definitions(); ++index) {
        shared.update(index).gpu_threads(x).never_partition_all();
    }
}

void stage_in_tile(const Context& context, Func staged, const Tiled& tiled, const Margin& margin) {
    if (context.on_gpu()) {
        share_in_group(context, staged, tiled, {margin.samples, max(margin.rows, least_gpu_margin)});
        return;
    }
    const int lanes = context.lanes(staged.type());
    staged.compute_at(tiled.tile)
        .vectorize(context.x, lanes, TailStrategy::RoundUp)
        .align_storage(context.x, lanes)
        .never_partition(context.y);
}

void keep_in_registers(const Context& context, Func sums, const Tiled& tiled) {
    const Var &x = context.x, &y = context.y;
    // Fixed extents keep the tests for the image's last rows and columns out of the inner loops.
    sums.compute_at(tiled.block).bound_extent(x, tiled.block_samples).bound_extent(y, tiled.block_rows).unroll(y);
    if (sums.dimensions() == 3) {
        sums.bound_extent(sums.args().back(), 1);
    }
    if (!context.on_gpu()) {
        sums.vectorize(x);
    }
    for (int index = 0; index < sums.num_update_definitions(); ++index) {
        Halide::Stage update = sums.update(index);
        const std::vector<RVar> taps = sums.rvars(index);
        std::vector<VarOrRVar> order = {x, y};
        order.insert(order.end(), taps.begin(), taps.end());
        update.reorder(order).unroll(y).never_partition_all();
        if (!context.on_gpu()) {
            update.vectorize(x);
        }
        if (taps.front().name().starts_with("tap")) {
            update.unroll(taps.front());
        }
    }
}

}  // namespace halation::generators

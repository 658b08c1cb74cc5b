// Box filters whose cost hardly depends on their size.
#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "border.h"
#include "plan/geometry.h"
#include "schedule.h"

namespace halation::generators {
namespace {

Expr sum_of(int count, const std::function<Expr(int)>& term) {
    Expr total = term(0);
    for (int index = 1; index < count; ++index) {
        total += term(index);
    }
    return total;
}

/// Up to here, an estimate that is low by 2^-20 of 255 levels is low by less than half of 1 / area.
constexpr int largest_small_area = 1700;

/// `total / area`, rounded half up. The float estimate is right or 1 too small, and the remainder says which.
Expr exact_mean(const Context& context, const Expr& total, const Expr& area, const Expr& is_small) {
    const Expr slightly_low_reciprocal = context.arguments.real("reciprocal");
    const Expr raised = total + area / 2;
    const Expr estimate = i32(f32(raised) * slightly_low_reciprocal);
    return u8(select(is_small, i32((f32(raised) + 0.5F) * slightly_low_reciprocal),
                     estimate + select(raised - estimate * area >= area, 1, 0)));
}

/// Each work-item runs down one tile's rows, from a first sum that is made of the sums of whole tiles.
Func column_sums_on_gpu(const Context& context, const Func& extended, const Expr& height) {
    const Var &x = context.x, &y = context.y;
    const Var line("line"), group("group"), item("item");
    const int tall = context.gpu_rows;

    Func blocks("blocks"), running("running"), columns("columns");
    const RDom in_block(0, tall, "in_block"), whole(0, height / tall, "whole"), rest(0, height % tall, "rest");
    blocks(x, group) += u16(extended(x, tall * group + in_block));
    const RDom down(1, tall - 1, "down");
    const Expr left_behind = tall * group + down - 1;
    running(x, line, group) = u32(0);
    running(x, 0, group) += u32(blocks(x, group + whole));
    running(x, 0, group) += u32(extended(x, tall * (group + height / tall) + rest));
    running(x, down, group) =
        running(x, down - 1, group) + extended(x, left_behind + height) - extended(x, left_behind);
    columns(x, y) = select(x < 0, u32(0), running(x, y % tall, y / tall));

    Func block_sums = blocks.in();
    launch_over(context, block_sums.compute_root(), group);
    blocks.compute_at(block_sums, item).update().unroll(in_block);
    running.compute_at(tile_for_gpu(context, columns.compute_root().align_bounds(y, tall)).block)
        .bound(line, 0, tall)
        .unroll(line);
    running.update(0).unscheduled();
    running.update(1).unscheduled();
    running.update(2).unroll(down);
    return columns;
}

/// One row of sums, to which each output row adds a row and from which it takes one. Halide has no word for that:
/// folding all of a group's rows into one row of storage makes each start from what the last left there.
Func column_sums_on_cpu(const Context& context, const Func& rows, const Expr& height, const Expr& group_rows,
                        const LoopLevel& each_group, const LoopLevel& each_row) {
    const Var &x = context.x, &y = context.y;
    const Var group("group");
    Func first_sums("first_sums"), running("running");
    const RDom window(-1, height, "window");
    first_sums(x, group) += u32(rows(x, group * group_rows + window));
    RDom at_start(0, 1, "at_start");
    at_start.where(y % group_rows == 0);
    running(x, y) = undef<uint32_t>();
    running(x, y) = first_sums(x, y / group_rows + at_start);
    running(x, y) += u32(i32(i16(rows(x, y + height - 1)) - rows(x, y - 1)));

    const int lanes = 2 * context.lanes(Int(32));
    const TailStrategy guard = TailStrategy::GuardWithIf;
    first_sums.compute_at(each_group).vectorize(x, lanes, guard);
    first_sums.update().reorder(x, window).vectorize(x, lanes, guard);
    running.store_at(each_group).compute_at(each_row).fold_storage(y, 1);
    running.update(0).reorder(x, at_start).vectorize(x, lanes, guard);
    running.update(1).vectorize(x, lanes, guard);
    return running;
}

}  // namespace

/// Down the columns, a running sum. Along the rows, a window is the difference of two prefix sums, which wrap around
/// at 2^32 and so cancel.
Built box(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Var line("line"), group("group");
    const Source source = context.arguments.image(0, UInt(8));
    const Expr channels = source.channels;
    const Expr width = context.arguments.integer("kernel_width");
    const Expr height = context.arguments.integer("kernel_height");
    const Expr group_rows = Internal::simplify(max(128, 8 * height));

    Func staged("staged"), fours("fours"), prefix("prefix"), blurred("blurred");
    if (context.on_gpu()) {
        Func extended("extended");
        extended(x, y) = extend(context, source)(x, y);
        tile_for_gpu(context, extended.compute_root());
        staged = column_sums_on_gpu(context, extended, height);
    } else {
        const Func rows = extend_rows(context, source, context.arguments.integer("first_row"));
        const Func columns = column_sums_on_cpu(context, rows, height, group_rows, {blurred, group}, {blurred, y});
        const Expr outside = u32(border_value(context, UInt(8))) * u32(height);
        staged(x, y) = select(x < 0, u32(0), likely(extend_columns(context, columns, source, outside)(x, y)));
    }
    // The prefix sum leaps 16 pixels at a time, which leaves at least 16 lanes that do not depend on one another.
    fours(x, y) = sum_of(4, [&](int k) { return staged(x + k * channels, y); });
    const Expr leap = 16 * channels;
    const Expr pixels = source.width + context.arguments.integer("extra_width") + width;
    // A work-item takes all the leaps of its lane, whereas a CPU takes all the lanes of one leap.
    const Range lanes_of_pixel{0, 16}, each_channel{0, channels}, leaps{0, divide_up(pixels, 16)};
    const RDom start(0, leap, "start");
    const RDom along(
        context.on_gpu() ? Region{leaps, lanes_of_pixel, each_channel} : Region{lanes_of_pixel, each_channel, leaps},
        "along");
    const Expr at =
        context.on_gpu() ? along.x * leap + along.z * 16 + along.y : along.z * leap + along.y * 16 + along.x;
    prefix(x, y) = undef<uint32_t>();
    prefix(start - leap, y) = u32(0);
    prefix(at, y) = prefix(at - leap, y) + sum_of(4, [&](int k) { return fours(at - (4 * k + 4) * channels, y); });
    const Expr total = i32(prefix(x + width * channels, y) - prefix(x, y));
    const Expr is_small = Internal::simplify(width * height <= largest_small_area);
    blurred(x, y) = exact_mean(context, total, width * height, is_small);

    const TailStrategy guard = TailStrategy::GuardWithIf;
    if (context.on_gpu()) {
        prefix.compute_root().update(0).gpu_blocks(y).gpu_threads(start);
        prefix.update(1)
            .allow_race_conditions()
            .split(y, y, line, 4, guard)
            .gpu_threads(along.y, along.z, line)
            .gpu_blocks(y)
            .never_partition_all();
        return tile_for_gpu(context, blurred).built;
    }

    const int lanes = context.lanes(Int(32));
    blurred.split(y, group, y, group_rows, guard).vectorize(x, 2 * lanes, guard).never_partition(y, group);
    // A row of sums is larger than the nearest cache, so it goes through in runs.
    const RVar run("run");
    constexpr int run_leaps = 24, longest_leap = 64;
    prefix.compute_at(blurred, y).update(0).unscheduled();
    prefix.update(1)
        .allow_race_conditions()
        .split(along.z, run, along.z, run_leaps)
        .vectorize(along.x)
        .never_partition(run);
    for (Func stage : {staged, fours}) {
        stage.compute_at(prefix, run)
            .store_in(MemoryType::Stack)
            .bound_storage(x, (run_leaps + 2) * longest_leap)
            .vectorize(x, lanes, TailStrategy::RoundUp);
    }
    if (!Internal::is_const(is_small)) {
        for (const int usual : {1, 3}) {
            blurred.specialize(channels == usual && is_small);
        }
        blurred.specialize(is_small);
    }
    return {blurred, group, group_rows, group_rows, true};
}

/// Sums along one axis, from sums of 8 and of 64 samples. Nothing is subtracted, so a NaN stays in its window and a
/// huge sample leaves no rounding error behind.
Built window_sums(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, context.input);
    const Expr width = context.arguments.integer("kernel_width");
    const Expr height = context.arguments.integer("kernel_height");
    const Expr count = max(width, height);
    const Expr step_x = select(width > 1, source.channels, 0), step_y = select(width > 1, 0, 1);
    const auto along = [&](const Func& samples, const Expr& k) { return samples(x + k * step_x, y + k * step_y); };

    Func staged("staged"), eights("eights"), sixty_fours("sixty_fours"), sums("sums"), summed("summed");
    staged(x, y) = extend(context, source)(x, y);
    eights(x, y) = sum_of(8, [&](int k) { return along(staged, k); });
    sixty_fours(x, y) = sum_of(8, [&](int k) { return along(eights, 8 * k); });
    const RDom large(0, count / 64, "large"), middle(0, count % 64 / 8, "middle"), small(0, count % 8, "small");
    sums(x, y) = cast(context.input, 0);
    // The bound keeps the size of `sixty_fours` positive where none is needed.
    sums(x, y) += along(sixty_fours, max(64 * large, 0));
    sums(x, y) += along(eights, count / 64 * 64 + 8 * middle);
    sums(x, y) += along(staged, count / 8 * 8 + small);
    summed(x, y) = sums(x, y) * context.arguments.scalar("scale", context.input);

    if (context.on_gpu()) {
        launch_over(context, staged.compute_root(), y);
        launch_over(context, eights.compute_root(), y);
        launch_over(context, sixty_fours.compute_root(), y);
        return schedule_pointwise(context, summed);
    }
    const int lanes = context.lanes(context.input);
    const Tiled tiled = tile_for_cpu(
        context, summed, {4 * lanes, 1, select(width > 1, 16384, 128), select(width > 1, 1, max(256, 4 * height))});
    for (const Func& level : {staged, eights, sixty_fours}) {
        stage_in_tile(context, level, tiled, {});
    }
    keep_in_registers(context, sums, tiled);
    return tiled.built;
}

}  // namespace halation::generators

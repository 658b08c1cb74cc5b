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

/// `total / area`, rounded half up. The float estimate is right or 1 too small, and the remainder says which.
Expr exact_mean(const Expr& total, const Expr& area, const Expr& slightly_low_reciprocal) {
    const Expr raised = total + area / 2;
    const Expr estimate = i32(f32(raised) * slightly_low_reciprocal);
    return u8_sat(estimate + select(raised - estimate * area >= area, 1, 0));
}

}  // namespace

/// Down the columns, a running sum starts anew in each group of rows, from sums of whole blocks of rows.
/// Along the rows, a window is the difference of two prefix sums. Those wrap around at 2^32, which cancels.
Built box(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Var line("line"), group("group");
    const Source source = context.arguments.image(0, UInt(8));
    const Expr channels = source.channels;
    const Expr width = context.arguments.integer("kernel_width");
    const Expr height = context.arguments.integer("kernel_height");
    const Func rows = extend_rows(context, source, context.arguments.integer("first_row"));
    constexpr int tall = box_group_rows;

    Func blocks("blocks"), first_sums("first_sums"), column_sums("column_sums");
    const RDom in_block(0, tall, "in_block"), whole(0, height / tall, "whole"), rest(0, height % tall, "rest");
    blocks(x, group) += u16(rows(x, tall * group + in_block));
    first_sums(x, group) += u32(blocks(x, group + whole));
    first_sums(x, group) += u32(rows(x, tall * (group + height / tall) + rest));
    const RDom down(1, tall - 1, "down");
    const Expr left_behind = tall * group + down - 1;
    column_sums(x, line, group) = undef<uint32_t>();
    column_sums(x, 0, group) = first_sums(x, group);
    column_sums(x, down, group) =
        column_sums(x, down - 1, group) + u32(i32(i16(rows(x, left_behind + height)) - rows(x, left_behind)));

    Func columns("columns"), staged("staged"), fours("fours"), prefix("prefix"), blurred("blurred");
    columns(x, y) = column_sums(x, y % tall, y / tall);
    const Func extended = extend_columns(context, columns, source, u32(border_value(context, UInt(8))) * u32(height));
    staged(x, y) = select(x < 0, u32(0), likely(extended(x, y)));
    // The prefix sum leaps 16 pixels at a time, which leaves at least 16 lanes that do not depend on one another.
    fours(x, y) = sum_of(4, [&](int k) { return staged(x + k * channels, y); });
    const Expr leap = 16 * channels;
    const Expr pixels = source.width + context.arguments.integer("extra_width") + width;
    // A work-item takes all the leaps of its lane, whereas a CPU takes all the lanes of one leap.
    const Range lanes_of_pixel{0, 16}, each_channel{0, channels}, leaps{0, divide_up(pixels, 16)};
    const RDom start(0, leap, "start");
    const RDom along(context.on_gpu() ? Region{leaps, lanes_of_pixel, each_channel} : Region{lanes_of_pixel, each_channel, leaps}, "along");
    const Expr at = context.on_gpu() ? along.x * leap + along.z * 16 + along.y : along.z * leap + along.y * 16 + along.x;
    prefix(x, y) = undef<uint32_t>();
    prefix(start - leap, y) = u32(0);
    prefix(at, y) = prefix(at - leap, y) + sum_of(4, [&](int k) { return fours(at - (4 * k + 4) * channels, y); });
    const Expr total = i32(prefix(x + width * channels, y) - prefix(x, y));
    blurred(x, y) = exact_mean(total, width * height, context.arguments.real("reciprocal"));

    if (context.on_gpu()) {
        const Var item("item");
        Func block_sums = blocks.in();
        launch_over(context, block_sums.compute_root(), group);
        blocks.compute_at(block_sums, item).update().unroll(in_block);
        launch_over(context, column_sums.compute_root().update(0), group);
        first_sums.compute_at(column_sums, item);
        first_sums.update(0).unscheduled();
        first_sums.update(1).unscheduled();
        launch_over(context, column_sums.update(1), group);
        launch_over(context, staged.compute_root(), y);
        prefix.compute_root().update(0).gpu_blocks(y).gpu_threads(start);
        prefix.update(1)
            .allow_race_conditions()
            .split(y, y, line, 4, TailStrategy::GuardWithIf)
            .gpu_threads(along.y, along.z, line)
            .gpu_blocks(y)
            .never_partition_all();
        return schedule_pointwise(context, blurred);
    }

    const int lanes = 2 * context.lanes(Int(32));
    const TailStrategy guard = TailStrategy::GuardWithIf;
    blurred.split(y, group, y, tall, guard).vectorize(x, lanes, guard).never_partition(y, group);
    blocks.compute_root().vectorize(x, lanes, guard);
    blocks.update().reorder(x, in_block).vectorize(x, lanes, guard).never_partition(in_block);
    first_sums.compute_at(blurred, group).vectorize(x, lanes, guard);
    first_sums.update(0).reorder(x, whole).vectorize(x, lanes, guard);
    first_sums.update(1).reorder(x, rest).vectorize(x, lanes, guard).never_partition(rest);
    column_sums.compute_at(blurred, group).update(0).vectorize(x, lanes, guard);
    column_sums.update(1).reorder(x, down).vectorize(x, lanes, guard).never_partition(down);
    staged.compute_at(blurred, y).vectorize(x, lanes / 2, TailStrategy::RoundUp);
    fours.compute_at(blurred, y).vectorize(x, lanes / 2, TailStrategy::RoundUp);
    prefix.compute_at(blurred, y).update(0).unscheduled();
    prefix.update(1).allow_race_conditions().vectorize(along.x);
    return {blurred, group, tall, tall, {blocks}};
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
    sums(x, y) += along(sixty_fours, 64 * large);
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
        stage_in_tile(context, level, tiled, lanes);
    }
    keep_in_registers(context, sums, tiled);
    return tiled.built;
}

}  // namespace halation::generators

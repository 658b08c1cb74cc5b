// Box filters whose cost hardly depends on their size.
//
// Along a row, a window is added up from the sums of short runs. Down the columns, integers use a running sum instead:
// a row enters the window and a row leaves it.
#include "algorithms/algorithms.h"
#include "parts/long_sums.h"
#include "parts/runs.h"
#include "parts/shared_windows.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

/// `dividend / area` in 16 bits, where the planner has found that exact.
Expr short_quotient(const Site& site, const Box& step, const Expr& dividend) {
    const Expr high = u16(widening_mul(dividend, site.number(step.multiplier, UInt(16))) >> 16);
    return high >> site.number(step.shift, UInt(16));
}

LongSums row_sums(const Site& site, const Box& step, const Line& line) {
    const bool is_short = step.levels == 1 || (step.levels == 2 && !step.is_large);
    return is_short ? in_best_runs(site, line) : in_base_four(site, line, step.levels);
}

/// Each column keeps a running sum, and these are summed along the row. Halide has no word for a running sum: folding
/// all of a call's rows into one row of storage makes each start from what the last left there.
StepFuncs box_by_columns(const Site& site, const Box& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height, top = site.first_row();
    const Type total = site.type() == UInt(8) ? UInt(16) : Int(32);

    // A call starts from the window of its first row, in which the last row has been swapped for the first.
    Func first_columns("first_columns"), columns("columns");
    const RDom down(0, height - 1, "down");
    first_columns(x) = cast(total, source.samples(x, top));
    first_columns(x) += cast(total, source.samples(x, top + down));
    RDom at_start(0, 1, "at_start");
    at_start.where(y == top);
    columns(x, y) = undef(total);
    columns(x, y) = first_columns(x + at_start);
    columns(x, y) += cast(total, source.samples(x, y + height - 1)) - source.samples(x, max(y - 1, top));
    const LongSums row = row_sums(site, step, {columns, width, source.channels, 0, width * height / 2, height - 1});

    const int block = 4 * site.lanes(total);
    return {named(site, "blurred", exact_mean(site, step, row.sums(x, y), width * height)),
            {.block_samples = block, .tile_samples = usual_tile_samples(source, total)},
            [=](const Loops& loops) mutable {
                const TailStrategy guard = TailStrategy::GuardWithIf;
                first_columns.compute_at(loops.tile).vectorize(x, block, loops.tail);
                first_columns.update().reorder(x, down).vectorize(x, block, TailStrategy::ShiftInwardsAndBlend);
                columns.store_at(loops.tile).compute_at(loops.strip).fold_storage(y, 1);
                columns.update(0).reorder(x, at_start).vectorize(x, block, guard);
                columns.update(1).vectorize(x, block / 2, TailStrategy::ShiftInwardsAndBlend);
                row.store_by_rows(loops, block);
                loops.keep_in_registers(row.sums, false);
            }};
}

/// Where the totals need wider lanes than the columns, it pays to turn that round. The differences between the rows
/// that enter and leave are summed along the row, in narrow lanes, and added to a running total. Unless the box is
/// large, that is kept as a mean and a remainder, which stay narrow too.
StepFuncs box_by_differences(const Site& site, const Box& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height, area = width * height;
    const Expr top = site.first_row(), line = y - top;

    // A call starts from the window of its first row, in which the last row has been swapped for the first.
    Func first_columns("first_columns"), first_totals("first_totals"), totals("totals");
    const RDom down(0, height - 1, "down"), across(0, width, "across");
    const Type column = step.is_large ? Int(32) : UInt(16);
    first_columns(x) = cast(column, source.samples(x, top));
    first_columns(x) += cast(column, source.samples(x, top + down));
    first_totals(x) = area / 2;
    first_totals(x) += i32(first_columns(x + across * source.channels));
    const Expr entering = source.prefetching(source.samples(x, y + height - 1), y + height - 1);
    const Func differences =
        named(site, "differences",
              cast(step.is_wide ? Int(32) : Int(16), i16(entering) - source.samples(x, max(y - 1, top))));
    // A mean falls by no more than this from one row to the next. So much more keeps the dividend positive.
    const Expr fall = step.is_large ? 0 : (255 + height - 1) / height;
    const LongSums row =
        row_sums(site, step, {differences, width, source.channels, 0, Internal::simplify(fall * area)});

    RDom at_start(0, 1, "at_start");
    at_start.where(line == 0);
    const Expr first_total = first_totals(x + at_start), first_mean = quotient(site, first_total, area);
    Expr mean;
    if (step.is_large) {
        totals(x, y) = undef<std::int32_t>();
        totals(x, y) = first_total;
        totals(x, y) += i32(row.sums(x, y));
        mean = exact_mean(site, step, totals(x, y), area);
    } else {
        totals(x, y) = Tuple(undef<std::uint16_t>(), undef<std::uint16_t>());
        totals(x, y) = Tuple(u16(first_mean), u16(first_total - first_mean * area));
        const Expr dividend = totals(x, y)[1] + u16(row.sums(x, y)), rise = short_quotient(site, step, dividend);
        totals(x, y) = Tuple(totals(x, y)[0] + rise - u16(fall), dividend - rise * u16(area));
        mean = u8_sat(i16(totals(x, y)[0]));
    }

    const int block = 4 * site.lanes(Int(16));
    return {named(site, "blurred", mean),
            {.block_samples = block, .tile_samples = usual_tile_samples(source, Int(16))},
            [=](const Loops& loops) mutable {
                const TailStrategy guard = TailStrategy::GuardWithIf;
                for (auto [sums, cell] : {std::pair(first_columns, down), {first_totals, across}}) {
                    sums.compute_at(loops.tile).vectorize(x, block, loops.tail);
                    sums.update().reorder(x, cell).vectorize(x, block, TailStrategy::ShiftInwardsAndBlend);
                }
                Func(differences).compute_at(loops.strip).hoist_storage(loops.tile).vectorize(x, block, loops.tail);
                row.store_by_rows(loops, block);
                totals.store_at(loops.tile).compute_at(loops.strip).fold_storage(y, 1);
                totals.update(0).reorder(x, at_start).vectorize(x, site.lanes(Int(16)), guard);
                totals.update(1).vectorize(x, block, TailStrategy::ShiftInwardsAndBlend);
                Loops each_block = loops;
                each_block.block = {totals, x};
                each_block.keep_in_registers(row.sums, false);
            }};
}

}  // namespace

Expr exact_mean(const Site& site, const Box& step, const Expr& raised_total, const Expr& area) {
    if (raised_total.type() == UInt(16)) {
        return u8_sat(i16(short_quotient(site, step, raised_total)));
    }
    const Expr slightly_low_reciprocal = site.number(step.reciprocal, Float(32));
    const Expr estimate = i32(f32(raised_total) * slightly_low_reciprocal);
    const Expr mean = step.is_large ? estimate + select(raised_total - estimate * area >= area, 1, 0)
                                    : i32(f32(raised_total) * slightly_low_reciprocal + slightly_low_reciprocal / 2);
    // Before AVX-512, x86 narrows fastest with saturation.
    return site.is_gpu() || site.has_32_registers() ? cast(site.type(), mean) : saturating_cast(site.type(), mean);
}

StepFuncs define(const Site& site, const Box& step) {
    const bool has_one_width = step.has_short_totals || site.type() == UInt(16);
    return site.is_gpu() ? box_on_gpu(site, step) : (has_one_width ? box_by_columns : box_by_differences)(site, step);
}

/// Four rows share what their columns have in common. Their groups count from the top of the image, which makes the
/// rounding the same wherever a tile starts.
StepFuncs box_of_floats(const Site& site, const Separable& step) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group");
    const OperandFunc& source = site.source();
    const Expr height = source.window_height;
    constexpr int rows = 4;

    // Scaling comes first, so that the mean of the largest floats does not overflow. A group at an end of the output
    // reaches past what is in memory, for results that nobody takes.
    const Expr weight = site.table(step.column, Float(32))(0);
    const auto held = [&](const Expr& row) { return source.held_row(max(rows * group + row, site.first_row())); };
    const auto term = [&](const Expr& row) { return ieee::multiply(site, source.samples(x, held(row)), weight); };
    Func core("core"), columns("columns");
    const RDom down(rows - 1, height - rows + 1, "down");
    core(x, group) = 0.0F;
    core(x, group) = ieee::add(
        core(x, group),
        ieee::multiply(site, source.samples(x, unsafe_promise_clamped(rows * group + down, held(down), held(down))),
                       weight));
    columns(x, line, group) =
        ieee::multiply(site, mux(line, shared_windows(rows, height, term, core(x, group), ieee::add)),
                       site.table(step.row, Float(32))(0));
    const LongSums row = in_best_runs(site, {named(site, "own_columns", columns(x, y % rows, y / rows)),
                                             source.window_width, source.channels, 0, 0, height + 1});

    const int lanes = site.lanes(Float(32));
    const Expr mean = snapped(site, step.snap, source.samples, row.sums(x, y));
    return {
        named(site, "blurred", mean),
        {.block_samples = 4 * lanes, .tile_samples = Internal::simplify(max(1024, 4 * source.margin_samples()))},
        [=](const Loops& loops) mutable {
            columns.store_at(loops.tile).compute_at(loops.strip).fold_storage(group, 1).bound(line, 0, rows);
            columns.align_storage(x, lanes).reorder(line, x).unroll(line).vectorize(x, 2 * lanes, loops.tail);
            core.compute_at(columns, x).vectorize(x).update().vectorize(x).unroll(down, 4, TailStrategy::GuardWithIf);
            row.store_by_rows(loops, 4 * lanes);
            loops.keep_in_registers(row.sums, false);
        }};
}

StepFuncs define(const Site& site, const SmallBox& /*step*/) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const int side = site.step.operands.front().x.size, area = side * side;
    std::optional<RunTile> runs = takes_runs(site) ? std::optional(RunTile(site, side == 3 ? 8 : 4)) : std::nullopt;
    Func staged = runs ? named(site, "staged", u32(runs->bytes()(x, y)))
                       : staged_as(site, source, site.is_gpu() ? UInt(32) : UInt(16));
    // On a CPU, the rows of a block share their samples and these sums of two.
    Func twos = named(site, "twos", staged(x, y) + staged(x, y + 1));
    const Expr column = sum_of(side / 2, [&](int k) { return twos(x, y + 2 * k); }) + staged(x, y + side - 1);
    const Func columns = named(site, "columns", source.prefetching(column, y + side - 1));
    const Expr total = sum_of(side, [&](int k) { return columns(x + k * source.channels, y); }) + area / 2;
    // This product is exact for all sums of 9 or 25 bytes.
    const Expr mean = site.is_gpu() ? total / area : u16(widening_mul(total, u16((1 << 17) / area + 1)) >> 16) >> 1;
    if (runs) {
        return {runs->result("blurred", mean), runs->tiling(), [=](const Loops& loops) {
                    runs->load_words(loops, loops.block_rows + side - 1);
                    runs->by_row(loops);
                }};
    }
    const int lanes = site.lanes(UInt(16));
    return {named(site, "blurred", u8_sat(i16(mean))),
            {.block_samples = 2 * lanes, .block_rows = 4, .tile_samples = 2048, .cases = with_usual_channels(source)},
            [=](const Loops& loops) mutable {
                if (loops.is_gpu()) {
                    loops.stage(staged, source);
                    return;
                }
                const LoopLevel block = loops.first_pass(columns, source, lanes).block;
                staged.compute_at(block).vectorize(x).unroll(y);
                twos.compute_at(block).vectorize(x).unroll(y);
            }};
}

StepFuncs define(const Site& site, const WindowSums& step) {
    const OperandFunc& source = site.source();
    const Expr count = step.is_vertical ? source.window_height : source.window_width;
    // Scaling comes first, so that the mean of the largest floats does not overflow.
    const Func staged = named(
        site, "staged",
        ieee::multiply(site, cast(site.type(), source.samples(site.x, site.y)), site.number(step.scale, site.type())));
    const LongSums made =
        in_base_four(site, {staged, count, step.is_vertical ? 0 : source.channels, step.is_vertical ? 1 : 0}, 2);
    const int block = 4 * site.lanes(site.type());
    return {
        named(site, "summed", snapped(site, step.snap, source.samples, made.sums(site.x, site.y))),
        {.block_samples = block,
         .tile_samples = step.is_vertical ? Expr(2 * least_call_samples) : usual_tile_samples(source, site.type())},
        [=](const Loops& loops) {
            loops.stage(staged, source);
            for (Func level : made.levels) {
                if (loops.is_gpu()) {
                    loops.share(level, {}, {});
                } else {
                    level.compute_at(step.is_vertical ? loops.tile : loops.strip).vectorize(loops.x, block, loops.tail);
                }
            }
            loops.keep_in_registers(made.sums, false);
        }};
}

}  // namespace halation::generators

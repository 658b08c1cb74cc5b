// Box filters of middling size. Eight neighbouring windows share most of their cells, and so take about three additions
// each and an eighth of their length, without any subtraction. For the sums along the rows, the rows of a group are
// transposed, so that a vector holds one column of them. Groups count from the image's corner, which makes a float's
// rounding the same wherever a tile starts.
#include "algorithms/box_blocks.h"

#include "algorithms/algorithms.h"
#include "parts/shared_windows.h"

namespace halation::generators {

StepFuncs box_in_blocks(const Site& site, const BlockArithmetic& arithmetic) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group"), place("place");
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height, channels = source.channels;
    constexpr int count = least_block_side + 1;
    const int rows = std::max(count, site.lanes(Int(32)));
    const auto add = [](const Expr& a, const Expr& b) { return a.type().is_float() ? ieee::add(a, b) : a + b; };

    // A group at an edge of the output reaches past what is in memory, for results that nobody takes.
    const auto held = [&](const Expr& row) { return source.held_row(max(row, site.first_row())); };
    const auto sample = [&](const Expr& row) { return arithmetic.down(source.samples(x, held(count * y + row))); };
    Func column_cores("column_cores"), columns("columns"), turned("turned");
    const RDom down(count - 1, height - count + 1, "down");
    const Expr core_row = unsafe_promise_clamped(count * y + down, held(count * y + down), held(count * y + down));
    column_cores(x, y) = cast(sample(0).type(), 0);
    column_cores(x, y) = add(column_cores(x, y), arithmetic.down(source.samples(x, core_row)));
    columns(x, line, y) = mux(line, shared_windows(count, height, sample, column_cores(x, y), add));
    turned(line, x, group) = arithmetic.across(columns(x, line % count, group * (rows / count) + line / count));

    // Here x counts groups of pixels, and `place` the samples within one.
    const Expr lead = site.first_column() % count * channels;
    const Expr last = (site.columns() + width - 1) * channels - 1;
    const auto column = [&](const Expr& channel, const Expr& cell) { return (count * x + cell) * channels + channel - lead; };
    Func row_cores("row_cores"), means("means");
    const RDom across(count - 1, width - count + 1, "across"), channel(0, channels, "channel");
    const Expr inside = clamp(column(place, across), 0, last);
    row_cores(line, place, x, group) = cast(turned.type(), 0);
    row_cores(line, place, x, group) =
        add(row_cores(line, place, x, group),
            turned(line, unsafe_promise_clamped(column(place, across), inside, inside), group));
    std::vector<Expr> sums = shared_windows(
        count, width, [&](const Expr& cell) { return turned(line, clamp(column(channel, cell), 0, last), group); },
        row_cores(line, channel, x, group), add);
    std::ranges::transform(sums, sums.begin(), arithmetic.mean);
    means(line, place, x, group) = undef(sums.front().type());
    means(line, scatter(counting(count, channel, channels)), x, group) = gather(sums);

    Func turned_block("turned_block"), turned_back("turned_back");
    const Expr pixels = x / count / channels;
    turned_block(x, line, group) =
        means(line, unsafe_promise_clamped(x - pixels * count * channels, 0, count * channels - 1), pixels, group);
    turned_back(x, line, group) = source.prefetching(turned_block(x, line, group),
                                                     group * rows + line + height - 1 + rows - prefetched_rows);

    const int lanes = site.lanes(Int(32));
    return {named(site, "blurred", arithmetic.stored(turned_back(x + lead, y % rows, y / rows))),
            {.block_samples = std::min(64, 4 * lanes),
             .tile_samples = Internal::simplify(max(512, 8 * source.margin_samples()))},
            [=](const Loops& loops) mutable {
                const Var lane("lane"), part("part");
                turned_back.store_at(loops.tile).compute_at(loops.strip).fold_storage(group, 1).bound(line, 0, rows);
                turned_back.align_bounds(x, rows).split(x, x, lane, rows, TailStrategy::RoundUp);
                turned_back.reorder(lane, line, x).vectorize(lane).unroll(line).never_partition_all();
                turned_block.compute_at(turned_back, x).unroll(x).vectorize(line);
                means.compute_at(turned_back, group).hoist_storage(loops.tile);
                means.bound(line, 0, rows).bound(place, 0, count * channels);
                means.update().reorder(line, channel, x).vectorize(line).never_partition_all();
                row_cores.compute_at(means, channel).vectorize(line).update().vectorize(line).never_partition_all();
                const int block = std::max(rows, loops.lanes(columns.type()));
                turned.compute_at(turned_back, group).hoist_storage(loops.tile).bound(line, 0, rows);
                turned.split(x, x, part, block, loops.tail).split(part, part, lane, rows).reorder(line, lane, part, x);
                turned.vectorize(lane).unroll(part).unroll(line).never_partition_all();
                columns.compute_at(turned, x).bound(line, 0, count).vectorize(x).unroll(line).unroll(y);
                column_cores.compute_at(columns, y).vectorize(x).update().vectorize(x).never_partition_all();
            }};
}

}  // namespace halation::generators

// The two ends of a wide blur, which does its work on one coarse row for every `factor` rows. Both weigh with the same
// quadratic B-spline.
#include "algorithms/algorithms.h"
#include "parts/row_groups.h"

namespace halation::generators {

/// Coarse row y weighs the `taps * factor` rows from `y * factor` on. Each run of `factor` rows is read once, and
/// summed for all three coarse rows that it goes into.
StepFuncs define(const Site& site, const ShrinkRows& step) {
    const Var &x = site.x, &y = site.y;
    const Var part("part");
    const Expr factor = site.integer(step.factor);
    const Lookup spline = site.table(step.spline, Float(32));
    Func sums("sums"), parts("parts");
    const RDom k(0, factor, "k");
    constexpr int samples_ahead = 256;
    const Expr row = (site.is_gpu() ? y + part : y) * factor + k;
    const Expr sample = site.source().samples(x, row);
    sums(x, part, y) +=
        (site.is_gpu() ? sample : select(part == 0, site.source().fetching(sample, x + samples_ahead, row), sample)) *
        spline(part * factor + k);
    parts(x, part, y) = sums(x, part, y);
    const Expr coarse = sum_of(RowSpline::taps, [&](int each) { return parts(x, each, site.is_gpu() ? y : y + each); });
    return {named(site, "coarse", coarse), {.tile_samples = 2048, .gpu_rows = 1}, [=](const Loops& loops) mutable {
                sums.bound(part, 0, RowSpline::taps).unroll(part).update().reorder(x, part, k).unroll(part);
                sums.update().never_partition_all();
                if (loops.is_gpu()) {
                    sums.compute_at(loops.block);
                    return;
                }
                parts.store_at(loops.tile).compute_at(loops.strip).fold_storage(y, 4).bound(part, 0, RowSpline::taps);
                parts.reorder(part, x).unroll(part).vectorize(x, 4 * loops.lanes(Float(32)), loops.tail);
                sums.compute_at(parts, x).vectorize(x).update().vectorize(x);
            }};
}

/// The transpose of `ShrinkRows`: row y is made from the coarse rows from `y / factor` on.
StepFuncs define(const Site& site, const ExpandRows& step) {
    const Var &x = site.x, &y = site.y;
    const Expr factor = site.integer(step.factor);
    const Lookup spline = site.table(step.spline, Float(32));
    return {named(site, "expanded",
                  sum_of(RowSpline::taps,
                         [&](int part) {
                             return site.source().samples(x, y / factor + part) *
                                    spline((RowSpline::taps - 1 - part) * factor + y % factor);
                         })),
            {.block_samples = 4 * site.lanes(Float(32)), .tile_samples = 2048, .gpu_rows = 4}};
}

/// A CPU transposes a group of rows, so that a vector holds one column of them. Coarse pixels count from the image's
/// left edge, which makes the result the same wherever a tile starts.
StepFuncs define(const Site& site, const CoarseRow& step) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group"), lane("lane");
    const OperandFunc& source = site.source();
    const Expr factor = site.integer(step.factor), channels = source.channels, left = site.first_column();
    const Lookup spline = site.table(step.spline, site.type()), weight = site.table(step.weights, site.type());
    const int rows = site.is_gpu() ? 1 : site.lanes(site.type());
    const RowGroups groups(site, rows);
    Func turned("turned"), shrinking("shrinking"), shrunk("shrunk"), blurring("blurring"), blurred("blurred");
    turned(line, x, group) = source.samples(x, groups.row(group, line));

    // From here on, x counts the samples of coarse pixels. Several are summed side by side, and those past the end are
    // like the last.
    Func starts("starts"), own_starts("own_starts");
    const Expr last = (left + site.columns() - 1) / factor + RowSpline::taps + site.integer(step.count) - 2;
    const auto start_of = [&](const Expr& pixel) { return (min(pixel, last) * factor - left + factor - 1) * channels; };
    starts(x) = unbounded(start_of(quotient(site, x, channels)) + x - quotient(site, x, channels) * channels);
    // Halide fills the table for the whole box, and does not see that each tile rounds its own end up.
    own_starts(x) = starts(min(x, (last + 1) * channels - 1));
    const RDom k(0, RowSpline::taps * factor, "k"), tap(0, site.integer(step.count), "tap");
    const Expr column = unsafe_promise_clamped(own_starts(x) + k * channels, max(start_of(x / channels), 0),
                                               start_of(x / channels) + RowSpline::taps * factor * channels - 1);
    shrinking(line, x, group) += turned(line, column, group) * spline(k);
    shrunk(line, x, group) = shrinking(line, x, group);
    blurring(line, x, group) += shrunk(line, x + tap * channels, group) * weight(tap);
    blurred(line, x, group) = blurring(line, x, group);

    // For each output sample: the first coarse one that it is made from, and the weights.
    Func places("places"), expanded("expanded"), turned_block("turned_block"), turned_back("turned_back");
    const Expr own = quotient(site, x, channels), pixel = left + min(own, site.columns() - 1);
    const Expr coarse = quotient(site, pixel, factor);
    places(x) = Tuple(unbounded((coarse - own) * channels + x), unbounded(pixel - coarse * factor));
    const Expr first = (left + min(x / channels, site.columns() - 1)) / factor * channels;
    expanded(line, x, group) = sum_of(RowSpline::taps, [&](int part) {
        return blurred(line, unsafe_promise_clamped(places(x)[0], first, first + channels - 1) + part * channels,
                       group) *
               spline((RowSpline::taps - 1 - part) * factor + places(x)[1]);
    });
    turned_block(x, line, group) = expanded(line, x, group);
    turned_back(x, line, group) = turned_block(x, line, group);
    return {
        named(site, "blurred_rows", turned_back(x, groups.line_of(y), groups.group_of(y))),
        {.block_samples = 4 * site.lanes(site.type()),
         .tile_samples = Internal::simplify(max(1024, 4 * source.margin_samples())),
         .group_rows = rows,
         .gpu_rows = 1},
        [=](const Loops& loops) mutable {
            for (auto [stored, sums] : {std::pair(shrunk, shrinking), {blurred, blurring}}) {
                stored.bound(line, 0, rows).never_partition_all();
                if (loops.is_gpu()) {
                    sums.compute_at(stored, loops.launch_over(stored.compute_root(), group));
                    continue;
                }
                stored.compute_at(loops.tile).vectorize(line).unroll(x, 8, TailStrategy::RoundUp);
                sums.compute_at(stored, x).vectorize(line).unroll(x);
                sums.update().reorder(line, x, sums.rvars().front()).vectorize(line).unroll(x).never_partition_all();
            }
            if (loops.is_gpu()) {
                return;
            }
            for (Func table : {starts, places}) {
                table.compute_root().vectorize(x, 8, TailStrategy::RoundUp).never_partition_all();
            }
            // What lies past the tile is computed too, since its start is looked up.
            shrunk.align_extent(x, 8);
            own_starts.compute_at(shrunk, x).unroll(x);
            turned.compute_at(loops.tile).bound(line, 0, rows).split(x, x, lane, rows, loops.tail);
            turned.reorder(line, lane, x).vectorize(lane).unroll(line).never_partition_all();
            turned_back.compute_at(loops.tile).bound(line, 0, rows).split(x, x, lane, rows, loops.tail);
            turned_back.reorder(lane, line, x).vectorize(lane).unroll(line).never_partition_all();
            turned_block.compute_at(turned_back, x).bound_extent(x, rows).unroll(x).vectorize(line);
        }};
}

}  // namespace halation::generators

// Resizing, down the columns and then along the rows. The weights are worked out here, from the two sizes, because a
// compiled filter learns those only when it runs.
//
// Along a row each output has weights of its own, which suits no vector. So a CPU transposes 16 rows at a time: a
// vector then holds one column of them, and all its lanes take the same weight.
#include <numbers>

#include "algorithms/algorithms.h"
#include "parts/row_groups.h"

namespace halation::generators {
namespace {

/// sin(pi t), which is exactly 0 for a whole t, by Taylor's series around the nearest one.
Expr sine_of_half_turns(const Expr& t) {
    const auto number = [&](double value) { return Internal::make_const(t.type(), value); };
    const Expr whole = i32(t + number(0.5));
    const Expr angle = (t - cast(t.type(), whole)) * number(std::numbers::pi);
    Expr series = number(1);
    for (int power = t.type().bits() == 32 ? 13 : 23; power > 1; power -= 2) {
        series = number(1) - series * angle * angle * number(1.0 / (power * (power - 1)));
    }
    return select(whole % 2 == 0, angle, -angle) * series;
}

/// The filter with this support at a distance `t` of 0 or more within it, up to a constant factor.
Expr filter_at(const Expr& support, const Expr& t) {
    const auto number = [&](double value) { return Internal::make_const(t.type(), value); };
    const auto is = [&](Resample::Filter filter) { return support == static_cast<int>(filter); };
    const Expr near = max(t, number(1e-9));
    const Expr lanczos = sine_of_half_turns(near) * sine_of_half_turns(near * number(1.0 / 3)) / (near * near);
    const Expr cubic =
        select(t < 1, (number(1.5) * t - number(2.5)) * t * t + 1, (((t - 5) * t + 8) * t - 4) * number(-0.5));
    return select(is(Resample::Filter::lanczos), lanczos, is(Resample::Filter::cubic), cubic,
                  is(Resample::Filter::linear), 1 - t, number(1));
}

/// The taps of each output along one axis. Positions are whole numbers, in units of an input pixel over `2 * to`.
class AxisTaps {
public:
    AxisTaps(const Site& site, const Expr& filter, Expr from, Expr to, const std::string& name)
        : from_(std::move(from)),
          to_(std::move(to)),
          support_(select(from_ == to_, 1, max(filter, 1))),
          widened_(select(filter == 0, to_, max(from_, to_))),
          spans_(name + "_spans"),
          raw_(name + "_filter"),
          totals_(name + "_totals"),
          weights_(name + "_weights") {
        const Var &i = site.x, &k = site.y;
        const Expr first = first_of(i);
        spans_(i) = Tuple(first, end_of(i) - first, i32((2 * i64(first) + 1) * to_ - centre_of(i)));
        const Expr t = abs(cast(site.type(), spans_(i)[2] + 2 * k * to_)) / cast(site.type(), 2 * widened_);
        raw_(i, k) = select(k < count(i), filter_at(support_, t), cast(site.type(), 0));
        const RDom tap(0, most(), "tap");
        totals_(i) += raw_(i, tap);
        weights_(i, k) = raw_(i, k) / totals_(i);
    }

    [[nodiscard]] Expr most() const { return min(divide_up(support_ * widened_, to_), from_); }
    [[nodiscard]] Expr first(const Expr& i) const { return spans_(i)[0]; }
    [[nodiscard]] Expr count(const Expr& i) const { return spans_(i)[1]; }
    [[nodiscard]] Expr weight(const Expr& i, const Expr& k) const { return weights_(i, k); }
    /// The same as `first` and `first + count`, computed afresh.
    [[nodiscard]] Expr first_of(const Expr& i) const { return edge(centre_of(i) - support_ * widened_); }
    [[nodiscard]] Expr end_of(const Expr& i) const { return edge(centre_of(i) + support_ * widened_); }

    /// An image resized down its columns, for taps that are those of the rows. Rows past the pipeline's last are 0.
    [[nodiscard]] Func column_sums(const Site& site, const Func& image) const {
        const Expr own_row = min(site.y, site.first_row() + site.rows() - 1);
        RDom row(0, most(), "row");
        row.where(row < select(site.y == own_row, count(own_row), 0));
        const Expr tap = unsafe_promise_clamped(first(own_row) + row, first_of(own_row), end_of(own_row) - 1);
        Func sums("column_sums");
        sums(site.x, site.y) += weight(own_row, row) * cast(site.type(), image(site.x, tap));
        return sums;
    }

    void schedule(const Loops& loops) {
        const Var item("item");
        for (Func table : {spans_, raw_, totals_, weights_}) {
            table.compute_root().never_partition_all();
            if (loops.is_gpu()) {
                table.gpu_tile(loops.x, item, 64, TailStrategy::GuardWithIf);
            } else if (table.outputs() == 1) {
                table.vectorize(loops.x, loops.lanes(table.type()), TailStrategy::RoundUp);
            }
        }
        if (loops.is_gpu()) {
            raw_.gpu_blocks(loops.y);
            weights_.gpu_blocks(loops.y);
            totals_.update().gpu_tile(loops.x, item, 64, TailStrategy::GuardWithIf).never_partition_all();
        } else {
            totals_.update().vectorize(loops.x, loops.lanes(totals_.type()), TailStrategy::RoundUp);
        }
    }

private:
    /// Outputs past the end, which nobody takes, are like the last.
    [[nodiscard]] Expr centre_of(const Expr& i) const { return i64(2 * min(i, to_ - 1) + 1) * from_; }
    [[nodiscard]] Expr edge(const Expr& position) const {
        return clamp(i32((position + to_) / i64(2 * max(to_, 1))), 0, from_);
    }

    Expr from_, to_, support_, widened_;
    Func spans_, raw_, totals_, weights_;
};

StepFuncs on_gpu(const Site& site, AxisTaps down, AxisTaps across) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    Func column_sums = down.column_sums(site, source.samples), row_sums("row_sums");
    Func columns = named(site, "columns", column_sums(x, y));
    const Expr pixel = x / source.channels;
    RDom column(0, across.most(), "column");
    column.where(column < across.count(pixel));
    const Expr tap = unsafe_promise_clamped(across.first(pixel) + column, 0, source.width - 1);
    row_sums(x, y) += across.weight(pixel, column) * columns(tap * source.channels + x % source.channels, y);
    return {named(site, "resized", row_sums(x, y)), {.gpu_rows = 4}, [=](const Loops& loops) mutable {
                down.schedule(loops);
                across.schedule(loops);
                columns.compute_root().bound(x, 0, source.width * source.channels);
                column_sums.compute_at(columns, loops.launch_over(columns, y)).update().never_partition_all();
                loops.keep_in_registers(row_sums);
            }};
}

StepFuncs on_cpu(const Site& site, AxisTaps down, AxisTaps across) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group"), lane("lane");
    const OperandFunc& source = site.source();
    const Expr channels = source.channels, last_pixel = site.first_column() + site.columns() - 1;
    const int lanes = site.lanes(site.type()), block = 4 * lanes;
    const RowGroups groups(site, Resample::rows);

    // Each input row goes into several output rows, so a block of columns is converted once, into the nearest cache.
    // The last block may pass the columns that are in memory.
    constexpr int samples_ahead = 256;
    const Expr last_sample = across.end_of(last_pixel) * channels - 1, held = min(x, last_sample);
    const Expr sample = select(in_all_lanes(x <= last_sample), source.samples(unsafe_promise_clamped(x, held, held), y),
                               source.samples(held, y));
    Func staged = named(site, "staged", cast(site.type(), reading_ahead(site, sample, x + samples_ahead, y)));
    Func column_sums = down.column_sums(site, staged), columns = named(site, "columns", column_sums(x, y));
    Func turned("turned");
    turned(line, x, group) = columns(x, groups.top_of(group) + line);

    // For each output sample: its pixel, the first sample that it reads, and its number of taps.
    Func taps("taps"), own_taps("own_taps"), row_sums("row_sums"), turned_block("turned_block"),
        turned_back("turned_back");
    const Expr pixel = min(x / channels + site.first_column(), last_pixel);
    taps(x) = Tuple(pixel, across.first(pixel) * channels + x % channels, across.count(pixel));
    own_taps(x) = taps(x);
    RDom column(0, across.most(), "column");
    column.where(column < own_taps(x)[2]);
    const Expr tap = unsafe_promise_clamped(own_taps(x)[1] + column * channels, across.first_of(pixel) * channels,
                                            across.end_of(pixel) * channels - 1);
    row_sums(line, x, group) +=
        across.weight(unsafe_promise_clamped(own_taps(x)[0], site.first_column(), last_pixel), column) *
        turned(line, tap, group);
    Func sums("sums");
    sums(line, x, group) = row_sums(line, x, group);
    turned_block(x, line, group) = sums(line, x, group);
    turned_back(x, line, group) = turned_block(x, line, group);
    return {named(site, "resized", turned_back(x, groups.line_of(y), groups.group_of(y))),
            {.block_samples = block, .tile_samples = 1024, .group_rows = Resample::rows},
            [=](const Loops& loops) mutable {
                down.schedule(loops);
                across.schedule(loops);
                taps.compute_root();
                // Unrolled stores that fill each other's gaps become shuffles, which is the transposition.
                const int side = std::min(lanes, 8);
                const Var part("part");
                turned.compute_at(loops.tile)
                    .bound(line, 0, Resample::rows)
                    .split(x, x, part, block, TailStrategy::RoundUp);
                turned.vectorize(part, side).unroll(line).never_partition_all();
                staged.compute_at(turned, x).hoist_storage(loops.tile).bound_extent(x, block).never_partition(y);
                staged.vectorize(x, block, TailStrategy::RoundUp);
                columns.compute_at(turned, x)
                    .bound_extent(x, block)
                    .bound_extent(y, Resample::rows)
                    .vectorize(x)
                    .never_partition_all();
                column_sums.compute_at(columns, y).vectorize(x).update().vectorize(x).never_partition_all();

                // What lies past the tile is computed too, since its taps are looked up.
                turned_back.compute_at(loops.tile).align_bounds(x, side).bound(line, 0, Resample::rows);
                turned_back.split(x, x, lane, side, TailStrategy::RoundUp)
                    .reorder(lane, line, x)
                    .vectorize(lane)
                    .unroll(line)
                    .never_partition_all();
                turned_block.compute_at(turned_back, x).unroll(x).vectorize(line);
                sums.compute_at(turned_back, x).vectorize(line).never_partition_all();
                own_taps.compute_at(sums, x);
                row_sums.compute_at(sums, x).vectorize(line).update().vectorize(line);
            }};
}

}  // namespace

StepFuncs define(const Site& site, const Resample& step) {
    const OperandFunc& source = site.source();
    const Expr filter = site.number(step.filter, Int(32));
    const AxisTaps down(site, filter, source.height, site.integer(step.height), "row");
    const AxisTaps across(site, filter, source.width, site.integer(step.width), "column");
    return site.is_gpu() ? on_gpu(site, down, across) : on_cpu(site, down, across);
}

}  // namespace halation::generators

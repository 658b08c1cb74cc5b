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
    /// Tap k of output i, with bounds that Halide can follow.
    [[nodiscard]] Expr tap(const Expr& i, const Expr& k) const {
        return unsafe_promise_clamped(first(i) + k, first_of(i), end_of(i) - 1);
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

/// Turns blocks of 8 by 8, so that the loads and the stores are both whole vectors.
void transpose_in_blocks(Func turned, const Var& stored_along, const Var& loaded_along, TailStrategy tail) {
    const Var inner("inner"), lane("lane");
    turned.split(loaded_along, loaded_along, lane, 8, tail)
        .split(stored_along, stored_along, inner, 8, TailStrategy::RoundUp)
        .reorder(inner, lane, stored_along, loaded_along)
        .vectorize(lane)
        .unroll(inner)
        .never_partition_all();
}

}  // namespace

Definition define(const Site& site, const Resample& step) {
    const Var &x = site.x, &y = site.y;
    const Source& source = site.source();
    const Expr filter = site.number(step.filter, Int(32)), channels = source.channels;
    AxisTaps down(site, filter, source.height, site.has_strips ? site.height : site.integer(step.height), "row");
    AxisTaps across(site, filter, source.width, site.has_strips ? site.columns() : site.integer(step.width), "column");
    const Expr last_row = site.first_row() + site.rows() - 1;

    Func column_sums("column_sums"), row_sums("row_sums");
    RDom row(0, down.most(), "row"), column(0, across.most(), "column");
    const Expr own_row = min(y, last_row);
    row.where(row < select(y == own_row, down.count(own_row), 0));
    column_sums(x, y) += down.weight(own_row, row) * cast(site.type(), source.samples(x, down.tap(own_row, row)));
    Func columns = named(site, "columns", column_sums(x, y));

    if (site.is_gpu()) {
        const Expr pixel = x / channels;
        column.where(column < across.count(pixel));
        const Expr tap = unsafe_promise_clamped(across.first(pixel) + column, 0, source.width - 1);
        row_sums(x, y) += across.weight(pixel, column) * columns(tap * channels + x % channels, y);
        return {named(site, "resized", row_sums(x, y)), {.gpu_rows = 4}, [=](const Loops& loops) mutable {
                    down.schedule(loops);
                    across.schedule(loops);
                    columns.compute_root().bound(x, 0, source.width * channels);
                    column_sums.compute_at(columns, loops.launch_over(columns, y)).update().never_partition_all();
                    loops.keep_in_registers(row_sums);
                }};
    }

    const Var line("line"), group("group");
    const RowGroups groups(site, Resample::rows);
    Func turned("turned"), pixels("pixels"), turned_back("turned_back");
    turned(line, x, group) = columns(x, groups.top_of(group) + line);
    pixels(x) = x / channels;
    const Expr pixel =
        min(unsafe_promise_clamped(pixels(x), x / channels, x / channels), site.columns() - 1) + site.first_column();
    const Expr channel = unsafe_promise_clamped(x - pixels(x) * channels, 0, channels - 1);
    column.where(column < across.count(pixel));
    row_sums(line, x, group) +=
        across.weight(pixel, column) * turned(line, across.tap(pixel, column) * channels + channel, group);
    turned_back(x, line, group) = row_sums(line, x, group);
    const int lanes = site.lanes(site.type());
    return {named(site, "resized", turned_back(x, groups.line_of(y), groups.group_of(y))),
            {.block_samples = 4 * lanes, .tile_samples = 1024, .group_rows = Resample::rows},
            [=](const Loops& loops) mutable {
                down.schedule(loops);
                across.schedule(loops);
                pixels.compute_root();
                columns.compute_at(loops.tile).vectorize(x, 8 * lanes, TailStrategy::GuardWithIf);
                column_sums.compute_at(columns, x).vectorize(x, 8 * lanes, TailStrategy::GuardWithIf);
                const Var lane("lane");
                column_sums.update().split(x, x, lane, 8 * lanes, TailStrategy::GuardWithIf).vectorize(lane);
                turned.compute_at(loops.tile).bound(line, 0, Resample::rows);
                transpose_in_blocks(turned, line, x, TailStrategy::GuardWithIf);
                // What lies past the tile is computed too, since its taps are looked up.
                turned_back.compute_at(loops.tile).align_bounds(x, 8).bound(line, 0, Resample::rows);
                transpose_in_blocks(turned_back, x, line, TailStrategy::RoundUp);
                row_sums.compute_at(turned_back, x).vectorize(line).update().vectorize(line);
            }};
}

}  // namespace halation::generators

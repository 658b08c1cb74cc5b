#include "parts/resize_taps.h"

#include <numbers>

#include "lowering/lowering.h"
#include "parts/arithmetic.h"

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

}  // namespace

AxisTaps::AxisTaps(const Site& site, Type real, const Expr& filter, Expr from, Expr to, const std::string& name)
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
    spans_(i) = Tuple(unbounded(first), end_of(i) - first, i32((2 * i64(first) + 1) * to_ - centre_of(i)));
    const Expr t = abs(cast(real, spans_(i)[2] + 2 * k * to_)) / cast(real, 2 * widened_);
    raw_(i, k) = select(k >= 0 && k < count(i), filter_at(support_, t), cast(real, 0));
    const RDom tap(0, most(), "tap");
    totals_(i) += raw_(i, tap);
    weights_(i, k) = raw_(i, k) / totals_(i);
}

Expr AxisTaps::most() const {
    return min(divide_up(support_ * widened_, to_), from_);
}

void AxisTaps::schedule(const Loops& loops, bool stores_weights) {
    if (loops.is_gpu()) {
        // A launch takes longer than these tables do, so one work-item makes all the weights of an output.
        const Var item("item");
        weights_.reorder(loops.y, loops.x);
        for (Func table : {spans_, weights_}) {
            table.compute_root().gpu_tile(loops.x, item, 32, TailStrategy::GuardWithIf).never_partition_all();
        }
        totals_.compute_at(weights_, item).update().never_partition_all();
        return;
    }
    std::vector tables = {spans_, raw_, totals_, weights_};
    for (Func table : std::span(tables).first(stores_weights ? 4 : 3)) {
        table.compute_root().never_partition_all();
        if (stores_weights && table.dimensions() == 2) {
            // A few outputs may have a million taps each.
            table.reorder_storage(loops.y, loops.x).reorder(loops.y, loops.x);
            table.vectorize(loops.y, loops.lanes(table.type()), TailStrategy::RoundUp);
        } else if (!stores_weights && table.outputs() == 1) {
            table.vectorize(loops.x, loops.lanes(table.type()), TailStrategy::RoundUp);
        }
    }
    if (stores_weights) {
        totals_.update().never_partition_all();
    } else {
        totals_.update().vectorize(loops.x, loops.lanes(totals_.type()), TailStrategy::RoundUp);
    }
}

/// Outputs past the end, which nobody takes, are like the last.
Expr AxisTaps::centre_of(const Expr& i) const {
    return i64(2 * min(i, to_ - 1) + 1) * from_;
}

Expr AxisTaps::edge(const Expr& position) const {
    return clamp(i32((position + to_) / i64(2 * max(to_, 1))), 0, from_);
}

}  // namespace halation::generators

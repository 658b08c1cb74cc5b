#pragma once

#include "parts/loops.h"

namespace halation::generators {

/// The taps of each output of a resize along one axis. They are worked out in the kernel, from the two sizes, because a
/// compiled filter learns those only when it runs. Positions are whole numbers, in units of an input pixel over
/// `2 * to`.
class AxisTaps {
public:
    /// The weights have the type `real`.
    AxisTaps(const Site& site, Type real, const Expr& filter, Expr from, Expr to, const std::string& name);

    [[nodiscard]] const Expr& from() const { return from_; }
    [[nodiscard]] const Expr& to() const { return to_; }
    /// How many times as wide as its support the filter is, rounded down.
    [[nodiscard]] Expr widening() const { return widened_ / to_; }
    /// No output has more taps.
    [[nodiscard]] Expr most() const;
    [[nodiscard]] Expr first(const Expr& i) const { return spans_(i)[0]; }
    [[nodiscard]] Expr count(const Expr& i) const { return spans_(i)[1]; }
    /// 0 for a `k` that is no tap.
    [[nodiscard]] Expr weight(const Expr& i, const Expr& k) const { return weights_(i, k); }
    /// The same as `first` and `first + count`, computed afresh.
    [[nodiscard]] Expr first_of(const Expr& i) const { return edge(centre_of(i) - support_ * widened_); }
    [[nodiscard]] Expr end_of(const Expr& i) const { return edge(centre_of(i) + support_ * widened_); }

    /// Makes the tables once for each call. Without `stores_weights`, those are left to their reader.
    void schedule(const Loops& loops, bool stores_weights = true);

private:
    [[nodiscard]] Expr centre_of(const Expr& i) const;
    [[nodiscard]] Expr edge(const Expr& position) const;

    Expr from_, to_, support_, widened_;
    Func spans_, raw_, totals_, weights_;
};

}  // namespace halation::generators

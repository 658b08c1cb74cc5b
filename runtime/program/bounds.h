#pragma once

#include <cmath>

#include "program/graph.h"

namespace halation::program {

/// What is known of an expression at every pixel, unless it is NaN there.
struct Bounds {
    /// An infinite constant is no bound.
    Affine lower = {0, 0, -HUGE_VAL};
    Affine upper = {0, 0, HUGE_VAL};
    bool is_whole = false;
    bool may_be_nan = true;

    [[nodiscard]] static Bounds between(double least, double most, bool is_whole) {
        return {{0, 0, least}, {0, 0, most}, is_whole, false};
    }
    [[nodiscard]] bool are_finite() const { return std::isfinite(lower.constant) && std::isfinite(upper.constant); }
    /// Whether they are finite, and the same for all pixels.
    [[nodiscard]] bool are_level() const;
};

/// `of_leaf` answers for reads and parameters.
[[nodiscard]] Bounds bounds_of(const Graph& graph, int root, const std::function<Bounds(const Expression&)>& of_leaf);

/// The least number up to `most` whose product with this one is whole, or 0.
[[nodiscard]] int denominator_of(double number, int most);

/// An address that depends on one coordinate, and moves by `stride` whenever that has passed all its phases. So do
/// `2 * x + 1`, `x / 2 - 0.25` and `x % 4`.
struct Lattice {
    static constexpr int most_phases = 1024;

    int stride = 1;
    /// From the coordinate 0 on, one for each phase.
    Numbers addresses;

    [[nodiscard]] int phases() const { return static_cast<int>(addresses.size()); }
};

/// `axis` is `Op::x` or `Op::y`.
[[nodiscard]] std::optional<Lattice> lattice_of(Graph& graph, int address, Op axis);

}  // namespace halation::program

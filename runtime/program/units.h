#pragma once

#include <functional>
#include <vector>

#include "program/graph.h"

namespace halation::program {

/// What an image or an expression has to do with the numbers of `in`.
struct Quantity {
    /// For each channel, the band of `in` that it is a weighted sum of, or -1. Empty if it is no such sum.
    std::vector<int> bands = {};
    /// The sum of the weights: 1 for a mean, which is in the bands' units, and 0 for a difference.
    double weight = 1;
    /// It is a number or a further image, and so takes the units of what it replaces or bounds.
    bool is_neutral = false;
    /// Colours reach it by some other way than through a comparison.
    bool is_picture = false;

    [[nodiscard]] bool keeps_units() const;
};

/// `in + 2 * (in - soft)`, `max(in, 0)` and `select(hole, 0, in)` keep the units of `in`. `in + 2` and `in / 3` do not.
[[nodiscard]] Quantity quantity_of(const Graph& graph, int root, const std::function<Quantity(const Read&)>& of_read);

}  // namespace halation::program

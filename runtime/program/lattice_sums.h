#pragma once

#include "plan/gathers.h"
#include "program/bounds.h"

namespace halation::program {

/// A weighted sum of one thing at several addresses that lie on lattices: a filter with fixed weights.
struct LatticeSum {
    /// What is summed, with its reads in place: a plain read, or any function of reads at one address.
    int term = 0;
    /// One of those reads, as it was written.
    int read = 0;
    std::vector<PlaneWeights> filters = {};
    /// Of the weights.
    double total = 0;
};

/// An expression as sums of that kind, and other terms with their weights.
struct SplitSum {
    std::vector<LatticeSum> sums;
    std::vector<std::pair<int, double>> others;
};

/// What the planner knows about a read at addresses.
struct ReadFacts {
    /// Along x and y, if both addresses are on lattices that suit the image.
    std::optional<std::array<Lattice, 2>> lattices;
    /// Its rule of `SizeRules`, or -1 if no function of it may be computed before the border is applied.
    int size_rule = -1;
    bool has_alpha = false;
};

/// The largest sums within an expression that have such filters, by the expression that each one is. `taps` is as in
/// `Sample`.
[[nodiscard]] std::map<int, SplitSum> lattice_sums_in(Graph& graph, int root, int taps,
                                                      const std::function<ReadFacts(int read)>& facts_of);

}  // namespace halation::program

#pragma once

#include "parts/loops.h"

/// Sums of many samples in a line, at a cost that hardly depends on their number. They are added up from the sums of
/// short runs, which are stored. Nothing is subtracted, so a NaN stays in its window and a huge sample leaves no
/// rounding error behind.
namespace halation::generators {

/// `count` samples that lie (step_x, step_y) apart.
struct Line {
    Func samples;
    Expr count, step_x;
    int step_y = 0;
    /// The sums count from this.
    Expr start = 0;
    /// Unless this is undefined, a CPU meanwhile fetches the input that follows this row of the window.
    Expr fetched_row = {};
    /// For `in_best_runs`: the most samples whose sum fits their type, which is 3 or more, and how such a sum is
    /// widened.
    Expr longest_run = 8;
    Lookup widened = [](const Expr& sum) { return sum; };
};

struct LongSums {
    /// The sums of runs, the shortest first.
    std::vector<Func> levels;
    Func sums{"sums"};
    /// The sum of a run whose length is not known, before it is stored.
    Func run = {};

    /// A CPU stores a row of each level for each strip, in blocks of this many samples.
    void store_by_rows(const Loops& loops, int block) const;
};

/// From runs of 16, of 4 and of 1, as many as the digits of the count in base 4 say. The count is at least 4 to the
/// power of `levels`.
[[nodiscard]] LongSums in_base_four(const Site& site, const Line& line, int levels);

/// From one level, whose runs have the length that takes the fewest loads. For 4 to 64 samples, a CPU is faster so.
[[nodiscard]] LongSums in_best_runs(const Site& site, const Line& line);

}  // namespace halation::generators

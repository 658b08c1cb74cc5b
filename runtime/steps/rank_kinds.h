#pragma once

#include "steps/fields.h"

/// The kinds of step that pick a sample of the window by its order. Their results have the operand's type, which is
/// u8, u16, f32 or f64. Floats are ordered as numbers, with -0 before 0 and NaN last.
namespace halation {

/// The least sample of a rectangle.
struct Extreme {
    /// A side is covered by this many runs, whose length is a power of 4.
    static constexpr int runs = 5;
    static constexpr int most_levels = 4;
    static constexpr int longest_side = runs << (2 * most_levels);

    /// The order is turned round, so the result is the greatest sample.
    bool is_reversed = false;
    /// The border does no more than to repeat the image's first and last row. A prebuilt CPU pipeline then needs no
    /// rows past these.
    bool repeats_edge_rows = false;

    [[nodiscard]] Fields fields() const {
        return Fields().number("is_reversed", is_reversed).number("repeats_edge_rows", repeats_edge_rows);
    }
};

/// The same for a rectangle so small that a CPU takes its cells almost one by one.
struct SmallExtreme {
    static constexpr int least_height = 3, most_height = 32, most_width = 32;

    bool is_reversed = false;

    [[nodiscard]] Fields fields() const { return Fields().number("is_reversed", is_reversed); }
};

/// The least sample of any shape, which is covered by vertical chords whose lengths are powers of 2.
struct Chords {
    bool is_reversed = false;
    /// The longest chord has 2 to the power of `levels - 1` cells.
    int levels = 1;
    int count = 0;
    /// For each chord: the column and the row of its first cell, and its level.
    Numbers chords = {};

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("is_reversed", is_reversed)
            .number("levels", levels)
            .number("chord_count", count)
            .table("chords", chords);
    }
};

/// The sample of a given rank. A GPU needs no more than this.
struct Rank {
    int cell_count = 0;
    /// The column and the row of each cell.
    Numbers cells = {};
    /// NaN is left out of the window, and is the result only where nothing else is left.
    bool skips_nan = false;
    /// The rank, from 0, for each number of samples that are left out.
    Numbers ranks = {};
    /// For each run of cells down a column: the column, and its first and last row.
    int run_count = 0;
    Numbers runs = {};

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("cell_count", cell_count)
            .table("cells", cells)
            .number("skips_nan", skips_nan)
            .table("ranks", ranks)
            .number("run_count", run_count)
            .table("runs", runs);
    }
};

/// A rank by a network of comparisons, which serves a column of `rows` outputs at once. To leave NaN out, which
/// sorts last, it gives every rank that can be wanted, and the count of the window's numbers picks one.
struct RankByNetwork : Rank {
    /// With more, a GPU's unrolled network takes its keys from local memory.
    static constexpr int few_cells = 9;
    /// Where a comparison keeps the wires that it reads and writes.
    enum Slot { first, second, lesser, greater, slots };

    /// The network is part of the code. The window is then full, and its size and the rank say what the network is.
    bool is_unrolled = false;
    bool is_reversed = false;
    int rows = 1;
    int wire_count = 0;
    int load_count = 0;
    int comparison_count = 0;
    /// The column and the row of the cell that each of the first wires starts with.
    Numbers loads = {};
    Numbers comparisons = {};
    /// For each output, the wires of its `candidate_count` ranks in ascending order.
    Numbers results = {};
    int candidate_count = 1;
    /// For each candidate, how many numbers a window must hold for its rank to be that high.
    Numbers least_numbers = {};

    /// A GPU's work-item with few comparisons would be mostly overhead, so it takes several groups of rows.
    [[nodiscard]] int gpu_rows() const { return rows * std::clamp(256 / std::max(comparison_count, 1), 1, 4); }

    [[nodiscard]] Fields fields() const {
        return Rank::fields()
            .number("is_reversed", is_reversed)
            .number("group_rows", rows)
            .number("wire_count", wire_count)
            .number("load_count", load_count)
            .number("comparison_count", comparison_count)
            .table("loads", loads)
            .table("comparisons", comparisons)
            .table("results", results)
            .number("candidate_count", candidate_count)
            .table("least_numbers", least_numbers)
            .choice(is_unrolled ? ranks.front() : -1)
            .choice(skips_nan);
    }
};

/// A rank by sliding histograms over tiles whose samples have been sorted.
///
/// The rows of the window that hold cells form `planes` groups of `plane_height` rows. A flat window has one group, and
/// a window across a stack of images one for each. A tile keeps only these rows, `tile_height + plane_height - 1`
/// apart.
struct RankByHistograms : Rank {
    /// Counts and coordinates are u16.
    static constexpr int most_cells = 65535;

    int tile_width = 1;
    int tile_height = 1;
    int planes = 1;
    int plane_height = 1;
    /// The window's row at which each plane starts.
    Numbers plane_tops = {};
    /// How a histogram changes from one row to the next: for each change the column, the row within the plane, the
    /// plane and the weight.
    int change_count = 0;
    Numbers changes = {};
    /// The changes are differences along the row too, so that a rectangle has only four.
    bool is_summed_along_rows = false;
    /// There is one plane, and it is full.
    bool is_rectangle = false;
    /// 1 for each cell, in a tile's rows, with one more column and one more row of 0.
    Numbers mask = {};

    [[nodiscard]] Fields fields() const {
        return Rank::fields()
            .number("tile_width", tile_width)
            .number("tile_height", tile_height)
            .number("planes", planes)
            .number("plane_height", plane_height)
            .table("plane_tops", plane_tops)
            .number("change_count", change_count)
            .table("changes", changes)
            .number("is_summed_along_rows", is_summed_along_rows)
            .number("is_rectangle", is_rectangle)
            .table("mask", mask);
    }
};

}  // namespace halation

#pragma once

#include <optional>
#include <vector>

#include "plan/builder.h"

/// Filters that pick one of a window's samples by its order. They are exact for every type. NaN sorts last.
namespace halation {

struct Footprint {
    Window window;
    /// Those that count, each once. Empty if all do.
    std::vector<Cell> cells = {};

    [[nodiscard]] int count() const { return cells.empty() ? window.cells() : static_cast<int>(cells.size()); }
    [[nodiscard]] bool is_full() const { return count() == window.cells(); }
    /// The cells, also where all count.
    [[nodiscard]] std::vector<Cell> listed() const;
    /// Turned by half a turn about its pixel.
    [[nodiscard]] Footprint mirrored() const;
    /// The cells whose numbers are not 0.
    [[nodiscard]] static Footprint of(const Window& window, const Numbers& numbers);
    /// The cells within `radius` of the centre: a disk, or in a volume a ball.
    [[nodiscard]] static Footprint disk(double radius, bool is_volume = false);
};

struct Ranking {
    /// From 0. Without it, the rank among n samples is `min(int(n * percentile / 100), n - 1)`.
    std::optional<int> rank = {};
    double percentile = 50;
    /// NaN is left out of the window, and is the result only where nothing else is left.
    bool skips_nan = false;

    /// For a count of 1 or more.
    [[nodiscard]] int among(int count) const;
};

/// Returns a value of the input's type, or of a float type if that cannot hold the window's constant border.
/// The least and the greatest sample take any number of cells, and other ranks up to `RankByHistograms::most_cells`.
int add_rank(PlanBuilder& plan, int value, const Footprint& footprint, const Ranking& ranking);

/// The tables of two of its methods. A network serves `rows` outputs below one another.
[[nodiscard]] RankByNetwork rank_by_network(const Rank& rank, const std::vector<Cell>& cells, int rows);
[[nodiscard]] RankByHistograms rank_by_histograms(const Rank& rank, const Footprint& footprint, SampleType type);

}  // namespace halation

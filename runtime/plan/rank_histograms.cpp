// The tables for a rank by sliding histograms: the tile, the planes, and what changes when the window moves.
#include <algorithm>
#include <limits>
#include <set>

#include "plan/rank.h"

namespace halation {
namespace {

/// The tops of groups of `height` rows that hold all of `rows`.
std::vector<int> plane_tops(const std::set<int>& rows, int height) {
    std::vector<int> tops;
    for (const int row : rows) {
        if (tops.empty() || row >= tops.back() + height) {
            tops.push_back(row);
        }
    }
    return tops;
}

/// Larger tiles sort less of their margins again, and smaller ones have fewer samples in a bucket.
int tile_side(int window_side, SampleType type) {
    return type == SampleType::u8 ? std::clamp(4 * window_side, 128, 512) : std::clamp(window_side * 3 / 2, 48, 256);
}

/// The planes' height at which a tile reads the fewest rows.
int best_plane_height(const std::set<int>& rows) {
    constexpr int usual_tile_rows = 48;
    const auto rows_read = [&](int height) {
        return std::ssize(plane_tops(rows, height)) * (usual_tile_rows + height);
    };
    int best = *rows.rbegin() - *rows.begin() + 1;
    for (int height = std::min(best, 256); height >= 1; --height) {
        best = rows_read(height) < rows_read(best) ? height : best;
    }
    return best;
}

/// The differences of the mask down its columns, and with `along_rows` along its rows too.
Numbers changes_of(const RankByHistograms& step, int width, bool along_rows) {
    const int plane_rows = step.tile_height + step.plane_height - 1;
    Numbers changes;
    for (int plane = 0; plane < step.planes; ++plane) {
        const auto cell = [&](int x, int y) {
            return x < 0 || y < 0 || y >= step.plane_height ? 0 : step.mask[(plane * plane_rows + y) * (width + 1) + x];
        };
        const auto down = [&](int x, int y) { return cell(x, y) - cell(x, y + 1); };
        for (int y = -1; y < step.plane_height; ++y) {
            for (int x = -1; x < width; ++x) {
                if (const double weight = down(x, y) - (along_rows ? down(x + 1, y) : 0); weight != 0) {
                    changes.insert(changes.end(), {1.0 * x, 1.0 * y, 1.0 * plane, weight});
                }
            }
        }
    }
    return changes;
}

}  // namespace

RankByHistograms rank_by_histograms(const Rank& rank, const Footprint& footprint, SampleType type) {
    const std::vector<Cell> cells = footprint.listed();
    const int width = footprint.window.width;
    std::set<int> rows;
    for (const Cell& cell : cells) {
        rows.insert(cell.y);
    }
    RankByHistograms step{rank};
    step.plane_height = best_plane_height(rows);
    const std::vector<int> tops = plane_tops(rows, step.plane_height);
    step.planes = static_cast<int>(tops.size());
    step.plane_tops.assign(tops.begin(), tops.end());
    step.is_rectangle =
        footprint.is_full() && step.planes == 1 && (footprint.window.depth == 1 || footprint.window.is_pillar());

    constexpr int most_places = std::numeric_limits<std::uint16_t>::max() - 1;
    step.tile_width = std::min(tile_side(width, type), most_places - width);
    step.tile_height = std::min(tile_side(step.plane_height, type), most_places / step.planes - step.plane_height);
    if (step.tile_width < 1 || step.tile_height < 1) {
        throw Error(Error::Kind::usage, "a rank's window of " + footprint.window.size() + " is too large");
    }
    const int plane_rows = step.tile_height + step.plane_height - 1;
    step.mask.resize(static_cast<std::size_t>(step.planes * plane_rows + 1) * (width + 1));
    for (const Cell& cell : cells) {
        const auto plane = std::ranges::upper_bound(tops, cell.y) - tops.begin() - 1;
        step.mask[(plane * plane_rows + cell.y - tops[plane]) * (width + 1) + cell.x] = 1;
    }

    // Adding a histogram to its neighbour's costs about as much as this many changes.
    constexpr int cost_of_summing = 8;
    constexpr int fields = 4;
    const Numbers plain = changes_of(step, width, false);
    const Numbers summed = changes_of(step, width, true);
    step.is_summed_along_rows = std::ssize(summed) / fields + cost_of_summing < std::ssize(plain) / fields;
    step.changes = step.is_summed_along_rows ? summed : plain;
    step.change_count = static_cast<int>(step.changes.size()) / fields;
    return step;
}

}  // namespace halation

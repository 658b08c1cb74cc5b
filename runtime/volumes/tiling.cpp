#include "volumes/tiling.h"

#include <cmath>

namespace halation::volumes {
namespace {

/// Shorter runs of memory leave vectors and prefetchers idle.
constexpr double least_run_samples = 256;
/// How far past its budget a tile may go for the sake of its least sides.
constexpr double most_budgets = 64;

}  // namespace

Sides tile_sides(const Sides& limits, const Sides& least, const Sides& margins, double budget) {
    Sides sides(limits.size());
    std::ranges::transform(least, limits, sides.begin(),
                           [](int side, int limit) { return std::clamp(side, 1, limit); });
    const auto padded_samples = [&] {
        double samples = 1;
        for (std::size_t axis = 0; axis < sides.size(); ++axis) {
            samples *= sides[axis] + margins[axis];
        }
        return samples;
    };
    const double most = most_budgets * std::max(budget, samples_in(margins));
    for (auto longest = std::ranges::max_element(sides); padded_samples() > most && *longest > 1;
         longest = std::ranges::max_element(sides)) {
        *longest = divide_up(*longest, 2);
    }
    double run = 1;
    for (std::size_t axis = sides.size(); axis-- > 0;) {
        const double room = budget / padded_samples() * (sides[axis] + margins[axis]) - margins[axis];
        const double wanted = std::max({room, std::ceil(least_run_samples / run), static_cast<double>(sides[axis])});
        const int longest = static_cast<int>(std::min<double>(wanted, limits[axis]));
        sides[axis] = divide_up(limits[axis], divide_up(limits[axis], longest));
        run = sides[axis] < limits[axis] ? least_run_samples : run * sides[axis];
    }
    return sides;
}

int count_tiles(const Bounds& whole, const Sides& sides) {
    int count = 1;
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
        count *= divide_up(whole[axis].count, sides[axis]);
    }
    return count;
}

Bounds nth_tile(const Bounds& whole, const Sides& sides, int index) {
    Bounds tile(whole.size());
    for (std::size_t axis = whole.size(); axis-- > 0;) {
        const int across = divide_up(whole[axis].count, sides[axis]);
        const int first = whole[axis].first + index % across * sides[axis];
        tile[axis] = {first, std::min(sides[axis], whole[axis].end() - first)};
        index /= across;
    }
    return tile;
}

}  // namespace halation::volumes

#pragma once

#include "volumes/block.h"

namespace halation::volumes {

/// Tiles of at most `limits`, which with their margins have about `budget` samples. They are no smaller than `least`
/// unless that would make them huge, and beyond that as long as can be along the last axes, where memory is contiguous.
[[nodiscard]] Sides tile_sides(const Sides& limits, const Sides& least, const Sides& margins, double budget);

[[nodiscard]] int count_tiles(const Bounds& whole, const Sides& sides);
/// The last tile along an axis may be shorter.
[[nodiscard]] Bounds nth_tile(const Bounds& whole, const Sides& sides, int index);

}  // namespace halation::volumes

#include "driver/hysteresis.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace halation::testing {
namespace {

/// The flood starts in the last row, and has far more pixels open than it has room for. Only the seam's rows are given.
TEST(Hysteresis, AFloodThatOutgrowsItsStackStillReachesAll) {
    constexpr int width = 1003, height = 900, island = 5 * width + 5;
    std::vector<std::uint8_t> classes(std::size_t{width} * height, 1);
    for (const int offset : {-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1}) {
        classes[island + offset] = 0;
    }
    classes.back() = 2;
    halation_join_edges({classes.data(), width, width, height}, height - 2, height);
    EXPECT_EQ(std::ranges::count(classes, 2), width * height - 9);
    EXPECT_EQ(classes[island], 1);
}

}  // namespace
}  // namespace halation::testing

#include "driver/scratch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace halation::testing {
namespace {

TEST(Scratch, AnOwnerFindsOnlyZerosOrItsOwnBytes) {
    constexpr std::size_t size = 5000;
    const char one = 0, other = 0;
    halation_shelf shelf{[](void* /*shelf*/, std::size_t bytes) { return std::malloc(bytes); },
                         [](void* /*shelf*/, void* block) { std::free(block); }, nullptr, 0, 0};
    const auto count_then_fill = [&](const void* owner, char counted, char left) {
        char* const block = static_cast<char*>(halation_take_scratch(&shelf, size, owner));
        const auto count = std::count(block, block + size, counted);
        std::memset(block, left, size);
        halation_return_scratch(&shelf, block);
        return count;
    };
    EXPECT_EQ(count_then_fill(&one, 0, 1), size);
    EXPECT_EQ(count_then_fill(&other, 0, 2), size);
    EXPECT_EQ(count_then_fill(&one, 1, 1), size);
    EXPECT_EQ(shelf.count, 2);
    halation_trim_scratch(&shelf, 0, 0);
    EXPECT_EQ(shelf.blocks, nullptr);
}

}  // namespace
}  // namespace halation::testing

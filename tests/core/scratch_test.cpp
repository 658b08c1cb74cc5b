#include "core/scratch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace halation::testing {
namespace {

TEST(Scratch, AnOwnerFindsOnlyZerosOrItsOwnBytes) {
    constexpr std::size_t size = 5000;
    const char one = 0, other = 0;
    const auto count_then_fill = [](const void* owner, char counted, char left) {
        const Scratch block(take_scratch(size, owner));
        const auto count = std::count(static_cast<char*>(block.get()), static_cast<char*>(block.get()) + size, counted);
        std::memset(block.get(), left, size);
        return count;
    };
    EXPECT_EQ(count_then_fill(&one, 0, 1), size);
    EXPECT_EQ(count_then_fill(&other, 0, 2), size);
    EXPECT_EQ(count_then_fill(&one, 1, 1), size);
}

}  // namespace
}  // namespace halation::testing

#pragma once

#include <cstddef>
#include <memory>

/// Working memory that each thread keeps between calls, since fresh pages cost more than a small filter.
/// A thread keeps at most 96 MiB, and frees it when it ends, as the pool's threads do once they are idle.
namespace halation {

/// Aligned for any vector, and readable a vector past either end, as Halide asks. Null when memory runs out.
///
/// A pipeline computes whole vectors, so its last lanes read memory that it has not written. Those results are thrown
/// away, but integers or pointers left there are denormal floats, which make an Intel processor several times slower.
/// So a block that has an `owner` holds only zeros, and what that owner left in it.
[[nodiscard]] void* take_scratch(std::size_t bytes, const void* owner = nullptr) noexcept;
void return_scratch(void* block) noexcept;

struct ReturnScratch {
    void operator()(void* block) const noexcept { return_scratch(block); }
};
using Scratch = std::unique_ptr<void, ReturnScratch>;

}  // namespace halation

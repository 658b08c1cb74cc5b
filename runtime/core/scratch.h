#pragma once

#include <cstddef>
#include <memory>

/// Working memory that each thread keeps between calls, since fresh pages cost more than a small filter.
namespace halation {

/// Aligned for any vector, and readable a vector past either end, as Halide asks. Null when memory runs out.
[[nodiscard]] void* take_scratch(std::size_t bytes) noexcept;
void return_scratch(void* block) noexcept;

struct ReturnScratch {
    void operator()(void* block) const noexcept { return_scratch(block); }
};
using Scratch = std::unique_ptr<void, ReturnScratch>;

}  // namespace halation

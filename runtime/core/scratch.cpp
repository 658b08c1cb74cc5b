#include "core/scratch.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace halation {
namespace {

constexpr std::size_t alignment = 128;
constexpr std::size_t most_kept_bytes = std::size_t{96} << 20U;
/// Larger blocks hold whole images, whose last lanes are a small part of the work.
constexpr std::size_t most_cleared_bytes = std::size_t{8} << 20U;

/// Lies before each block.
struct alignas(alignment) Header {
    std::size_t capacity;
    const void* owner;
};

/// Idle blocks, the most recently used first.
struct Shelf {
    std::array<Header*, 48> blocks{};

    ~Shelf() {
        for (Header*& block : blocks) {
            std::free(std::exchange(block, nullptr));
        }
    }
};

thread_local Shelf shelf;

}  // namespace

void* take_scratch(std::size_t bytes, const void* owner) noexcept {
    const std::size_t capacity = (bytes / alignment + 2) * alignment;
    for (auto* place = shelf.blocks.begin(); place != shelf.blocks.end(); ++place) {
        if (Header* block = *place; block != nullptr && block->owner == owner && block->capacity >= capacity &&
                                    block->capacity / 2 <= capacity) {
            *std::shift_left(place, shelf.blocks.end(), 1) = nullptr;
            return block + 1;
        }
    }
    auto* block = static_cast<Header*>(std::aligned_alloc(alignment, sizeof(Header) + capacity));
    if (block == nullptr) {
        return nullptr;
    }
    *block = {capacity, owner};
    if (owner != nullptr && capacity <= most_cleared_bytes) {
        std::memset(static_cast<void*>(block + 1), 0, capacity);
    }
    return block + 1;
}

void return_scratch(void* block) noexcept {
    std::free(shelf.blocks.back());
    std::shift_right(shelf.blocks.begin(), shelf.blocks.end(), 1);
    shelf.blocks.front() = static_cast<Header*>(block) - 1;
    std::size_t kept = 0;
    for (Header*& idle : shelf.blocks) {
        if (idle != nullptr && kept + idle->capacity > most_kept_bytes) {
            std::free(std::exchange(idle, nullptr));
        }
        kept += idle != nullptr ? idle->capacity : 0;
    }
}

}  // namespace halation

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "HalideRuntime.h"
#include "steps/geometry.h"

/// Parts of arrays with any number of axes. The last axis varies fastest.
namespace halation::volumes {

/// A length for each axis.
using Sides = std::vector<int>;
/// A run of indices for each axis. They may lie outside the array.
using Bounds = std::vector<Span>;

/// Samples that someone else owns. Neighbours along the last axis are neighbours in memory.
struct Block {
    /// The sample at the first index of each axis.
    std::byte* data = nullptr;
    SampleType type = SampleType::u8;
    Bounds bounds;
    /// In bytes. They may be 0 or negative.
    std::vector<std::ptrdiff_t> strides;

    [[nodiscard]] bool contains(const Bounds& inner) const;
    [[nodiscard]] Block part(const Bounds& inner) const;
    /// The bytes from row to row, if the axes from `first_column_axis` on are one packed row and those before it count
    /// evenly spaced rows.
    [[nodiscard]] std::optional<std::ptrdiff_t> row_stride(int first_column_axis) const;
};

/// A packed block in scratch memory. Its samples start out undefined, and the spare ones after them are 0.
class OwnedBlock {
public:
    OwnedBlock() = default;
    OwnedBlock(SampleType type, const Bounds& bounds, std::size_t spare_samples = 0);

    [[nodiscard]] const Block& block() const { return block_; }

private:
    struct Free {
        void operator()(void* block) const { halide_free(nullptr, block); }
    };
    std::unique_ptr<void, Free> memory_;
    Block block_;
};

[[nodiscard]] Bounds bounds_of(const Sides& sides);
/// As a double, which does not overflow.
[[nodiscard]] double samples_in(std::span<const int> sides);

/// What lies past the ends of one axis of the whole array.
struct AxisBorder {
    int length = 1;
    Border border = Border::wrap;
};

/// Fills `to` with the samples of `from`, or those that stand in for them. Samples that `from` does not hold reach
/// only results that are thrown away, and get the nearest that it does.
void copy_with_border(const Block& from, const Block& to, std::span<const AxisBorder> borders, double border_value);

}  // namespace halation::volumes

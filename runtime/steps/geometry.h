#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "halation/filter.h"

/// Which pixels a step reads, and the sizes on which the planner, the runners and the generators agree.
namespace halation {

/// A run of rows or of columns.
using Span = Rows;

/// A rectangle of pixels.
struct Region {
    Span x, y;
    bool operator==(const Region&) const = default;
};

[[nodiscard]] inline Region region_of(const Shape& shape) {
    return {{0, shape.width}, {0, shape.height}};
}

/// Along one axis, output pixel i is made from the `size` input pixels that start at `i / group * stride + first`.
struct Reach {
    int first = 0;
    int size = 1;
    int group = 1;
    int stride = 1;
    /// Every output pixel needs the whole axis, and the numbers above do not apply.
    bool is_whole = false;
    /// The axis is resized from `stride` pixels to `group`. The window lies around the output's centre, and is cut off
    /// at the edges.
    bool is_scaled = false;

    [[nodiscard]] bool is_pointwise() const { return *this == Reach{}; }
    /// Whether the window moves by one pixel for each output pixel.
    [[nodiscard]] bool slides() const { return !is_whole && !is_scaled && group == 1 && stride == 1; }
    /// What `output` is made from, on an axis of `length` pixels. It may pass the image's edges.
    [[nodiscard]] Span wanted(Span output, int length) const {
        if (is_scaled) {
            const auto centre = [&](int at) {
                return static_cast<int>((2 * std::int64_t{std::min(at, group - 1)} + 1) * stride /
                                        (2 * std::int64_t{group}));
            };
            const int start = std::max(0, centre(output.first) - size / 2 - 1);
            return {start, std::min(length, centre(output.end() - 1) + size / 2 + 2) - start};
        }
        const int start = output.first / group * stride;
        return is_whole ? Span{0, length} : Span{start + first, (output.end() - 1) / group * stride - start + size};
    }
    /// The input pixels for each output pixel of a resize, and else 1.
    [[nodiscard]] double scale() const { return is_scaled ? 1.0 * stride / group : 1; }
    /// The rows that a step makes at once, from the windows of as many rows.
    [[nodiscard]] int rows_at_once() const { return group == stride && !is_scaled ? group : 1; }
    bool operator==(const Reach&) const = default;
};

inline constexpr Reach whole_axis{.is_whole = true};

/// The least span that holds both. An empty span adds nothing.
[[nodiscard]] inline Span hull(Span a, Span b) {
    const int first = std::min(a.first, b.first);
    return a.count == 0 ? b : b.count == 0 ? a : Span{first, std::max(a.end(), b.end()) - first};
}

[[nodiscard]] inline Region hull(const Region& a, const Region& b) {
    return {hull(a.x, b.x), hull(a.y, b.y)};
}

/// For a count of 0 or more.
[[nodiscard]] constexpr int divide_up(int count, int divisor) {
    return (count + divisor - 1) / divisor;
}

/// The pixel that stands in for the one at `at`, or -1 where a constant border does.
[[nodiscard]] int stand_in(int at, int length, Border border);

/// The pixels of the image that hold `wanted` or stand in for it.
[[nodiscard]] Span held(Span wanted, int length, Border border);

/// The least output of one call of a prebuilt CPU pipeline. With it, loops need no scalar tail: the last block of a
/// row overlaps the one before, and so every sample comes from the same instructions.
inline constexpr int least_call_samples = 128;
inline constexpr int least_call_rows = 4;

/// The arguments that tell a prebuilt pipeline the size of its output, in pixels.
inline constexpr std::string_view made_columns_name = "made_columns";
inline constexpr std::string_view made_rows_name = "made_rows";

/// The outputs of one OpenCL work-group, in samples and rows. Its input is staged in local memory.
inline constexpr int gpu_tile_samples = 128;
inline constexpr int gpu_tile_rows = 16;
/// Where a work-item takes whole pixels, four items share a column. An odd number of rows each keeps them in different
/// banks of local memory.
inline constexpr int gpu_pixel_tile_rows = 12;
/// What AMD's and Intel's GPUs allow a work-group.
inline constexpr int gpu_most_items = 256;
inline constexpr int gpu_local_bytes = 32 * 1024;

/// Bands are multiples of this, so that none ends inside a tile or a block of registers.
inline constexpr int usual_row_group = gpu_tile_rows;

}  // namespace halation

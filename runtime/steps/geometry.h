#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "driver/geometry.h"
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

[[nodiscard]] inline halation_span driver_span(Span span) {
    return {span.first, span.count};
}

[[nodiscard]] inline Span span_of(halation_span span) {
    return {span.first, span.count};
}

static_assert(static_cast<int>(Border::reflect101) == halation_reflect101 &&
              static_cast<int>(Border::wrap) == halation_wrap && static_cast<int>(Border::crop) == halation_crop);

/// A `halation_reach`, with the defaults of a pointwise step. A resize is from `stride` pixels to `group`.
struct Reach {
    int first = 0;
    int size = 1;
    int group = 1;
    int stride = 1;
    bool is_whole = false;
    bool is_scaled = false;
    bool is_stepped = false;

    [[nodiscard]] static Reach of(const halation_reach& reach) {
        return {reach.first,         reach.size,           reach.group,          reach.stride,
                reach.is_whole != 0, reach.is_scaled != 0, reach.is_stepped != 0};
    }
    [[nodiscard]] halation_reach for_driver() const {
        return {first, size, group, stride, is_whole, is_scaled, is_stepped};
    }
    [[nodiscard]] bool is_pointwise() const { return *this == Reach{}; }
    /// Whether the window moves by one pixel for each output pixel.
    [[nodiscard]] bool slides() const { return !is_whole && !is_scaled && !is_stepped && group == 1 && stride == 1; }
    /// What `output` is made from, on an axis of `length` pixels. It may pass the image's edges.
    [[nodiscard]] Span wanted(Span output, int length) const {
        const halation_reach reach = for_driver();
        return span_of(halation_wanted(&reach, driver_span(output), length, group));
    }
    /// The length of the window, which for a resize is more than its `size`.
    [[nodiscard]] int cells() const { return is_scaled ? halation_scaled_size(size, stride, group) : size; }
    /// The input pixels for each output pixel of a resize or a stepped window, and else 1.
    [[nodiscard]] double scale() const { return is_scaled || (is_stepped && stride > 0) ? 1.0 * stride / group : 1; }
    /// The rows that a step makes at once, from the windows of as many rows.
    [[nodiscard]] int rows_at_once() const { return group == stride && !is_scaled && !is_stepped ? group : 1; }
    bool operator==(const Reach&) const = default;
};

inline constexpr Reach whole_axis{.is_whole = true};

/// The least span that holds both. An empty span adds nothing.
[[nodiscard]] inline Span hull(Span a, Span b) {
    return span_of(halation_hull(driver_span(a), driver_span(b)));
}

[[nodiscard]] inline Region hull(const Region& a, const Region& b) {
    return {hull(a.x, b.x), hull(a.y, b.y)};
}

/// For a count of 0 or more.
[[nodiscard]] constexpr int divide_up(int count, int divisor) {
    return (count + divisor - 1) / divisor;
}

/// The pixels of the image that hold `wanted` or stand in for it.
[[nodiscard]] inline Span held(Span wanted, int length, Border border) {
    return span_of(halation_held(driver_span(wanted), length, static_cast<int>(border)));
}

/// The least output of one call of a CPU kernel. With it, loops need no scalar tail: the last block of a
/// row overlaps the one before, and so every sample comes from the same instructions.
inline constexpr int least_call_samples = 128;
inline constexpr int least_call_rows = 4;

/// The arguments that tell a kernel the size of its output, in pixels.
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

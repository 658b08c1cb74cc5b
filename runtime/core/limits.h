#pragma once

#include <cstdint>

#include "core/words.h"
#include "halation/image.h"

namespace halation {

inline constexpr int max_image_side = 1 << 20;
inline constexpr std::int64_t max_pixels = std::int64_t{1} << 32;
/// Kernels step from one plane of a volume to the next with 32 bits.
inline constexpr std::int64_t max_plane_samples = 1 << 30;
inline constexpr int max_channels = 1024;
inline constexpr int max_kernel_side = 1025;
/// For a kernel or a footprint of several planes.
inline constexpr int max_kernel_cells = 1 << 24;
inline constexpr double max_sigma = 500;
inline constexpr int max_stages = 32;

/// Throws an error that names the limit when the size is empty or past it. Takes sizes as file headers give them.
void check_size(std::int64_t width, std::int64_t height, std::int64_t channels);

inline void check_shape(const Shape& shape) {
    check_named("the sample type", shape.type);
    check_size(shape.width, shape.height, shape.channels);
}

}  // namespace halation

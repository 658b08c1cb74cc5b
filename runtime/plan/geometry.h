#pragma once

/// Sizes on which the planner and the generators must agree.
namespace halation {

/// The outputs of one OpenCL work-group, in samples and rows. Its input is staged in local memory.
inline constexpr int gpu_tile_samples = 128;
inline constexpr int gpu_tile_rows = 16;
/// The rows below a tile that are staged even for a kernel that needs fewer.
inline constexpr int least_gpu_margin = 2;
/// What AMD's and Intel's GPUs allow a work-group.
inline constexpr int gpu_most_items = 256;
inline constexpr int gpu_local_bytes = 32 * 1024;

/// Bands are multiples of this, so that none ends inside a tile or a block of registers.
inline constexpr int usual_row_group = gpu_tile_rows;

/// Coarse rows that make one full-size row: the support of a quadratic B-spline.
inline constexpr int spline_taps = 3;

}  // namespace halation

#pragma once

/// Sizes on which the planner and the generators must agree.
namespace halation {

/// The outputs of one OpenCL work-group, in samples and rows. Its input is staged in local memory.
inline constexpr int gpu_tile_samples = 128;
inline constexpr int gpu_tile_rows = 16;
/// The least that OpenCL 1.2 promises.
inline constexpr int gpu_local_bytes = 32 * 1024;

/// An 8-bit box filter starts a new running sum every so many rows.
inline constexpr int box_group_rows = 16;

/// Coarse rows that make one full-size row: the support of a quadratic B-spline.
inline constexpr int spline_taps = 3;

}  // namespace halation

#pragma once

#include <string_view>

#include "driver/geometry.h"
#include "opencl/lane.h"

/// A flood fill in OpenCL C, which Halide did not write.
namespace halation::opencl {

inline constexpr std::string_view hysteresis_name = "hysteresis";
[[nodiscard]] std::string_view hysteresis_source();

/// Returns the milliseconds that building the program took.
double join_edges(Lane& lane, const halation_view& classes, const halation_view& edges);

}  // namespace halation::opencl

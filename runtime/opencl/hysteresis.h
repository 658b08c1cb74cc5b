#pragma once

#include <string_view>

#include "dispatch/bound_call.h"
#include "opencl/lane.h"

/// The one OpenCL program that Halide did not write.
namespace halation::opencl {

inline constexpr std::string_view hysteresis_name = "hysteresis";
[[nodiscard]] std::string_view hysteresis_source();

/// Returns the milliseconds that building the program took.
double join_edges(Lane& lane, const Storage& classes, const Storage& edges);

}  // namespace halation::opencl

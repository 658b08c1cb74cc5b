#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace halation::cuda {

/// The start of the last argument of a kernel for batches. Each buffer's two strides between pages follow it.
/// `opencl_in_cuda.cuh` has the same members, and says how they are used.
struct Batch {
    std::array<std::uint32_t, 2> first_group, groups;
    std::uint32_t depth, depth_reciprocal, inner_pages, inner_reciprocal;
};

/// The few changes to OpenCL C that no macro of `opencl_in_cuda.cuh` can make. Each line stays where it is.
[[nodiscard]] std::string translated(std::string_view source, bool is_for_batch);

}  // namespace halation::cuda

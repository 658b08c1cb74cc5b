#pragma once

#include <string>
#include <string_view>

#include "halation/error.h"
#include "opencl/api.h"

namespace halation::opencl {

/// The macros that Halide's source expects its runtime to define from the device's limits.
[[nodiscard]] std::string build_options(cl_device_id device);

struct Build {
    Owned<cl_program> program;  ///< Null when the source does not build.
    std::string log;
};

[[nodiscard]] Build build_from_source(cl_context context, cl_device_id device, std::string_view source,
                                      const std::string& options);

/// Null if the device does not take it.
[[nodiscard]] Owned<cl_program> build_from_binary(cl_context context, cl_device_id device, const std::string& binary,
                                                  const std::string& options);

/// What the driver made: PTX on NVIDIA.
[[nodiscard]] std::string binary_of(cl_program program, cl_device_id device);

/// Goes through the cache on disk, and emulates doubles where the device has none. Throws, with the whole log, when the
/// source does not build.
[[nodiscard]] Owned<cl_program> build_cached(cl_context context, cl_device_id device, const std::string& name,
                                             std::string_view any_source);

}  // namespace halation::opencl

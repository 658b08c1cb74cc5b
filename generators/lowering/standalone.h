#pragma once

#include <string>

#include "Halide.h"

namespace halation::generators {

/// A kernel that needs nothing of Halide's runtime, and trusts the driver with its arguments.
struct StandaloneKernel {
    Halide::Module module;
    /// On a CPU, its context points to so many `halation_room`s, one for each array that is not on the stack.
    int rooms = 0;
};

/// For OpenCL, it calls the functions of `runtime/shipped/opencl_launches.h`, whose names start with `prefix`.
[[nodiscard]] StandaloneKernel standalone(const Halide::Module& kernel, const std::string& prefix);

}  // namespace halation::generators

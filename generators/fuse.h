#pragma once

#include <string>

#include "Halide.h"
#include "plan/plan.h"

namespace halation::generators {

/// A compiled chain is planned for an image this many pixels a side, and then follows the size that it is given.
inline constexpr int nominal_side = 1 << 15;

/// A whole plan as one scheduled pipeline, with its weights as constants.
struct FusedChain {
    /// Rows of samples from (0, 0). On the CPU it runs on Halide's thread pool.
    Halide::Pipeline pipeline;
    /// The same. A chain that starts with a ramp reads only its size.
    Halide::ImageParam input;
};

/// Hysteresis becomes the extern stage `int <hysteresis>(halide_buffer_t* classes, halide_buffer_t* edges)`.
[[nodiscard]] FusedChain fuse(const Plan& plan, const Halide::Target& target, const std::string& hysteresis);

}  // namespace halation::generators

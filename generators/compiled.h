#pragma once

#include <string>

#include "Halide.h"
#include "steps/plan.h"

namespace halation::generators {

/// A compiled chain is planned for an image this many pixels a side, and then follows the size that it is given.
inline constexpr int nominal_side = 1 << 15;

/// A whole plan as one pipeline, with its weights as constants. It takes a buffer for each input and one for the
/// output, each with rows of samples from (0, 0). A chain that reads no pixels takes only the size from its input.
/// Hysteresis becomes the extern stage `int <hysteresis>(halide_buffer_t* classes, halide_buffer_t* edges)`.
[[nodiscard]] Halide::Module compiled_module(const Plan& plan, const Halide::Target& target, const std::string& name,
                                             const std::string& hysteresis);

}  // namespace halation::generators

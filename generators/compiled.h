#pragma once

#include <string>
#include <vector>

#include "Halide.h"
#include "steps/fused.h"

namespace halation::generators {

/// A whole plan for the nominal size as one pipeline, with its weights as constants. It takes a buffer for each input,
/// a float for each of `params`, and a buffer for the output. Each buffer has rows of samples from (0, 0). A chain that
/// reads no pixels takes only the size from its input.
/// Hysteresis becomes the extern stage `int <hysteresis>(halide_buffer_t* classes, halide_buffer_t* edges)`.
[[nodiscard]] Halide::Module compiled_module(const Plan& plan, const std::vector<std::string>& params,
                                             const Halide::Target& target, const std::string& name,
                                             const std::string& hysteresis);

/// The same for a piece of a plan, as a pipeline that makes any band. `steps/fused.h` names its arguments.
[[nodiscard]] Halide::Module banded_module(const Plan& plan, const Halide::Target& target, const std::string& name);

}  // namespace halation::generators

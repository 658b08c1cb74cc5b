#pragma once

#include <string>

#include "Halide.h"
#include "steps/generated.h"

/// Turns a run of steps into one scheduled kernel. On a CPU it makes a rectangle from inputs that lie in memory, and
/// has no borders and no threads. On a GPU it makes a band of whole rows.
namespace halation::generators {

/// Takes the planner's numbers and tables as arguments. With `uses_global_memory` it serves windows of any size on a
/// GPU. `name` is its filter's, an underscore and the backend's.
[[nodiscard]] Halide::Module prebuilt_kernel(const Segment& segment, const Specialisation& specialisation,
                                             bool uses_global_memory, const Halide::Target& target,
                                             const std::string& name);

/// Has them as constants.
[[nodiscard]] Halide::Module generated_kernel(const Plan& plan, const GeneratedPlan::Kernel& kernel,
                                              const Halide::Target& target, const std::string& name);

}  // namespace halation::generators

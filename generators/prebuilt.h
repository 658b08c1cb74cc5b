#pragma once

#include "Halide.h"
#include "variant.h"

namespace halation::generators {

/// A variant's pipeline, with the planner's numbers and tables as its arguments.
[[nodiscard]] Halide::Module prebuilt_module(const Variant& variant, const Halide::Target& target,
                                             const std::string& name);

}  // namespace halation::generators

#pragma once

#include "step.h"

namespace halation::generators {

/// What is compiled for a scheduled output: Halide's pipeline, with our own finishing touches to GPU kernels.
Pipeline pipeline_of(const Func& output);

}  // namespace halation::generators

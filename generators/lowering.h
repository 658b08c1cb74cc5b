#pragma once

#include "step.h"

namespace halation::generators {

/// What is compiled for a scheduled output: Halide's pipeline, with finishing touches that no schedule can express.
/// `input_row` is the row of the buffer "input" that lies under the output's first; undefined if the step reads
/// another.
Pipeline pipeline_of(const Built& built, Type input, const Expr& input_row);

}  // namespace halation::generators

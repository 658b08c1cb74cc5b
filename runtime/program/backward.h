#pragma once

#include "plan/signal.h"
#include "program/program.h"

namespace halation::program {

/// Whether a gradient comes in for an output: unless its line names an integer type.
[[nodiscard]] bool has_gradient(const Output& output);

/// The program for a backward pass. After the inputs of `forward` it takes the gradient of each output that has one.
/// Its outputs are the gradients of the `wanted` inputs, by their places in `Program::inputs`. `images` are those that
/// `plan_program` gave for `plan`. Throws an error that names what has no gradient.
[[nodiscard]] Program backward_of(const Program& forward, const PlanBuilder& plan, std::span<const Signal> images,
                                  std::span<const int> wanted);

}  // namespace halation::program

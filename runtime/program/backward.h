#pragma once

#include "plan/signal.h"
#include "program/program.h"

namespace halation::program {

/// The backward pass of a program that `takes_gradients`. Its outputs are the gradients of the `wanted` inputs, by
/// their places in `Program::inputs`. `images` are those that `plan_program` gave for `plan`. Throws an error that
/// names what has no gradient.
[[nodiscard]] Program backward_of(const Program& forward, const PlanBuilder& plan, std::span<const Signal> images,
                                  std::span<const int> wanted);

}  // namespace halation::program

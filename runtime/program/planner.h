#pragma once

#include <functional>
#include <vector>

#include "plan/signal.h"
#include "program/program.h"

namespace halation::program {

struct Planning {
    PlanBuilder& plan;
    /// `in` and the further images, which the plan already has.
    std::vector<Signal> inputs;
    /// The type of every definition.
    SampleType real = SampleType::f32;
    /// Its kernels will be generated.
    bool is_generated = false;
    /// Those of the program that are wanted.
    std::span<const Output> outputs = {};
    /// Adds the steps of a definition's stages.
    std::function<Signal(int definition, const Signal& source)> plan_stages = {};
    /// Adds the way back through them, and returns the gradient of their source.
    std::function<int(int definition, const Signal& source, int gradient)> plan_backward = {};
};

/// Says that a loop cannot stay one, and that the program must be parsed again with its loops written out.
struct LoopChangesShapes : std::exception {};

/// Adds the steps of the definitions that the outputs need, and returns the images of all definitions. The others are
/// empty.
[[nodiscard]] std::vector<Signal> plan_program(const Program& program, const Planning& planning);

}  // namespace halation::program

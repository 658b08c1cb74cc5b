// From a recipe to the one for its backward pass.
#include "program/backward.h"

#include "stages/recipe.h"

namespace halation {
namespace {

/// The same as `out = in | CHAIN`, and it takes the gradient of that.
program::Program program_of_chain(const Recipe& chain) {
    using Kind = program::Definition::Kind;
    const program::Definition piped{
        .kind = Kind::stages, .name = "out", .stages = std::vector<program::StageText>(chain.stages.size())};
    return {.text = chain.source.text,
            .definitions = {{.name = "in"}, piped, {.name = "d_out"}},
            .inputs = {0, 2},
            .outputs = {{"out", 1}}};
}

}  // namespace

Recipe Recipe::backward(const PlanRequest& request) const {
    Recipe forward = *this;
    forward.program = program ? program : std::make_shared<const program::Program>(program_of_chain(*this));
    forward.source.gradients = {};
    forward.source.output = RecipeSource::all_outputs;

    PlanBuilder plan;
    const std::vector<Signal> images = forward.plan_images(plan, request);
    forward.program = std::make_shared<const program::Program>(
        program::backward_of(*forward.program, plan, images, source.gradients));
    return forward;
}

}  // namespace halation

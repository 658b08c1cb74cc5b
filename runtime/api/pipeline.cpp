#include "halation/pipeline.h"

#include "api/filter_state.h"
#include "gpu/halide_hooks.h"
#include "gpu/own_kernels.h"
#include "jit/loader.h"
#include "stages/recipe.h"

namespace halation {
namespace {

PlanRequest request_for(const Recipe& recipe, const Shape& input, const Options& options, const InputMeaning& meaning,
                        std::span<const FurtherImage> further) {
    return {.input = input,
            .type = options.type,
            .view = options.view,
            .meaning = meaning,
            .further = {further.begin(), further.end()},
            .is_generated = recipe.jit.has_value(),
            .is_unrounded = options.unrounded};
}

Calls calls_for(const Recipe& recipe, const PlanRequest& request, const Plan& plan, Backend backend) {
    return recipe.jit ? jit::generated_calls(recipe, request, plan, backend) : prebuilt_calls(plan, backend);
}

}  // namespace

Pipeline::Pipeline(std::string_view text, const PipelineOptions& options)
    : Pipeline(Recipe::read(text, options).pipeline()) {}

bool Pipeline::reads_input() const {
    return recipe_->reads_input();
}

std::vector<std::string> Pipeline::further_images() const {
    return recipe_->further_images();
}

std::vector<std::string> Pipeline::outputs() const {
    std::vector<std::string> names;
    if (recipe_->program) {
        std::ranges::transform(recipe_->program->outputs, std::back_inserter(names), &program::Output::name);
    }
    return names;
}

Pipeline Pipeline::with_output(std::string_view name) const {
    const std::vector<std::string> names = outputs();
    const auto found = std::ranges::find(names, name);
    require(found != names.end(),
            fmt::format("no 'output' line names {}{}", in_quotes(name), did_you_mean(name, names)));
    return recipe_->with_output(static_cast<int>(found - names.begin())).pipeline();
}

Pipeline Pipeline::with_all_outputs() const {
    return recipe_->with_output(RecipeSource::all_outputs).pipeline();
}

Filter Pipeline::plan(const Shape& input, const Options& options, const InputMeaning& meaning,
                      std::span<const FurtherImage> further) const {
    require(options.threads >= 0, fmt::format("--threads must be 0 or more, not {}", options.threads));
    check_named("the backend", options.backend);
    const PlanRequest request = request_for(*recipe_, input, options, meaning, further);
    const Planned planned = recipe_->plan(request);
    return Filter::State::make(
        planned.plan, planned.meaning, options,
        [&](const Plan& plan, Backend backend) { return calls_for(*recipe_, request, plan, backend); },
        planned.further_meanings);
}

std::vector<OpenClProgram> Pipeline::opencl_programs(const Shape& input, const Options& options,
                                                     const InputMeaning& meaning,
                                                     std::span<const FurtherImage> further) const {
    const PlanRequest request = request_for(*recipe_, input, options, meaning, further);
    const Plan plan = recipe_->plan(request).plan;
    std::vector<OpenClProgram> programs;
    const Calls calls = calls_for(*recipe_, request, plan, Backend::opencl);
    for (const Call& call : calls.calls) {
        if (!calls.plan[call.last].is<Repeat>() &&
            std::ranges::count(programs, call.code.name, &OpenClProgram::name) == 0) {
            programs.push_back({call.code.name, std::string(gpu::embedded_source(call.code))});
        }
    }
    if (meaning.depth) {
        programs.push_back({std::string(gpu::copy_planes_program.name), std::string(gpu::copy_planes_program.source)});
    }
    return programs;
}

}  // namespace halation

#include "halation/pipeline.h"

#include "api/filter_state.h"
#include "api/runners.h"
#include "jit/loader.h"
#include "opencl/halide_hooks.h"
#include "opencl/hysteresis.h"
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
            .is_fused = recipe.jit.has_value(),
            .is_unrounded = options.unrounded};
}

/// Fused code serves images of any size, as long as their resizes need the same type as in this plan.
FusedCalls fused_calls_for(const Recipe& recipe, PlanRequest request, const Plan& plan, Backend backend) {
    request.resizes_in_f64 = std::ranges::any_of(
        plan.steps, [](const Step& step) { return step.is<Resample>() && step.shape.type == SampleType::f64; });
    return jit::fused_calls(recipe, request, plan, backend);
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

Filter Pipeline::plan(const Shape& input, const Options& options, const InputMeaning& meaning,
                      std::span<const FurtherImage> further) const {
    require(options.threads >= 0, fmt::format("--threads must be 0 or more, not {}", options.threads));
    check_named("the backend", options.backend);
    const PlanRequest request = request_for(*recipe_, input, options, meaning, further);
    const Planned planned = recipe_->plan(request);
    Filter::State state{resolve(options.backend), options.threads, planned.plan, planned.meaning,
                        planned.plan.needs_whole_image()};
    if (recipe_->jit) {
        FusedCalls calls = fused_calls_for(*recipe_, request, planned.plan, state.backend);
        state.takes_whole_image = !calls.makes_bands;
        state.runner = make_runner(std::move(calls), options);
    } else {
        state.runner = make_runner(planned.plan, options);
    }
    return Filter(std::make_shared<const Filter::State>(std::move(state)));
}

std::vector<OpenClProgram> Pipeline::opencl_programs(const Shape& input, const Options& options,
                                                     const InputMeaning& meaning,
                                                     std::span<const FurtherImage> further) const {
    const PlanRequest request = request_for(*recipe_, input, options, meaning, further);
    const Plan plan = recipe_->plan(request).plan;
    std::vector<OpenClProgram> programs;
    const auto add = [&](std::string_view name, std::string_view source) {
        if (std::ranges::count(programs, name, &OpenClProgram::name) == 0) {
            programs.push_back({std::string(name), std::string(source)});
        }
    };
    if (!recipe_->jit) {
        for (const Call& call : calls_for(plan, Backend::opencl).calls) {
            const std::string_view name = call.prebuilt != nullptr ? call.prebuilt->name : opencl::hysteresis_name;
            add(name, opencl::embedded_source(name));
        }
        return programs;
    }
    for (const FusedCall& call : fused_calls_for(*recipe_, request, plan, Backend::opencl).calls) {
        add(call.pipeline().name, opencl::embedded_source(call.pipeline().call, *call.pipeline().metadata));
        if (call.joined() != 0) {
            add(opencl::hysteresis_name, opencl::hysteresis_source());
        }
    }
    return programs;
}

}  // namespace halation

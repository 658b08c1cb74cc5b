#include "stages/recipe.h"

#include <algorithm>
#include <numeric>

#include "core/limits.h"
#include "core/views.h"
#include "plan/markers.h"
#include "plan/slopes.h"
#include "program/planner.h"

namespace halation {
namespace {

/// The error, in levels, that all stages together may make. Below 1, the rounded result is within 1 of the truth.
constexpr double error_budget = 0.9;

Recipe checked(Recipe recipe) {
    require(!recipe.stages.empty(), "the chain has no stage");
    require(std::ssize(recipe.stages) <= max_stages,
            fmt::format("a chain of {} stages is past the limit of {}", recipe.stages.size(), max_stages));
    for (const BoundStage& stage : std::span(recipe.stages).subspan(1)) {
        require(stage.kind->syntax.reads_image,
                stage.kind->syntax.name + " reads no pixels, so it can only start a chain");
    }
    return recipe;
}

/// A stage's `--alpha` makes alpha of a last channel that came as plain data.
bool names_alpha(std::span<const BoundStage> stages, int channels) {
    return channels > 1 && channels != 3 && std::ranges::any_of(stages, [](const BoundStage& stage) {
               return stage.flags.alpha == Alpha::weighted || stage.flags.alpha == Alpha::keep;
           });
}

/// The type whose numbers an image holds.
SampleType type_of(const Shape& shape, const InputMeaning& meaning) {
    return meaning.masked_type.value_or(shape.type);
}

void check_meaning(const Shape& shape, const InputMeaning& meaning) {
    require(!meaning.depth || (meaning.depth >= 1 && meaning.depth <= max_image_side &&
                               std::int64_t{shape.width} * shape.height * shape.channels <= max_plane_samples),
            fmt::format("a volume has 1 to {} planes, each of up to 2^30 samples", max_image_side));
    check_named("the masked type", type_of(shape, meaning));
    require(!meaning.masked_type || is_float(shape.type), "an image with a mask must be given as floats");
    const auto [gamma, offset, knee, slope] = meaning.curve;
    require(
        gamma >= 0.1 && gamma <= 10 && offset >= 0 && offset <= 1 && knee >= 0 && knee < 1 && slope >= 0 &&
            slope <= 1e3,
        "a transfer curve needs a gamma from 0.1 to 10, an offset and a knee from 0 to 1, and a slope from 0 to 1000");
}

Signal add_input(PlanBuilder& plan, const Recipe& recipe, const Shape& shape, const InputMeaning& meaning,
                 bool has_any_size = false) {
    check_shape(shape);
    check_meaning(shape, meaning);
    const SampleType type = type_of(shape, meaning);
    const double white = white_of(type);
    return {.value = plan.add_input(shape, meaning.depth, has_any_size),
            .white = white,
            .curve = meaning.curve,
            .ranges = std::vector<ChannelRange>(shape.channels, {white}),
            .bands = std::vector(shape.channels, -1),
            .has_alpha = recipe.has_alpha(shape.channels, meaning),
            .missing = {.marker = meaning.nodata,
                        .is_marked = meaning.nodata.has_value(),
                        .has_gaps = meaning.masked_type.has_value(),
                        .keeps_marker = true},
            .largest = is_float(type) ? HUGE_VAL : white + (is_unsigned(type) ? 0 : 1),
            .may_be_negative = !is_unsigned(type),
            .came_as_bytes = type == SampleType::u8};
}

/// Whether some image has more digits than an f32.
bool has_wide_input(const PlanRequest& request) {
    const auto is_wide = [](const FurtherImage& image) {
        return exact_real(type_of(image.shape, image.meaning)) == SampleType::f64;
    };
    return is_wide({request.input, request.meaning}) || std::ranges::any_of(request.further, is_wide);
}

/// Whether RGB goes through linear filters and then becomes luma. The other way round is the same for a third of the
/// work.
bool can_take_luma_first(std::span<const BoundStage> stages, const Signal& input) {
    const auto is_plain = [&](const BoundStage& stage) {
        return !stage.flags.linear && !stage.flags.nodata && !input.missing.marker && !input.missing.has_gaps;
    };
    const auto end = std::ranges::find_if_not(stages, [&](const BoundStage& stage) {
        return is_plain(stage) && stage.operation->traits().commutes_with_luma;
    });
    return input.channels() == 3 && !input.has_alpha && end != stages.begin() && end != stages.end() &&
           is_plain(*end) && end->operation->traits().takes_luma;
}

Goal final_goal(const Recipe& recipe, const PlanRequest& request) {
    Goal goal{request.type.value_or(recipe.default_type(request)), request.view};
    check_named("the output type", goal.type);
    check_named("the view", goal.view);
    if (goal.view == View::automatic) {
        goal.view = recipe.result() == Result::slopes && is_unsigned(goal.type) ? View::scaled : View::raw;
    }
    // A lone stage knows by itself when 32-bit integers need f64.
    const bool has_values_between = recipe.program || recipe.stages.size() > 1;
    const bool has_long_sums = recipe.result() == Result::sums && goal.rounds() && sample_bytes(goal.type) == 4;
    const bool has_doubles = goal.type == SampleType::f64 || request.input.type == SampleType::f64 ||
                             (has_values_between && (has_wide_input(request) || has_long_sums));
    goal.real = has_doubles ? SampleType::f64 : SampleType::f32;
    goal.is_unrounded = request.is_unrounded;
    return goal;
}

/// A stage before the last delivers floats, whose errors the later ones magnify.
Goal goal_before(std::span<const BoundStage> later, const Goal& last) {
    Goal goal{.type = last.real, .tolerance = last.tolerance, .real = last.real};
    for (const BoundStage& stage : later) {
        const bool is_plain = !stage.flags.linear;
        goal.tolerance /= is_plain ? std::max(1e-6, stage.operation->traits().gain) : HUGE_VAL;
    }
    return later.empty() ? last : goal;
}

/// How the stages share the error of an integer result. A small kernel that gets the floats of another has no
/// cheaper method than floats, and so needs next to none of what bytes allow.
Numbers shares_of_error(std::span<const BoundStage> stages, const Signal& input) {
    Numbers shares;
    bool gets_floats = false;
    for (const BoundStage& stage : stages) {
        const std::optional<LinearFilter> kernel = stage.operation->kernel(false, false);
        const bool is_plain = input.came_as_bytes && !input.has_alpha && !stage.flags.linear;
        shares.push_back(gets_floats && is_plain && kernel && kernel->is_small() ? 1.0 / 16 : 1);
        gets_floats = kernel.has_value();
    }
    return times(shares, 1 / total(shares));
}

/// Adds a chain's steps, or those of one definition's stages.
Signal plan_stages(PlanBuilder& plan, Signal signal, std::span<const BoundStage> stages, Goal last) {
    const Numbers shares = shares_of_error(stages, signal);
    last.is_bit_exact = stages.size() == 1 && signal.came_as_bytes && !is_float(last.type);
    signal.has_alpha = signal.has_alpha || names_alpha(stages, signal.channels());
    if (can_take_luma_first(stages, signal)) {
        signal.value = plan.each_pixel({luma_of([&](int channel) { return sample(signal.value, channel); }, 1)},
                                       last.real, "Rec. 601 luma");
        signal.ranges.resize(1);
        signal.bands = {-1};
    }
    for (std::size_t index = 0; index < stages.size(); ++index) {
        if (!stages[index].operation->traits().takes_volumes) {
            plan.require_planes(stages[index].kind->syntax.name);
        }
        last.tolerance = last.rounds() ? error_budget * shares[index] : 0;
        Goal goal = goal_before(stages.subspan(index + 1), last);
        // A later division by alpha can magnify any error.
        goal.tolerance = signal.has_alpha && index + 1 < stages.size() ? 0 : goal.tolerance;
        signal = plan_stage(plan, *stages[index].operation, signal, stages[index].flags, goal);
        plan.check_limits(plan.shape(signal.value));
    }
    return signal;
}

/// The images between the stages are made again.
int plan_stages_backward(PlanBuilder& plan, Signal source, std::span<const BoundStage> stages, int gradient) {
    const SampleType real = plan.type(gradient);
    source.value = plan.convert(source.value, real);
    std::vector<Signal> inputs = {source};
    for (const BoundStage& stage : stages) {
        const CommonFlags& flags = stage.flags;
        const Signal& input = inputs.back();
        const bool has_alpha = input.has_alpha || names_alpha(std::span(&stage, 1), input.channels());
        const char* const extra = flags.linear                                                ? "--linear"
                                  : has_alpha                                                 ? "alpha"
                                  : input.missing.has_gaps || (flags.nodata && *flags.nodata) ? "missing samples"
                                                                                              : nullptr;
        if (extra != nullptr) {
            throw Error(Error::Kind::usage, fmt::format("{} with {} has no gradient", stage.kind->syntax.name, extra));
        }
        Signal made = plan_stage(plan, *stage.operation, input, flags, {.type = real, .real = real});
        made.value = plan.convert(made.value, real);
        inputs.push_back(made);
    }
    for (std::size_t index = stages.size(); index-- > 0;) {
        const BoundStage& stage = stages[index];
        const std::optional<int> before = stage.operation->plan_backward(plan, inputs[index], stage.flags, gradient);
        if (!before) {
            throw Error(Error::Kind::usage, stage.kind->syntax.name + " has no gradient");
        }
        gradient = *before;
    }
    return gradient;
}

/// Only the stages that make an output may round, and only if nothing else is made from them.
std::vector<Signal> plan_definitions(const Recipe& recipe, program::Planning planning, const std::vector<Goal>& goals) {
    const std::vector<program::Definition>& definitions = recipe.program->definitions;
    std::vector<std::size_t> first_stages = {0};
    for (const program::Definition& definition : definitions) {
        first_stages.push_back(first_stages.back() + definition.stages.size());
    }
    const auto stages_of = [&](int index) {
        return std::span(recipe.stages).subspan(first_stages[index], definitions[index].stages.size());
    };
    planning.outputs = recipe.outputs();
    planning.plan_backward = [&](int index, const Signal& source, int gradient) {
        return plan_stages_backward(planning.plan, source, stages_of(index), gradient);
    };
    planning.plan_stages = [&](int index, const Signal& source) {
        std::vector<program::Output> others(planning.outputs.begin(), planning.outputs.end());
        const auto place = std::ranges::find(others, index, &program::Output::definition) - others.begin();
        const bool is_output = place < std::ssize(others);
        others.erase(others.begin() + place, others.begin() + place + (is_output ? 1 : 0));
        const bool may_round = is_output && !recipe.program->needed_for(others)[index];
        return plan_stages(planning.plan, source, stages_of(index),
                           may_round ? goals[place] : Goal{.type = planning.real, .real = planning.real});
    };
    return program::plan_program(*recipe.program, planning);
}

/// The request's type and view are for the first output.
std::vector<Goal> goals_of(const Recipe& recipe, const PlanRequest& request) {
    std::vector<Goal> goals = {final_goal(recipe, request)};
    PlanRequest further = request;
    further.view = View::automatic;
    while (goals.size() < recipe.outputs().size()) {
        further.type =
            recipe.outputs()[goals.size()].type.value_or(has_wide_input(request) ? SampleType::f64 : SampleType::f32);
        goals.push_back(final_goal(recipe, further));
    }
    // No output depends on which others are wanted.
    const auto is_wide = [](const program::Output& output) { return output.type == SampleType::f64; };
    const bool has_doubles = goals.front().real == SampleType::f64 ||
                             (recipe.program && std::ranges::any_of(recipe.program->outputs, is_wide));
    std::ranges::for_each(goals, [&](Goal& goal) { goal.real = has_doubles ? SampleType::f64 : goal.real; });
    return goals;
}

/// A program lines its images up in x and y only, and a GPU does not keep the rows of a volume's planes apart.
bool suits_volumes(std::span<const BoundStage> stages, const Plan& plan) {
    const auto is_size = [](const Node& node) { return node.origin == Origin::width || node.origin == Origin::height; };
    return std::ranges::none_of(stages, [](const BoundStage& stage) { return stage.flags.border == Border::crop; }) &&
           std::ranges::none_of(plan.steps, [&](const Step& step) {
               return step.uses_position() ||
                      (step.is<Formula>() && std::ranges::any_of(std::get<Formula>(step.kind).nodes, is_size));
           });
}

}  // namespace

Recipe Recipe::of(const std::vector<WrittenStage>& stages, const KernelLoader& load_kernel) {
    Recipe recipe;
    for (const WrittenStage& stage : stages) {
        recipe.stages.push_back(bind_stage(stage, load_kernel));
    }
    return checked(std::move(recipe));
}

Result Recipe::result() const {
    Result result = Result::kept;
    for (const BoundStage& stage : program ? std::span<const BoundStage>() : stages) {
        const Result own = stage.operation->traits().result;
        result = own == Result::kept ? result : own;
    }
    return result;
}

bool Recipe::is_signed() const {
    bool is_signed = false;
    for (const BoundStage& stage : program ? std::span<const BoundStage>() : stages) {
        is_signed = stage.operation->traits().is_signed.value_or(is_signed);
    }
    return is_signed;
}

SampleType Recipe::default_type(const PlanRequest& request) const {
    const SampleType input = type_of(request.input, request.meaning);
    if (program) {
        return declared_type().value_or(has_wide_input(request) ? SampleType::f64 : SampleType::f32);
    }
    switch (result()) {
        case Result::slopes:
            return input == SampleType::f64 ? input : SampleType::f32;
        case Result::sums:
            return exact_real(input);
        case Result::mask:
            return SampleType::u8;
        case Result::counts:
            return SampleType::i32;
        case Result::kept:
            break;
    }
    return input;
}

bool Recipe::takes_indices() const {
    return std::ranges::any_of(stages, [](const BoundStage& stage) { return stage.flags.takes_indices; });
}

bool Recipe::moves_samples() const {
    const auto computes = [](const program::Definition& definition) {
        return definition.kind != program::Definition::Kind::input &&
               definition.kind != program::Definition::Kind::stages;
    };
    return !(program && std::ranges::any_of(program->definitions, computes)) &&
           std::ranges::all_of(stages, [](const BoundStage& stage) { return stage.operation->traits().moves_samples; });
}

bool Recipe::treats_channels_alike() const {
    const auto is_alike = [](const BoundStage& stage) {
        const Traits traits = stage.operation->traits();
        return !traits.takes_luma && !traits.mixes_channels && !stage.flags.nodata && !stage.says_alpha_auto &&
               (stage.flags.alpha == Alpha::automatic || stage.flags.alpha == Alpha::separate);
    };
    return reads_input() && (!program || program->treats_channels_alike()) && std::ranges::all_of(stages, is_alike);
}

bool Recipe::has_alpha(int channels, const InputMeaning& meaning) const {
    const LastChannel last = meaning.last_channel;
    const bool goes_by_count =
        last == LastChannel::automatic || std::ranges::any_of(stages, &BoundStage::says_alpha_auto);
    return (channels > 1 && last == LastChannel::alpha) || (goes_by_count && (channels == 2 || channels == 4));
}

bool Recipe::ignores_last_channel(const Shape& input, const InputMeaning& meaning) const {
    const auto takes_luma = [](const BoundStage& stage) { return stage.operation->traits().takes_luma; };
    return !program && input.channels == 4 && std::ranges::any_of(stages, takes_luma) &&
           !has_alpha(input.channels, meaning) && !names_alpha(stages, input.channels);
}

std::vector<Signal> Recipe::plan_images(PlanBuilder& plan, const PlanRequest& request) const {
    const std::vector<std::string> names = further_images();
    require(request.further.size() == names.size(),
            fmt::format("this takes {} further images{}{}, but {} were given", names.size(), names.empty() ? "" : ": ",
                        fmt::join(names, ", "), request.further.size()));
    std::vector<Signal> inputs = {add_input(plan, *this, request.input, request.meaning)};
    std::iota(inputs.front().bands.begin(), inputs.front().bands.end(), 0);
    for (const FurtherImage& further : request.further) {
        const int definition = program->inputs[inputs.size()];
        const bool is_param = std::ranges::count(program->params, definition, &program::Param::input) != 0;
        inputs.push_back(
            add_input(plan, *this, further.shape, further.meaning, is_param || program->takes_any_size(definition)));
        plan.require_planes("a program with further images");
        if (is_param) {
            require(bytes_of(further.shape) == sample_bytes(further.shape.type), "a param has one number for an image");
            plan.set_size_rule(inputs.back().value, plan.add_size(1, 1));
        }
    }
    const std::vector<Goal> goals = goals_of(*this, request);
    return program ? plan_definitions(*this, {plan, inputs, goals.front().real, request.is_generated}, goals)
                   : std::vector{plan_stages(plan, inputs.front(), stages, goals.front())};
}

Planned Recipe::plan(const PlanRequest& request) const {
    if (!source.gradients.empty()) {
        return backward(request).plan(request);
    }
    PlanBuilder plan(request.is_nominal);
    std::vector<Signal> images, results;
    try {
        images = plan_images(plan, request);
    } catch (const program::LoopChangesShapes&) {
        return read(source, true).plan(request);
    }
    std::ranges::transform(outputs(), std::back_inserter(results),
                           [&](const program::Output& output) { return images[output.definition]; });
    results = program ? results : images;

    const std::vector<Goal> goals = goals_of(*this, request);
    std::vector<int> values;
    std::vector<OutputMeaning> meanings;
    for (Signal& result : results) {
        const Goal& goal = goals[values.size()];
        result = plan_view(plan, result, goal);
        const ClosedGaps closed = close_gaps(plan, result, goal);
        values.push_back(plan.convert(closed.value, goal.is_unrounded ? exact_real(goal.type) : goal.type));
        meanings.push_back({.has_alpha = result.has_alpha,
                            .placement = result.placement,
                            .is_picture = result.is_picture,
                            .bands = result.bands,
                            .has_missing = result.missing.has_gaps,
                            .nodata = closed.nodata,
                            .depth = plan.is_volume() ? std::optional(plan.step(values.back()).depth) : std::nullopt});
    }
    Plan finished = plan.finish(values.front(), {values.begin() + 1, values.end()});
    if (plan.is_volume() && program && !suits_volumes(stages, finished)) {
        plan.require_planes("a program that uses x, y, width, height or a stage with --border crop");
    }
    const Signal& first = results.front();
    const SampleType type = goals.front().type;
    return {.plan = std::move(finished),
            .meaning = meanings.front(),
            .may_saturate = first.largest > white_of(type) || (first.may_be_negative && is_unsigned(type)),
            .filler = filler_of(first.missing, type),
            .further_meanings = {meanings.begin() + 1, meanings.end()},
            .sizes = plan.sizes()};
}

}  // namespace halation

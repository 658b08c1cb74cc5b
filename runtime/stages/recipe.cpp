#include "stages/recipe.h"

#include <algorithm>

#include "core/limits.h"
#include "plan/gaps.h"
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

bool has_alpha(const Recipe& recipe, int channels, LastChannel last) {
    const bool goes_by_count =
        last == LastChannel::automatic || std::ranges::any_of(recipe.stages, &BoundStage::says_alpha_auto);
    return (channels > 1 && last == LastChannel::alpha) || (goes_by_count && (channels == 2 || channels == 4));
}

Signal add_input(PlanBuilder& plan, const Recipe& recipe, const Shape& shape, const InputMeaning& meaning) {
    check_shape(shape);
    const double white = white_of(shape.type);
    return {.value = plan.add_input(shape),
            .white = white,
            .ranges = std::vector<ChannelRange>(shape.channels, {white}),
            .has_alpha = has_alpha(recipe, shape.channels, meaning.last_channel),
            .largest = is_float(shape.type) ? HUGE_VAL : white + (is_unsigned(shape.type) ? 0 : 1),
            .may_be_negative = !is_unsigned(shape.type),
            .came_as_bytes = shape.type == SampleType::u8,
            .nodata = meaning.nodata};
}

/// Whether RGB goes through linear filters and then becomes luma. The other way round is the same for a third of the
/// work.
bool can_take_luma_first(std::span<const BoundStage> stages, const Signal& input) {
    const auto is_plain = [&](const BoundStage& stage) {
        return !stage.flags.linear && !stage.flags.nodata.value_or(input.nodata);
    };
    const auto end = std::ranges::find_if_not(stages, [&](const BoundStage& stage) {
        return is_plain(stage) && stage.operation->traits().commutes_with_luma;
    });
    return input.channels() == 3 && !input.has_alpha && end != stages.begin() && end != stages.end() &&
           is_plain(*end) && end->operation->traits().takes_luma;
}

Goal final_goal(const Recipe& recipe, const PlanRequest& request) {
    Goal goal{request.type.value_or(recipe.default_type(request.input.type)), request.view};
    check_named("the output type", goal.type);
    check_named("the view", goal.view);
    if (goal.view == View::automatic) {
        goal.view = recipe.result() == Result::slopes && is_unsigned(goal.type) ? View::scaled : View::raw;
    }
    const bool has_doubles = goal.type == SampleType::f64 || (recipe.program && request.input.type == SampleType::f64);
    goal.real = has_doubles ? SampleType::f64 : SampleType::f32;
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

/// Adds a chain's steps, or those of one definition's stages.
Signal plan_stages(PlanBuilder& plan, Signal signal, std::span<const BoundStage> stages, Goal last) {
    last.tolerance = last.rounds() ? error_budget / static_cast<double>(stages.size()) : 0;
    last.owes_same_bytes = stages.size() == 1 && signal.came_as_bytes && !is_float(last.type);
    signal.has_alpha = signal.has_alpha || names_alpha(stages, signal.channels());
    if (can_take_luma_first(stages, signal)) {
        signal.value = plan.each_pixel({luma_of([&](int channel) { return sample(signal.value, channel); }, 1)},
                                       last.real, "Rec. 601 luma");
        signal.ranges.resize(1);
    }
    for (std::size_t index = 0; index < stages.size(); ++index) {
        Goal goal = goal_before(stages.subspan(index + 1), last);
        // A later division by alpha can magnify any error.
        goal.tolerance = signal.has_alpha && index + 1 < stages.size() ? 0 : goal.tolerance;
        signal = plan_stage(plan, *stages[index].operation, signal, stages[index].flags, goal);
        plan.check_limits(plan.shape(signal.value));
    }
    return signal;
}

/// Only the stages that make the output may round. Missing samples are NaN throughout, so that formulas carry them.
Signal plan_definitions(const Recipe& recipe, program::Planning planning, const Goal& last) {
    const std::vector<program::Definition>& definitions = recipe.program->definitions;
    planning.plan_stages = [&](int index, const Signal& source) {
        std::size_t first = 0;
        for (const program::Definition& earlier : std::span(definitions).first(index)) {
            first += earlier.stages.size();
        }
        return plan_stages(planning.plan, source,
                           std::span(recipe.stages).subspan(first, definitions[index].stages.size()),
                           index == recipe.program->output ? last : Goal{.type = last.real, .real = last.real});
    };
    std::optional<double> marker;
    for (Signal& input : planning.inputs) {
        if (const SampleType type = planning.plan.type(input.value);
            input.nodata && (is_float(type) || holds(type, *input.nodata))) {
            marker = marker.value_or(*input.nodata);
            input = unbounded(open_gaps(planning.plan, input, *input.nodata, last.real));
            input.nodata = NAN;
        } else {
            input.nodata.reset();
        }
    }
    Signal output = program::plan_program(*recipe.program, planning);
    output.marker_of_gaps = marker ? marker : output.marker_of_gaps;
    return output;
}

}  // namespace

Recipe Recipe::of(const std::vector<WrittenStage>& stages, const KernelLoader& load_kernel) {
    Recipe recipe;
    for (const WrittenStage& stage : stages) {
        recipe.stages.push_back(bind_stage(stage, load_kernel));
    }
    return checked(std::move(recipe));
}

Recipe Recipe::of(const Chain& chain) {
    Recipe recipe;
    for (const Stage& stage : chain) {
        recipe.stages.push_back(bind_stage(stage));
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

SampleType Recipe::default_type(SampleType input) const {
    switch (program ? Result::slopes : result()) {
        case Result::slopes:
            return input == SampleType::f64 ? input : SampleType::f32;
        case Result::mask:
            return SampleType::u8;
        case Result::counts:
            return SampleType::i32;
        case Result::kept:
            break;
    }
    return input;
}

std::optional<double> Recipe::named_nodata() const {
    return program || result() == Result::mask ? std::nullopt : stages.back().flags.nodata.value_or(std::nullopt);
}

bool Recipe::ignores_last_channel(const Shape& input, const InputMeaning& meaning) const {
    const auto takes_luma = [](const BoundStage& stage) { return stage.operation->traits().takes_luma; };
    return !program && (input.channels == 2 || input.channels == 4) && std::ranges::any_of(stages, takes_luma) &&
           !has_alpha(*this, input.channels, meaning.last_channel) && !names_alpha(stages, input.channels);
}

Planned Recipe::plan(const PlanRequest& request) const {
    const std::vector<std::string> names = further_images();
    require(request.further.size() == names.size(),
            fmt::format("this takes {} further images{}{}, but {} were given", names.size(), names.empty() ? "" : ": ",
                        fmt::join(names, ", "), request.further.size()));
    PlanBuilder plan(request.is_nominal);
    std::vector<Signal> inputs = {add_input(plan, *this, request.input, request.meaning)};
    for (const FurtherImage& further : request.further) {
        inputs.push_back(add_input(plan, *this, further.shape, further.meaning));
    }
    const Goal last = final_goal(*this, request);
    const Signal signal = program ? plan_definitions(*this, {plan, inputs, last.real, request.is_fused}, last)
                                  : plan_stages(plan, inputs.front(), stages, last);
    const int output = plan_view(plan, signal, last);
    return {plan.finish(output), {signal.has_alpha, signal.placement}};
}

Chain parse_chain(std::string_view text, const KernelLoader& load_kernel) {
    Chain chain;
    for (const BoundStage& stage : Recipe::of(split_chain(text), load_kernel).stages) {
        const std::optional<ReleasedFilter> filter = stage.operation->released();
        if (!filter || stage.flags.nodata || stage.flags.fills) {
            throw Error(Error::Kind::usage, fmt::format("a Chain cannot hold this {}; make a Pipeline from the text",
                                                        stage.kind->syntax.name));
        }
        chain.push_back({*filter, stage.flags.border, stage.flags.border_value, stage.flags.alpha, stage.flags.linear});
    }
    return chain;
}

}  // namespace halation

#include "dispatch/printable.h"

#include <algorithm>
#include <set>

#include "core/types.h"
#include "steps/inlining.h"

namespace halation {
namespace {

bool is_few_taps(const Step& step) {
    const auto* dense = std::get_if<Dense>(&step.kind);
    return dense != nullptr && dense->weights.size() <= 9 && !dense->is_repeatable &&
           step.shape.type == SampleType::f32;
}

int end_of_one_formula(const Plan& plan, int first) {
    const auto converts = [&](int value) { return value < plan.size() && plan[value].is<Convert>(); };
    const auto reads_last = [&](int value) {
        return std::ranges::count(plan[value].operands, value - 1, &Operand::value) > 0;
    };
    const int formula = converts(first) ? first + 1 : first;
    if (formula == plan.size() || !plan[formula].is<Formula>()) {
        return -1;
    }
    // The inputs of several steps are told apart by their values alone.
    const std::vector<Operand>& operands = plan[formula].operands;
    const bool may_join =
        std::ranges::all_of(operands, [](const Operand& operand) { return operand.z.is_pointwise(); }) &&
        !plan[formula].runs_across_planes;
    if (formula > first && !(may_join && reads_last(formula) && plan[first].shape.type == plan[formula].shape.type &&
                             Segment(plan, first, formula).is_closed())) {
        return -1;
    }
    const bool ends_converted =
        may_join && converts(formula + 1) && reads_last(formula + 1) && Segment(plan, first, formula + 1).is_closed();
    return ends_converted ? formula + 1 : formula;
}

/// Whether a step can be printed as a part of another's expression. All have one shape, and a value for each sample.
bool merges(const Plan& plan, const Step& step, const Shape& shape) {
    const auto* formula = std::get_if<Formula>(&step.kind);
    const auto is_plain = [&](const Operand& operand) {
        const Shape& own = plan[operand.value].shape;
        return operand.z.is_pointwise() && operand.x.slides() && operand.y.slides() && own.width == shape.width &&
               own.height == shape.height && (own.channels == shape.channels || shape.channels == 1);
    };
    return (is_few_taps(step) || (formula != nullptr && (formula->treats_channels_alike || shape.channels == 1))) &&
           step.shape == shape && step.depth == 1 && !step.uses_position() && !step.runs_across_planes &&
           std::ranges::all_of(step.operands, is_plain);
}

/// The longest run of steps in which no window reads what another window makes, or -1.
int end_of_merged(const Plan& plan, int first) {
    constexpr int most_nodes = 400, most_steps = 16;
    std::set<int> from_windows;
    int end = -1;
    for (int value = first;
         value < std::min(plan.size(), first + most_steps) && merges(plan, plan[value], plan[first].shape); ++value) {
        for (const Operand& operand : plan[value].operands) {
            if (from_windows.contains(operand.value) && !operand.is_pointwise()) {
                return end;
            }
            if (from_windows.contains(operand.value) || !operand.is_pointwise()) {
                from_windows.insert(value);
            }
        }
        const Segment segment(plan, first, value);
        if (printed_size(segment, value) > most_nodes) {
            break;
        }
        end = value > first && segment.is_closed() ? value : end;
    }
    return end;
}

/// Whether each value within a run of formulas and gathers is worth computing wherever it is read.
bool is_worth_merging(const Segment& segment) {
    const Plan& plan = segment.plan();
    Numbers repeats(segment.steps().size());
    repeats.back() = 1;
    for (int value = segment.last(); value >= segment.first(); --value) {
        const double own = repeats[value - segment.first()];
        if (own == 0 || !is_worth_repeating(plan[value], own)) {
            return false;
        }
        for (const Operand& operand : plan[value].operands) {
            if (operand.value >= segment.first()) {
                double& others = repeats[operand.value - segment.first()];
                others = std::max(others, own * reads_of_each_sample(plan, plan[value], operand));
            }
        }
    }
    return true;
}

/// The longest run of pointwise steps and those that gather, with at least one of these, or -1.
int end_of_gathering(const Plan& plan, int first) {
    constexpr int most_nodes = 1000, most_steps = 12, most_inputs = 12;
    const auto real_of = [](const Step& step) { return is_float(step.shape.type) ? step.shape.type : SampleType::f32; };
    int end = plan[first].gathers() ? first : -1;
    bool gathers = false;
    for (int value = first; value < std::min(plan.size(), first + most_steps); ++value) {
        const Step& step = plan[value];
        const auto is_within = [&](const Operand& operand) { return operand.value >= first; };
        const auto needs_memory = [&](const Operand& operand) {
            return is_within(operand) && (operand.is_sampled || operand.y.is_whole);
        };
        // A conversion within the run ends it, since all else is computed in one type.
        const bool ends_run = step.is<Convert>() ? is_within(step.operands.front()) : !is_float(step.shape.type);
        if (!(step.gathers() || step.is_pointwise()) || std::ranges::any_of(step.operands, needs_memory) ||
            (!(step.is<Convert>() && ends_run) && real_of(step) != plan[first].shape.type)) {
            break;
        }
        gathers = gathers || step.gathers();
        const Segment segment(plan, first, value);
        if (gathers && std::ssize(segment.inputs()) <= most_inputs && printed_size(segment, value) <= most_nodes &&
            is_worth_merging(segment) && segment.is_closed()) {
            end = value;
        }
        if (ends_run) {
            break;
        }
    }
    return end;
}

}  // namespace

int printed_size(const Segment& segment, int value) {
    const Step& step = segment.plan()[value];
    const auto* formula = std::get_if<Formula>(&step.kind);
    int size = formula != nullptr  ? static_cast<int>(formula->nodes.size())
               : is_few_taps(step) ? 18
               : step.gathers()    ? 2 * taps_of(step)
                                   : 1;
    for (const Operand& operand : step.operands) {
        const int reads = !step.gathers()              ? operand.x.size * operand.y.size
                          : step.gathers_from(operand) ? taps_of(step)
                                                       : 1;
        size += operand.value < segment.first() ? 0 : reads * printed_size(segment, operand.value);
        size = std::min(size, 1 << 16);
    }
    return size;
}

int end_of_printable(const Plan& plan, int first, bool may_merge) {
    return std::max(
        {end_of_one_formula(plan, first), may_merge ? end_of_merged(plan, first) : -1, end_of_gathering(plan, first)});
}

}  // namespace halation

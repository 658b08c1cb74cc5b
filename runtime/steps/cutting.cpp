#include "steps/cutting.h"

#include <algorithm>

#include "core/types.h"
#include "steps/inlining.h"
#include "steps/spreading.h"

namespace halation {
namespace {

/// The most code in one kernel, in nodes of formulas. Halide's time for a kernel grows faster than its size.
constexpr int most_kernel_nodes = 400;
constexpr std::size_t most_fused_operands = 4;
/// Halide writes such a formula out again for each channel that the next one reads.
constexpr int most_choices_in_a_row = 4;

bool chooses_by_channel(const Step& step) {
    return step.is<Formula>() && std::get<Formula>(step.kind).results.size() > 1;
}

/// What a step adds to the size of its kernel.
int nodes_of(const Step& step) {
    constexpr int for_an_operand = 6, for_an_algorithm = 24;
    const auto* formula = std::get_if<Formula>(&step.kind);
    if (step.gathers()) {
        return for_an_operand + 2 * taps_of(step);
    }
    return for_an_operand * static_cast<int>(step.operands.size()) + (formula != nullptr
                                                                          ? static_cast<int>(formula->nodes.size())
                                                                      : step.is<Convert>() ? 0
                                                                                           : for_an_algorithm);
}

}  // namespace

bool has_window(const Step& step, const Operand& operand) {
    return !step.gathers() &&
           (!(step.is<Formula>() || step.is<Convert>()) || !(operand.is_pointwise() || operand.y.is_whole));
}

bool shares_tiles(const Step& step, bool for_gpu) {
    return step.is<Convert>() || step.is<Formula>() || step.is<Dense>() ||
           (step.is<Separable>() && (for_gpu || !std::get<Separable>(step.kind).is_box));
}

bool is_inline_gather(const Step& step, bool for_gpu) {
    const auto* sample = std::get_if<Sample>(&step.kind);
    return for_gpu ? step.gathers()
                   : sample != nullptr && !sample->is_wide() && !sample->is_general && !sample->is_warp();
}

/// Copies of one expression cost Halide less than as many different nodes.
int Cutter::size_of(int value, const std::optional<Gathering>& gathering) const {
    return nodes_of(plan_[value]) * (1 + gathering.value_or(Gathering{}).copies / 4);
}

void Cutter::add_to_kernel(int value) {
    const Step& step = plan_[value];
    const int root = homes_[value].root;
    KernelState& kernel = kernels_[root];
    const std::optional<Gathering> own = value == root ? std::nullopt : gathered_[value];
    kernel.nodes += size_of(value, own);
    kernel.inputs.erase(value);
    for (const Operand& operand : step.operands) {
        if (own || step.gathers()) {
            const bool is_source = step.gathers_from(operand);
            const Gathering above = own.value_or(Gathering{}),
                            known = gathered_[operand.value].value_or(Gathering{0, 0});
            gathered_[operand.value] = {
                std::min(known.copies + above.copies * (is_source ? taps_of(step) : 1), most_kernel_nodes),
                std::max(known.repeats, above.repeats * reads_of_each_sample(plan_, step, operand))};
        }
        kernel.inputs.insert(operand.value);
        choices_above_[operand.value] =
            std::max(choices_above_[operand.value],
                     (value == root ? 0 : choices_above_[value]) + (chooses_by_channel(step) ? 1 : 0));
        kernel.bordered = operand.border != Border::crop && !operand.is_gathered() ? &operand : kernel.bordered;
        windows_above_[operand.value] =
            windows_above_[operand.value] || has_window(step, operand) || (value != root && windows_above_[value]);
    }
}

/// Whether a pointwise step makes of its operands' borders the border of its result. The driver then pads those.
bool Cutter::passes_border_on(const Step& step, const Operand* window) const {
    const auto* formula = std::get_if<Formula>(&step.kind);
    const auto is_as_large = [&](const Operand& operand) {
        const Shape& shape = plan_[operand.value].shape;
        return operand.y.is_whole || (shape.width == step.shape.width && shape.height == step.shape.height);
    };
    const bool keeps_constant =
        window == nullptr || window->border != Border::constant ||
        (formula == nullptr && is_float(step.shape.type) && !is_float(plan_[step.operands.front().value].shape.type) &&
         holds(plan_[step.operands.front().value].shape.type, window->border_value));
    return step.is_pointwise() && keeps_constant && std::ranges::all_of(step.operands, is_as_large) &&
           !step.uses_position();
}

/// For a step that gathers, or that such a step reads. A CPU gathers only from memory, and tests its addresses
/// before it does, so none may come from another that is gathered.
bool Cutter::suits_gathers(int value) const {
    const Step& step = plan_[value];
    const std::optional<Gathering>& gathering = gathered_[value];
    const auto may_compute = [&](const Reading& each) {
        const Step& reader = plan_[each.reader];
        const bool is_source = reader.gathers_from(*each.operand);
        const bool is_warp = reader.is<Sample>() && std::get<Sample>(reader.kind).is_warp();
        return for_gpu_ ? !each.operand->is_sampled
                        : !is_source && (!reader.gathers() || is_inline_gather(reader, for_gpu_) || is_warp);
    };
    // If it were repeated, the gathers that it could take in would each be stored instead.
    const bool ends_gathers = std::ranges::any_of(step.operands, [&](const Operand& operand) {
        return step.is_pointwise() && plan_[operand.value].gathers() && direct_readings_[operand.value].size() == 1;
    });
    if (gathering && gathering->repeats > 2 && ends_gathers) {
        return false;
    }
    return !windows_above_[value] && (!gathering || ((step.is_pointwise() || (for_gpu_ && step.gathers())) &&
                                                     is_worth_repeating(step, gathering->repeats) &&
                                                     std::ranges::all_of(direct_readings_[value], may_compute)));
}

bool Cutter::may_join_kernel(int value) const {
    const Step& step = plan_[value];
    if (step.is_stored_whole || !step.has_kernel() || step.sizing.has_fixed_width || step.needs_own_kernel()) {
        return false;
    }
    const int root = homes_[direct_readings_[value].front().reader].root;
    const KernelState& kernel = kernels_[root];
    if (((step.gathers() || gathered_[value]) && !suits_gathers(value)) ||
        (chooses_by_channel(step) && choices_above_[value] >= most_choices_in_a_row)) {
        return false;
    }
    const auto takes_it_in = [&](const Reading& each) {
        const Step& reader = plan_[each.reader];
        // These copy their operand once, so they can convert it on the way.
        const bool stages =
            reader.is<Spectral>() || reader.is<ShrinkRows>() || reader.is<WindowSums>() || reader.is<Spread>();
        // The terms of a long sum stay apart from it, so that they can share one kernel.
        const bool is_long_sum = reader.operands.size() > most_fused_operands && !step.is<Convert>();
        const bool is_spread =
            reader.is<Formula>() && !each.operand->is_pointwise() && spread_channel(reader, *each.operand).has_value();
        return !is_long_sum && !is_spread && homes_[each.reader].root == root && !each.operand->y.is_whole &&
               each.operand->z.is_pointwise() &&
               (shares_tiles(reader, for_gpu_) || reader.gathers() ||
                (stages && step.is<Convert>() && is_load_[value]));
    };
    const auto goes_along = [&](const Operand& operand) {
        // The driver cannot join a window that does not slide, or that spans planes, with another on its value.
        const bool is_plain =
            (operand.y.is_whole && step.is_pointwise()) ||
            (operand.x.slides() && operand.y.slides() && operand.z.is_pointwise() && !step.runs_across_planes);
        const bool has_same_border =
            for_gpu_ || kernel.bordered == nullptr || operand.border == Border::crop ||
            (operand.border == kernel.bordered->border && operand.border_value == kernel.bordered->border_value);
        return step.gathers() ||
               (has_same_border && (is_plain || (kernel.inputs.size() == 1 && !windows_above_[value])));
    };
    const bool is_alone =
        std::ranges::any_of(std::span(plan_.steps).subspan(value, root - value + 1), [&](const Step& each) {
            return each.runs_across_planes && &each != &step && homes_[&each - plan_.steps.data()].root == root;
        });
    // A CPU would compute it again for each window, and for the rows of each strip's margin.
    const bool is_repeated =
        !for_gpu_ && windows_above_[value] && step.is<Formula>() && direct_readings_[value].size() > 1;
    return !is_repeated && kernel.nodes + size_of(value, gathered_[value]) <= most_kernel_nodes &&
           (!is_alone || (step.is_pointwise() && windows_above_[value])) &&
           std::ranges::all_of(direct_readings_[value], takes_it_in) &&
           std::ranges::all_of(step.operands, goes_along) &&
           (for_gpu_ || !windows_above_[value] || passes_border_on(step, kernel.bordered));
}

}  // namespace halation

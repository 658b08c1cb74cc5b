// A value is kept where a step needs all of it, or where its margins would swamp any tile, as those of a wide blur's
// coarse rows do. It is also kept where several passes need it and it is dear, and where it is so much finer or coarser
// than its pass that no tile would suit both.
#include "dispatch/keeping.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "steps/inlining.h"

namespace halation {
namespace {

/// About as many operations take as long as a sample's trip to memory and back.
constexpr double operations_of_a_trip = 96;

double operations_of(const Node& node) {
    const bool is_curve = node.op >= Op::hypot && node.op != Op::is_nan;
    return node.arguments.front() < 0 ? 0 : is_curve ? 16 : node.op == Op::divide || node.op == Op::sqrt ? 4 : 1;
}

/// For each pixel.
double operations_of(const Step& step) {
    double count = step.is<Convert>() || step.is<Spread>() ? 1 : step.gathers() ? 4 * taps_of(step) : 32;
    if (const auto* formula = std::get_if<Formula>(&step.kind)) {
        count = 1;
        std::ranges::for_each(formula->nodes, [&](const Node& node) { count += operations_of(node); });
        return formula->treats_channels_alike ? count * step.shape.channels : count;
    }
    if (const auto* interpreted = std::get_if<Interpreted>(&step.kind)) {
        return 3.0 * interpreted->instructions * interpreted->pixel_lanes;
    }
    return count * step.shape.channels;
}

/// The pixels of an operand for each pixel of the call that steps through it.
double area_of(const halation_operand& operand) {
    const Reach x = Reach::of(operand.reach[halation_x]), y = Reach::of(operand.reach[halation_y]);
    return x.is_stepped && y.is_stepped ? x.scale() * y.scale() : 1;
}

std::vector<bool> always_kept(const Plan& plan, std::span<const halation_kernel_call> kernel_calls) {
    std::vector<bool> is_kept;
    for (const Step& step : plan.steps) {
        is_kept.push_back(!step.has_kernel() || step.is_stored_whole || step.sizing.has_fixed_width);
    }
    is_kept.back() = true;
    for (const halation_kernel_call& call : kernel_calls) {
        for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
            const Reach y = Reach::of(operand.reach[halation_y]), z = Reach::of(operand.reach[halation_z]);
            const bool wraps = operand.border == halation_wrap && !(y.is_pointwise() && z.is_pointwise());
            is_kept[operand.value] = is_kept[operand.value] || y.is_whole || wraps;
        }
    }
    return is_kept;
}

/// For each value, the operations that make a pixel of it from those that are kept.
Numbers costs_of(const Calls& calls, std::span<const halation_kernel_call> kernel_calls,
                 const std::vector<bool>& is_kept) {
    Numbers costs(is_kept.size());
    for (std::size_t index = 0; index < kernel_calls.size(); ++index) {
        const halation_kernel_call& call = kernel_calls[index];
        double cost = 0;
        for (int value = calls.calls[index].first; value <= call.value; ++value) {
            cost += operations_of(calls.plan[value]);
        }
        std::set<int> counted;
        for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
            cost += !is_kept[operand.value] && counted.insert(operand.value).second
                        ? costs[operand.value] * area_of(operand)
                        : 0;
        }
        costs[call.value] = std::min(cost, 1e12);
    }
    return costs;
}

/// What the passes ask of a value.
struct Demand {
    /// Up to a few of them, by their values.
    std::set<int> passes;
    /// Its pixels for each pixel of a pass.
    double least_area = HUGE_VAL, most_area = 0;
};

}  // namespace

std::vector<bool> kept_values(const Calls& calls, std::span<const halation_kernel_call> kernel_calls) {
    constexpr std::size_t most_counted_passes = 8;
    const Plan& plan = calls.plan;
    std::vector<bool> is_kept = always_kept(plan, kernel_calls);
    const Numbers costs = costs_of(calls, kernel_calls, is_kept);
    std::vector<Demand> demands(plan.size());
    for (std::size_t index = kernel_calls.size(); index-- > 0;) {
        const halation_kernel_call& call = kernel_calls[index];
        const std::span operands(call.operands, call.operand_count);
        Demand own = std::move(demands[call.value]);
        const bool shrinks =
            std::ranges::any_of(operands, [](const halation_operand& each) { return area_of(each) > 1; });
        const double repeated = (static_cast<double>(own.passes.size()) - 1) * costs[call.value];
        if (is_kept[call.value] || repeated > operations_of_a_trip * plan[call.value].shape.channels ||
            own.least_area < 1.0 / 8 || (shrinks && (own.most_area > 1 || own.passes.size() > 1))) {
            is_kept[call.value] = true;
            // A view's or an edge's statistic is meant to cost no memory.
            own = {plan[call.value].sizing.has_fixed_width ? std::set<int>() : std::set{call.value}, 1, 1};
        }
        for (const halation_operand& operand : operands) {
            Demand& demand = demands[operand.value];
            if (demand.passes.size() < most_counted_passes) {
                demand.passes.insert(own.passes.begin(), own.passes.end());
            }
            demand.least_area = std::min(demand.least_area, own.least_area * area_of(operand));
            demand.most_area = std::max(demand.most_area, own.most_area * area_of(operand));
        }
    }
    return is_kept;
}

}  // namespace halation

#include "filters/operation.h"

#include "plan/markers.h"
#include "plan/transposes.h"

namespace halation {

Signal Operation::plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                 const Goal& goal) const {
    const std::optional<LinearFilter> filter = kernel(input.came_as_bytes, plan.is_volume());
    return filter ? plan_linear_stage_with_gaps(plan, input, {*filter, flags}, goal)
                  : this->plan(plan, unbounded(input), flags, in_floats(goal));
}

std::optional<int> Operation::plan_backward(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                            int gradient) const {
    std::optional<LinearFilter> filter = kernel(false, false);
    if (!filter) {
        return std::nullopt;
    }
    filter->window = flags.bordered(filter->window);
    return add_transposed(plan, gradient, *filter, input.value);
}

Signal plan_stage(PlanBuilder& plan, const Operation& operation, Signal input, CommonFlags flags, Goal goal) {
    if (flags.nodata) {
        input = with_marker(plan, input, *flags.nodata);
    }
    require(input.missing.marker || input.missing.has_gaps || !flags.fills,
            "--fill needs --nodata V, or an image that has a nodata value or a mask");
    const bool has_missing_border = flags.border == Border::constant && flags.border_value == input.missing.marker;
    input = open_gaps(plan, input, goal.real);
    input.missing.has_gaps = input.missing.has_gaps || has_missing_border;
    flags.linear = flags.linear && (input.curve.gamma != 1 || input.curve.offset != 0);

    const Traits traits = operation.traits();
    // In both, the size of the window shows by itself, and not only through its weights.
    require(!traits.has_tuned_window || flags.border != Border::crop,
            "with --border crop, a sigma that varies would change the size; give a constant one, or --radius");
    require(!traits.has_tuned_window || !input.missing.has_gaps || traits.result == Result::kept,
            "missing samples spoil slopes as far as the window reaches, so these need their sigma as a constant");

    Signal output;
    if (input.missing.has_gaps) {
        flags.border_value = has_missing_border ? NAN : flags.border_value;
        goal.real = exact_real(plan.type(input.value), goal.real);
        input.value = plan.convert(input.value, goal.real);
        output = unbounded(operation.plan_with_gaps(plan, input, flags, goal));
        output.may_be_negative = true;
    } else {
        output = operation.plan(plan, input, flags, goal);
    }

    const bool keeps_units = traits.result == Result::kept && !traits.changes_units;
    output.is_picture = input.is_picture && traits.result == Result::kept;
    output.bands = keeps_units ? input.bands : std::vector(output.channels(), -1);
    output.missing = {.marker = input.missing.marker,
                      .has_gaps = input.missing.has_gaps && traits.result != Result::counts,
                      .keeps_marker = input.missing.keeps_marker && keeps_units};
    output.came_as_bytes = input.came_as_bytes && traits.keeps_type;
    return output;
}

}  // namespace halation

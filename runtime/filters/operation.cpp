#include "filters/operation.h"

#include "plan/gaps.h"

namespace halation {

Signal Operation::plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                 const Goal& goal) const {
    const std::optional<LinearFilter> filter = kernel(input.came_as_bytes);
    return filter ? plan_linear_stage_with_gaps(plan, input, {*filter, flags}, goal)
                  : this->plan(plan, unbounded(input), flags, in_floats(goal));
}

Signal plan_stage(PlanBuilder& plan, const Operation& operation, const Signal& input, CommonFlags flags, Goal goal) {
    const std::optional<double> nodata = flags.nodata.value_or(input.nodata);
    require(nodata || !flags.fills, "--fill needs --nodata V, or a file that has a nodata value");
    const SampleType type = plan.type(input.value);
    Signal output;
    const bool has_missing_border = flags.border == Border::constant && flags.border_value == nodata;
    if (nodata && (is_float(type) || holds(type, *nodata) || has_missing_border)) {
        flags.border_value = has_missing_border ? NAN : flags.border_value;
        goal.real = exact_real(type, goal.real);
        const Signal with_gaps = open_gaps(plan, input, *nodata, goal.real);
        output = unbounded(operation.plan_with_gaps(plan, with_gaps, flags, goal));
        output.may_be_negative = true;
        // A view would scale the marker like any sample, so it comes after that.
        if (goal.view == View::raw) {
            output.value = close_gaps(plan, output.value, *nodata);
        } else {
            output.marker_of_gaps = nodata;
        }
    } else {
        output = operation.plan(plan, input, flags, goal);
    }
    output.nodata = input.nodata;
    output.came_as_bytes = input.came_as_bytes && operation.traits().keeps_type;
    return output;
}

}  // namespace halation

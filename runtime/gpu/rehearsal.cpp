#include "gpu/rehearsal.h"

#include <algorithm>
#include <limits>

#include "dispatch/table.h"
#include "driver/calls.h"
#include "gpu/halide_hooks.h"

namespace halation::gpu {

Rehearsal rehearse(const Plan& plan) {
    CallTable table(prebuilt_calls(plan, Backend::opencl));
    const Calls& calls = table.calls();
    const auto is_addressable = [](const Step& step) {
        return step.shape.row_bytes() * step.shape.height <= std::numeric_limits<int>::max();
    };
    Rehearsal rehearsal;
    // Larger images go in bands, whose sizes are the runner's choice.
    if (!std::ranges::all_of(calls.plan.steps, is_addressable)) {
        return rehearsal;
    }
    const auto whole = [&](int value) {
        const Shape& shape = calls.plan[value].shape;
        return device_view(rehearsed_image, shape, {0, shape.height}, shape.row_bytes());
    };
    const halation_job job = table.job();
    for (std::size_t index = 0; index < calls.calls.size(); ++index) {
        for (halation_argument& argument : table.arguments_of(index)) {
            if (argument.role == halation_numbers) {
                argument.number = rehearsed_image + 1 + rehearsal.tables.size();
                std::ranges::copy(table_bytes(argument),
                                  std::back_inserter(rehearsal.tables[static_cast<int>(argument.number)]));
            }
        }
        if (const halation_kernel_call& call = table.table().calls[index]; calls.plan[call.value].has_kernel()) {
            std::vector<halation_view> inputs;
            std::ranges::transform(std::span(call.operands, call.operand_count), std::back_inserter(inputs), whole,
                                   &halation_operand::value);
            invoke({.rehearsed = &rehearsal.launches}, job, call, calls.calls[index].code, inputs, whole(call.value));
        }
    }
    return rehearsal;
}

}  // namespace halation::gpu

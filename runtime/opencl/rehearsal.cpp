#include "opencl/rehearsal.h"

#include <algorithm>
#include <limits>

#include "opencl/halide_hooks.h"

namespace halation::opencl {

Rehearsal rehearse(const Plan& plan) {
    const Calls calls = calls_for(plan, Backend::opencl);
    const auto is_addressable = [](const Step& step) {
        return step.shape.row_bytes() * step.shape.height <= std::numeric_limits<int>::max();
    };
    Rehearsal rehearsal;
    // Larger images go in bands, whose sizes are the runner's choice.
    if (!std::ranges::all_of(calls.plan.steps, is_addressable)) {
        return rehearsal;
    }
    const auto storage_of = [&](int value) {
        const Shape& shape = calls.plan[value].shape;
        return Storage{nullptr, rehearsed_image, static_cast<std::ptrdiff_t>(shape.row_bytes()), region_of(shape)};
    };
    for (const Call& call : calls.calls) {
        if (call.prebuilt == nullptr) {
            continue;
        }
        const BoundCall bound(calls.plan, call);
        std::vector<std::uint64_t> handles;
        for (const std::vector<std::byte>& table : bound.tables()) {
            handles.push_back(rehearsed_image + 1 + rehearsal.tables.size());
            rehearsal.tables[static_cast<int>(handles.back())] = table;
        }
        std::vector<Storage> inputs;
        std::ranges::transform(bound.operands(), std::back_inserter(inputs), storage_of, &Operand::value);
        PipelineCall context;
        context.pipeline = bound.name();
        context.rehearsed = &rehearsal.launches;
        bound.run(context, inputs, storage_of(call.last), handles);
    }
    return rehearsal;
}

}  // namespace halation::opencl

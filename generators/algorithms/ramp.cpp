#include "algorithms/algorithms.h"
#include "schedule.h"

namespace halation::generators {

/// Halide's first lesson.
Built ramp(const Context& context) {
    const Var &x = context.x, &y = context.y;
    Func gradient("gradient");
    gradient(x, y) = x + y + context.arguments.integer("first_row");
    if (!context.on_gpu()) {
        return schedule_pointwise(context, gradient);
    }
    // One work-item a group is slow, but keeps x and y whole in the kernel, which is here to be read.
    gradient.reorder(y, x).gpu_blocks(y, x);
    return {gradient, y};
}

Built sloped_ramp(const Context& context) {
    const auto number = [&](const std::string& name) { return context.arguments.scalar(name, context.output); };
    Func gradient("gradient");
    gradient(context.x, context.y) = number("offset") + number("dx") * cast(context.output, context.x) +
                                     number("dy") * cast(context.output, context.row());
    return schedule_pointwise(context, gradient);
}

}  // namespace halation::generators

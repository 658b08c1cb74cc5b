#include "algorithms/algorithms.h"
#include "schedule.h"

namespace halation::generators {

/// Halide's first lesson.
Built ramp(const Context& context) {
    const Var &x = context.x, &y = context.y;
    Func gradient("gradient");
    gradient(x, y) = x + y + context.arguments.integer("first_row");
    return schedule_pointwise(context, gradient);
}

Built sloped_ramp(const Context& context) {
    const auto number = [&](const std::string& name) { return context.arguments.scalar(name, context.output); };
    Func gradient("gradient");
    gradient(context.x, context.y) = number("offset") + number("dx") * cast(context.output, context.x) +
                                     number("dy") * cast(context.output, context.row());
    return schedule_pointwise(context, gradient);
}

}  // namespace halation::generators

// Ways to show signed or unbounded results in a file of limited range.
#include <limits>
#include <numbers>

#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "schedule.h"

namespace halation::generators {

/// `(sample + offset) * scale`, with one offset and scale for each channel; of the absolute value if `absolute`.
Built rescale(const Context& context) {
    Arguments& arguments = context.arguments;
    const Source source = arguments.image(0, Float(32));
    const Expr channel = remainder_by_small(context.x, source.channels);
    const auto of_channel = [&](const std::string& name) {
        const Lookup table = arguments.table(name, Float(32));
        return mux(channel, {table(0), table(1), table(2), table(3)});
    };
    const Expr sample = source.samples(context.x, context.row());
    Func rescaled("rescaled");
    rescaled(context.x, context.y) = strict_float(
        (select(arguments.flag("absolute"), abs(sample), sample) + of_channel("offsets")) * of_channel("scales"));
    return schedule_pointwise(context, rescaled);
}

/// Two samples: the least and the greatest finite one of the first `colours` channels.
Built sample_range(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, Float(32));
    const Expr largest = std::numeric_limits<float>::max();

    Func columns("columns"), extremes("extremes"), range("range");
    const RDom down(0, source.height, "down"), across(0, source.width * source.channels, "across");
    const Expr sample = source.samples(x, down);
    const Expr counts =
        has_finite_bits(sample) && remainder_by_small(x, source.channels) < context.arguments.integer("colours");
    columns(x) = Tuple(largest, -largest);
    columns(x) = Tuple(min(columns(x)[0], select(counts, sample, largest)),
                       max(columns(x)[1], select(counts, sample, -largest)));
    extremes() = Tuple(largest, -largest);
    extremes() = Tuple(min(extremes()[0], columns(across)[0]), max(extremes()[1], columns(across)[1]));
    range(x, y) = select(x == 0, extremes()[0], extremes()[1]);

    columns.compute_root();
    if (context.on_gpu()) {
        const Var item("item");
        columns.gpu_tile(x, item, 64, TailStrategy::GuardWithIf);
        columns.update().gpu_tile(x, item, 64, TailStrategy::GuardWithIf).never_partition_all();
        return schedule_pointwise(context, range);
    }
    columns.update().reorder(x, down).vectorize(x, context.lanes(Float(32)), TailStrategy::GuardWithIf);
    extremes.compute_root();
    return {range, y};
}

/// Maps the range in the second input onto 0 to `white`; a flat image becomes 0. Alpha is multiplied by `alpha_scale`.
Built stretch(const Context& context) {
    Arguments& arguments = context.arguments;
    const Source source = arguments.image(0, Float(32));
    const Func range = arguments.image(1, Float(32)).samples;
    const Expr sample = source.samples(context.x, context.row());
    const Expr span = range(1, 0) - range(0, 0);
    const Expr is_colour = remainder_by_small(context.x, source.channels) < arguments.integer("colours");
    const Expr position = strict_float((sample - range(0, 0)) / select(span > 0.0F, span, 1.0F));
    Func stretched("stretched");
    stretched(context.x, context.y) =
        select(is_colour, position * arguments.real("white"), sample * arguments.real("alpha_scale"));
    return schedule_pointwise(context, stretched);
}

/// From (magnitude, angle) to RGB. A slope that rises to the right is red, and the hue turns with the angle.
Built colorize(const Context& context) {
    const Var& x = context.x;
    const Func polar = context.arguments.image(0, Float(32)).samples;
    const Expr magnitude = polar(x / 3 * 2, context.row()), angle = polar(x / 3 * 2 + 1, context.row());
    // In sixths of a turn, from -3 to 3, away from this channel's own hue.
    const Expr sixths = angle * (3 / std::numbers::pi_v<float>)-f32(2 * (x % 3));
    const Expr distance = abs(select(sixths < -3.0F, sixths + 6.0F, sixths));
    const Expr brightness = min(magnitude * context.arguments.real("scale"), 1.0F);
    Func coloured("coloured");
    coloured(x, context.y) = clamp(2.0F - distance, 0.0F, 1.0F) * brightness * context.arguments.real("white");
    return schedule_pointwise(context, coloured);
}

}  // namespace halation::generators

#include <numbers>

#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "border.h"
#include "halation/stage.h"
#include "schedule.h"
#include "slopes.h"
#include "staging.h"

namespace halation::generators {
namespace {

using Component = Gradient::Component;

/// atan2 to about 3e-7, in operations that vectorise. The odd polynomial is Abramowitz and Stegun's 4.4.49.
Expr angle_of(const Slopes& slopes) {
    const Expr across = abs(f32(slopes.x)), down = abs(f32(slopes.y));
    const Expr larger = max(across, down);
    const Expr ratio = min(across, down) / select(larger == 0.0F, 1.0F, larger);
    Expr series = 0.0028662257F;
    for (const float term : {-0.0161657367F, 0.0429096138F, -0.0752896400F, 0.1065626393F, -0.1420889944F,
                             0.1999355085F, -0.3333314528F, 1.0F}) {
        series = series * (ratio * ratio) + term;
    }
    constexpr float pi = std::numbers::pi_v<float>;
    const Expr in_quadrant = select(down > across, pi / 2 - series * ratio, series * ratio);
    const Expr in_half = select(slopes.x < 0, pi - in_quadrant, in_quadrant);
    const Expr angle = select(slopes.y < 0, -in_half, in_half);
    return select(has_nan_bits(across + down), across + down, angle);
}

Expr is(const Expr& component, Component which) {
    return component == static_cast<int>(which);
}

/// Wide pipelines exist to round x and y exactly, and have no other component.
Expr component_of(const Context& context, const Slopes& slopes, const Expr& component) {
    Expr signed_part = cast(context.output, select(is(component, Component::x), slopes.x, slopes.y));
    if (context.output != Float(32)) {
        return signed_part;
    }
    const Expr scale = context.arguments.real("scale");
    const auto pick =
        context.on_gpu() ? branch : [](const Expr& c, const Expr& t, const Expr& f) { return select(c, t, f); };
    return pick(is(component, Component::angle), angle_of(slopes),
                select(is(component, Component::magnitude), magnitude_of(slopes), signed_part) * scale);
}

struct StagedSlopes {
    Func staged{"staged"};
    Slopes slopes;
    Margin margin;
};

/// 8-bit slopes lie within 16 * 255, so the CPU works in 16-bit lanes.
StagedSlopes stage_slopes(const Context& context, bool is_in_tiles) {
    const Source source = context.arguments.image(0, context.input);
    const Type type = context.input != UInt(8) ? context.input : context.on_gpu() ? Float(32) : Int(16);
    StagedSlopes made;
    made.margin = {2 * source.channels, 2};
    if (is_in_tiles) {
        made.staged =
            staged_input(context, source, made.margin, [&](const Expr& sample) { return cast(type, sample); });
    } else {
        made.staged(context.x, context.y) = cast(type, extend(context, source)(context.x, context.y));
    }
    made.slopes = slopes_at(made.staged, output_site(context, made.staged), source.channels,
                            context.arguments.scalar("side", type), context.arguments.scalar("centre", type));
    return made;
}

}  // namespace

/// A weighted sum of each pixel's colours, times its alpha where `alpha_weight` is not 0.
Built luma(const Context& context) {
    const Source source = context.arguments.image(0, context.input);
    const Type type = context.output;
    const auto channel = [&](const Expr& index) {
        return cast(type, source.samples(context.x * source.channels + min(index, source.channels - 1), context.row()));
    };
    const auto weight = [&](const std::string& name) { return context.arguments.scalar(name, type); };
    const Expr brightness = channel(0) * weight("red") + channel(1) * weight("green") + channel(2) * weight("blue");
    const Expr alpha_weight = weight("alpha_weight");

    Func grey("grey");
    grey(context.x, context.y) = select(alpha_weight == 0, brightness, brightness * (channel(3) * alpha_weight));
    Built built = schedule_pointwise(context, grey);
    if (!context.on_gpu() && !Internal::is_const(source.channels)) {
        grey.specialize(source.channels == 3);
    }
    return built;
}

Built gradient(const Context& context) {
    const Expr component = context.arguments.integer("component");
    const StagedSlopes made = stage_slopes(context, true);
    Func output("gradient");
    output(context.x, context.y) = component_of(context, made.slopes, component);

    const int lanes = context.lanes(made.staged.type());
    const Tiled tiled =
        context.on_gpu() ? tile_for_gpu(context, output) : tile_for_cpu(context, output, {lanes, 1, 4096, 8});
    if (context.on_gpu() || !context.arguments.image(0, context.input).is_fused) {
        stage_in_tile(context, made.staged, tiled, made.margin);
    }
    if (!context.on_gpu() && !Internal::is_const(component)) {
        output.specialize(is(component, Component::magnitude));
        output.specialize(is(component, Component::angle));
    }
    return tiled.built;
}

/// Each input sample gives `count` output samples, whose components are the table `components`.
Built gradient_list(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Var kind("kind");
    const Expr count = context.arguments.integer("count");
    const Lookup components = context.arguments.table("components", Int(32));
    StagedSlopes made = stage_slopes(context, !context.on_gpu());

    Func parts("parts"), output("gradient");
    parts(x, kind, y) = component_of(context, made.slopes, kind);
    output(x, y) = parts(divide_by_small(x, count), clamp(components(remainder_by_small(x, count)), 0, 3), y);
    if (context.on_gpu()) {
        return schedule_pointwise(context, output);
    }
    const int lanes = context.lanes(context.output);
    const Tiled tiled = tile_for_cpu(context, output, {4, 1, 2048, 8});
    stage_in_tile(context, made.staged, tiled, made.margin);
    parts.compute_at(output, y)
        .bound(kind, 0, 4)
        .vectorize(x, lanes, TailStrategy::RoundUp)
        .reorder(kind, x)
        .unroll(kind);
    return tiled.built;
}

}  // namespace halation::generators

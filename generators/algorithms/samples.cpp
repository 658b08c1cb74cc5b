// What happens to single samples before and after a convolution: types, alpha and linear light.
#include <cmath>

#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "schedule.h"

namespace halation::generators {
namespace {

/// With 2 or 4 channels, the last of each pixel. Other images set the step's alpha flags to 0.
struct AlphaPosition {
    Expr is_alpha, of_pixel;
};

AlphaPosition alpha_position(const Context& context, const Source& source) {
    const Var& x = context.x;
    const Expr last = select(source.channels == 4, x / 4 * 4 + 3, source.channels == 2, x / 2 * 2 + 1, x);
    return {(x & (source.channels - 1)) == source.channels - 1,
            unsafe_promise_clamped(last, 0, source.width * source.channels - 1)};
}

/// The sample of the second input, the stage's own input, that lies under the anchor.
Expr under_anchor(const Context& context, const Source& source, Type type) {
    Arguments& arguments = context.arguments;
    return arguments.image(1, type).samples(context.x + arguments.integer("left") * source.channels,
                                            context.row() + arguments.integer("top"));
}

Built pointwise(const Context& context, const std::string& name, const Expr& value) {
    Func output(name);
    output(context.x, context.y) = value;
    return schedule_pointwise(context, output);
}

/// For a step that reads each pixel's alpha. Once the channels are known, that is a shuffle and not a gather.
Built pointwise_with_alpha(const Context& context, const Source& source, const std::string& name, const Expr& value) {
    Built built = pointwise(context, name, value);
    if (!context.on_gpu() && !Internal::is_const(source.channels)) {
        built.output.specialize(source.channels == 4);
        built.output.specialize(source.channels == 2);
    }
    return built;
}

Expr power(const Expr& positive, float exponent) {
    return exp(log(positive) * exponent);
}

/// sRGB's curves on 0 to 1. They go on past 1, and are odd.
Expr decode_srgb(const Expr& value) {
    const Expr curved = power((max(abs(value), 0.04F) + 0.055F) * (1 / 1.055F), 2.4F);
    return select(has_finite_bits(value) && abs(value) > 0.04045F, select(value < 0.0F, -curved, curved),
                  value * (1 / 12.92F));
}

Expr encode_srgb(const Expr& value) {
    const Expr curved = 1.055F * power(max(abs(value), 0.003F), 1 / 2.4F) - 0.055F;
    return select(has_finite_bits(value) && abs(value) > 0.0031308F, select(value < 0.0F, -curved, curved),
                  value * 12.92F);
}

/// Linear light from 0 to 255, embedded in the pipeline.
Expr decode_srgb_byte(const Expr& byte) {
    Buffer<float> table(256, "srgb_to_linear");
    for (int level = 0; level < 256; ++level) {
        const double value = level / 255.0;
        table(level) =
            static_cast<float>(255 * (value > 0.04045 ? std::pow((value + 0.055) / 1.055, 2.4) : value / 12.92));
    }
    return table(i32(byte));
}

}  // namespace

/// From a float: rounded half up and saturated, with NaN as 0.
Built convert(const Context& context) {
    const Expr sample = context.arguments.image(0, context.input).samples(context.x, context.row());
    if (context.input != Float(32) || context.output == Float(32)) {
        return pointwise(context, "converted", cast(context.output, sample));
    }
    const float largest_i32 = 2147483520.0F;
    const Expr bounded =
        strict_float(min(max(select(has_nan_bits(sample), 0.0F, sample), -2147483648.0F), largest_i32));
    const Expr truncated = i32(bounded);
    const Expr fraction = strict_float(bounded - f32(truncated));
    const Expr rounded = truncated + select(fraction >= 0.5F, 1, fraction < -0.5F, -1, 0);
    return pointwise(
        context, "converted",
        saturating_cast(context.output, select(bounded == largest_i32 && sample != bounded, Int(32).max(), rounded)));
}

/// Decodes sRGB if `linear`, then multiplies colour by `alpha_weight` times alpha unless that weight is 0.
/// Everything is multiplied by `scale`. `full` is white.
Built prepare(const Context& context) {
    Arguments& arguments = context.arguments;
    const Source source = arguments.image(0, context.input);
    const AlphaPosition alpha = alpha_position(context, source);
    const Type type = context.output;
    const Expr sample = source.samples(context.x, context.row());
    const Expr is_alpha = arguments.flag("has_alpha") && alpha.is_alpha;

    Expr colour = cast(type, sample);
    if (type == Float(32)) {
        const Expr full = context.input == UInt(8) ? Expr(255.0F) : arguments.real("full");
        const Expr decoded = context.input == UInt(8) ? decode_srgb_byte(sample) : decode_srgb(colour / full) * full;
        colour = branch(arguments.flag("linear"), decoded, colour);
    }
    const Expr alpha_weight = arguments.scalar("alpha_weight", type);
    const Expr coverage = cast(type, source.samples(alpha.of_pixel, context.row())) * alpha_weight;
    const Expr value = select(is_alpha, cast(type, sample), select(alpha_weight == 0, colour, colour * coverage));
    return pointwise_with_alpha(context, source, "prepared", value * arguments.scalar("scale", type));
}

/// Undoes `prepare`. With `weighted`, alpha is its sum times `alpha_scale`, and colour its sum over that alpha times
/// `alpha_weight`. `bias` is added to colour before it is encoded; `encoded_channels` has a bit for each channel.
Built finish(const Context& context) {
    Arguments& arguments = context.arguments;
    const Source sums = arguments.image(0, Float(32));
    const AlphaPosition alpha = alpha_position(context, sums);
    const Expr sum = sums.samples(context.x, context.row());
    const Expr new_alpha = sums.samples(alpha.of_pixel, context.row()) * arguments.real("alpha_scale");
    const Expr weighted = arguments.flag("weighted"), full = arguments.real("full");
    const Expr invisible = weighted && (reinterpret<int32_t>(new_alpha) & 0x7fffffff) == 0;
    const Expr coverage = select(weighted && !invisible, new_alpha * arguments.real("alpha_weight"), 1.0F);

    Expr colour = strict_float(sum / coverage) + arguments.real("bias");
    const Expr channel = u32(remainder_by_small(context.x, sums.channels));
    const Expr encodes = (arguments.integer("encoded_channels") >> channel & 1) != 0;
    colour =
        branch(arguments.flag("encoded_channels"), select(encodes, encode_srgb(colour / full) * full, colour), colour);
    colour = select(invisible, 0.0F, colour);
    return pointwise_with_alpha(context, sums, "finished",
                                select(arguments.flag("has_alpha") && alpha.is_alpha, new_alpha, colour));
}

/// floor((sum * gain + unit * offset) / (unit * divisor)) in whole numbers, saturated. `unit` is 1, except that with
/// `weighted` it is the pixel's sum of alpha, and alpha itself is its sum over `total_weight`.
Built finish_exactly(const Context& context) {
    Arguments& arguments = context.arguments;
    const Type wide = context.input;
    const Source sums = arguments.image(0, wide);
    const AlphaPosition alpha = alpha_position(context, sums);
    const auto number = [&](const std::string& name) { return arguments.scalar(name, wide); };
    const Expr zero = cast(wide, 0), one = cast(wide, 1);
    const Expr sum = sums.samples(context.x, context.row());
    const Expr weighted = arguments.flag("weighted");
    const Expr is_alpha = weighted && alpha.is_alpha;
    const Expr unit = select(weighted, sums.samples(alpha.of_pixel, context.row()), one);

    const Expr numerator =
        select(is_alpha, 2 * sum + number("total_weight"), sum * number("gain") + unit * number("offset"));
    const Expr denominator = select(is_alpha, 2 * number("total_weight"), unit * number("divisor"));
    const Expr quotient = floor_divide(select(denominator < zero, -numerator, numerator),
                                       max(select(denominator < zero, -denominator, denominator), one));
    const Expr bounded =
        clamp(select(unit == zero, zero, quotient), cast(wide, context.output.min()), cast(wide, context.output.max()));
    return pointwise_with_alpha(context, sums, "finished", cast(context.output, i32(bounded)));
}

/// Whole numbers: floor(sum * gain / the pixel's sum of alpha + offset), and alpha's sum over `total_weight`, rounded.
/// OpenCL's division may be a few bits off, so products, which all backends round alike, have the last word.
Built finish_repeatable(const Context& context) {
    Arguments& arguments = context.arguments;
    const Source sums = arguments.image(0, Float(32));
    const AlphaPosition alpha = alpha_position(context, sums);
    const Expr unit =
        select(alpha.is_alpha, arguments.real("total_weight"), sums.samples(alpha.of_pixel, context.row()));
    const Expr gain = select(alpha.is_alpha, 1.0F, arguments.real("gain"));
    const Expr offset = select(alpha.is_alpha, 0.5F, arguments.real("offset"));

    const Expr numerator = sums.samples(context.x, context.row()) * select(unit < 0.0F, -gain, gain);
    const Expr denominator = select(unit == 0.0F, 1.0F, abs(unit));
    const Expr estimate = floor(numerator / denominator + offset);
    const auto reaches = [&](const Expr& whole) { return numerator >= (whole - offset) * denominator; };
    const Expr quotient = estimate + select(reaches(estimate + 1.0F), 1.0F, reaches(estimate), 0.0F, -1.0F);
    return pointwise_with_alpha(context, sums, "finished", strict_float(select(unit == 0.0F, 0.0F, quotient)));
}

/// Colour from the first input, and alpha times `scale` from the second.
Built keep_alpha(const Context& context) {
    const Source source = context.arguments.image(0, context.input);
    const Expr alpha = under_anchor(context, source, context.input) * context.arguments.scalar("scale", context.input);
    return pointwise(context, "with_alpha",
                     select(alpha_position(context, source).is_alpha, alpha, source.samples(context.x, context.row())));
}

/// From four channels to three.
Built drop_alpha(const Context& context) {
    const Func samples = context.arguments.image(0, context.input).samples;
    return pointwise(context, "colours", samples(context.x + context.x / 3, context.row()));
}

/// The first input is the blur of the second, times `blur_scale`. The result is in units of `1 / sample_scale`.
Built unsharp(const Context& context) {
    const Type type = context.input;
    const auto number = [&](const std::string& name) { return context.arguments.scalar(name, type); };
    const Source blurred = context.arguments.image(0, type);
    const Expr sample = under_anchor(context, blurred, type);
    const Expr detail = sample * number("blur_scale") - blurred.samples(context.x, context.row());
    const Expr threshold = number("threshold");
    const Expr is_small = detail < threshold && detail > -threshold;
    return pointwise(context, "sharpened",
                     sample * number("sample_scale") + select(is_small, cast(type, 0), detail * number("amount")));
}

}  // namespace halation::generators

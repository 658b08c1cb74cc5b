// Canny's detector up to hysteresis, which is a flood fill and not Halide's kind of work.
#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "border.h"
#include "schedule.h"
#include "slopes.h"

namespace halation::generators {

/// The Sobel magnitude, negated where it is not the largest along its direction. The window is 5x5.
/// As in OpenCV, magnitudes outside the image are 0, and of two equal neighbours the upper or left one wins.
Built thin_edges(const Context& context) {
    const Var &x = context.x, &y = context.y;
    Arguments& arguments = context.arguments;
    const Source source = arguments.image(0, Float(32));
    const Expr column = x + arguments.integer("left") + 1, row = context.row() + arguments.integer("top") + 1;
    const Expr inside = column >= 0 && column < source.width && row >= 0 && row < source.height;

    Func staged("staged"), squared("squared"), thinned("thinned");
    staged(x, y) = extend(context, source)(x, y);
    const Slopes around = slopes_at(staged, {x, y}, 1, 1.0F, 2.0F);
    squared(x, y) = select(inside, around.x * around.x + around.y * around.y, 0.0F);

    const auto near = [&](int i, int j) { return squared(x + 1 + i, y + 1 + j); };
    const Slopes own = slopes_at(staged, {x + 1, y + 1}, 1, 1.0F, 2.0F);
    const float tan_22_5 = 0.41421356F;
    const Expr here = near(0, 0);
    const Expr is_peak =
        select(abs(own.y) < abs(own.x) * tan_22_5, here > near(-1, 0) && here >= near(1, 0),
               abs(own.x) < abs(own.y) * tan_22_5, here > near(0, -1) && here >= near(0, 1), (own.x < 0) == (own.y < 0),
               here > near(-1, -1) && here > near(1, 1), here > near(1, -1) && here > near(-1, 1));
    const Expr magnitude = sqrt(here) * arguments.real("scale");
    thinned(x, y) = select(is_peak, magnitude, -magnitude);

    const int lanes = context.lanes(Float(32));
    const Tiled tiled =
        context.on_gpu() ? tile_for_gpu(context, thinned) : tile_for_cpu(context, thinned, {lanes, 1, 1024, 32});
    stage_in_tile(context, staged, tiled, {4, 4});
    context.on_gpu() ? share_in_group(context, squared, tiled, {2, 2}) : stage_in_tile(context, squared, tiled, {});
    return tiled.built;
}

/// Two samples, low and high. High is the magnitude that 85% of the pixels stay under, but at least a tenth of the
/// largest, so that rounding noise in a flat drawing is no edge. Low is 0.4 of it.
Built edge_thresholds(const Context& context) {
    const Var& x = context.x;
    const Var bin("bin"), item("item");
    const Source source = context.arguments.image(0, Float(32));
    // The exponent and four more bits of a float: 16 bins an octave, whatever the image's range.
    constexpr int dropped_bits = 19, finite_bins = 0x7f800000 >> dropped_bits;

    Func histogram("histogram"), thresholds("thresholds"), chosen("chosen");
    const RDom pixel(0, source.width, 0, source.height, "pixel");
    const Expr bits = reinterpret<int32_t>(abs(source.samples(pixel.x, pixel.y)));
    histogram(bin) = u32(0);
    histogram(clamp(bits / (1 << dropped_bits), 0, finite_bins)) += u32(1);

    const RDom each(0, finite_bins, "each");
    const Expr bin_top = reinterpret<float>((each + 1) << dropped_bits);
    const Expr quiet_pixels = f32(source.width) * f32(source.height) * 0.85F;
    chosen() = Tuple(u32(0), 0.0F, 0.0F);
    const Expr counted = chosen()[0], quantile = chosen()[1], largest = chosen()[2];
    chosen() = Tuple(counted + histogram(each), select(f32(counted) < quiet_pixels, bin_top, quantile),
                     select(histogram(each) > 0, bin_top, largest));
    thresholds(x, context.y) = max(quantile, largest * 0.1F) * select(x == 0, 0.4F, 1.0F);

    histogram.compute_root().bound(bin, 0, finite_bins + 1);
    if (context.on_gpu()) {
        const RVar lane("lane");
        histogram.gpu_tile(bin, item, 64, TailStrategy::GuardWithIf);
        histogram.update().atomic().split(pixel.x, pixel.x, lane, 128).gpu_threads(lane).gpu_blocks(pixel.x, pixel.y);
        histogram.update().never_partition_all();
        return schedule_pointwise(context, thresholds);
    }
    chosen.compute_root();
    return {thresholds, context.y};
}

namespace {

/// 0 for no edge, 1 for a weak one and 2 for a strong one.
Built classify(const Context& context, const Expr& low, const Expr& high) {
    const Expr magnitude = context.arguments.image(0, Float(32)).samples(context.x, context.row());
    Func classes("classes");
    classes(context.x, context.y) = u8(select(has_nan_bits(magnitude), 0, magnitude > high, 2, magnitude > low, 1, 0));
    return schedule_pointwise(context, classes);
}

}  // namespace

Built classify_edges(const Context& context) {
    return classify(context, context.arguments.real("low"), context.arguments.real("high"));
}

/// The second input is from `edge_thresholds`.
Built classify_edges_by_histogram(const Context& context) {
    const Func thresholds = context.arguments.image(1, Float(32)).samples;
    return classify(context, thresholds(0, 0), thresholds(1, 0));
}

}  // namespace halation::generators

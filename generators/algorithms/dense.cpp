// Convolution with every weight of the kernel.
#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "border.h"
#include "schedule.h"
#include "staging.h"
#include "weighted_sum.h"

namespace halation::generators {
namespace {

Weights dense_weights(const Context& context) {
    return {"weights", context.arguments.integer("kernel_width"), context.arguments.integer("kernel_height")};
}

/// Stages the input as `staged_type`, adds the products to `start`, and lets `result` make the output sample.
Built convolve_directly(const Context& context, Type staged_type, const Expr& start, bool fits_local_memory,
                        const std::function<Expr(Expr)>& result, decltype(&weighted_sum) add_up = weighted_sum) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, context.input);
    const Weights weights = dense_weights(context);

    const Type sum_type = start.type();
    const Margin margin{(weights.width - 1) * source.channels, weights.height - 1};
    const bool is_in_tiles = fits_local_memory || !context.on_gpu();

    Func staged("staged"), convolved("convolved");
    if (is_in_tiles) {
        staged = staged_input(context, source, margin, [&](const Expr& sample) { return cast(staged_type, sample); });
    } else {
        staged(x, y) = cast(staged_type, extend(context, source)(x, y));
    }
    const Func sums = add_up(context, "sums", staged, source.channels, weights, sum_type, start);
    convolved(x, y) = result(sums(output_site(context, sums)));

    const int lanes = context.lanes(sum_type);
    const int block_samples = lanes * (context.has_32_registers() ? 4 : 2);
    const Tiled tiled = context.on_gpu()
                            ? tile_for_gpu(context, convolved)
                            : tile_for_cpu(context, convolved, cpu_tile_for(block_samples, 4, staged_type, margin));
    if (is_in_tiles) {
        stage_in_tile(context, staged, tiled, margin);
    } else {
        launch_over(context, staged.compute_root(), y);
    }
    keep_in_registers(context, sums, tiled);
    return tiled.built;
}

Built convolve_reals(const Context& context, bool fits_local_memory) {
    const Type type = context.input.bits() == 64 ? context.input : Float(32);
    const Expr bias = context.arguments.scalar("bias", type);
    return convolve_directly(context, type, cast(type, 0), fits_local_memory,
                             [&](const Expr& sum) { return round_to(context.output, sum + bias); });
}

/// The sum, with its offset, is whole and below 2^24, so floats hold it exactly. What follows is one multiplication,
/// which every backend rounds alike; the planner has tried it at each of the 255 steps.
Expr scale_to_byte(const Context& context, const Expr& sum) {
    return to_byte(context, strict_float(f32(sum) * context.arguments.real("scale")));
}

/// Two input rows are interleaved as 16-bit pairs, so that one multiply-add (pmaddwd) takes two taps. The two output
/// rows of a pair read the same pairs, with the kernel's rows shifted by one.
Built convolve_row_pairs(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Var half("half"), phase("phase"), i("i"), j("j");
    const Source source = context.arguments.image(0, context.input);
    const Weights weights = dense_weights(context);
    const Lookup weight = context.arguments.table(weights.table, Int(16));
    const Func extended = extend(context, source);

    Func pairs("pairs"), pair_weights("pair_weights"), sums("sums"), convolved("convolved");
    pairs(half, x, y) = extract_bits<int16_t>(u32(extended(x, 2 * y)) | u32(extended(x, 2 * y + 1)) << 16, 16 * half);
    const Expr row = 2 * j + half - phase;
    pair_weights(half, phase, i, j) =
        select(row >= 0 && row < weights.height, weight(clamp(row, 0, weights.height - 1) * weights.width + i), i16(0));
    const RDom tap(0, 2, 0, weights.width, 0, Internal::simplify(weights.height / 2 + 1), "tap");
    sums(x, phase, y) = context.arguments.integer("offset");
    sums(x, phase, y) +=
        i32(pairs(tap.x, x + tap.y * source.channels, y + tap.z)) * pair_weights(tap.x, phase, tap.y, tap.z);
    convolved(x, y) = scale_to_byte(context, sums(x, y % 2, y / 2));

    const int block_samples = context.lanes(Int(32)) * (context.has_32_registers() ? 4 : 2);
    const Margin margin{(weights.width - 1) * source.channels, weights.height - 1};
    const Tiled tiled = tile_for_cpu(context, convolved, cpu_tile_for(block_samples, 4, Int(16), margin));
    pair_weights.compute_root().bound(half, 0, 2).bound(phase, 0, 2).unroll(half).unroll(phase).never_partition_all();
    stage_in_tile(context, pairs, tiled, margin);
    pairs.bound(half, 0, 2).unroll(half);
    sums.compute_at(tiled.block)
        .bound_extent(x, block_samples)
        .bound_extent(y, 2)
        .unroll(y)
        .bound(phase, 0, 2)
        .vectorize(x)
        .unroll(phase);
    sums.update().reorder(tap.x, x, phase, y, tap.y, tap.z).atomic().vectorize(tap.x).vectorize(x).unroll(phase);
    sums.update().unroll(y);
    if (is_small_constant(weights.height)) {
        // The block's two pairs of rows then share their loads.
        sums.update().reorder(tap.z, tap.y).unroll(tap.z);
    }
    Built built = tiled.built;
    built.row_alignment = 2;
    return built;
}

}  // namespace

Built dense(const Context& context) {
    return convolve_reals(context, true);
}

Built dense_large(const Context& context) {
    return convolve_reals(context, false);
}

Built dense_repeatable(const Context& context) {
    return convolve_directly(context, Float(32), 0.0F, true, std::identity{}, repeatable_sum);
}

Built dense_fixed(const Context& context) {
    const auto result = [&](const Expr& sum) { return scale_to_byte(context, sum); };
    if (context.on_gpu()) {
        // A GPU multiplies floats twice as fast as integers.
        Context tiling = context;
        // A taller tile halves what each work-item spends before its first product.
        const Weights weights = dense_weights(context);
        if (is_small_constant(weights.width) && is_small_constant(weights.height)) {
            tiling.gpu_rows = 2 * gpu_tile_rows;
        }
        return convolve_directly(tiling, Float(32), context.arguments.real("offset"), true, result);
    }
    if (is_worth_writing_out(context, dense_weights(context), 4)) {
        return convolve_directly(context, Int(16), context.arguments.integer("offset"), true, result);
    }
    return convolve_row_pairs(context);
}

}  // namespace halation::generators

// Convolution with every weight of the kernel. A block of sums stays in registers while the taps go by, and the rows of
// the block share the samples that they load.
//
// Bytes use the narrowest lanes that the planner has shown to be enough. A GPU multiplies floats faster than integers,
// and gets the same results from them, since every sum is a whole number below 2^24.
#include "algorithms/algorithms.h"
#include "parts/lowering.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

using Arithmetic = DenseFixed::Arithmetic;

constexpr int fraction_bits = SeparableFixed::fraction_bits;

Taps taps_on(const Func& staged, const Source& source, const Numbers& weights) {
    return {weights, source.window_width, source.window_height, staged, source.channels};
}

/// `vectors` by `rows` of sums on a processor with 16 registers, and twice as wide with 32.
Definition in_blocks(const Site& site, const Func& staged, const Func& sums, const Expr& result, int vectors,
                     int rows) {
    return {
        named(site, "convolved", result),
        {.block_samples = site.lanes(sums.type()) * vectors * (site.has_32_registers() ? 2 : 1), .block_rows = rows},
        [staged, sums, source = site.source()](const Loops& loops) {
            loops.stage(staged, source);
            loops.keep_in_registers(sums);
        }};
}

/// What follows the sum is one multiplication, which every backend rounds alike. The planner has tried it at each of
/// the 255 steps.
Expr scaled_to_byte(const Site& site, const DenseFixed& step, const Expr& sum) {
    return truncated_to_byte(site, strict_float(f32(sum) * site.number(step.scale, Float(32))));
}

/// Samples in 8.6 fixed point times weights in 0.15, each product rounded as pmulhrsw does it.
Definition with_rounded_products(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const Source& source = site.source();
    const Func staged = staged_as(site, source, site.is_gpu() ? Float(32) : UInt(8));
    const Lookup weight = site.table(step.weights, site.is_gpu() ? Float(32) : Int(16));
    // Between 2^23 and 2^24 a float is whole, so a multiply-add rounds its product. The 2^-9 makes halves round up.
    const float whole = 0x1.8p23F;
    Func sums("sums");
    sums(x, y) =
        site.is_gpu() ? ieee::add(site.number(step.offset, Float(32)), whole) : site.number(step.offset, Int(16));
    in_runs(source.window_width, source.window_height, [&](const Expr& column, const Expr& row) {
        const Expr sample = staged(x + column * source.channels, y + row);
        const Expr factor = weight(row * source.window_width + column);
        sums(x, y) =
            site.is_gpu()
                ? ieee::multiply_add(sample, factor * 0x1p-9F + 0x1p-18F, sums(x, y))
                : sums(x, y) + i16(rounding_shift_right(widening_mul(i16(sample) << fraction_bits, factor), 15));
    });
    const Expr sum = site.is_gpu() ? reinterpret<int32_t>(sums(x, y)) - reinterpret<int32_t>(Expr(whole)) : sums(x, y);
    Definition made = in_blocks(site, staged, sums, u8_sat(sum >> fraction_bits), 2, 4);
    made.tiling.block_samples = 2 * site.lanes(Int(16));
    return made;
}

Definition in_16_bits(const Site& site, const DenseFixed& step) {
    const Func staged = staged_as(site, site.source(), UInt(8));
    const Func sums =
        weighted_sum(site, "sums", taps_on(staged, site.source(), step.weights), site.number(step.offset, Int(16)));
    Expr result = sums(site.x, site.y);
    if (step.arithmetic == Arithmetic::divided16) {
        const Expr high = u16(widening_mul(u16(max(result, 0)), site.number(step.multiplier, UInt(16))) >> 16);
        result = i16(high >> site.number(step.shift, UInt(16)));
    }
    Definition made = in_blocks(site, staged, sums, u8_sat(result), 2, 4);
    made.tiling.block_samples = 2 * site.lanes(Int(16));
    return made;
}

/// Each sample is staged with the one below it as a pair of i16, so that one multiply-add (pmaddwd) takes two taps.
Definition in_pairs(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const Source& source = site.source();
    const Expr width = source.window_width, height = source.window_height;
    const Lookup weight = site.table(step.weights, Int(16));

    // A kernel of odd height ends with its last two rows, and a weight of 0 for the first of them.
    const Expr below = min(height - 1, 1), pairs_down = Internal::simplify((height + 1) / 2);
    const auto first_of = [&](const Expr& pair) { return clamp(2 * pair, 0, max(height - 2, 0)); };
    Func pairs("pairs"), pair_weights("pair_weights"), sums("sums");
    pairs(x, y) = u32(source.samples(x, y)) | u32(source.samples(x, y + below)) << 16;
    const auto weight_in = [&](const Expr& row) { return u32(u16(weight(row * width + x))); };
    pair_weights(x, y) = select(2 * y + 1 < height, weight_in(first_of(y)), 0) | weight_in(min(2 * y + 1, height - 1))
                                                                                     << 16;
    sums(x, y) = site.number(step.offset, Int(32));
    const auto add = [&](const Expr& column, const Expr& pair, const Expr& row) {
        sums(x, y) += dot_of_pairs(pairs(x + column * source.channels, y + row), pair_weights(column, pair));
    };
    if (is_small_constant(height)) {
        const RDom tap(0, pairs_down, 0, width, "tap");
        add(tap.y, tap.x, first_of(tap.x));
    } else {
        const Expr runs = height / 4;
        const RDom tap(0, 2, 0, width, 0, runs, "tap"), rest(0, 1, 0, width, 2 * runs, pairs_down - 2 * runs, "rest");
        add(tap.y, 2 * tap.z + tap.x, unsafe_promise_clamped(4 * tap.z + 2 * tap.x, 0, max(height - 2, 0)));
        add(rest.y, rest.z + rest.x, first_of(rest.z));
    }

    Definition made = in_blocks(site, pairs, sums, scaled_to_byte(site, step, sums(x, y)), 2, 4);
    made.tiling.tile_samples = usual_tile_samples(source, UInt(32));
    made.schedule = [=](const Loops& loops) mutable {
        pair_weights.compute_root().bound(loops.x, 0, width).bound(loops.y, 0, pairs_down).never_partition_all();
        loops.stage_always(pairs, source);
        loops.keep_in_registers(sums);
    };
    return made;
}

/// Each sample of every other row is staged with the three below it, so that one VNNI instruction takes four taps. An
/// odd output row uses the samples of the row above it, with the weights moved down by one.
Definition in_quads(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const Var parity("parity");
    const Source& source = site.source();
    const Expr width = source.window_width, height = source.window_height;
    const Expr quads_down = height / 4 + 1, top = site.first_row();
    const Lookup weight = site.table(step.weights, Int(16));
    // One factor must be signed. Where the weights are not, each sample is lowered by 128, and the start makes up for it.
    const bool has_signed_weights = step.bytes == DenseFixed::Bytes::as_signed;

    Func quads("quads"), quad_weights("quad_weights"), start("start"), sums("sums");
    const auto pair_at = [&](const Expr& row) {
        const auto byte = [&](int below) { return u32(source.samples(x, source.held_row(top + 2 * row + below))); };
        return byte(0) | byte(1) << 8;
    };
    quads(x, y) = (pair_at(y) | pair_at(y + 1) << 16) ^ Expr(has_signed_weights ? 0U : 0x80808080U);
    quad_weights(parity, x, y) = sum_of(4, [&](int k) {
        const Expr row = 4 * y + k - parity;
        return select(row >= 0 && row < height, u32(u8(weight(clamp(row, 0, height - 1) * width + x))), 0) << (8 * k);
    });
    const RDom cell(0, width * height, "cell"), tap(0, width, 0, quads_down, "tap");
    start() = site.number(step.offset, Int(32));
    start() += i32(weight(cell)) * (has_signed_weights ? 0 : 128);

    // Rows count from the call's first, so that their parity is known in each block.
    const Expr samples = quads(x + tap.x * source.channels, y / 2 + 2 * tap.y), weights = quad_weights(y % 2, tap.x, tap.y);
    sums(x, y) = start();
    sums(x, y) += has_signed_weights ? dot_of_quads(samples, weights) : dot_of_quads(weights, samples);
    return {named(site, "convolved", scaled_to_byte(site, step, sums(x, y - top))),
            {.block_samples = 4 * site.lanes(Int(32)),
             .block_rows = 4,
             .aligns_rows = true,
             .tile_samples = usual_tile_samples(source, UInt(32))},
            [=](const Loops& loops) mutable {
                const Var line("line");
                start.compute_root();
                quad_weights.compute_root().bound(parity, 0, 2).bound(loops.x, 0, width).bound(loops.y, 0, quads_down);
                quad_weights.never_partition_all();
                quads.compute_at(loops.tile)
                    .split(loops.y, loops.y, line, 4, TailStrategy::RoundUp)
                    .vectorize(loops.x, loops.lanes(Int(32)), loops.tail)
                    .reorder(line, loops.x)
                    .unroll(line)
                    .align_storage(loops.x, loops.lanes(Int(32)))
                    .never_partition_all();
                loops.keep_in_registers(sums, false);
            }};
}

}  // namespace

Definition define(const Site& site, const Dense& step) {
    const Func staged = staged_as(site, site.source(), site.type());
    const Func sums = (step.is_repeatable ? repeatable_sum : weighted_sum)(
        site, "sums", taps_on(staged, site.source(), step.weights), cast(site.type(), 0));
    return in_blocks(site, staged, sums, ieee::add(sums(site.x, site.y), site.number(step.bias, site.type())), 2, 4);
}

Definition define(const Site& site, const DenseFixed& step) {
    if (step.arithmetic == Arithmetic::rounded16) {
        return with_rounded_products(site, step);
    }
    if (step.bytes != DenseFixed::Bytes::no && site.target.has_feature(Target::AVX512_Zen4) && !site.has_strips) {
        return in_quads(site, step);
    }
    if (!site.is_gpu()) {
        return step.arithmetic == Arithmetic::scaled32 ? in_pairs(site, step) : in_16_bits(site, step);
    }
    const Func staged = staged_as(site, site.source(), Float(32));
    const Func sums =
        weighted_sum(site, "sums", taps_on(staged, site.source(), step.weights), site.number(step.offset, Float(32)));
    return in_blocks(site, staged, sums, scaled_to_byte(site, step, sums(site.x, site.y)), 1, 1);
}

}  // namespace halation::generators

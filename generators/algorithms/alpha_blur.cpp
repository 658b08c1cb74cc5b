// A blur of RGBA bytes that weighs colour by alpha. Most of a cut-out or a screenshot is wholly opaque or wholly clear.
// The driver tells a CPU's kernel so, which then has only the plain blur to do, or nothing.
//
// The floats are the colours times alpha over 255, and in alpha's place what it lacks of 255. The sum of that is 0 just
// where a window is opaque.
#include "algorithms/algorithms.h"
#include "driver/table.h"
#include "lowering/lowering.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

constexpr float per_white = 1.0F / 255;
static_assert(255 * per_white == 1, "an opaque pixel keeps its colour");

/// Weight k times `pair(k)`, which is sample k plus its mirror image, summed from the outside in.
Func folded_floats(const Site& site, const std::string& name, const Numbers& weights, const Expr& side,
                   const Lookup& sample) {
    const RDom tap(0, 1, 0, Internal::simplify(side / 2 + 1), "tap");
    const Expr k = tap.x + tap.y;
    Func sums(name);
    sums(site.x, site.y) = 0.0F;
    sums(site.x, site.y) = ieee::add(sums(site.x, site.y), ieee::multiply(site, ieee::add(sample(k), sample(side - 1 - k)),
                                                                          site.table(weights, Float(32))(k)));
    return sums;
}

struct WeightedSums {
    Func staged{"staged"}, column_sums, columns{"columns"}, row_sums;

    WeightedSums(const Site& site, const AlphaBlur& step) {
        const Var &x = site.x, &y = site.y;
        const OperandFunc& source = site.source();
        const Expr own = f32(source.samples(x, y)), alpha = in_alpha_lane(site, source.samples, own);
        staged(x, y) = by_channel(site, ieee::multiply(site, own, ieee::multiply(site, alpha, per_white)),
                                  ieee::subtract(255.0F, own));
        column_sums = folded_floats(site, "column_sums", step.column, source.window_height,
                                    [&](const Expr& row) { return staged(x, y + row); });
        columns(x, y) = column_sums(x, y);
        row_sums = folded_floats(site, "row_sums", step.row, source.window_width,
                                 [&](const Expr& column) { return columns(x + column * rgba, y); });
    }

    static Expr in_alpha_lane(const Site& site, const Func& samples, const Expr& own) {
        return site.is_gpu() ? f32(samples(site.x / rgba * rgba + rgba - 1, site.y)) : alpha_of(own);
    }
    static Expr by_channel(const Site& site, const Expr& colour, const Expr& alpha) {
        return site.is_gpu() ? select(site.x % rgba == rgba - 1, alpha, colour) : with_alpha(colour, alpha);
    }

    /// The byte as an i32, from a sum and that of its pixel's alpha. A quotient is not the same on every backend, so a
    /// product decides which way it is rounded. Far below an alpha of 1/2, rounding would be all that is left of it.
    static Expr level(const Site& site, const Expr& sum, const Expr& lack) {
        const Expr alpha = ieee::subtract(255.0F, lack), share = ieee::multiply(site, alpha, per_white);
        const Expr is_clear = ieee::less(alpha, 0x1p-6F);
        const Expr numerator = by_channel(site, select(is_clear, 0.0F, sum), alpha);
        const Expr divisor = by_channel(site, select(is_clear, 1.0F, share), 1.0F);
        const Expr below = i32(ieee::divide(numerator, divisor));
        const Expr middle = ieee::multiply(site, ieee::add(f32(below), 0.5F), divisor);
        return below + select(ieee::less(numerator, middle), 0, 1);
    }
};

StepFuncs alpha_blur_on_cpu(const Site& site, const AlphaBlur& step) {
    const Var &x = site.x, &y = site.y;
    const WeightedSums sums(site, step);
    StepFuncs plain = define(site, step.plain);
    // An opaque window gets -1.
    const Expr lack = alpha_of(sums.row_sums(x, y));
    const Func weighted = named(
        site, "weighted", i16_sat(select(ieee::equal(lack, 0.0F), -1, WeightedSums::level(site, sums.row_sums(x, y), lack))));

    const Expr opacity = site.binding.scalar(std::string(opacity_name), Int(32));
    const Expr is_opaque = as_case(opacity == +halation_opaque), is_clear = as_case(opacity == +halation_clear);
    const Expr is_translucent = as_case(opacity == +halation_translucent);
    const Expr result = select(is_opaque, plain.result(x, y), is_clear, u8(0), is_translucent, u8_sat(weighted(x, y)),
                               select(weighted(x, y) < 0, plain.result(x, y), u8_sat(weighted(x, y))));
    Tiling tiling = plain.tiling;
    tiling.tile_samples = select(is_opaque || is_clear, tiling.tile_samples, 1024);
    tiling.cases = {is_opaque, is_clear, is_translucent};
    return {named(site, "blurred", result), tiling, [=, source = site.source()](const Loops& loops) {
                plain.schedule(loops);
                const int lanes = loops.lanes(Float(32)), block = 8 * lanes / loops.block_rows;
                Func staged = sums.staged;
                staged.store_at(loops.tile).compute_at(loops.strip).align_storage(x, lanes);
                staged.vectorize(x, 2 * lanes, loops.tail).never_partition(y);
                loops.first_pass(sums.columns, source, block).keep_in_registers(sums.column_sums);
                loops.first_pass(weighted, source, block).keep_in_registers(sums.row_sums);
            }};
}

/// Opaque colours are whole numbers among the floats, so both blurs start from the same tile.
StepFuncs alpha_blur_on_gpu(const Site& site, const AlphaBlur& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const WeightedSums sums(site, step);
    const Func weighted = named(site, "weighted", sums.row_sums(x, y));
    const Expr lack = WeightedSums::in_alpha_lane(site, weighted, {});
    const Expr level = WeightedSums::level(site, weighted(x, y), lack);

    constexpr int bits = SeparableFixed::fraction_bits;
    const Expr width = source.window_width, height = source.window_height;
    const Func column_sums = folded_sum(site, "plain_column_sums", step.plain.column, height / 2, [&](const Expr& k) {
        return sums.staged(x, y + k) + sums.staged(x, y + height - 1 - k);
    });
    const Func columns = named(site, "plain_columns", i16(rounded_products::total(column_sums(x, y))));
    const auto pair = [&](const Expr& k) { return i32(columns(x + k * rgba, y)) + columns(x + (width - 1 - k) * rgba, y); };
    const Func row_sums = folded_sum(site, "plain_row_sums", step.plain.row, width / 2, pair, 1 << (bits - 1));
    const Expr plain = WeightedSums::by_channel(site, row_sums(x, y) >> bits, 255);
    return {named(site, "blurred", u8_sat(step.is_repeatable ? select(ieee::equal(lack, 0.0F), plain, level) : level)),
            {.gpu_rows = gpu_tile_rows / 2},
            [=, is_repeatable = step.is_repeatable](const Loops& loops) {
                loops.stage(sums.staged, source);
                loops.first_pass(sums.columns, source, 1).keep_in_registers(sums.column_sums);
                Loops own = loops;
                own.block = loops.share(weighted, loops.tile_samples, loops.tile_rows);
                own.keep_in_registers(sums.row_sums);
                if (is_repeatable) {
                    loops.first_pass(columns, source, 1).keep_in_registers(column_sums);
                    loops.keep_in_registers(row_sums);
                }
            }};
}

}  // namespace

StepFuncs define(const Site& site, const AlphaBlur& step) {
    return site.is_gpu() ? alpha_blur_on_gpu(site, step) : alpha_blur_on_cpu(site, step);
}

}  // namespace halation::generators

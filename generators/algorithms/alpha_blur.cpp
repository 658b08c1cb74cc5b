// A blur of RGBA bytes that weighs colour by alpha. Most of a cut-out or a screenshot is wholly opaque or wholly clear.
// The driver tells a CPU's kernel so, which then has only the plain blur to do, or nothing.
//
// Each pass gives the plain blur's sum where its window is opaque. Elsewhere it sums floats, which are the colours
// times alpha over 255, and alpha. Those sums cannot tell whether a window is opaque, since a clear pixel may have a
// tiny weight, so its least alpha is found beside them.
#include "algorithms/algorithms.h"
#include "driver/table.h"
#include "lowering/lowering.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

constexpr float per_white = 1.0F / 255;
static_assert(255 * per_white == 1, "an opaque pixel keeps its colour");

constexpr int bits = SeparableFixed::fraction_bits;

/// In order. A GPU takes them in runs, within which a work-item's rows share their loads.
void each_tap(const Site& site, const Expr& count, const std::function<void(Expr)>& add) {
    if (site.is_gpu()) {
        in_runs(1, count, [&](const Expr& /*column*/, const Expr& k) { add(k); });
        return;
    }
    const RDom tap(0, 1, 0, count, "tap");
    add(tap.x + tap.y);
}

/// Weight k times sample k plus its mirror image, summed from the outside in.
Func folded_floats(const Site& site, const std::string& name, const Numbers& weights, const Expr& side,
                   const Lookup& sample) {
    Func sums(name);
    sums(site.x, site.y) = 0.0F;
    const Lookup weight = site.table(weights, Float(32));
    each_tap(site, Internal::simplify(side / 2 + 1), [&](const Expr& k) {
        sums(site.x, site.y) = ieee::add(sums(site.x, site.y),
                                         ieee::multiply(site, ieee::add(sample(k), sample(side - 1 - k)), weight(k)));
    });
    return sums;
}

/// The least of 255 and `side` whole numbers.
Func least_of(const Site& site, const std::string& name, const Expr& side, const Lookup& sample) {
    Func least(name);
    least(site.x, site.y) = cast(sample(0).type(), 255);
    each_tap(site, side, [&](const Expr& k) { least(site.x, site.y) = min(least(site.x, site.y), sample(k)); });
    return least;
}

/// The alpha of the pixel that sample x belongs to.
Expr alpha_in(const Site& site, const Func& samples, const Expr& row) {
    return site.is_gpu() ? samples(site.x / rgba * rgba + rgba - 1, row) : alpha_of(samples(site.x, row));
}

Expr by_channel(const Site& site, const Expr& colour, const Expr& alpha) {
    return site.is_gpu() ? select(site.x % rgba == rgba - 1, alpha, colour) : with_alpha(colour, alpha);
}

Func premultiplied(const Site& site) {
    const Expr own = f32(site.source().samples(site.x, site.y));
    const Expr alpha = site.is_gpu() ? f32(alpha_in(site, site.source().samples, site.y)) : alpha_of(own);
    return named(site, "staged",
                 by_channel(site, ieee::multiply(site, own, ieee::multiply(site, alpha, per_white)), own));
}

/// The sum down an opaque column as a float, from that in fixed point.
Expr opaque_column(const Site& site, const Expr& sum) {
    return by_channel(site, ieee::multiply(site, f32(sum), 1.0F / (1 << bits)), 255.0F);
}

/// The byte as an i32, from a sum and that of its pixel's alpha. A quotient is not the same on every backend, so a
/// product decides which way it is rounded.
Expr level_of(const Site& site, const Func& sums) {
    const Expr sum = sums(site.x, site.y), alpha = alpha_in(site, sums, site.y);
    const Expr share = select(ieee::equal(alpha, 0.0F), 1.0F, ieee::multiply(site, alpha, per_white));
    const Expr divisor = by_channel(site, share, 1.0F);
    const Expr below = i32(ieee::divide(sum, divisor));
    const Expr middle = ieee::multiply(site, ieee::add(f32(below), 0.5F), divisor);
    return below + select(ieee::less(sum, middle), 0, 1);
}

StepFuncs alpha_blur_on_cpu(const Site& site, const AlphaBlur& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height;
    const Expr opacity = site.binding.scalar(std::string(opacity_name), Int(32));
    const Expr is_opaque = as_case(opacity == +halation_opaque), is_clear = as_case(opacity == +halation_clear);
    const Expr is_translucent = as_case(opacity == +halation_translucent);

    const auto byte = [&](const Expr& row) -> Expr { return source.samples(x, y + row); };
    const Func least_down = least_of(site, "least_down", height, byte);
    const Func least_columns = named(site, "least_columns", alpha_in(site, least_down, y));
    const Func least =
        least_of(site, "least", width, [&](const Expr& column) { return least_columns(x + column * rgba, y); });
    const Func plain_down = folded_sum(site, "plain_down", step.plain.column, height / 2, [&](const Expr& k) {
        return (i16(byte(k)) + i16(byte(height - 1 - k))) << bits;
    });
    const Func opaque_columns = named(site, "opaque_columns", select(least_columns(x, y) == 255, plain_down(x, y), -1));

    Func staged = premultiplied(site);
    const Func column_sums =
        folded_floats(site, "column_sums", step.column, height, [&](const Expr& row) { return staged(x, y + row); });
    const Func columns =
        named(site, "columns",
              select(is_translucent, column_sums(x, y),
                     select(opaque_columns(x, y) < 0, column_sums(x, y), opaque_column(site, opaque_columns(x, y)))));
    const Func row_sums = folded_floats(site, "row_sums", step.row, width,
                                        [&](const Expr& column) { return columns(x + column * rgba, y); });
    const Func weighted = named(site, "weighted", i16_sat(level_of(site, row_sums)));

    const StepFuncs plain = define(site, step.plain);
    const Expr result = select(is_opaque, plain.result(x, y), is_clear, u8(0), is_translucent, u8_sat(weighted(x, y)),
                               select(least(x, y) == 255, plain.result(x, y), u8_sat(weighted(x, y))));
    Tiling tiling = plain.tiling;
    tiling.tile_samples = select(is_opaque || is_clear, tiling.tile_samples, 1024);
    tiling.cases = {is_opaque, is_clear, is_translucent};
    return {named(site, "blurred", result), tiling, [=](const Loops& loops) mutable {
                plain.schedule(loops);
                const int lanes = loops.lanes(Float(32)), block = 8 * lanes / loops.block_rows;
                staged.store_at(loops.tile).compute_at(loops.strip).align_storage(x, lanes);
                staged.vectorize(x, 2 * lanes, loops.tail).never_partition(y);
                loops.first_pass(least_columns, source, 4 * lanes).keep_in_registers(least_down);
                loops.first_pass(opaque_columns, source, 4 * lanes).keep_in_registers(plain_down);
                loops.first_pass(columns, source, block).keep_in_registers(column_sums);
                loops.first_pass(weighted, source, block).keep_in_registers(row_sums);
                loops.keep_in_registers(least);
            }};
}

/// Opaque colours are whole numbers among the floats, so both blurs read the same local memory, which is what limits a
/// GPU. A column that is not opaque has its sign bit set.
StepFuncs alpha_blur_on_gpu(const Site& site, const AlphaBlur& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height;
    const Func staged = premultiplied(site);
    const auto above = [&](const Expr& row) -> Expr { return staged(x, y + row); };
    const Func column_sums = folded_floats(site, "column_sums", step.column, height, above);
    const Func plain_down = folded_sum(site, "plain_down", step.plain.column, height / 2,
                                       [&](const Expr& k) { return above(k) + above(height - 1 - k); });
    const Func least_down =
        least_of(site, "least_down", height, [&](const Expr& row) { return alpha_in(site, staged, y + row); });
    const Expr marked = reinterpret<float>(reinterpret<std::uint32_t>(column_sums(x, y)) | u32(1) << 31);
    const Expr plain_column = opaque_column(site, rounded_products::total(plain_down(x, y)));
    const Func columns =
        named(site, "columns",
              step.is_repeatable ? select(least_down(x, y) == 255, plain_column, marked) : column_sums(x, y));

    const auto beside = [&](const Expr& column) -> Expr { return columns(x + column * rgba, y); };
    const auto size = [&](const Expr& column) { return abs(beside(column)); };
    const Func row_sums = folded_floats(site, "row_sums", step.row, width, size);
    const Func plain_across = folded_sum(
        site, "plain_across", step.plain.row, width / 2,
        [&](const Expr& k) {
            // This sum's last place is that of the fixed point.
            constexpr float high = 1 << (23 - bits);
            return reinterpret<int>(ieee::add(ieee::add(size(k), size(width - 1 - k)), high)) & 0xffff;
        },
        1 << (bits - 1));
    const Func least =
        least_of(site, "least", width, [&](const Expr& column) { return reinterpret<int>(beside(column)); });
    const Expr plain = by_channel(site, f32(plain_across(x, y) >> bits), 255.0F);
    const Func weighted =
        named(site, "weighted", step.is_repeatable ? select(least(x, y) < 0, row_sums(x, y), plain) : row_sums(x, y));
    return {named(site, "blurred", u8_sat(level_of(site, weighted))),
            {.gpu_rows = gpu_tile_rows / 2},
            [=, is_repeatable = step.is_repeatable](const Loops& loops) {
                loops.stage(staged, source);
                const Loops down = loops.first_pass(columns, source, 1);
                Loops across = loops;
                across.block = loops.share(weighted, loops.tile_samples, loops.tile_rows);
                // Unrolled sums share their loads, which fit the registers only row by row.
                if (Internal::is_const(width) && is_repeatable && !loops.uses_global_memory) {
                    across.block = {weighted, y};
                    across.block_rows = 1;
                }
                down.keep_in_registers(column_sums);
                across.keep_in_registers(row_sums);
                if (is_repeatable) {
                    down.keep_in_registers(plain_down);
                    down.keep_in_registers(least_down);
                    across.keep_in_registers(plain_across);
                    across.keep_in_registers(least);
                }
            }};
}

}  // namespace

StepFuncs define(const Site& site, const AlphaBlur& step) {
    return site.is_gpu() ? alpha_blur_on_gpu(site, step) : alpha_blur_on_cpu(site, step);
}

}  // namespace halation::generators

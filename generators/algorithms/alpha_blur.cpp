// A blur of RGBA bytes that weighs colour by alpha. Most of a cut-out or a screenshot is wholly opaque or wholly clear.
// The driver tells a CPU's kernel so, which then has only the plain blur to do, or nothing.
//
// Each pass gives the plain blur's sum where its window is opaque. Elsewhere it sums floats, which are the colours
// times alpha over 255, and alpha. Those sums cannot tell whether a window is opaque, since a clear pixel may have a
// tiny weight, so its least alpha is found beside them.
#include "algorithms/algorithms.h"
#include "driver/table.h"
#include "lowering/lowering.h"
#include "parts/runs.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

constexpr float per_white = 1.0F / 255;
static_assert(255 * per_white == 1, "an opaque pixel keeps its colour");

constexpr int sum_fraction_bits = SeparableFixed::fraction_bits;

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

Func premultiplied(const Site& site, const Func& bytes) {
    const Expr own = f32(bytes(site.x, site.y));
    const Expr alpha = site.is_gpu() ? f32(alpha_in(site, bytes, site.y)) : alpha_of(own);
    return named(site, "staged",
                 by_channel(site, ieee::multiply(site, own, ieee::multiply(site, alpha, per_white)), own));
}

/// The sum down an opaque column as a float, from that in fixed point.
Expr opaque_column(const Site& site, const Expr& sum) {
    return by_channel(site, ieee::multiply(site, f32(sum), 1.0F / (1 << sum_fraction_bits)), 255.0F);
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
        return (i16(byte(k)) + i16(byte(height - 1 - k))) << sum_fraction_bits;
    });
    const Func opaque_columns = named(site, "opaque_columns", select(least_columns(x, y) == 255, plain_down(x, y), -1));

    Func staged = premultiplied(site, source.samples);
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

/// Makes the updates of a Func only where `condition` holds, which is the same throughout a work-item's block.
Func only_where(const Func& sums, const Expr& condition) {
    for (int index = 0; index < sums.num_update_definitions(); ++index) {
        Internal::Definition update = sums.function().update(index);
        update.predicate() = update.predicate() && same_in_block(condition);
    }
    return sums;
}

/// A work-item first looks at the alpha under its block, and leaves out the blur that it does not need. Opaque colours
/// are whole numbers among the floats, so both row passes read the same local memory. There a column that is not opaque
/// has its sign bit set.
StepFuncs alpha_blur_on_gpu(const Site& site, const AlphaBlur& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height, line = y - site.first_row();
    constexpr int item_rows = 2;
    RunTile tile(site, item_rows, rgba * (step.is_repeatable ? 14 : 30));
    const auto extremes = [&](const std::string& name, const Expr& sample) {
        Func both(name);
        both(x, y) = Tuple(Int(32).max(), 0);
        both(x, y) = Tuple(min(both(x, y)[0], sample), max(both(x, y)[1], sample & Int(32).max()));
        return both;
    };

    const RDom below(0, tile.rows() + source.margin_rows(), "below");
    Func alphas =
        extremes("alphas", i32(source.words.value().words(x, site.first_row() + y * tile.rows() + below) >> 24));
    const FuncRef own_alphas = alphas(x / rgba, line / tile.rows());
    const Func staged = premultiplied(site, tile.floats());
    const auto byte = [&](const Expr& row) -> Expr { return tile.floats()(x, y + row); };
    const Func column_sums = only_where(
        folded_floats(site, "column_sums", step.column, height, [&](const Expr& row) { return staged(x, y + row); }),
        own_alphas[1] > 0 && (own_alphas[0] < 255 || !step.is_repeatable));
    const Func plain_down = only_where(folded_sum(site, "plain_down", step.plain.column, height / 2,
                                                  [&](const Expr& k) { return byte(k) + byte(height - 1 - k); }),
                                       own_alphas[1] == 255);
    const Func least_down = least_of(site, "least_down", height,
                                     [&](const Expr& row) { return source.words.value().words(x, y + row) >> 24; });
    const Expr marked = reinterpret<float>(reinterpret<std::uint32_t>(column_sums(x, y)) | u32(1) << 31);
    const Expr plain_column = opaque_column(site, rounded_products::total(plain_down(x, y)));
    const RunStage columns = tile.stage_of(
        "columns", named(site, "column",
                         step.is_repeatable ? opaque_select(least_down(x / rgba, y) == 255, plain_column, marked)
                                            : column_sums(x, y)));

    const auto alpha_bits = [&](const Expr& pixel, const Expr& row) {
        return reinterpret<int>(columns.samples(pixel * rgba + rgba - 1, row));
    };
    constexpr int run_pixels = gpu_run_samples / rgba;
    const RDom around(0, width + run_pixels - 1, 0, item_rows, "around");
    Func marks = extremes("marks", alpha_bits(x * run_pixels + around.x, site.first_row() + y * item_rows + around.y));
    const FuncRef own_marks = marks(x / gpu_run_samples, line / item_rows);
    const Expr needs_floats = own_marks[1] > 0 && (own_marks[0] < 0 || !step.is_repeatable);
    const auto size = [&](const Expr& column) { return abs(columns.samples(x + column * rgba, y)); };
    const Func row_sums = only_where(folded_floats(site, "row_sums", step.row, width, size), needs_floats);
    Func weighted("weighted");
    weighted(x, y) = 0;
    weighted(x, y) += level_of(site, row_sums);
    only_where(weighted, needs_floats);
    const auto plain_pair = [&](const Expr& k) {
        // This sum's last place is that of the fixed point.
        constexpr float high = 1 << (23 - sum_fraction_bits);
        return reinterpret<int>(ieee::add(ieee::add(size(k), size(width - 1 - k)), high)) & 0xffff;
    };
    const Func plain_across = only_where(
        folded_sum(site, "plain_across", step.plain.row, width / 2, plain_pair, 1 << (sum_fraction_bits - 1)),
        own_marks[1] >= std::bit_cast<int>(255.0F));
    const Func least = least_of(site, "least", width, [&](const Expr& column) { return alpha_bits(x + column, y); });
    const Expr plain = by_channel(site, plain_across(x, y) >> sum_fraction_bits, 255);
    return {
        tile.result("blurred", u8_sat(step.is_repeatable ? opaque_select(least(x / rgba, y) < 0, weighted(x, y), plain)
                                                         : weighted(x, y))),
        tile.tiling(), [=, is_repeatable = step.is_repeatable](const Loops& loops) mutable {
            const Loops down = tile.share(loops, columns, tile.rows());
            tile.by_row(loops);
            tile.load_words(down, tile.rows() + source.margin_rows());
            for (auto [both, block] : {std::pair(alphas, down.block), {marks, loops.block}}) {
                both.compute_at(block).bound_extent(x, 1).bound_extent(y, 1).update().never_partition_all();
            }
            down.keep_in_registers(column_sums);
            loops.keep_in_registers(row_sums);
            loops.keep_in_registers(weighted);
            if (is_repeatable) {
                down.keep_in_registers(plain_down);
                loops.keep_in_registers(plain_across);
                for (auto [pixels, each] : {std::pair(down, least_down), {loops, least}}) {
                    pixels.block_samples /= rgba;
                    pixels.keep_in_registers(each);
                }
            }
        }};
}

}  // namespace

StepFuncs define(const Site& site, const AlphaBlur& step) {
    return site.is_gpu() ? alpha_blur_on_gpu(site, step) : alpha_blur_on_cpu(site, step);
}

}  // namespace halation::generators

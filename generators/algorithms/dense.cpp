// Convolution with every weight of the kernel. A block of sums stays in registers while the taps go by, and the rows of
// the block share the samples that they load.
//
// Bytes use the narrowest lanes that the planner has shown to be enough. A GPU multiplies floats faster than integers,
// and gets the same results from them, since every sum is a whole number below 2^24.
#include "algorithms/algorithms.h"
#include "lowering/lowering.h"
#include "parts/runs.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

using Arithmetic = DenseFixed::Arithmetic;

constexpr int fraction_bits = SeparableFixed::fraction_bits;

Taps taps_on(const Func& staged, const OperandFunc& source, const Numbers& weights) {
    return {weights, source.window_width, source.window_height, staged, source.channels};
}

/// A CPU would spend much of so short a sum on its loop over the columns.
bool unrolls_all_taps(const Site& site) {
    return !site.is_gpu() && Internal::can_prove(site.source().window_width <= 3 && site.source().window_height <= 3);
}

/// `vectors` by `rows` of sums on a processor with 16 registers, and twice as wide with 32.
StepFuncs in_blocks(const Site& site, const Func& staged, const Func& sums, const Expr& result, int vectors, int rows) {
    return {
        named(site, "convolved", result),
        {.block_samples = site.lanes(sums.type()) * vectors * (site.has_32_registers() ? 2 : 1), .block_rows = rows},
        [staged, sums, source = site.source()](const Loops& loops) {
            loops.stage_by_strips(staged, source);
            loops.keep_in_registers(sums);
        }};
}

/// Sums of so few taps are faster straight from the words than from a stage in local memory.
std::optional<RunTile> runs_for_few_taps(const Site& site) {
    const bool has_few =
        takes_runs(site) && site.step.operands.front().x.size * site.step.operands.front().y.size <= 15;
    return has_few ? std::optional(RunTile(site, 8)) : std::nullopt;
}

StepFuncs in_runs_of(const Site& site, RunTile tile, const Func& sums, const Expr& result) {
    return {tile.result("convolved", result), tile.tiling(), [=, source = site.source()](const Loops& loops) {
                tile.load_words(loops, loops.block_rows + source.margin_rows());
                tile.by_row(loops).keep_in_registers(sums);
            }};
}

/// Whether it is a plain sum or mean of 3x3 floats, and the kernel is generated for a CPU that has multiply-adds.
bool is_known_3x3_box(const Site& site, const Dense& step) {
    const auto all_are = [&](double weight) { return std::ranges::count(step.weights, weight) == 9; };
    return site.binding.is_generated() && !site.is_gpu() && site.has_multiply_add() && !step.is_repeatable &&
           step.bias == 0 && site.step.operands.front().x.size == 3 && step.weights.size() == 9 &&
           (all_are(1) || all_are(1.0 / 9));
}

/// The mean of three floats, which for equal ones is that float, from the subnormal ones to the largest. Of each pair
/// of weights, which sums to 1, the smaller one's product is rounded by less than half of the sample's last place. The
/// multiply-add then rounds that error away. With weights of one half, an odd subnormal would be a tie.
Expr mean_of_three(const Site& site, const Lookup& cell) {
    const auto mix = [&](const Expr& a, float weight, const Expr& b) {
        return contracted(a, weight, ieee::multiply(site, b, 1 - weight));
    };
    return mix(mix(cell(0), 0.5F + 0x1p-24F, cell(2)), 2.0F / 3, cell(1));
}

/// The rows of a block share the sums along their windows' rows, and nothing is staged that is cheap to compute.
StepFuncs as_3x3_box(const Site& site, const Dense& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const bool is_mean = step.weights.front() != 1;
    const auto of_three = [&](const Lookup& cell) {
        return is_mean ? mean_of_three(site, cell) : ieee::add(ieee::add(cell(0), cell(2)), cell(1));
    };
    const Func staged = staged_as(site, source, Float(32));
    const Func rows =
        named(site, "rows", of_three([&](const Expr& column) { return staged(x + column * source.channels, y); }));
    const Func sums = named(site, "sums", of_three([&](const Expr& row) { return rows(x, y + row); }));
    return {named(site, "convolved", sums(x, y)),
            {.block_samples = site.lanes(Float(32)), .block_rows = is_mean || site.has_32_registers() ? 4 : 2},
            [=](const Loops& loops) {
                if (!source.is_cheap) {
                    loops.stage(staged, source);
                }
                for (auto [stage, margin] : {std::pair(rows, 2), {sums, 0}}) {
                    stage.compute_at(loops.block).bound_extent(x, loops.block_samples);
                    stage.bound_extent(y, loops.block_rows + margin).vectorize(x).unroll(y);
                }
            }};
}

/// What follows the sum is one multiplication, which every backend rounds alike. The planner has tried it at each of
/// the 255 steps.
Expr scaled_to_byte(const Site& site, const DenseFixed& step, const Expr& sum) {
    return truncated_to_byte(site, strict_float(f32(sum) * site.number(step.scale, Float(32))));
}

/// Each product is rounded to 8.6 fixed point, as pmulhrsw does it. A CPU lowers a sample by 128 and puts it into the
/// high byte of a lane, which takes x86 one instruction if the lanes may be in its own order.
StepFuncs with_rounded_products(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const std::optional<RunTile> runs = runs_for_few_taps(site);
    const Func staged = runs ? runs->floats() : staged_as(site, source, site.is_gpu() ? Float(32) : UInt(8));
    const Lookup weight = site.table(step.weights, site.is_gpu() ? Float(32) : Int(16));
    const bool is_unrolled = unrolls_all_taps(site);
    const bool unpacks = site.is_x86();
    Func sums("sums");
    sums(x, y) = site.is_gpu() ? ieee::add(site.number(step.offset, Float(32)), rounded_products::zero)
                               : site.number(step.offset_of_lowered, Int(16));
    in_runs(source.window_width, source.window_height, [&](const Expr& column, const Expr& row) {
        const Expr sample = staged(x + column * source.channels, y + row);
        const Expr factor = weight(row * source.window_width + column);
        if (site.is_gpu()) {
            sums(x, y) = rounded_products::add(sums(x, y), sample, factor * (1 << (15 - DenseFixed::weight_bits)));
            return;
        }
        const Expr lowered = sample ^ u8(0x80), high = i16(unpacks ? unpacked(u8(0), lowered) : u16(lowered) << 8);
        sums(x, y) += rounded_product(site, high, factor);
    });
    const Expr level = u8_sat((site.is_gpu() ? rounded_products::total(sums(x, y)) : sums(x, y)) >> fraction_bits);
    if (runs) {
        return in_runs_of(site, *runs, sums, level);
    }
    Func levels = named(site, "levels", unpacks ? in_order(level, 2) : level);
    return {named(site, "convolved", levels(x, y)),
            {.block_samples = 2 * site.lanes(Int(16)),
             .block_rows = 4,
             .cases = is_unrolled ? with_usual_channels(source) : std::vector<Expr>()},
            [=](const Loops& loops) mutable {
                loops.stage(staged, source);
                loops.keep_in_registers(sums);
                if (is_unrolled) {
                    sums.update().unroll(sums.rvars()[1]);
                }
                if (unpacks) {
                    levels.compute_at(loops.block).vectorize(x).unroll(y);
                    levels.bound_extent(x, loops.block_samples).bound_extent(y, loops.block_rows);
                }
            }};
}

Expr divided_to_byte(const Site& site, const DenseFixed& step, const Expr& sum) {
    if (step.arithmetic == Arithmetic::plain16) {
        return u8_sat(sum);
    }
    const Expr high = u16(widening_mul(u16(max(sum, 0)), site.number(step.multiplier, UInt(16))) >> 16);
    return u8_sat(i16(high >> site.number(step.shift, UInt(16))));
}

StepFuncs in_16_bits(const Site& site, const DenseFixed& step) {
    const Func staged = staged_as(site, site.source(), UInt(8));
    const Func sums =
        weighted_sum(site, "sums", taps_on(staged, site.source(), step.weights), site.number(step.offset, Int(16)));
    StepFuncs made = in_blocks(site, staged, sums, divided_to_byte(site, step, sums(site.x, site.y)), 2, 4);
    made.tiling.block_samples = 2 * site.lanes(Int(16));
    return made;
}

/// NEON widens, multiplies and adds in one instruction, whose factors are half as wide as the sums and both signed. So
/// for sums of 16 bits, the samples are lowered by 128.
StepFuncs with_widening_products(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const bool is_wide = step.arithmetic == Arithmetic::scaled32;
    const Func staged = staged_as(site, source, UInt(8));
    const Lookup weight = site.table(step.weights, Int(16));
    Func sums("sums");
    sums(x, y) = is_wide ? site.number(step.offset, Int(32)) : i16(site.number(step.offset_of_lowered, Int(32)));
    in_runs(source.window_width, source.window_height, [&](const Expr& column, const Expr& row) {
        const Expr sample = staged(x + column * source.channels, y + row);
        const Expr factor = weight(row * source.window_width + column);
        sums(x, y) += is_wide ? widening_mul(i16(sample), factor) : widening_mul(i8(sample ^ u8(0x80)), i8(factor));
    });
    return in_blocks(site, staged, sums, (is_wide ? scaled_to_byte : divided_to_byte)(site, step, sums(x, y)), 2, 4);
}

/// Each sample of every other row is staged in one word with the one below it, so that one multiply-add takes two taps.
/// The word is as wide as the sums. An odd output row uses the words of the row above it, with the weights moved down
/// by one, so a block loads half as many as it has rows.
StepFuncs in_pairs(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const Var parity("parity");
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height, top = site.first_row();
    const Lookup weight = site.table(step.weights, Int(16));
    const int half = step.arithmetic == Arithmetic::scaled32 ? 16 : 8;

    Func pairs("pairs"), pair_weights("pair_weights"), sums("sums");
    const auto byte = [&](const Expr& row) { return source.prefetching(source.samples(x, source.held_row(row)), row); };
    pairs(x, y) = pair_of(byte(top + 2 * y), byte(top + 2 * y + 1), 2 * half);
    const auto weight_in = [&](const Expr& row) {
        const Expr own = select(row >= 0 && row < height, weight(clamp(row, 0, height - 1) * width + x), 0);
        return u32(cast(UInt(half), own));
    };
    // Narrow pairs are stored twice, since only a whole word is loaded into all lanes without a shuffle.
    const Expr both = weight_in(2 * y - parity) | weight_in(2 * y + 1 - parity) << half;
    pair_weights(parity, x, y) = half == 8 ? both | both << 16 : both;
    sums(x, y) = site.number(step.offset, Int(2 * half));
    const auto add = [&](const Expr& column, const Expr& pair) {
        sums(x, y) +=
            dot_of_pairs(pairs(x + column * source.channels, y / 2 + pair), pair_weights(y % 2, column, pair));
    };
    const Expr count = Internal::simplify(height / 2 + 1);
    if (is_small_constant(height)) {
        const RDom tap(0, count, 0, width, "tap");
        add(tap.y, tap.x);
    } else {
        const RDom tap(0, 2, 0, width, 0, count / 2, "tap"), rest(0, 1, 0, width, 0, count % 2, "rest");
        add(tap.y, 2 * tap.z + tap.x);
        add(rest.y, unsafe_promise_clamped(count - 1 + rest.z + rest.x, 0, count - 1));
    }

    const int lanes = site.lanes(pairs.type());
    const bool is_unrolled = unrolls_all_taps(site);
    return {named(site, "convolved", (half == 16 ? scaled_to_byte : divided_to_byte)(site, step, sums(x, y - top))),
            {.block_samples = std::min(least_call_samples / 2, lanes * (site.has_32_registers() ? 4 : 2)),
             .block_rows = 4,
             .row_tail = RowTail::none,
             .tile_samples = usual_tile_samples(source, pairs.type()),
             .cases = is_unrolled ? with_usual_channels(source) : std::vector<Expr>()},
            [=](const Loops& loops) mutable {
                pair_weights.compute_root().bound(parity, 0, 2).bound(x, 0, width).bound(y, 0, count);
                pair_weights.unroll(parity).never_partition_all();
                pairs.store_at(loops.tile).compute_at(loops.strip).align_storage(x, lanes).never_partition(y);
                pairs.vectorize(x, 64, loops.tail);
                loops.keep_in_registers(sums);
                if (is_unrolled) {
                    sums.update().unroll(sums.rvars()[1]);
                }
            }};
}

/// The sums of a kernel of bytes, four taps of a column at a time. `quad(x, row)` is the word of the samples from an
/// even row down. An odd output row uses the samples of the row above it, with the weights moved down by one.
/// Rows count from the call's first, so that their parity is known in each block.
Func quad_sums(const Site& site, const DenseFixed& step, const Expr& start,
               const std::function<Expr(Expr, Expr, Expr, Expr)>& add_products) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Lookup weights = site.table(step.quads, UInt(32));
    const RDom tap(0, source.window_width, 0, source.window_height / 4 + 1, "tap");
    Func sums("sums");
    sums(x, y) = start;
    sums(x, y) = add_products(sums(x, y), x + tap.x * source.channels, tap.y,
                              weights((tap.y * source.window_width + tap.x) * 2 + y % 2));
    return sums;
}

/// Each sample of every other row is staged with the three below it.
StepFuncs in_quads_on_cpu(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr top = site.first_row();
    // On x86 just one factor is signed, and on Arm both or neither. To be signed, a sample is lowered by 128.
    const bool has_signed_weights = step.bytes == DenseFixed::Bytes::as_signed;
    const bool lowers = has_signed_weights != site.is_x86();

    Func quads("sample_quads");
    const auto byte = [&](int below) {
        const Expr row = top + 2 * y + below, sample = source.samples(x, source.held_row(row));
        return (below < 2 ? sample : source.prefetching(sample, row)) ^ u8(lowers ? 0x80 : 0);
    };
    quads(x, y) = word_of({byte(0), byte(1), byte(2), byte(3)});
    const Func sums = quad_sums(site, step, site.number(lowers ? step.offset_of_lowered : step.offset, Int(32)),
                                [&](const Expr& sum, const Expr& column, const Expr& quad, const Expr& weights) {
                                    const Expr samples = quads(column, y / 2 + 2 * quad);
                                    const Expr factors = has_signed_weights ? i32(weights) : weights;
                                    return !lowers         ? dot_of_quads(sum, samples, factors)
                                           : site.is_x86() ? dot_of_quads(sum, factors, i32(samples))
                                                           : dot_of_quads(sum, i32(samples), factors);
                                });
    return {named(site, "convolved", scaled_to_byte(site, step, sums(x, y - top))),
            {.block_samples = 4 * site.lanes(Int(32)),
             .block_rows = 4,
             .row_tail = RowTail::none,
             .tile_samples = usual_tile_samples(source, UInt(32))},
            [=](const Loops& loops) mutable {
                quads.store_at(loops.tile)
                    .compute_at(loops.strip)
                    .vectorize(loops.x, loops.lanes(UInt(8)), loops.tail)
                    .align_storage(loops.x, loops.lanes(Int(32)))
                    .never_partition_all();
                loops.keep_in_registers(sums, false);
            }};
}

/// For a GPU, which has the quads of every fourth row. Those of the rows between are halves of two.
Expr add_quad(const Site& site, const DenseFixed& step, const Expr& sum, const Expr& upper, const Expr& lower,
              const Expr& weights) {
    // As two shifts, Clang would make this an instruction that Oclgrind lacks.
    const Expr between =
        Internal::Call::make(UInt(32), "upsample", {u16(lower), u16(upper >> 16)}, Internal::Call::PureExtern);
    return dot_of_quads(sum, select(site.y % 4 < 2, upper, between),
                        step.bytes == DenseFixed::Bytes::as_signed ? i32(weights) : weights);
}

/// The quads are made once, from four rows of words.
StepFuncs in_quads_and_runs(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    const Expr top = site.first_row();
    RunTile tile(site, site.step.operands.front().y.size <= 5 ? 8 : 4);
    const int count = tile.rows() / 4 + site.step.operands.front().y.size / 4 + 1;
    const Expr quad = sum_of(4, [&](int row) { return u32(tile.bytes()(x, top + 4 * y + row)) << 8 * row; });
    Func transposed = named(site, "transposed", quad);
    const RunStage quads = tile.stage_of("sample_quads", transposed);
    const Func sums = quad_sums(site, step, site.number(step.offset, Int(32)),
                                [&](const Expr& sum, const Expr& column, const Expr& first, const Expr& weights) {
                                    return add_quad(site, step, sum, quads.samples(column, y / 4 + first),
                                                    quads.samples(column, y / 4 + first + 1), weights);
                                });
    return {tile.result("convolved", scaled_to_byte(site, step, sums(x, y - top))), tile.tiling(),
            [=](const Loops& loops) mutable {
                const Loops down = tile.share(loops, quads, count);
                tile.load_words(down, 4 * count);
                down.keep_block(transposed);
                tile.by_row(loops).keep_in_registers(sums);
            }};
}

/// Local memory holds its bytes column by column, so a word of it is a quad.
StepFuncs in_quads_on_gpu(const Site& site, const DenseFixed& step) {
    const Var &x = site.x, &y = site.y;
    OperandFunc source = site.source();
    const Expr top = site.first_row();
    constexpr int rows = 2 * gpu_tile_rows;
    const Func staged = named(site, "staged", source.samples(x, y + top));
    const Func sums = quad_sums(site, step, site.number(step.offset, Int(32)),
                                [&](const Expr& sum, const Expr& column, const Expr& quad, const Expr& weights) {
                                    const Expr upper = word_at(staged(column, y / rows * rows), y % rows / 4 + quad);
                                    const Expr lower =
                                        word_at(staged(column, y / rows * rows + 4), y % rows / 4 + quad);
                                    return add_quad(site, step, sum, upper, lower, weights);
                                });
    source.window_height = source.window_height / 4 * 4 + 3;
    return {named(site, "convolved", scaled_to_byte(site, step, sums(x, y - top))),
            {.gpu_rows = rows},
            [=](const Loops& loops) {
                loops.stage(staged, source);
                loops.keep_in_registers(sums);
            }};
}

}  // namespace

StepFuncs define(const Site& site, const Dense& step) {
    if (is_known_3x3_box(site, step)) {
        return as_3x3_box(site, step);
    }
    const OperandFunc& source = site.source();
    const Expr sample = cast(site.type(), source.samples(site.x, site.y));
    const Func staged = site.is_gpu() || source.is_in_memory
                            ? staged_as(site, source, site.type())
                            : named(site, "staged", source.prefetching(sample, site.y));
    const Func sums = (step.is_repeatable ? repeatable_sum : weighted_sum)(
        site, "sums", taps_on(staged, site.source(), step.weights), cast(site.type(), 0));
    const Expr sum = sums(site.x, site.y);
    return in_blocks(
        site, staged, sums,
        step.snap.is_on() ? snapped(site, step.snap, staged, sum) : ieee::add(sum, site.number(step.bias, site.type())),
        2, 4);
}

StepFuncs define(const Site& site, const DenseFixed& step) {
    if (step.arithmetic == Arithmetic::rounded16) {
        return with_rounded_products(site, step);
    }
    // A GPU reads four rows as one word, which only a tile in local memory is laid out for.
    const bool has_quads = site.is_gpu() ? !site.uses_global_memory
                                         : site.target.features_any_of({Target::AVX512_Zen4, Target::ARMDotProd});
    if (step.bytes != DenseFixed::Bytes::no && has_quads) {
        // Past 7x7, a run's sums would be too long to unroll.
        const bool has_runs = takes_runs(site) && step.weights.size() <= 49;
        return (has_runs ? in_quads_and_runs : site.is_gpu() ? in_quads_on_gpu : in_quads_on_cpu)(site, step);
    }
    if (!site.is_gpu()) {
        // Staging pairs of bytes pays where there is an instruction for them, unless few weights are left without the
        // zeros.
        const bool is_sparse =
            site.binding.is_generated() && std::ssize(step.weights) - std::ranges::count(step.weights, 0) <= 6;
        if (site.target.arch == Target::ARM && (!is_sparse || step.arithmetic == Arithmetic::scaled32)) {
            return with_widening_products(site, step);
        }
        return step.arithmetic == Arithmetic::scaled32 || (site.target.has_feature(Target::SSE41) && !is_sparse)
                   ? in_pairs(site, step)
                   : in_16_bits(site, step);
    }
    const std::optional<RunTile> runs = runs_for_few_taps(site);
    const Func staged = runs ? runs->floats() : staged_as(site, site.source(), Float(32));
    const Func sums =
        exact_sum(site, "sums", taps_on(staged, site.source(), step.weights), site.number(step.offset, Float(32)));
    const Expr sum = sums(site.x, site.y);
    const Expr level =
        step.arithmetic == Arithmetic::plain16 ? truncated_to_byte(site, sum) : scaled_to_byte(site, step, sum);
    return runs ? in_runs_of(site, *runs, sums, level) : in_blocks(site, staged, sums, level, 1, 1);
}

}  // namespace halation::generators

// Statistics of a whole image, in two steps: one for each group of rows, which threads can share and which never needs
// the whole image in memory, and one that joins the groups. Samples that are not finite do not count.
#include <limits>

#include "algorithms/algorithms.h"

namespace halation::generators {
namespace {

constexpr float largest = std::numeric_limits<float>::max();

/// Their outputs are too small for vectors.
Tiling single_samples() {
    return {.block_samples = 1, .gpu_rows = 1};
}

/// Both stages of a Func of (x) that reduces the rows of the partial results.
void reduce_rows(const Loops& loops, Func totals, const RDom& rows) {
    totals.compute_root();
    if (loops.is_gpu()) {
        const Var item("item");
        totals.gpu_tile(loops.x, item, 64, TailStrategy::GuardWithIf)
            .update()
            .gpu_tile(loops.x, item, 64, TailStrategy::GuardWithIf)
            .never_partition_all();
    } else {
        totals.update().reorder(loops.x, rows).vectorize(loops.x, loops.lanes(Float(32)), TailStrategy::GuardWithIf);
    }
}

}  // namespace

StepFuncs define(const Site& site, const PartialRanges& /*step*/) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    constexpr int lanes = PartialRanges::lanes;
    const Expr samples = source.width * source.channels;

    Func columns("columns"), least("least");
    const RDom down(0, PartialRanges::rows, "down"), across(0, divide_up(samples, lanes), "across");
    const Expr sample = source.samples(x, y * PartialRanges::rows + down);
    const auto counted = [&](const Expr& value) { return select(ieee::is_finite(sample), value, largest); };
    columns(x, y) = Tuple(largest, largest);
    columns(x, y) =
        Tuple(ieee::minimum(counted(sample), columns(x, y)[0]), ieee::minimum(counted(-sample), columns(x, y)[1]));
    const FuncRef column = columns(min(x % lanes + across * lanes, samples - 1), y);
    least(x, y) = largest;
    least(x, y) = min(least(x, y), select(x < lanes, column[0], column[1]));
    return {named(site, "ranges", least(x, y)), single_samples(), [=](const Loops& loops) mutable {
                least.compute_at(loops.block).update().never_partition_all();
                if (loops.is_gpu()) {
                    columns.compute_at(least, across).update().never_partition_all();
                    return;
                }
                const int vector = loops.lanes(Float(32));
                columns.compute_at(loops.strip)
                    .vectorize(x, vector, TailStrategy::GuardWithIf)
                    .update()
                    .reorder(x, down)
                    .vectorize(x, vector, TailStrategy::GuardWithIf);
            }};
}

StepFuncs define(const Site& site, const SampleRange& /*step*/) {
    const Var& x = site.x;
    constexpr int lanes = PartialRanges::lanes;
    Func by_lane("by_lane"), least("least");
    const RDom groups(0, site.source().height, "groups"), lane(0, lanes, "lane");
    by_lane(x) = largest;
    by_lane(x) = min(by_lane(x), site.source().samples(x, groups));
    least(x) = largest;
    least(x) = min(least(x), by_lane(clamp(x, 0, 1) * lanes + lane));
    return {named(site, "range", select(x == 0, least(x), -least(x))), single_samples(),
            [=](const Loops& loops) mutable {
                reduce_rows(loops, by_lane.bound(x, 0, 2 * lanes), groups);
                least.compute_at(loops.block);
            }};
}

StepFuncs define(const Site& site, const PartialHistograms& /*step*/) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    constexpr int bins = PartialHistograms::bins;
    // Neighbours count in different copies, so that they do not wait for one another where the image is flat.
    constexpr int copies = 4;
    const Var copy("copy");

    Func counts("counts");
    const RDom pixel(0, source.width, 0, PartialHistograms::rows, "pixel");
    Func bits_of("bits");
    bits_of(x, y) = reinterpret<int32_t>(abs(source.samples(x, y)));
    const Expr bits = bits_of(pixel.x, y * PartialHistograms::rows + pixel.y);
    counts(copy, x, y) = u32(0);
    counts(pixel.x % copies, clamp(bits / (1 << PartialHistograms::dropped_bits), 0, bins), y) += u32(1);
    return {
        named(site, "histograms", sum_of(copies, [&](int each) { return counts(each, x, y); })), single_samples(),
        [=](const Loops& loops) mutable {
            counts.bound(copy, 0, copies).bound(x, 0, bins + 1);
            if (!loops.is_gpu()) {
                counts.compute_at(loops.strip).vectorize(copy).update().never_partition_all();
                return;
            }
            // Halide finds the atomic addition only behind a simple address. Otherwise it compares and swaps in a loop.
            bits_of.compute_at(counts, pixel.y);
            const RVar item("item");
            loops.launch_over(counts.compute_root(), y);
            counts.update().atomic().split(pixel.x, pixel.x, item, gpu_tile_samples).reorder(pixel.y, item, pixel.x, y);
            counts.update().gpu_threads(item).gpu_blocks(pixel.x, y).never_partition_all();
        }};
}

StepFuncs define(const Site& site, const Quantile& step) {
    const Var& x = site.x;
    constexpr int bins = PartialHistograms::bins;
    Func counts("counts"), total("total"), scan("scan");
    const RDom groups(0, site.source().height, "groups"), bin(0, bins, "bin");
    // An image has up to 2^32 pixels, one more than a u32 can count.
    counts(x) += i64(site.source().samples(x, groups));
    total() += counts(bin);

    const Expr bin_top = reinterpret<float>(min((bin + 1) << PartialHistograms::dropped_bits, 0x7f7fffff));
    const Expr wanted = total() * i64(site.number(step.share, Float(32)) * 65536) / 65536;
    scan() = Tuple(i64(0), 0.0F, 0.0F);
    const Expr counted = scan()[0], quantile = scan()[1], highest = scan()[2];
    scan() = Tuple(counted + counts(bin), select(counted < wanted, bin_top, quantile),
                   select(counts(bin) > 0, bin_top, highest));
    return {named(site, "levels", select(x == 0, quantile, highest)), single_samples(),
            [=](const Loops& loops) mutable {
                reduce_rows(loops, counts.bound(x, 0, bins), groups);
                total.compute_at(loops.block);
                scan.compute_at(loops.block);
            }};
}

}  // namespace halation::generators

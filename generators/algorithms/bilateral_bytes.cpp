// The bilateral filter of bytes, in 16-bit lanes. Two pixels have the same weight for each other, so it is worked out
// once and kept for the rows below. One multiply-add then takes a cell and the cell opposite it.
#include "algorithms/algorithms.h"
#include "lowering/lowering.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

/// With its margin, this fills whole blocks.
constexpr int tile_pixels = 240;
/// Room for that, and for what rounding to blocks adds. It is an odd number of cache lines.
constexpr int stored_pixels = 352;

/// 2^(-16 x), both with 15 fraction bits, as a polynomial for 2^-x that is squared four times. It is off by up to 0.1%
/// and half a unit.
Expr falling_power(const Site& site, const Expr& x) {
    Expr power = i16(221);
    for (const int term : {-1737, 7839, -22706, 32767}) {
        power = rounded_product(site, power, x) + i16(term);
    }
    for (int turn = 0; turn < 4; ++turn) {
        power = rounded_product(site, power, power);
    }
    return power;
}

}  // namespace

StepFuncs bilateral_of_bytes(const Site& site, const Bilateral& step) {
    const Var &x = site.x, &y = site.y;
    const Var channel("channel"), pair("pair");
    const int colours = step.fixed_colours;
    const Expr radius = site.source().window_width / 2, pairs = site.integer(step.cell_count) / 2;
    const Lookup cells = site.table(step.cells, Int(32));
    // In all of these but the last, x counts pixels.
    Func planes("planes"), exponents("spatial_exponents"), weights("weights"), sums("sums"), means("means");
    planes(x, channel, y) = i16(site.source().samples(x * colours + channel, y));

    // The cells are symmetric and in the order of reading, so those after the centre stand for all pairs. The weight of
    // a pair is kept at the top left of its two pixels.
    const auto near = [&](const Expr& offset) { return unsafe_promise_clamped(offset, 0, radius); };
    const auto offset = [&](const Expr& index, int axis) { return cells(2 * (pairs + 1 + index) + axis) - radius; };
    const Expr distance = sum_of(colours, [&](int each) {
        return abs(planes(x + near(max(-offset(pair, 0), 0)), each, y) -
                   planes(x + near(max(offset(pair, 0), 0)), each, y + near(offset(pair, 1))));
    });
    const Expr raised = min(distance, site.number(step.farthest, UInt(16))) * site.number(step.whole_scale, UInt(16));
    const Expr root = i16(min(u16(widening_mul(raised, site.number(step.fine_scale, UInt(16))) >> 16), 32767));
    exponents(pair) = i16(min(site.table(step.exponents, Float(32))(pairs + 1 + pair) * -2048 + 0.5F, 32767));
    weights(x, pair, y) = falling_power(site, saturating_add(rounded_product(site, root, root), exponents(pair)));

    // A disk has an even number of pairs.
    const RDom turn(0, 2, 0, pairs / 2, "turn");
    const Expr each = 2 * turn.y + turn.x;
    const Expr dx = offset(each, 0), dy = offset(each, 1);
    const Expr both = unpacked(weights(x + near(radius + min(dx, 0)), each, y + radius),
                               weights(x + near(radius - max(dx, 0)), each, y + near(radius - dy)));
    const auto sample = [&](int sign, int colour) {
        return planes(x + unsafe_promise_clamped(radius + sign * dx, 0, 2 * radius), colour,
                      y + unsafe_promise_clamped(radius + sign * dy, 0, 2 * radius));
    };
    std::vector<Expr> terms, results;
    terms.reserve(colours + 1);
    for (int colour = 0; colour < colours; ++colour) {
        terms.push_back(dot_of_pairs(unpacked(sample(1, colour), sample(-1, colour)), both));
    }
    terms.push_back(dot_of_pairs(both, u32(0x10001)));
    sums(x, y) = Tuple(std::vector<Expr>(terms.size(), 0));
    sums(x, y) += Tuple(terms);
    constexpr int one = 1 << 15;
    const Expr share = ieee::divide(1.0F, f32(in_order(sums(x, y)[colours]) + one));
    results.reserve(colours);
    for (int colour = 0; colour < colours; ++colour) {
        const Expr centre = i32(planes(x + radius, colour, y + radius));
        results.push_back(ieee::multiply(site, f32(in_order(sums(x, y)[colour]) + centre * one), share));
    }
    means(x, channel, y) = mux(channel, results);
    Func joined = named(site, "joined", means(x / colours, x % colours, y));

    const int lanes = site.lanes(Int(16));
    return {
        named(site, "smoothed", joined(x, y)),
        {.block_samples = 32, .tile_samples = tile_pixels * colours},
        [=](const Loops& loops) mutable {
            const Var lane("lane"), colour("colour");
            exponents.compute_root();
            // With constant strides, a cell's addresses take few instructions.
            planes.compute_at(loops.tile).bound(channel, 0, colours).bound_storage(x, stored_pixels);
            planes.split(x, x, lane, lanes, loops.tail).reorder(lane, channel, x).vectorize(lane).unroll(channel);
            planes.never_partition(y);
            weights.store_at(loops.tile).compute_at(loops.strip).fold_storage(y, Bilateral::most_byte_radius + 1);
            weights.bound_storage(x, stored_pixels).vectorize(x, 64, TailStrategy::RoundUp).never_partition_all();
            means.compute_at(loops.strip).hoist_storage(loops.tile).bound(channel, 0, colours).never_partition_all();
            means.split(x, x, lane, colours == 1 ? 2 * lanes : lanes, TailStrategy::RoundUp).reorder(lane, channel, x);
            means.vectorize(lane).unroll(channel);
            // In registers they would leave none for the samples, and each vector would pay for its addresses.
            const int block = colours == 1 ? 2 * lanes : lanes;
            sums.compute_at(loops.strip).hoist_storage(loops.tile).bound_storage(x, stored_pixels);
            sums.vectorize(x, block, TailStrategy::RoundUp).never_partition_all();
            sums.update().reorder(turn.x, x, turn.y).vectorize(x, block, TailStrategy::RoundUp).unroll(turn.x);
            sums.update().never_partition_all();
            joined.compute_at(loops.strip).hoist_storage(loops.tile).align_bounds(x, colours).never_partition_all();
            joined.split(x, x, colour, colours, TailStrategy::RoundUp).unroll(colour);
            joined.vectorize(x, loops.lanes(Float(32)), TailStrategy::RoundUp);
        }};
}

}  // namespace halation::generators

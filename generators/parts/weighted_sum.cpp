#include "parts/weighted_sum.h"

#include <algorithm>
#include <bit>

#include "parts/arithmetic.h"

namespace halation::generators {
namespace {

/// Up to this many known weights, a sum is written out without its zeros.
constexpr int most_written_taps = 25;

bool is_sparse(const Site& site, const Taps& taps) {
    const auto zeros = std::ranges::count(taps.weights, 0);
    return site.binding.is_generated() && zeros > 0 && std::ssize(taps.weights) - zeros <= most_written_taps;
}

Func written_out(const Site& site, const std::string& name, const Taps& taps, const Expr& start) {
    Expr total = start;
    for (int cell = 0; cell < std::ssize(taps.weights); ++cell) {
        const Expr sample =
            cast(start.type(), taps.samples(site.x + cell % taps.width * taps.channels, site.y + cell / taps.width));
        total =
            taps.weights[cell] == 0 ? total : total + sample * Internal::make_const(start.type(), taps.weights[cell]);
    }
    Func sums(name);
    sums(site.x, site.y) = total;
    return sums;
}

/// A domain whose variables have these names, from the innermost on.
RDom domain_of(const std::vector<std::pair<std::string, Expr>>& extents) {
    std::vector<Internal::ReductionVariable> variables;
    variables.reserve(extents.size());
    for (const auto& [name, extent] : extents) {
        variables.push_back({name, 0, extent});
    }
    return RDom(Internal::ReductionDomain(variables));
}

/// The order of the cells is the same whether the sides are constants or arguments.
void in_fixed_runs(const Expr& width, const Expr& height, const std::function<void(Expr, Expr)>& add, int longest_run) {
    Expr left = height;
    for (const int length : longest_run == 4 ? std::vector{4, 3, 2, 1} : std::vector{longest_run, 4, 1}) {
        const Expr runs = Internal::simplify(left / length);
        if (!Internal::is_const_zero(runs)) {
            const RDom tap = domain_of({{"row", length}, {"column", width}, {"run", runs}});
            add(tap.y, unsafe_promise_clamped(height - left + length * tap.z + tap.x, 0, height - 1));
        }
        left = left % length;
    }
}

Func summed(const Site& site, const std::string& name, const Taps& taps, const Expr& start,
            decltype(&in_runs) visit_cells, const std::function<Expr(Expr, Expr, Expr)>& add_product) {
    const Var &x = site.x, &y = site.y;
    const Lookup weight = taps.given.defined() ? Lookup([&](const Expr& tap) { return Expr(taps.given(tap, 0)); })
                                               : site.table(taps.weights, start.type());
    Func sums(name);
    sums(x, y) = start;
    const auto add = [&](const Expr& column, const Expr& row) {
        const Expr own = weight(row * taps.width + column), sum = sums(x, y);
        const Expr more = add_product(sum, cast(start.type(), taps.samples(x + column * taps.channels, y + row)), own);
        sums(x, y) = taps.given.defined() ? select(ieee::equal(own, cast(own.type(), 0)), sum, more) : more;
    };
    if (taps.skipped.defined()) {
        const bool is_row = Internal::is_const_one(taps.height);
        const Expr length = is_row ? taps.width : taps.height, skipped = clamp(taps.skipped, 0, length / 2);
        // A GPU's stages have the size of the whole window, so it goes through that.
        const Expr count = site.is_gpu() ? length : length - 2 * skipped;
        const auto add_tap = [&](const Expr& column, const Expr& row) {
            const Expr tap =
                site.is_gpu() ? column + row : unsafe_promise_clamped(skipped + column + row, 0, length - 1);
            const Expr sample = is_row ? taps.samples(x + tap * taps.channels, y) : taps.samples(x, y + tap);
            const Expr counts = !site.is_gpu() ? Internal::const_true() : tap >= skipped && tap < length - skipped;
            sums(x, y) = add_product(sums(x, y), select(counts, cast(start.type(), sample), 0), weight(tap));
        };
        visit_cells(is_row ? count : 1, is_row ? 1 : count, add_tap, taps.longest_run);
    } else if (taps.is_unrolled_row) {
        in_runs(
            1, taps.width, [&](const Expr& /*only*/, const Expr& column) { add(column, 0); }, taps.longest_run);
    } else {
        visit_cells(taps.width, taps.height, add, taps.longest_run);
    }
    return sums;
}

}  // namespace

void in_runs(const Expr& width, const Expr& height, const std::function<void(Expr, Expr)>& add, int longest_run) {
    if (is_small_constant(height)) {
        const RDom tap = domain_of({{"row", Internal::simplify(height)}, {"column", width}});
        add(tap.y, tap.x);
        return;
    }
    in_fixed_runs(width, height, add, longest_run);
}

Func weighted_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start) {
    // Floats keep their zeros, which carry a NaN to all of its window.
    if (start.type().is_int() && is_sparse(site, taps)) {
        return written_out(site, name, taps, start);
    }
    // LLVM would reorder plain additions differently for each row of a block, and a row's result would then depend on
    // where its band starts. It leaves chains of fused multiply-adds in order.
    if (start.type().is_float() && !site.is_gpu() && !site.has_multiply_add()) {
        return repeatable_sum(site, name, taps, start);
    }
    return summed(site, name, taps, start, in_runs,
                  [](const Expr& sum, const Expr& sample, const Expr& weight) { return sum + sample * weight; });
}

Func exact_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start) {
    return summed(site, name, taps, start, in_runs, [](const Expr& sum, const Expr& sample, const Expr& weight) {
        return ieee::multiply_add(weight, sample, sum);
    });
}

Expr rounded_product(const Machine& machine, const Expr& a, const Expr& b) {
    return machine.is_x86() ? i16(rounding_shift_right(widening_mul(a, b), 15)) : rounding_mul_shift_right(a, b, 15);
}

Expr rounded_products::add(const Expr& sum, const Expr& sample, const Expr& weight) {
    return ieee::multiply_add(sample, f32(weight) * 0x1p-9F + 0x1p-18F, sum);
}

Expr rounded_products::total(const Expr& sum) {
    return reinterpret<int32_t>(sum) - std::bit_cast<int32_t>(zero);
}

Func folded_sum(const Site& site, const std::string& name, const Numbers& weights, const Expr& radius,
                const Lookup& pair, int start, const Expr& centre) {
    const Var &x = site.x, &y = site.y;
    const Lookup weight = site.table(weights, Int(16));
    // An inner loop of one turn is the one that gets unrolled, unless there are so few taps that all can be.
    const bool is_short = is_small_constant(radius + 1);
    const bool starts_at_centre = is_short && centre.defined() && !Internal::can_prove(radius == 0);
    const Expr count = Internal::simplify(radius + (starts_at_centre ? 0 : 1));
    const RDom tap(0, is_short ? count : 1, 0, is_short ? 1 : count, "tap");
    const Expr k = tap.x + tap.y;
    Func sums(name);
    if (pair(k).type().is_float()) {
        sums(x, y) = rounded_products::zero;
        sums(x, y) = rounded_products::add(sums(x, y), pair(k), weight(k));
        return sums;
    }
    const auto product = [&](const Expr& samples, const Expr& factor) {
        if (site.is_x86() && !site.target.has_feature(Target::SSE41)) {
            // SSE2 has no rounded product. But twice each factor fits a u16, and their high product has one bit too
            // many.
            return i16(rounding_halving_add(mul_shift_right(u16(samples) << 1, u16(factor) << 1, 16), u16(0)));
        }
        return site.is_gpu() ? (samples * factor + (1 << 14)) >> 15 : rounded_product(site, samples, factor);
    };
    // A weight of 1 has no i16. One unit less rounds to the same, since a sample is below 2^14.
    const Expr first = cast(pair(k).type(), start);
    sums(x, y) = starts_at_centre ? first + product(centre, saturating_add(weight(count), weight(count))) : first;
    sums(x, y) += product(pair(k), weight(k));
    return sums;
}

Expr snapped(const Site& site, const Snap& snap, const Func& samples, const Expr& mean) {
    if (site.binding.is_generated() && !snap.is_on()) {
        return mean;
    }
    const OperandFunc& source = site.source();
    const auto place = [&](const int& member, const Expr& side) {
        const Expr cell = site.integer(member);
        return Internal::is_const(cell) ? cell : unsafe_promise_clamped(cell, 0, side - 1);
    };
    const auto sample_at = [&](const int& column, const int& row) {
        return cast(mean.type(), samples(site.x + place(column, source.window_width) * source.channels,
                                         site.y + place(row, source.window_height)));
    };
    const Expr sample = sample_at(snap.column, snap.row), other = sample_at(snap.other_column, snap.other_row);
    // A difference of up to `ulps` is scaled to half a unit in the last place, and so vanishes when it is added to the
    // sample. That holds at every size, subnormal ones too, and never for an infinity or a NaN. For 0 ulps it is
    // doubled, so that none vanishes.
    const Expr scale = Internal::make_const(mean.type(), 0.5) /
                       max(site.number(snap.ulps, mean.type()), Internal::make_const(mean.type(), 0.25));
    const Expr is_near = ieee::equal(ieee::subtract(mean, sample) * scale + sample, sample);
    return select(ieee::equal(sample, other) && is_near, sample, mean);
}

Func repeatable_sum(const Site& site, const std::string& name, const Taps& taps, const Expr& start) {
    return summed(site, name, taps, start, in_fixed_runs, [&](const Expr& sum, const Expr& sample, const Expr& weight) {
        return ieee::add(sum, ieee::multiply(site, sample, weight));
    });
}

}  // namespace halation::generators

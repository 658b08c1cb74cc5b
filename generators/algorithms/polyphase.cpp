// Shrinking, enlarging and shifting by fixed weights.
//
// A CPU sums the columns of one row into the nearest cache, and then sums along that row. There a vector is one phase
// of a grey row, or else one pixel, so all its lanes take the same weight and no load gathers. A GPU reads every tap.
#include <bit>

#include "algorithms/algorithms.h"
#include "parts/border.h"
#include "parts/rows.h"

namespace halation::generators {
namespace {

/// One axis of the filter, as its kernel knows it.
class Phases {
public:
    Phases(const Site& site, const Polyphase::Axis& axis, const Reach& reach)
        : count(site.integer(axis.phases)),
          stride(site.integer(axis.stride)),
          taps(site.integer(axis.taps)),
          first(site.integer(reach.first)),
          size(site.integer(reach.size)),
          site_(site),
          axis_(axis) {}

    /// Of the window.
    [[nodiscard]] Expr cell(const Expr& phase, const Expr& tap) const {
        // A GPU would wait for a table before it could even ask for the sample. Its cells are the bits of a word.
        const std::optional<std::int64_t> known = Internal::as_const_int(tap);
        const int bits = std::bit_width(static_cast<unsigned>(std::ranges::max(axis_.cells)));
        if (site_.is_gpu() && site_.binding.is_generated() && known && axis_.phases > 2 && axis_.phases * bits < 32) {
            int word = 0;
            for (int each = 0; each < axis_.phases; ++each) {
                word |= static_cast<int>(axis_.cells.at(each * axis_.taps + *known)) << each * bits;
            }
            return word == 0 ? 0 : (Expr(word) >> u32(phase * bits)) & ((1 << bits) - 1);
        }
        const Expr cell = entry(axis_.cells, Int(32), phase, tap);
        return Internal::is_const(cell) ? cell : unsafe_promise_clamped(cell, 0, size - 1);
    }
    /// Of the operand, for this pixel of the result.
    [[nodiscard]] Expr place(const Expr& at, const Expr& tap) const {
        return at / count * stride + first + cell(at % count, tap);
    }
    [[nodiscard]] Expr weighted(const Expr& sample, const Expr& phase, const Expr& tap) const {
        const Expr weight = entry(axis_.weights, site_.type(), phase, tap), real = cast(site_.type(), sample);
        return Internal::is_const_one(weight) ? real : ieee::multiply(site_, real, weight);
    }

    Expr count, stride, taps, first, size;

private:
    /// A few phases pick among constants, and more look them up.
    [[nodiscard]] Expr entry(const Numbers& table, Type type, const Expr& phase, const Expr& tap) const {
        const std::optional<std::int64_t> known = Internal::as_const_int(tap);
        std::vector<Expr> entries;
        for (int each = 0; site_.binding.is_generated() && known && each < axis_.phases; ++each) {
            entries.push_back(Internal::make_const(type, table.at(each * axis_.taps + *known)));
        }
        const auto is_as_first = [&](const Expr& each) { return Internal::equal(each, entries.front()); };
        if (!entries.empty() && std::ranges::all_of(entries, is_as_first)) {
            return entries.front();
        }
        return !entries.empty() && entries.size() <= (site_.is_gpu() ? 2 : 16)
                   ? mux(phase, entries)
                   : site_.table(table, type)(phase * taps + tap);
    }

    const Site& site_;
    const Polyphase::Axis& axis_;
};

StepFuncs on_gpu(const Site& site, const Polyphase& step, const Phases& across, const Phases& down) {
    const OperandFunc& source = site.source();
    const BorderRule border(site.binding, site.step.operands.front());
    const Expr pixel = site.x / source.channels;
    const auto column_sum = [&](int column_tap) {
        const Expr column = across.place(pixel, column_tap);
        const Expr index = border.pixel_for(site, column, source.width) * source.channels + site.x % source.channels;
        return sum_in_order(step.y.taps, [&](int tap) {
            const Expr row = down.place(site.y, tap);
            const Expr sample = select(
                border.is_blank(column, source.width) || border.is_blank(row, source.height), border.blank(site.type()),
                cast(site.type(), source.within(index, border.pixel_for(site, row, source.height))));
            return down.weighted(sample, site.y % down.count, tap);
        });
    };
    return {named(site, "filtered", sum_in_order(step.x.taps, [&](int tap) {
                      return across.weighted(column_sum(tap), pixel % across.count, tap);
                  }))};
}

/// `samples` of them, from the operand's sample `start` on.
WrittenRow column_sums(const Site& site, const Phases& down, const Expr& start, const Expr& samples) {
    const OperandFunc& source = site.source();
    WrittenRow columns(site, "columns");
    const auto write = [&](int lanes, const Expr& applies) {
        const auto place = [&](const WrittenRow::Lane& at) {
            return max(min(at.block * lanes, samples - lanes), 0) + at.lane;
        };
        const auto term = [&](const WrittenRow::Lane& at, const Expr& tap) {
            const Expr column = start + place(at), row = down.place(site.y, tap), sample = source.within(column, row);
            // The last taps are on the rows that are new to this result.
            const bool is_new = lanes > 1 && Internal::can_prove(tap >= down.taps - down.stride);
            return down.weighted(is_new ? prefetching(sample, source.within(column, row + 2 * down.stride)) : sample,
                                 site.y % down.count, tap);
        };
        columns.write({lanes, 1, select(applies, divide_up(samples, lanes), 0)}, place, {down.taps, term});
    };
    const int lanes = 4 * site.lanes(site.type());
    write(lanes, samples >= lanes);
    write(1, samples < lanes);
    return columns;
}

StepFuncs on_cpu(const Site& site, const Polyphase& step, const Phases& across, const Phases& down) {
    constexpr int most_interleaved_phases = 8, most_unrolled_phases = 16;
    const Expr channels = site.source().channels;
    const Expr first_group = site.first_column() / across.count;
    const Expr groups = (site.first_column() + site.columns() - 1) / across.count - first_group + 1;
    const WrittenRow columns = column_sums(site, down, (first_group * across.stride + across.first) * channels,
                                           ((groups - 1) * across.stride + across.size) * channels);
    WrittenRow sums(site, "row_sums");

    // A prebuilt kernel has such loops for the commonest filters.
    const bool is_known = site.binding.is_generated();
    Expr is_done = Internal::const_false();
    for (const auto& ratio : is_known ? std::vector<std::pair<int, int>>{{step.x.phases, step.x.stride}}
                                      : std::vector<std::pair<int, int>>{{1, 1}, {1, 2}, {2, 1}}) {
        const int phases = ratio.first, stride = ratio.second, lanes = (phases == 1 ? 2 : 1) * site.lanes(site.type());
        const Expr applies = across.count == phases && across.stride == stride &&
                             Expr(phases) <= most_interleaved_phases &&
                             (channels == 1 || Expr(phases == 1 && stride == 1 ? 1 : 0) == 1);
        const auto term = [&](const WrittenRow::Lane& at, const Expr& tap) {
            const Expr sample = columns((at.block * lanes + at.lane) * stride + across.cell(at.vector, tap) * channels);
            return across.weighted(sample, at.vector, tap);
        };
        sums.write({lanes, phases, select(applies, divide_up(groups * channels, lanes), 0)},
                   [&](const WrittenRow::Lane& at) { return (at.block * lanes + at.lane) * phases + at.vector; },
                   {across.taps, term});
        is_done = is_done || applies;
    }

    // Each pixel's group and phase are constants of an unrolled block, or else they are worked out once for all rows.
    const bool unrolls_phases = is_known && step.x.phases <= most_unrolled_phases;
    const int unrolled = unrolls_phases ? halation::divide_up(4, step.x.phases) * step.x.phases : 4;
    Func places("places");
    places(site.x) = Tuple(site.x / across.count * across.stride * channels, site.x % across.count);
    const auto term = [&](const Expr& pixel, const Expr& channel, const Expr& tap) {
        const Expr start = places(pixel)[0], phase = places(pixel)[1];
        const Expr held =
            unrolls_phases ? start : unsafe_promise_clamped(start, 0, (groups + unrolled) * across.stride * channels);
        return across.weighted(columns(held + across.cell(phase, tap) * channels + channel), phase, tap);
    };
    const Expr pixels = Internal::simplify(select(is_done, 0, groups * across.count));
    const bool has_pixels = !Internal::is_const_zero(pixels);
    if (has_pixels) {
        sums.write_pixels(pixels, channels, unrolled, false, across.taps, term);
    }
    return {named(site, "filtered", sums(site.x + site.first_column() % across.count * channels)),
            {.block_samples = 2 * site.lanes(Float(32))},
            [=](const Loops& loops) mutable {
                // Where the size of this buffer follows from a table, Halide cannot work it out before the loops.
                columns.schedule(loops, is_known);
                sums.schedule(loops);
                if (has_pixels && !unrolls_phases) {
                    places.compute_root();
                }
            }};
}

}  // namespace

StepFuncs define(const Site& site, const Polyphase& step) {
    const Operand& operand = site.step.operands.front();
    return (site.is_gpu() ? on_gpu : on_cpu)(site, step, {site, step.x, operand.x}, {site, step.y, operand.y});
}

StepFuncs define(const Site& site, const Spread& step) {
    const OperandFunc& source = site.source();
    const Expr channels = site.integer(step.channels);
    if (step.is_statistic) {
        Func row("row");
        row(site.x) = source.within(site.x - quotient(site, site.x, channels) * channels, 0);
        return {named(site, "repeated", row(site.x)),
                {.block_samples = 2 * site.lanes(Float(32))},
                [row](const Loops& loops) mutable { row.compute_root().vectorize(loops.x, loops.lanes(Float(32))); }};
    }
    WrittenRow row(site, "row");
    row.write_pixels(site.columns(), channels, 1, false, 1, [&](const Expr& pixel, const Expr&, const Expr&) {
        return source.within(pixel * source.channels + site.integer(step.channel), site.y);
    });
    return {named(site, "repeated", row(site.x)),
            {.block_samples = 2 * site.lanes(Float(32))},
            [row](const Loops& loops) { row.schedule(loops); }};
}

}  // namespace halation::generators

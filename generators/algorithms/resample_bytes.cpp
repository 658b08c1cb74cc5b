// Resizing of bytes in fixed point, with one multiply-add for two taps. The sums down the columns are kept as i16 with
// 6 fraction bits, two rows to a word, and these words are transposed for the sums along the rows.
//
// If all roundings went the same way, the weights down the columns would cost 0.16 of a level, those along the rows
// 0.25, and the i16 between them 0.02. That makes `Resample::error_in_bytes`. A usual error is a tenth of it.
#include "algorithms/resample_bytes.h"

#include "algorithms/algorithms.h"
#include "parts/row_groups.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

constexpr int fraction_bits = 6;

/// The weights of one axis as pairs of i16.
class PairedWeights {
public:
    /// Pair k of output i starts at the tap `2 * k - lead(i)`. A sum must have at most `most_bits` fraction bits.
    PairedWeights(const Site& site, const AxisTaps& taps, int most_bits, const Lookup& lead) {
        // Weights fall as the filter widens, and get a bit more for each doubling. Where a sum has no room for that, a
        // few bits are given up, and past those each product is shifted.
        const Expr doublings = 31 - i32(count_leading_zeros(max(taps.widening(), 1)));
        const Expr bits = select(14 + doublings <= most_bits + 1, min(14 + doublings, most_bits), 14 + doublings);
        sum_bits_ = min(bits, most_bits);
        shift_ = bits - sum_bits_;
        const auto whole = [&](const Expr& tap) {
            return i32(round(taps.weight(site.x, tap) * reinterpret<float>((bits + 127) << 23)));
        };
        // Without the mask, Halide would convert the float straight to unsigned, and AVX-512 lose negative weights.
        const auto half = [&](const Expr& tap) {
            return u32(select(lead(site.x) == 1, whole(tap - 1), whole(tap)) & 0xffff);
        };
        pairs_(site.x, site.y) = half(2 * site.y) | half(2 * site.y + 1) << 16;
    }

    [[nodiscard]] const Expr& sum_bits() const { return sum_bits_; }

    /// Calls `add` with a loop over the pairs and its products, once as they are and once shifted. The loop that does
    /// not apply has no turns.
    using Product = std::function<Expr(Expr samples, Expr output)>;
    void sum(const Expr& pairs, const std::function<void(RDom&, const Product&)>& add) const {
        for (const bool shifts : {false, true}) {
            RDom pair(0, select((shift_ != 0) == Internal::make_bool(shifts), pairs, 0), "pair");
            add(pair, [&](const Expr& samples, const Expr& output) {
                return dot_of_pairs(samples, pairs_(output, pair)) >> u32(shifts ? shift_ : 0);
            });
        }
    }
    /// For a filter so narrow that no product is shifted.
    [[nodiscard]] Expr first_product(const Expr& samples, const Expr& output) const {
        return dot_of_pairs(samples, pairs_(output, 0));
    }

    void schedule(const Loops& loops) {
        pairs_.compute_root().vectorize(loops.x, loops.lanes(Int(32)), TailStrategy::RoundUp).never_partition_all();
    }

private:
    Func pairs_{"pair_weights"};
    Expr sum_bits_, shift_;
};

/// The first pass. `turned(line, x, group)` is the word of two rows of a group.
class ColumnSums {
public:
    Func turned{"turned"};

    ColumnSums(const Site& site, const AxisTaps& down, const Expr& last_sample, const RowGroups& groups)
        : weights_(site, down, 22, [&](const Expr& row) { return down.first(row) % 2; }) {
        const Var &x = site.x, &y = site.y;
        const OperandFunc& source = site.source();
        const Expr last_row = site.first_row() + site.rows() - 1;
        // The last block may pass the columns that are in memory, and a pair its rows.
        const auto byte = [&](const Expr& any_row) {
            constexpr int samples_ahead = 192;
            const Expr row = clamp(any_row, down.first_of(site.first_row()), down.end_of(last_row) - 1);
            const Expr held = min(x, last_sample);
            const Expr sample =
                select(in_all_lanes(x <= last_sample), source.samples(unsafe_promise_clamped(x, held, held), row),
                       source.samples(held, row));
            return prefetching(sample, source.samples(unsafe_promise_clamped(x + samples_ahead, held, held), row));
        };
        pairs_(x, y) = pair_of(byte(2 * y), byte(2 * y + 1), 32);

        // For each output row: its first pair of rows, and their number.
        const Expr own = min(y, last_row), first = down.first(own) / 2;
        spans_(y) = Tuple(first, select(y == own, (down.first(own) + down.count(own) + 1) / 2 - first, 0));
        own_spans_(y) = spans_(y);
        const Expr dropped = weights_.sum_bits() - fraction_bits;
        sums_(x, y) = 1 << (dropped - 1);
        weights_.sum(down.most() / 2 + 1, [&](RDom& pair, const PairedWeights::Product& product) {
            pair.where(pair < own_spans_(y)[1]);
            const Expr rows =
                unsafe_promise_clamped(own_spans_(y)[0] + pair, down.first_of(own) / 2, (down.end_of(own) - 1) / 2);
            sums_(x, y) += product(pairs_(x, rows), own);
        });
        columns_(x, y) = u32(sums_(x, y) >> u32(dropped));
        const Expr row = groups.top_of(group_) + 2 * line_;
        turned(line_, x, group_) = (columns_(x, row) & 0xffff) | columns_(x, row + 1) << 16;
    }

    void schedule(const Loops& loops) {
        const Var &x = loops.x, part("part"), lane("lane");
        const int lanes = loops.lanes(Int(32)), block = 8 * lanes;
        weights_.schedule(loops);
        turned.compute_at(loops.tile).bound(line_, 0, lanes).split(x, x, part, block, TailStrategy::RoundUp);
        turned.vectorize(part, lanes).unroll(line_).never_partition_all();
        pairs_.compute_at(turned, x).hoist_storage(loops.tile).bound_extent(x, block).never_partition_all();
        pairs_.vectorize(x, block, TailStrategy::RoundUp);
        columns_.compute_at(turned, x).bound_extent(x, block).bound_extent(loops.y, 2 * lanes).vectorize(x);
        columns_.never_partition_all();
        spans_.compute_root().never_partition_all();
        own_spans_.compute_at(columns_, loops.y);
        sums_.compute_at(columns_, loops.y).vectorize(x);
        for (const int index : {0, 1}) {
            sums_.update(index).vectorize(x).never_partition_all();
        }
    }

private:
    PairedWeights weights_;
    Var line_{"line"}, group_{"group"};
    Func pairs_{"pairs"}, spans_{"pair_spans"}, own_spans_{"own_spans"}, sums_{"column_sums"}, columns_{"columns"};
};

/// The second pass, which makes four samples at once, a word of the output for each row.
class RowSums {
public:
    Func bytes{"bytes"};
    /// As in a linear enlargement, where setting up a loop would take as long as its one turn.
    Expr has_one_pair;

    RowSums(const Site& site, const AxisTaps& across, const Func& turned, const Expr& last_pixel)
        : has_one_pair(as_case(across.most() <= 2)),
          weights_(site, across, 22 - fraction_bits, [](const Expr& /*pixel*/) { return Expr(0); }) {
        const Var& x = site.x;
        const Expr channels = site.source().channels;
        // For each output sample: its pixel, and the first sample that it reads.
        const Expr pixel = min(x / channels + site.first_column(), last_pixel);
        const Expr own = quotient(site, x, channels);
        const Expr same =
            unsafe_promise_clamped(min(own + site.first_column(), last_pixel), site.first_column(), last_pixel);
        taps_(x) = Tuple(unbounded(same), (across.first(same) - own) * channels + x);
        own_taps_(x) = taps_(x);
        const auto column = [&](const Expr& tap) {
            return turned(line_,
                          unsafe_promise_clamped(own_taps_(x)[1] + tap * channels, across.first_of(pixel) * channels,
                                                 (across.first_of(pixel) + across.most() + 1) * channels - 1),
                          group_);
        };
        const Expr dropped = weights_.sum_bits() + fraction_bits;
        const auto both = [&](const Expr& pair) {
            const Expr a = column(2 * pair), b = column(2 * pair + 1);
            return select(half_ == 0, unpacked_halves(a, b, 0), unpacked_halves(a, b, 1));
        };
        const Expr output = unsafe_promise_clamped(own_taps_(x)[0], site.first_column(), last_pixel);
        sums_(line_, half_, x, group_) =
            (1 << (dropped - 1)) + select(has_one_pair, weights_.first_product(both(0), output), 0);
        weights_.sum(select(has_one_pair, 0, (across.most() + 1) / 2),
                     [&](const RDom& pair, const PairedWeights::Product& product) {
                         sums_(line_, half_, x, group_) += product(both(pair), output);
                     });
        const auto level = [&](int byte) { return sums_(line_, half_, 4 * x + byte, group_) >> u32(dropped); };
        // Sixteen words are a cache line, so each fetches that of another row of the output.
        const Expr word = saturated_bytes({level(0), level(1), level(2), level(3)});
        const int lanes = site.lanes(Int(32));
        const Expr fetching = fetching_output(word, x / 16 * 64, 2 * lanes * group_ + x % 16 + 16 * half_);
        words_(line_, x, half_, group_) = select(16 * half_ < 2 * lanes, fetching, word);
        turned_back_(x, line_, half_, group_) = words_(line_, x, half_, group_);
        bytes(x, line_, half_, group_) = extract_bits(UInt(8), turned_back_(x / 4, line_, half_, group_), 8 * (x % 4));
    }

    /// Unpacking has dealt the rows of a group out to the halves, four at a time.
    [[nodiscard]] Expr at(const Expr& x, const Expr& line, const Expr& group) const {
        return bytes(x, line / 8 * 4 + line % 4, line / 4 % 2, group);
    }

    void schedule(const Loops& loops) {
        const Var &x = loops.x, lane("lane");
        const int lanes = loops.lanes(Int(32));
        weights_.schedule(loops);
        taps_.compute_root().vectorize(x, 8, TailStrategy::RoundUp).never_partition_all();
        // What lies past the tile is computed too, since its taps are looked up.
        bytes.compute_at(loops.tile).align_bounds(x, 4 * lanes).bound(line_, 0, lanes).bound(half_, 0, 2);
        bytes.split(x, x, lane, 4 * lanes, TailStrategy::RoundUp).reorder(lane, line_, half_, x);
        bytes.vectorize(lane).unroll(line_).never_partition_all();
        turned_back_.compute_at(bytes, half_).bound_extent(x, lanes).unroll(x).vectorize(line_);
        words_.compute_at(bytes, x).bound_extent(x, lanes).reorder(line_, half_, x).vectorize(line_).unroll(half_);
        words_.never_partition_all();
        own_taps_.compute_at(words_, x).unroll(x);
        sums_.compute_at(words_, x).vectorize(line_).unroll(half_).unroll(x);
        for (const int index : {0, 1}) {
            sums_.update(index)
                .reorder(line_, half_, x, sums_.rvars(index).front())
                .vectorize(line_)
                .unroll(half_)
                .unroll(x);
        }
    }

private:
    PairedWeights weights_;
    Var line_{"line"}, half_{"half"}, group_{"group"};
    Func taps_{"taps"}, own_taps_{"own_taps"}, sums_{"row_sums"}, words_{"words"}, turned_back_{"turned_back"};
};

/// A box that shrinks both sides by whole factors needs only sums. They are made at every pixel of a row, in whole
/// vectors, and the pixels that count are then picked out, a word at a time. Grey is halved at once.
class BlockMeans {
public:
    Expr applies, halves_grey;
    Func picked{"picked"}, halved{"halved"};

    BlockMeans(const Site& site, const Expr& filter, const AxisTaps& down, const AxisTaps& across) {
        const Var &x = site.x, &y = site.y;
        const OperandFunc& source = site.source();
        const Expr channels = source.channels, width = across.from() / across.to(), height = down.from() / down.to();
        // Up to this area, a product with 15 fraction bits is within a quarter of a level of the mean.
        constexpr int most_cells = 64, word = 4;
        const Expr has_blocks = filter == static_cast<int>(Resample::Filter::box) &&
                                width * across.to() == across.from() && height * down.to() == down.from() &&
                                i64(width) * height <= most_cells && channels <= word &&
                                site.first_column() + site.columns() <= across.to();
        applies = as_case(has_blocks);
        halves_grey = as_case(has_blocks && width == 2 && height == 2 && channels == 1);
        // Halide checks what is read even where this does not apply, so it is told of one sample that is always there.
        const Expr left = across.first_of(site.first_column()) * channels, top = down.first_of(site.first_row());
        const auto sample = [&](const Expr& column, const Expr& line) {
            return source.samples(unsafe_promise_clamped(site.first_column() * width * channels + column, left, left),
                                  unsafe_promise_clamped(min(y, down.to() - 1) * height + line, top, top));
        };
        const auto read = [&](const Expr& column, const Expr& line) {
            return prefetching(sample(column, line), sample(column, line + height));
        };

        const RDom line(0, height, "line"), cell(0, width, "cell");
        column_sums_(x, y) += u16(read(x, line));
        columns_(x, y) = column_sums_(x, y);
        row_sums_(x, y) += columns_(x + cell * channels, y);
        const Expr reciprocal = i16(min(((1 << 16) / (width * height) + 1) / 2, (1 << 15) - 1));
        means_(x, y) = u8_sat(rounded_product(site, i16(row_sums_(x, y)), reciprocal));
        // A word may hold more than its pixel. The next one overwrites that.
        pixel_ = RDom(0, word, 0, site.columns(), "pixel");
        const Expr step = width * channels, last = (site.columns() - 1) * step + channels - 1;
        picked(x, y) = undef<std::uint8_t>();
        picked(pixel_.y * channels + pixel_.x, y) =
            means_(unsafe_promise_clamped(pixel_.y * step + pixel_.x, 0, last), y);

        two_ = RDom(0, 2, 0, 2, "two");
        halving_(x, y) += i16(read(2 * x + two_.x, two_.y));
        halved(x, y) = u8_sat(rounded_product(site, halving_(x, y), i16(1 << 13)));
    }

    void schedule(const Loops& loops) {
        const Var& x = loops.x;
        constexpr int block = 64;
        for (auto [stored, sums] : {std::pair(columns_, column_sums_), {means_, row_sums_}}) {
            stored.compute_at(loops.strip).hoist_storage(loops.tile).vectorize(x, block, loops.tail);
            sums.compute_at(stored, x).vectorize(x).update().vectorize(x).never_partition_all();
        }
        picked.compute_at(loops.strip).hoist_storage(loops.tile);
        picked.update().allow_race_conditions().vectorize(pixel_.x).unroll(pixel_.y, 8, TailStrategy::GuardWithIf);
        halving_.compute_at(loops.block).bound_extent(x, loops.block_samples).vectorize(x);
        halving_.update().reorder(two_.x, x, two_.y).atomic().vectorize(two_.x).vectorize(x).unroll(two_.y);
    }

private:
    RDom pixel_, two_;
    Func column_sums_{"block_column_sums"}, columns_{"block_columns"}, row_sums_{"block_sums"}, means_{"means"},
        halving_{"halving"};
};

}  // namespace

StepFuncs resized_bytes(const Site& site, const Expr& filter, const AxisTaps& down, const AxisTaps& across) {
    const Var &x = site.x, &y = site.y;
    const int rows = site.lanes(Int(16));
    const RowGroups groups(site, rows);
    const Expr last_pixel = site.first_column() + site.columns() - 1;
    const ColumnSums columns(site, down, across.end_of(last_pixel) * site.source().channels - 1, groups);
    const RowSums sums(site, across, columns.turned, last_pixel);
    const BlockMeans blocks(site, filter, down, across);
    const Expr resized = select(blocks.halves_grey, blocks.halved(x, y), blocks.applies, blocks.picked(x, y),
                                sums.at(x, groups.line_of(y), groups.group_of(y)));
    return {
        named(site, "resized", resized),
        {.block_samples = 64,
         .tile_samples = select(blocks.applies, max_row_samples, 1024),
         .group_rows = rows,
         .cases = {blocks.halves_grey, blocks.applies, sums.has_one_pair}},
        [down = down, across = across, columns = columns, sums = sums, blocks = blocks](const Loops& loops) mutable {
            down.schedule(loops, false);
            across.schedule(loops, false);
            columns.schedule(loops);
            sums.schedule(loops);
            blocks.schedule(loops);
        }};
}

}  // namespace halation::generators

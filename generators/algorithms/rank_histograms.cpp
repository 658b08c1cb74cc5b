// The sample of a given rank in a large window, at a cost that hardly depends on its size.
//
// The samples that a tile of outputs needs are sorted once, with their places, and cut into 256 buckets of equal size.
// That makes an image of bytes out of any type. A histogram of it slides down each column, as in Perreault and Hébert's
// median, and tells in which bucket the rank falls and how far into it. The result is then found among that bucket's
// few samples, by counting those whose places lie in the window. Bytes are their own buckets and need no sorting.
//
// Each search is a choice among 16 and then a second one, and the sums for the first are taken in vectors.
#include "algorithms/algorithms.h"
#include "parts/order.h"

namespace halation::generators {
namespace {

/// Where the item of number `wanted`, from 0, lies among 16 heaps: the heap, and its number within that heap.
Tuple heap_of(const Expr& wanted, const std::function<Expr(int)>& heap) {
    // The low bits count the heaps down. Past the item, the difference wraps round and is no longer the least.
    Expr left = u32(wanted) * 16 + 15;
    Expr least = left;
    for (int index = 0; index < 15; ++index) {
        left -= u32(heap(index)) * 16 + 1;
        least = min(least, left);
    }
    return {i32(15 - least % 16), i32(least / 16)};
}

class HistogramRank {
public:
    HistogramRank(const Site& site, const RankByHistograms& step)
        : site_(site),
          step_(step),
          order_(site.type()),
          width_(site.source().window_width),
          height_(site.integer(step.plane_height)),
          planes_(site.integer(step.planes)),
          tiles_(0, even_share(site.columns(), step.tile_width), 0, even_share(site.rows(), step.tile_height), 0,
                 site.source().channels, 0, divide_up(site.columns(), site.integer(step.tile_width)), 0,
                 divide_up(site.rows(), site.integer(step.tile_height)), "tile"),
          tile_width_(tiles_[0].extent()),
          tile_height_(tiles_[1].extent()),
          read_width_(tile_width_ + width_ - 1),
          read_height_(tile_height_ + height_ - 1),
          plane_rows_(site.integer(step.tile_height) + height_ - 1),
          sample_count_(read_width_ * read_height_ * planes_),
          heap_size_(divide_up(sample_count_, 16 * buckets)) {}

    StepFuncs definition() {
        made_(site_.x, site_.y) = undef(site_.type());
        const bool has_bytes = site_.type() == UInt(8);
        const Func sorted = has_bytes ? Func() : sorted_samples();
        const Func found = bucket_search(bucket_image(sorted));
        const Expr key = has_bytes ? u8(found(pixel())[0]) : search_within_bucket(sorted, found);
        Func result = for_each_pixel("result");
        result(pixel()) = order_.sample(key);
        made_((tiles_[3] * tile_width_ + tiles_[0]) * site_.source().channels + tiles_[2],
              site_.first_row() + tiles_[4] * tile_height_ + tiles_[1]) =
            result(tiles_[0], tiles_[1], tiles_[2], tiles_[3], tiles_[4]);
        made_.compute_root().update().never_partition_all();
        return {named(site_, "rank", made_(site_.x, site_.y)), {.block_samples = 2 * site_.lanes(site_.type())}};
    }

private:
    static constexpr int buckets = 256;
    /// A histogram has room for the samples that do not count.
    static constexpr int no_bucket = buckets;
    static constexpr int bins = buckets + 16;

    /// The share is never above `most`. The `min` says so to whoever measures a workspace.
    [[nodiscard]] Expr even_share(const Expr& length, const int& most) const {
        return min(divide_up(length, divide_up(length, site_.integer(most))), site_.integer(most));
    }
    [[nodiscard]] static Expr below(const Expr& index, const Expr& end) {
        return unsafe_promise_clamped(index, 0, end - 1);
    }
    /// Every Func here has the tile and the channel as its last arguments.
    [[nodiscard]] std::vector<Expr> at(std::vector<Expr> place) const {
        place.insert(place.end(), {channel_, tile_x_, tile_y_});
        return place;
    }
    [[nodiscard]] std::vector<Expr> pixel() const { return at({i_, j_}); }
    [[nodiscard]] Func for_each_tile(const std::string& name) const { return Func(name).compute_at(made_, tiles_[2]); }
    [[nodiscard]] Func for_each_pixel(const std::string& name) const { return Func(name).compute_at(made_, tiles_[0]); }
    static void keep_loops_whole(Func func) {
        for (int index = 0; index < func.num_update_definitions(); ++index) {
            func.update(index).never_partition_all();
        }
    }

    /// The last tiles may pass the output's end, and what they read there reaches no result.
    [[nodiscard]] Expr key_at(const Expr& column, const Expr& row, const Expr& plane) const {
        const OperandFunc& source = site_.source();
        const Expr top = below(site_.table(step_.plane_tops, Int(32))(plane), source.window_height);
        return order_.key(source.samples(
            min(tile_x_ * tile_width_ + column, site_.columns() + width_ - 2) * source.channels + channel_,
            site_.first_row() + min(tile_y_ * tile_height_ + row + top, site_.rows() - 1 + source.margin_rows())));
    }

    /// The keys in order, each with its row and column as two halves of a word. It is a radix sort.
    [[nodiscard]] Func sorted_samples() const {
        const RDom all(0, read_width_, 0, read_height_, 0, planes_, "all");
        Func samples = for_each_tile("samples");
        const Tuple unwritten(undef(order_.key_type()), undef<uint32_t>());
        samples(at({n_})) = unwritten;
        samples(at({below((all.z * read_height_ + all.y) * read_width_ + all.x, sample_count_)})) =
            Tuple(key_at(all.x, all.y, all.z), u32(all.z * plane_rows_ + all.y) << 16 | u32(all.x));
        keep_loops_whole(samples);

        const int bits = site_.type().bits(), digit_bits = bits == 16 ? 8 : 11, digits = 1 << digit_bits;
        for (int shift = 0; shift < bits; shift += digit_bits) {
            const RDom each(0, sample_count_, "each"), digit(0, digits, "digit");
            // Signed, so that Halide keeps the remainder and learns the bounds from it. The order stays the same.
            const Expr own = i32((reinterpret(Int(bits), samples(at({each}))[0]) >> shift) % digits);
            // The count of each digit, and after them for each sample how many with its digit came before it.
            Func counts = for_each_tile("counts"), starts = for_each_tile("starts"), next = for_each_tile("sorted");
            counts(at({n_})) = undef<int32_t>();
            counts(at({digit})) = 0;
            counts(at({scatter(own, digits + each)})) = gather(counts(at({own})) + 1, counts(at({own})));
            starts(at({n_})) = 0;
            starts(at({digit + 1})) = starts(at({digit})) + counts(at({digit}));
            next(at({n_})) = unwritten;
            next(at({below(starts(at({own})) + counts(at({digits + each})), sample_count_)})) = samples(at({each}));
            samples = next;
        }
        return samples;
    }

    /// For each place, the bin that counts it. Buckets are spread so that the sum of a histogram's vectors gives the 16
    /// coarse counts. The window starts outside the tile, above it and to the left, where nothing counts.
    [[nodiscard]] Func bucket_image(const Func& sorted) const {
        const auto bin_of = [](const Expr& bucket) { return u16(bucket % 16 * 16 + bucket / 16); };
        Func image = for_each_tile("bins");
        image(at({i_, j_})) = u16(no_bucket);
        image.vectorize(i_, 16);
        if (sorted.defined()) {
            RDom each(0, 16 * heap_size_, 0, buckets, "each");
            const Expr index = each.y * 16 * heap_size_ + each.x;
            each.where(index < sample_count_);
            const FuncRef sample = sorted(at({below(index, sample_count_)}));
            const Expr is_left_out = site_.type().is_float() ? skips_nan() && sample[0] >= order_.first_nan() : false;
            image(
                at({below(i32(sample[1] & 0xffff), read_width_), below(i32(sample[1] >> 16), planes_ * plane_rows_)})) =
                select(is_left_out, u16(no_bucket), bin_of(each.y));
        } else {
            const RDom all(0, read_width_, 0, read_height_, 0, planes_, "all");
            image(at({all.x, below(all.z * plane_rows_ + all.y, planes_ * plane_rows_)})) =
                bin_of(key_at(all.x, all.y, all.z));
        }
        keep_loops_whole(image);
        return image;
    }

    [[nodiscard]] Expr skips_nan() const { return site_.number(step_.skips_nan, Int(32)) == 1; }

    /// The histogram of each window. Folding a Func into one row or one column of storage makes each start from what
    /// the last one left there.
    [[nodiscard]] Func histograms(const Func& image) const {
        const Expr is_summed = site_.number(step_.is_summed_along_rows, Int(32)) == 1;
        const Lookup changes = site_.table(step_.changes, Int(32));
        Func columns("columns"), histogram = for_each_pixel("histogram");
        RDom start(0, 1, "start"), change(0, site_.integer(step_.change_count), 0, height_, "change");
        start.where(j_ == 0);
        // The first row makes up for those above it.
        change.where(j_ == 0 || change.y == 0);
        const auto field = [&](int index) { return changes(4 * change.x + index); };
        const Expr row = j_ - change.y + field(1);
        const Expr bin = image(at({i_ + unsafe_promise_clamped(field(0), -1, width_ - 1),
                                   unsafe_promise_clamped(select(row < 0, -1, field(2) * plane_rows_ + row), -1,
                                                          planes_ * plane_rows_ - 1)}));
        columns(at({n_, i_, j_})) = undef<uint16_t>();
        columns(at({n_, i_, j_})) = u16(start);
        columns(at({below(i32(bin), bins), i_, j_})) += u16(field(3));
        columns.compute_at(made_, tiles_[1]).store_at(made_, tiles_[2]).fold_storage(j_, 1).bound(n_, 0, bins);
        columns.bound(i_, select(is_summed, 1 - width_, 0), select(is_summed, read_width_, tile_width_));
        columns.update(0).reorder(n_, i_, start).vectorize(n_, 16);
        // These columns' histograms stay in the nearest cache.
        const Var inner("inner");
        columns.update(1).split(i_, i_, inner, 32, TailStrategy::GuardWithIf).reorder(inner, change.x, i_, change.y);
        keep_loops_whole(columns);

        RDom fresh(0, 1, "fresh"), left(1, select(is_summed, width_ - 1, 0), "left");
        fresh.where(i_ == 0 || !is_summed);
        left.where(i_ == 0);
        histogram(at({n_, i_, j_})) = undef<uint16_t>();
        histogram(at({n_, i_, j_})) = u16(fresh);
        histogram(at({n_, i_, j_})) += columns(at({n_, -left, j_}));
        histogram(at({n_, i_, j_})) += columns(at({n_, i_, j_}));
        histogram.store_at(made_, tiles_[1]).fold_storage(i_, 1).bound(n_, 0, buckets);
        histogram.update(0).reorder(n_, fresh);
        histogram.update(1).reorder(n_, left);
        for (int index = 0; index < histogram.num_update_definitions(); ++index) {
            histogram.update(index).vectorize(n_, std::max(16, site_.lanes(UInt(16)))).unroll(n_);
        }
        return histogram;
    }

    /// For each output: the bucket, the rank within it, and whether any sample counts.
    [[nodiscard]] Func bucket_search(const Func& image) const {
        const Func histogram = histograms(image);
        Func coarse = for_each_pixel("coarse"), group = for_each_pixel("group"), found = for_each_pixel("found");
        coarse(at({n_, i_, j_})) = sum_of(16, [&](int part) { return histogram(at({part * 16 + n_, i_, j_})); });
        coarse.bound(n_, 0, 16).vectorize(n_);
        const auto coarse_count = [&](int index) { return i32(coarse(at({index, i_, j_}))); };
        const Expr cell_count = site_.integer(step_.cell_count);
        const Expr counted = site_.type().is_float() ? sum_of(16, coarse_count) : cell_count;
        const Tuple first = heap_of(site_.table(step_.ranks, Int(32))(cell_count - counted), coarse_count);
        group(pixel()) = Tuple(first[0], first[1], counted);
        const Expr chosen = below(group(pixel())[0], 16);
        const Tuple second = heap_of(group(pixel())[1], [&](int part) {
            return histogram(at({part * 16 + chosen, i_, j_}));
        });
        found(pixel()) = Tuple(chosen * 16 + second[0], second[1], group(pixel())[2] > 0);
        return found;
    }

    /// A bucket is 16 heaps, which lie side by side in memory.
    [[nodiscard]] Expr search_within_bucket(const Func& sorted, const Func& found) const {
        const Var depth("depth"), bucket("bucket");
        const auto index_of = [&](const Expr& heap, const Expr& within, const Expr& in_bucket) {
            return (in_bucket * 16 + heap) * heap_size_ + within;
        };
        Func places = for_each_tile("places");
        const Expr index = index_of(n_, depth, bucket);
        const Expr place =
            select(index < sample_count_, sorted(at({clamp(index, 0, sample_count_ - 1)}))[1], UInt(32).max());
        places(at({n_, depth, bucket})) = Tuple(u16(place), u16(place >> 16));
        places.bound(n_, 0, 16).never_partition_all();

        const Expr chosen = below(found(pixel())[0], buckets);
        const Expr is_rectangle = site_.number(step_.is_rectangle, Int(32)) == 1;
        const auto is_inside = [&](const Expr& heap, const Expr& within) {
            const FuncRef sample = places(at({heap, within, chosen}));
            // What lies to the left or above wraps round.
            const Expr column = sample[0] - u16(i_), row = sample[1] - u16(j_);
            const Expr cell = i32(min(row, u16(planes_ * plane_rows_))) * (width_ + 1) + i32(min(column, u16(width_)));
            return select(is_rectangle, u16(column < u16(width_) && row < u16(height_)),
                          u16(site_.table(step_.mask, Int(16))(cell)));
        };
        Func inside = for_each_pixel("inside"), heaps = for_each_pixel("heaps"), heap = for_each_pixel("heap");
        Func walk = for_each_pixel("walk");
        const RDom down(0, heap_size_, "down");
        inside(at({n_, depth, i_, j_})) = is_inside(n_, depth);
        inside.hoist_storage(made_, tiles_[2]).bound(n_, 0, 16).vectorize(n_).specialize(is_rectangle);
        heaps(at({n_, i_, j_})) += inside(at({n_, down, i_, j_}));
        heaps.bound(n_, 0, 16).vectorize(n_).update().vectorize(n_);
        heap(pixel()) = heap_of(found(pixel())[1], [&](int each) { return heaps(at({each, i_, j_})); });
        const Expr own_heap = below(heap(pixel())[0], 16);
        // How many are still to be passed, and how many places have been.
        walk(pixel()) = Tuple(heap(pixel())[1], 0);
        const Expr left = walk(pixel())[0] - inside(at({own_heap, down, i_, j_}));
        walk(pixel()) = Tuple(left, walk(pixel())[1] + i32(left >= 0));
        const Expr key = sorted(at({clamp(index_of(own_heap, walk(pixel())[1], chosen), 0, sample_count_ - 1)}))[0];
        return site_.type().is_float() ? select(found(pixel())[2], key, order_.key_type().max()) : key;
    }

    const Site& site_;
    const RankByHistograms& step_;
    Order order_;
    /// Of the window, or of one of its planes.
    Expr width_, height_, planes_;
    /// The column and the row within a tile, the channel, and the tile.
    RDom tiles_;
    Expr tile_width_, tile_height_, read_width_, read_height_, plane_rows_, sample_count_, heap_size_;
    Var n_{"n"}, i_{"i"}, j_{"j"}, channel_{"channel"}, tile_x_{"tile_x"}, tile_y_{"tile_y"};
    Func made_{"ranked"};
};

}  // namespace

StepFuncs define(const Site& site, const RankByHistograms& step) {
    return site.is_gpu() ? rank_on_gpu(site, step) : HistogramRank(site, step).definition();
}

}  // namespace halation::generators

#include "volumes/block.h"

#include <cstring>
#include <new>

#include "core/types.h"

namespace halation::volumes {
namespace {

/// Below this many pixels, a call of memcpy costs more than copying them one by one.
constexpr int least_run_pixels = 8;

/// Copies row by row. The innermost axes that are alike in both blocks count as one pixel, and the axis before them as
/// the row, which is cut into its parts once.
class BorderedCopy {
public:
    BorderedCopy(const Block& from, const Block& to, std::span<const AxisBorder> borders, double border_value)
        : from_(from),
          to_(to),
          borders_(borders),
          border_value_(border_value),
          row_axis_(static_cast<int>(borders.size()) - 1) {
        auto pixel = static_cast<std::ptrdiff_t>(sample_bytes(to.type));
        const auto is_packed = [&] { return from.strides[row_axis_] == pixel && to.strides[row_axis_] == pixel; };
        for (; row_axis_ > 0 && is_packed() && from.bounds[row_axis_] == to.bounds[row_axis_] &&
               plain_part(row_axis_) == to.bounds[row_axis_];
             --row_axis_) {
            pixel *= to.bounds[row_axis_].count;
        }
        const Span row = to.bounds[row_axis_];
        const Span plain = plain_part(row_axis_);
        const bool has_run = is_packed() && plain.count >= least_run_pixels;
        for (int at = row.first; at < row.end(); ++at) {
            const std::optional<std::ptrdiff_t> source = offset_of(row_axis_, at);
            const std::ptrdiff_t place = (at - row.first) * to.strides[row_axis_];
            if (!source) {
                constants_.push_back(place);
            } else if (has_run && at == plain.first) {
                run_ = {*source, place};
                run_bytes_ = plain.count * pixel;
                at = plain.end() - 1;
            } else {
                singles_.push_back({*source, place});
            }
        }
        pixel_bytes_ = pixel;
    }

    /// A null `from` stands for the constant border. `Bytes` is the size of a pixel, or 0 for any.
    template <std::size_t Bytes>
    void copy(int axis, const std::byte* from, std::byte* to) const {
        if (axis == row_axis_) {
            copy_row<Bytes>(from, to);
            return;
        }
        const Span plain = plain_part(axis);
        for (int at = to_.bounds[axis].first; at < to_.bounds[axis].end(); ++at, to += to_.strides[axis]) {
            const std::optional<std::ptrdiff_t> offset = at >= plain.first && at < plain.end()
                                                             ? (at - from_.bounds[axis].first) * from_.strides[axis]
                                                             : offset_of(axis, at);
            const std::byte* source = from != nullptr && offset ? from + *offset : nullptr;
            axis + 1 == row_axis_ ? copy_row<Bytes>(source, to) : copy<Bytes>(axis + 1, source, to);
        }
    }

    [[nodiscard]] std::size_t pixel_bytes() const { return pixel_bytes_; }

private:
    /// In bytes from the starts of the two rows.
    struct Move {
        std::ptrdiff_t from, to;
    };

    template <std::size_t Bytes>
    void copy_row(const std::byte* from, std::byte* to) const {
        for (const std::ptrdiff_t place : constants_) {
            fill(to + place, pixel_bytes_);
        }
        if (from == nullptr) {
            fill(to + run_.to, run_bytes_);
            std::ranges::for_each(singles_, [&](const Move& move) { fill(to + move.to, pixel_bytes_); });
            return;
        }
        if (run_bytes_ > 0) {
            std::memcpy(to + run_.to, from + run_.from, run_bytes_);
        }
        for (const Move& move : singles_) {
            std::memcpy(to + move.to, from + move.from, Bytes > 0 ? Bytes : pixel_bytes_);
        }
    }

    /// The indices that stand for themselves. With a wrapped axis, a block may hold some beyond the array.
    [[nodiscard]] Span plain_part(int axis) const {
        int first = std::max(from_.bounds[axis].first, to_.bounds[axis].first);
        int end = std::min(from_.bounds[axis].end(), to_.bounds[axis].end());
        if (borders_[axis].border != Border::wrap) {
            first = std::max(first, 0);
            end = std::min(end, borders_[axis].length);
        }
        return {first, end - first};
    }

    [[nodiscard]] std::optional<std::ptrdiff_t> offset_of(int axis, int at) const {
        if (const Span plain = plain_part(axis); at < plain.first || at >= plain.end()) {
            at = stand_in(at, borders_[axis].length, borders_[axis].border);
            if (at < 0) {
                return std::nullopt;
            }
        }
        const Span held = from_.bounds[axis];
        return std::clamp(at - held.first, 0, held.count - 1) * from_.strides[axis];
    }

    void fill(std::byte* to, std::size_t bytes) const {
        with_sample_type(to_.type, [&]<typename Sample>(Sample) {
            std::fill_n(reinterpret_cast<Sample*>(to), bytes / sizeof(Sample), static_cast<Sample>(border_value_));
        });
    }

    const Block& from_;
    const Block& to_;
    std::span<const AxisBorder> borders_;
    double border_value_;
    int row_axis_;
    std::size_t pixel_bytes_ = 0;
    /// A row is at most one long run of pixels, some single ones, and the places of a constant border.
    Move run_ = {};
    std::size_t run_bytes_ = 0;
    std::vector<Move> singles_;
    std::vector<std::ptrdiff_t> constants_;
};

}  // namespace

bool Block::contains(const Bounds& inner) const {
    return std::ranges::equal(bounds, inner, [](Span outer, Span span) { return hull(outer, span) == outer; });
}

Block Block::part(const Bounds& inner) const {
    Block result{data, type, inner, strides};
    for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
        result.data += (inner[axis].first - bounds[axis].first) * strides[axis];
    }
    return result;
}

std::optional<std::ptrdiff_t> Block::row_stride(int first_column_axis) const {
    auto step = static_cast<std::ptrdiff_t>(sample_bytes(type));
    std::optional<std::ptrdiff_t> found;
    for (int axis = static_cast<int>(bounds.size()); axis-- > 0;) {
        if (bounds[axis].count == 1) {
            continue;
        }
        // Rows may lie apart, as far as a pipeline's 32-bit strides reach.
        if (axis < first_column_axis && !found && strides[axis] >= step && strides[axis] < std::ptrdiff_t{1} << 31) {
            found = step = strides[axis];
        }
        if (strides[axis] != step) {
            return std::nullopt;
        }
        step *= bounds[axis].count;
    }
    return found.value_or(step);
}

OwnedBlock::OwnedBlock(SampleType type, const Bounds& bounds, std::size_t spare_samples)
    : block_{nullptr, type, bounds, std::vector<std::ptrdiff_t>(bounds.size())} {
    std::size_t bytes = sample_bytes(type);
    for (std::size_t axis = bounds.size(); axis-- > 0;) {
        block_.strides[axis] = static_cast<std::ptrdiff_t>(bytes);
        bytes *= bounds[axis].count;
    }
    memory_.reset(halide_malloc(nullptr, bytes + spare_samples * sample_bytes(type)));
    if (!memory_) {
        throw std::bad_alloc();
    }
    block_.data = static_cast<std::byte*>(memory_.get());
    std::memset(block_.data + bytes, 0, spare_samples * sample_bytes(type));
}

Bounds bounds_of(const Sides& sides) {
    Bounds bounds;
    bounds.reserve(sides.size());
    for (const int side : sides) {
        bounds.push_back({0, side});
    }
    return bounds;
}

double samples_in(std::span<const int> sides) {
    double samples = 1;
    for (const int side : sides) {
        samples *= side;
    }
    return samples;
}

void copy_with_border(const Block& from, const Block& to, std::span<const AxisBorder> borders, double border_value) {
    const BorderedCopy rows(from, to, borders, border_value);
    with_sample_type(to.type, [&]<typename Sample>(Sample) {
        rows.pixel_bytes() == sizeof(Sample) ? rows.copy<sizeof(Sample)>(0, from.data, to.data)
                                             : rows.copy<0>(0, from.data, to.data);
    });
}

}  // namespace halation::volumes

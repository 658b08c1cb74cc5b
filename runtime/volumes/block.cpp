#include "volumes/block.h"

#include <cstring>
#include <new>

#include "core/types.h"

namespace halation::volumes {
namespace {

/// Most runs are single samples of a border, for which a call of memcpy would cost more than the copy.
void copy_bytes(std::byte* to, const std::byte* from, std::ptrdiff_t bytes) {
    if (bytes == 4) {
        std::memcpy(to, from, 4);
    } else if (bytes == 8) {
        std::memcpy(to, from, 8);
    } else if (bytes == 2) {
        std::memcpy(to, from, 2);
    } else if (bytes == 1) {
        *to = *from;
    } else {
        std::memcpy(to, from, bytes);
    }
}

/// Copies row by row. The innermost axes that are alike in both blocks count as one pixel, and the axis before them as
/// the row, which is cut into runs once.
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
        for (int at = row.first; at < row.end();) {
            const int pixels = at == plain.first && is_packed() ? std::max(plain.count, 1) : 1;
            runs_.push_back({offset_of(row_axis_, at), (at - row.first) * to.strides[row_axis_], pixels * pixel});
            at += pixels;
        }
    }

    /// A null `from` stands for the constant border.
    void copy(int axis, const std::byte* from, std::byte* to) const {
        if (axis == row_axis_) {
            for (const Run& run : runs_) {
                from != nullptr&& run.from ? copy_bytes(to + run.to, from + *run.from, run.bytes)
                                           : fill(to + run.to, run.bytes);
            }
            return;
        }
        for (int at = to_.bounds[axis].first; at < to_.bounds[axis].end(); ++at, to += to_.strides[axis]) {
            const std::optional<std::ptrdiff_t> offset = offset_of(axis, at);
            copy(axis + 1, from != nullptr && offset ? from + *offset : nullptr, to);
        }
    }

private:
    struct Run {
        std::optional<std::ptrdiff_t> from;
        std::ptrdiff_t to;
        std::ptrdiff_t bytes;
    };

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

    void fill(std::byte* to, std::ptrdiff_t bytes) const {
        with_sample_type(to_.type, [&]<typename Sample>(Sample) {
            std::fill_n(reinterpret_cast<Sample*>(to), bytes / sizeof(Sample), static_cast<Sample>(border_value_));
        });
    }

    const Block& from_;
    const Block& to_;
    std::span<const AxisBorder> borders_;
    double border_value_;
    int row_axis_;
    std::vector<Run> runs_;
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
    memory_.reset(take_scratch(bytes + spare_samples * sample_bytes(type)));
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
    BorderedCopy(from, to, borders, border_value).copy(0, from.data, to.data);
}

}  // namespace halation::volumes

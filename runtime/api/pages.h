#pragma once

#include <cstring>
#include <utility>

#include "api/filter_state.h"
#include "core/types.h"
#include "core/views.h"
#include "core/words.h"
#include "filters/flags.h"

namespace halation {

inline constexpr int most_pages = 1 << 30;

struct ArrayAxis {
    int length = 1;
    std::ptrdiff_t stride = 0;
    bool operator==(const ArrayAxis&) const = default;
};

/// Where a runner finds a page, with the memory that it lies in if that is a copy.
struct Page {
    halation_view view;
    std::shared_ptr<char[]> copy = {};  // NOLINT(*-avoid-c-arrays): it is not zeroed.
};

/// A checked array, seen as a list of pages, each of which is a volume if there is an axis z. An array of one page has
/// that page at every index.
class Pages {
public:
    /// Its planes count from `front`.
    explicit Pages(const ConstArrayView& array, int front = 0)
        : first_(static_cast<std::byte*>(const_cast<void*>(array.data))),
          type_(array.type),
          front_(front),
          is_volume_(array.axes.find('z') != std::string::npos) {
        const std::string& names = array.axes;
        require(
            names.find_first_not_of("nzyxc") == std::string::npos && std::ranges::count(names, 'y') == 1 &&
                std::ranges::count(names, 'x') == 1 && std::ranges::count(names, 'c') <= 1 &&
                std::ranges::count(names, 'z') <= 1,
            "an array's axes are y and x, perhaps c for channels and z for a volume, and any number of n for pages");
        require(array.lengths.size() == names.size() && (array.strides.empty() || array.strides.size() == names.size()),
                "an array needs a length for each of its axes, and a stride for each or for none");
        check_named("the sample type", type_);
        require(std::ranges::min(array.lengths) > 0, "an array's lengths must be 1 or more");

        std::size_t packed = sample_bytes(type_);
        for (std::size_t axis = names.size(); axis-- > 0; packed *= array.lengths[axis]) {
            const auto stride = array.strides.empty() ? static_cast<std::ptrdiff_t>(packed) : array.strides[axis];
            const ArrayAxis own{array.lengths[axis], array.lengths[axis] > 1 ? stride : 0};
            if (names[axis] == 'n') {
                require(own.length <= most_pages / count_, "the array is past the limit of 2^30 pages");
                count_ *= own.length;
                stack_.push_back(own);
            } else {
                (names[axis] == 'y' ? y_ : names[axis] == 'x' ? x_ : names[axis] == 'z' ? z_ : channel_) = own;
            }
        }
    }

    [[nodiscard]] Shape shape() const { return {x_.length, y_.length, channel_.length, type_}; }
    [[nodiscard]] std::optional<int> depth() const { return is_volume_ ? std::optional(z_.length) : std::nullopt; }
    [[nodiscard]] Rows planes() const { return {front_, z_.length}; }
    [[nodiscard]] int count() const { return count_; }
    [[nodiscard]] std::byte* start() const { return first_; }
    /// The axes that count pages, the fastest first.
    [[nodiscard]] const std::vector<ArrayAxis>& stack() const { return stack_; }
    /// Along z, y, x and c.
    [[nodiscard]] std::array<std::int64_t, 4> strides() const {
        return {z_.stride, y_.stride, x_.stride, channel_.stride};
    }
    bool operator==(const Pages&) const = default;

    void check(const Step& expected, bool is_volume, bool is_slab, std::string_view what) const {
        check_same_shape(shape(), expected.shape, what);
        if (is_volume != is_volume_) {
            throw Error(
                Error::Kind::usage,
                fmt::format("the {} must have the axis z if, and only if, the filter was planned with a depth", what));
        }
        if (is_slab ? front_ < 0 || front_ > expected.depth - z_.length : z_.length != expected.depth) {
            throw Error(Error::Kind::usage,
                        fmt::format("the {} has {} planes from plane {} on, but the filter was planned for {}", what,
                                    z_.length, front_, expected.depth));
        }
        if (first_ == nullptr) {
            throw Error(Error::Kind::usage, fmt::format("the {}'s data is null", what));
        }
    }

    [[nodiscard]] bool repeats_samples() const {
        return std::ranges::any_of(all_axes(), [](ArrayAxis axis) { return axis.length > 1 && axis.stride == 0; });
    }

    [[nodiscard]] bool may_overlap(const Pages& other) const {
        return extent().first < other.extent().second && other.extent().first < extent().second;
    }

    /// The page where it lies, if a kernel can step through it there.
    [[nodiscard]] std::optional<Page> in_place(int page) const {
        const auto sample = static_cast<std::ptrdiff_t>(sample_bytes(type_));
        const auto steps_by = [](ArrayAxis axis, std::ptrdiff_t bytes) {
            return axis.length == 1 || axis.stride == bytes;
        };
        const auto counts_rows = [&](ArrayAxis axis) {
            const std::ptrdiff_t step = std::abs(axis.stride);
            return axis.length == 1 ||
                   (std::cmp_greater_equal(step, shape().row_bytes()) && step <= INT_MAX && step % sample == 0);
        };
        if (!steps_by(channel_, sample) || !steps_by(x_, sample * channel_.length) || !counts_rows(y_) ||
            !counts_rows(z_) || reinterpret_cast<std::uintptr_t>(start_of(page)) % sample != 0) {
            return std::nullopt;
        }
        halation_view view = packed_at(reinterpret_cast<char*>(start_of(page)));
        view.stride[halation_y] = y_.length > 1 ? y_.stride : view.stride[halation_y];
        view.stride[halation_z] = z_.length > 1 ? z_.stride : view.stride[halation_y];
        return Page{view};
    }

    /// Its samples start out undefined.
    [[nodiscard]] Page blank() const {
        Page page{{},
                  std::make_unique_for_overwrite<char[]>(bytes_of(shape()) * z_.length)};  // NOLINT(*-avoid-c-arrays)
        page.view = packed_at(page.copy.get());
        return page;
    }

    [[nodiscard]] Page gather(int page) const {
        Page copy = blank();
        for_each_sample(page, copy, [](auto* own, auto* packed) { std::memcpy(packed, own, sizeof *packed); });
        return copy;
    }

    void scatter(const Page& copy, int page) const {
        for_each_sample(page, copy, [](auto* own, auto* packed) { std::memcpy(own, packed, sizeof *packed); });
    }

private:
    [[nodiscard]] std::vector<ArrayAxis> all_axes() const {
        std::vector<ArrayAxis> axes = stack_;
        axes.insert(axes.end(), {z_, y_, x_, channel_});
        return axes;
    }

    [[nodiscard]] halation_view packed_at(char* data) const {
        const auto row = static_cast<std::ptrdiff_t>(shape().row_bytes());
        return {
            data, 0, {row / x_.length, row, row * y_.length}, {{{0, x_.length}, {0, y_.length}, {front_, z_.length}}}};
    }

    /// The lowest address, and the one past the highest.
    [[nodiscard]] std::pair<std::uintptr_t, std::uintptr_t> extent() const {
        auto lowest = reinterpret_cast<std::uintptr_t>(first_), end = lowest + sample_bytes(type_);
        for (const auto& [length, stride] : all_axes()) {
            (stride < 0 ? lowest : end) += static_cast<std::uintptr_t>(stride) * (length - 1);
        }
        return {lowest, end};
    }

    [[nodiscard]] std::byte* start_of(int page) const {
        std::byte* start = first_;
        for (const auto& [length, stride] : stack_) {
            start += page % length * stride;
            page /= length;
        }
        return start;
    }

    /// Calls `visit` with the address of each sample here, which may be unaligned, and with its place in `copy`.
    template <typename Visit>
    void for_each_sample(int page, const Page& copy, const Visit& visit) const {
        with_sample_type(type_, [&, x = x_, channel = channel_]<typename Sample>(Sample) {
            for (std::ptrdiff_t row = 0; row < std::ptrdiff_t{y_.length} * z_.length; ++row) {
                for (int index = 0; index < channel.length; ++index) {
                    std::byte* const own = start_of(page) + row / y_.length * z_.stride + row % y_.length * y_.stride +
                                           index * channel.stride;
                    Sample* const packed =
                        reinterpret_cast<Sample*>(copy.view.data + row * copy.view.stride[halation_y]) + index;
                    for (std::ptrdiff_t column = 0; column < x.length; ++column) {
                        visit(own + column * x.stride, packed + column * channel.length);
                    }
                }
            }
        });
    }

    std::byte* first_;
    SampleType type_;
    int front_;
    bool is_volume_;
    ArrayAxis z_, y_, x_, channel_;
    std::vector<ArrayAxis> stack_;
    int count_ = 1;
};

/// The arrays of one run, checked against the plan. An input that is not read has none.
struct ArraysOfRun {
    /// With `fronts`, as in `Filter::State::run_arrays`.
    ArraysOfRun(const Filter::State& filter, std::span<const ConstArrayView> given_inputs,
                std::span<const ArrayView> given_outputs, std::optional<std::pair<int, int>> fronts = {});

    std::vector<std::optional<Pages>> inputs;
    std::vector<Pages> outputs;
};

}  // namespace halation

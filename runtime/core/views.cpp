#include "core/views.h"

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <limits>

#include "core/names.h"
#include "halation/error.h"

namespace halation {

std::string describe(const Shape& shape) {
    return fmt::format("{}x{}, {} channel{} of {}", shape.width, shape.height, shape.channels,
                       shape.channels == 1 ? "" : "s", name_of(shape.type));
}

void check_same_shape(const Shape& shape, const Shape& expected, std::string_view what) {
    if (shape != expected) {
        throw Error(Error::Kind::usage,
                    fmt::format("the {} is {}, but must be {}", what, describe(shape), describe(expected)));
    }
}

void check_view(const ConstImageView& view, const Shape& expected, std::string_view what) {
    check_same_shape(view.shape, expected, what);
    const auto sample = static_cast<std::ptrdiff_t>(sample_bytes(view.shape.type));
    const std::ptrdiff_t stride = stride_of(view);
    const std::ptrdiff_t longest = std::numeric_limits<int>::max();
    if (view.data == nullptr || reinterpret_cast<std::uintptr_t>(view.data) % sample != 0) {
        throw Error(Error::Kind::usage, fmt::format("the {}'s data is null, or not aligned for its type", what));
    }
    if (stride % sample != 0 || stride > longest || stride < -longest ||
        static_cast<std::size_t>(std::abs(stride)) < view.shape.row_bytes()) {
        throw Error(Error::Kind::usage,
                    fmt::format("the {}'s row stride of {} bytes must be a multiple of {}, from {} to 2^31 - 1 in size",
                                what, stride, sample, view.shape.row_bytes()));
    }
}

}  // namespace halation

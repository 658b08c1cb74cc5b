#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "halation/filter.h"
#include "halation/image.h"

namespace halation {

/// Such as "640x480, 3 channels of u8".
[[nodiscard]] std::string describe(const Shape& shape);

/// These throw a usage error that calls the image `what`.
void check_same_shape(const Shape& shape, const Shape& expected, std::string_view what);
void check_view(const ConstImageView& view, const Shape& expected, std::string_view what);

[[nodiscard]] inline std::size_t bytes_of(const Shape& shape) {
    return shape.row_bytes() * shape.height;
}

/// The bytes from one row to the next, with 0 resolved to packed rows.
[[nodiscard]] inline std::ptrdiff_t stride_of(const ConstImageView& view) {
    return view.row_stride != 0 ? view.row_stride : static_cast<std::ptrdiff_t>(view.shape.row_bytes());
}

[[nodiscard]] inline const std::byte* row_of(const ConstImageView& view, int y) {
    return static_cast<const std::byte*>(view.data) + stride_of(view) * y;
}

[[nodiscard]] inline std::byte* row_of(const ImageView& view, int y) {
    return static_cast<std::byte*>(view.data) + stride_of(view) * y;
}

template <typename AnyView>
[[nodiscard]] AnyView rows_of(const AnyView& view, Rows rows) {
    return {row_of(view, rows.first),
            {view.shape.width, rows.count, view.shape.channels, view.shape.type},
            stride_of(view)};
}

/// Rows may move up within one image.
inline void copy_rows(const ConstImageView& from, const ImageView& to) {
    for (int y = 0; y < from.shape.height; ++y) {
        std::memmove(row_of(to, y), row_of(from, y), from.shape.row_bytes());
    }
}

}  // namespace halation

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "halation/image.h"

namespace halation {

/// Samples that someone else owns, with any number of axes and any strides: planar channels, a stack of images, a
/// transposed or flipped view, every other pixel. Each page is filtered by itself.
struct ConstArrayView {
    const void* data = nullptr;  ///< The sample at index 0 of every axis.
    SampleType type = SampleType::u8;
    /// A letter for each axis, such as "cyx" or "nyxc": y and x, c for channels if there are several, z for the planes
    /// of a volume, and n for each axis that counts pages.
    std::string axes = "yx";
    std::vector<int> lengths = {};
    /// In bytes. They may be negative, and in an input 0. Default: packed, with the last axis varying fastest.
    std::vector<std::ptrdiff_t> strides = {};

    /// The shape to plan a filter for.
    [[nodiscard]] Shape page_shape() const;
    /// The length of z, for `InputMeaning::depth`.
    [[nodiscard]] std::optional<int> depth() const;
};

struct ArrayView {
    void* data = nullptr;
    SampleType type = SampleType::u8;
    std::string axes = "yx";
    std::vector<int> lengths = {};
    std::vector<std::ptrdiff_t> strides = {};

    [[nodiscard]] Shape page_shape() const { return ConstArrayView(*this).page_shape(); }
    // NOLINTNEXTLINE(google-explicit-constructor): converts as T* does to const T*.
    operator ConstArrayView() const { return {data, type, axes, lengths, strides}; }
};

}  // namespace halation

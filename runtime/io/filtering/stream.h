#pragma once

#include <functional>
#include <span>

#include "halation/filter.h"
#include "io/formats/codec.h"

namespace halation::io {

/// Milliseconds that each part was busy. They overlap.
struct StreamTimes {
    double read_ms = 0;
    double write_ms = 0;
    Report filter = {};

    void add(const StreamTimes& more);
};

/// Decodes, filters and encodes in bands: while one is filtered, the next is read and the one before is written.
/// `readers` has `in` and the further images, and is empty where the filter reads no image.
StreamTimes stream(std::span<Reader* const> readers, const Filter& filter,
                   const std::function<void(ConstImageView)>& write, int threads, std::size_t band_bytes);

}  // namespace halation::io

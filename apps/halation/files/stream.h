#pragma once

#include <functional>

#include "halation/filter.h"
#include "io/codec.h"

namespace halation::files {

/// Milliseconds that each part was busy. They overlap.
struct StreamTimes {
    double read_ms = 0;
    double write_ms = 0;
    Report filter;
};

/// Decodes, filters and encodes in bands: while one is filtered, the next is read and the one before is written.
/// `reader` is null for a ramp.
StreamTimes stream(io::Reader* reader, const Filter& filter, const std::function<void(ConstImageView)>& write,
                   int threads, std::size_t band_bytes);

}  // namespace halation::files

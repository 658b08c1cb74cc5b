#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "halation/image.h"

namespace halation::io {

/// What a TIFF's tags say about its samples, and how they become ours.
struct TiffPixels {
    int bits = 8;
    int stored_channels = 1;
    int sample_format = 1;
    int photometric = 1;
    bool has_alpha = false;  ///< Or an extra channel of any other meaning.
    bool is_premultiplied = false;
    std::array<const std::uint16_t*, 3> palette = {};
    int palette_shift = 8;

    /// Nothing where we have no type for them.
    [[nodiscard]] std::optional<SampleType> type() const;
    [[nodiscard]] int stored_colours() const;
    [[nodiscard]] int channels() const;
    /// Whether a stored row is one of ours as it is.
    [[nodiscard]] bool is_plain() const;

    /// The sample at `index` of a stored row.
    [[nodiscard]] double sample(const std::uint8_t* row, std::size_t index) const;
    /// Turns one pixel's stored samples into ours, in place.
    void convert(std::span<double, 5> pixel) const;
};

}  // namespace halation::io

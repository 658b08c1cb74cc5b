#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "io/formats/codec.h"
#include "io/formats/colour_space.h"

namespace halation::io {

/// Converts the colours of a page to sRGB with Little CMS. Alpha, further bands and missing samples stay as they are.
/// Integers are clipped to sRGB's gamut. Any number of threads may use it at once.
class SrgbConverter {
public:
    /// What the samples of a pixel are.
    struct Layout {
        SampleType type = SampleType::u8;
        int channels = 3;
        int colours = 3;  ///< The first 1 or 3 of the channels.
        double white = 255;
        bool is_inverted = false;  ///< 0 is white, as in a min-is-white TIFF. The result is never inverted.
        std::optional<double> nodata = {};

        bool operator==(const Layout&) const = default;
    };

    SrgbConverter(const ColourSpace& space, const Layout& layout);

    /// False where the samples are sRGB already, or Little CMS cannot use the space. Then there is no need to convert.
    [[nodiscard]] bool changes_samples() const { return convert_ != nullptr; }
    /// In place.
    void convert(void* pixels, int count) const;

private:
    std::function<void(void* pixels, int count)> convert_;
};

/// Turns a row of inks or Lab into sRGB. All samples have 16 bits.
using RowToSrgb = std::function<void(const std::uint16_t* from, std::span<std::uint16_t> rgb)>;
/// From 4 samples a pixel, where 0 is no ink. It takes the page's profile, which does not describe RGB, and notes how
/// the colours are converted. Empty if there is no usable profile.
[[nodiscard]] RowToSrgb cmyk_to_srgb(Reader& reader);
/// From 3 samples a pixel, relative to D50: L from 0 to 100 fills the range, and a and b are (value + 128) * 257.
[[nodiscard]] RowToSrgb lab_to_srgb();

}  // namespace halation::io

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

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
    [[nodiscard]] bool changes_samples() const { return transform_ != nullptr || layout_.is_inverted; }
    /// In place.
    void convert(void* pixels, int count) const;

private:
    template <typename Sample>
    void convert_as_floats(Sample* pixels, int count, int channels) const;
    template <typename Sample>
    void make_table();

    Layout layout_;
    /// Each colour is converted as a grey of its own, since either the page or the profile is grey.
    bool is_by_channel_ = false;
    int profile_channels_ = 3;
    /// The transform takes whole pixels of 8-bit samples. Otherwise it takes floats from 0 to 1.
    bool takes_bytes_ = false;
    std::shared_ptr<void> transform_;
    /// The result for each sample of 8 or 16 bits, where the colours are converted by channel.
    std::vector<std::uint16_t> table_;
};

}  // namespace halation::io

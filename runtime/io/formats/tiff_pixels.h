#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "io/formats/codec.h"
#include "io/formats/srgb_converter.h"
#include "io/formats/tiff_handle.h"
#include "io/numbers.h"

namespace halation::io {

/// What the whole file, and the caller, say about the samples of each page.
struct TiffReading {
    Decoding decoding;
    /// A colour map or min-is-white only says how to display the samples.
    bool shows_intensities = false;
    /// tifffile stores an array of booleans as it is, and calls that min-is-white.
    bool is_from_tifffile = false;
};

/// What a TIFF's tags say about its samples, and how they become ours.
class TiffPixels {
public:
    /// Fills in the reader's header, which has its annotations already, and adds notes and losses.
    TiffPixels(const TiffHandle& tiff, const Directory& directory, const TiffReading& reading, Reader& reader);

    [[nodiscard]] int stored_colours() const { return stored_colours_; }
    /// Whether stored samples are ours as they are.
    [[nodiscard]] bool is_plain() const;
    /// The stored bytes of a run of samples of that value, or of 0 if there is none such.
    [[nodiscard]] std::string stored_samples(double value) const;
    /// Makes one of our rows from that row of each plane.
    void convert(std::span<const std::uint8_t* const> planes, std::byte* row);
    /// The file's own numbers for the row that was converted last.
    [[nodiscard]] std::span<const double> stored_row() const { return stored_; }

private:
    enum class Model { as_stored, indices, min_is_white, palette, cmyk, lab, unsigned_lab };

    void choose_model(const TiffHandle& tiff, const TiffReading& reading, const Directory& directory, Reader& reader);
    void read_palette(const TiffHandle& tiff, const Directory& directory, bool keeps_indices, Reader& reader);
    void describe_extra_samples(const TiffHandle& tiff, Reader& reader);
    /// The value that marks missing samples must change as they do.
    void convert_nodata(Annotations& annotations, bool applies_masks);
    void unpack(std::span<const std::uint8_t* const> planes);
    void convert_with_profile();

    int bits_;
    int stored_channels_;
    int stored_colours_ = 1;
    NumberKind kind_;  ///< Samples of odd sizes count as the next larger.
    Model model_ = Model::as_stored;
    bool is_premultiplied_ = false;
    Shape shape_;
    int colours_ = 1;
    double stored_white_ = 1, white_ = 1;
    /// Where f16 cannot hold the nodata value: that value, and what programs store for it by rounding or cutting off.
    std::optional<double> half_nodata_;
    std::array<double, 2> half_stand_ins_ = {};
    Palette palette_;
    RowToSrgb converter_;
    std::vector<double> stored_, converted_;
    std::vector<std::uint16_t> rgb_;
};

}  // namespace halation::io

#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "halation/io.h"
#include "io/metadata/tags.h"

namespace halation::io {

/// Pixels to a unit of length. Without a unit it gives the pixels' proportions, or ImageJ's calibration.
struct Density {
    enum class Unit { none, inch, centimetre };

    double x = 1;
    double y = 1;
    Unit unit = Unit::none;

    /// Nothing where the numbers say nothing.
    [[nodiscard]] static std::optional<Density> of(double x, double y, Unit unit);
    /// From the resolution fields of a TIFF or of EXIF.
    [[nodiscard]] static std::optional<Density> in(const Directory& directory);
    [[nodiscard]] Density per_inch() const;
};

struct PngChunk {
    std::string name;
    std::string data;
};

/// A comment, or one of PNG's text chunks.
struct Text {
    std::string keyword = "Comment";
    std::string value = {};
    /// The chunk that it was read from, if any.
    std::optional<PngChunk> chunk = {};

    /// For a format that has comments but no keywords.
    [[nodiscard]] std::string as_comment() const { return keyword == "Comment" ? value : keyword + ": " + value; }
};

/// Where a result lies within its input. The point (x, y) of the result is the point (left + x * step_x,
/// top + y * step_y) of the input, both measured in pixels from the outer corner of the first pixel.
/// Cropping makes `left` positive and padding negative; shrinking makes the steps larger than 1.
struct Placement {
    double left = 0;
    double top = 0;
    double step_x = 1;  ///< Negative where the image was mirrored.
    double step_y = 1;
    bool is_transposed = false;  ///< x and y change places first.

    bool operator==(const Placement&) const = default;
    /// Where something lies within the input, if `next` says where it lies within this result.
    [[nodiscard]] Placement then(const Placement& next) const;
    /// Where a point of the input lies in the result.
    [[nodiscard]] std::pair<double, double> moved(double x, double y) const;
    /// The same placement for positions that are measured from the centre of the first pixel.
    [[nodiscard]] Placement between_centres() const;
};

/// How a page relates to the pixels that its file stores. What describes those from outside the page, as a world file
/// or the first page's OME description does, is corrected from this.
struct Origin {
    /// A TIFF page as it was read, before it was turned upright. A page with a mask has its `masked_type` here.
    Shape shape = {};
    /// Where the page lies within the stored pixels. `correct` keeps it up to date.
    Placement placement = {};
    /// A sample was read as `gain` times the stored number. Min-is-white then subtracts the first band from `white`.
    double gain = 1;
    std::optional<double> white = {};
    /// The channels are colours that were worked out from other bands, such as inks or indices.
    bool has_converted_colours = false;
    /// For an array of 64-bit integers: the narrowest type that holds its values.
    std::optional<SampleType> narrowest_type = {};

    [[nodiscard]] bool keeps_numbers() const { return gain == 1 && !white; }
};

/// All that a file holds besides its pixels. Strings hold bytes.
///
/// A writer takes out what it stores. Whatever it leaves behind is named in a note, so nothing can be forgotten.
struct Annotations {
    /// Some things have a place in a format only by a custom, and go there only if they came from there.
    std::optional<Format> source = {};

    std::string icc_profile = {};
    std::string exif = {};  ///< From its TIFF header on.
    std::string xmp = {};
    std::string iptc = {};       ///< IIM datasets.
    std::string photoshop = {};  ///< Image resource blocks, but for IPTC's.
    std::optional<Density> density = {};
    std::vector<Text> texts = {};
    std::vector<PngChunk> png_chunks = {};
    /// Georeferencing, GDAL's tags, an ImageJ, OME or tifffile description, and other tags that EXIF has no place for.
    Directory tiff_tags = {};
    /// The byte order that ImageJ's binary tags among them have inside.
    bool tags_are_big_endian = false;
    /// A TIFF's photometric interpretation and colour map, where these only say how to show the samples.
    Directory display_table = {};
    std::optional<double> pfm_scale = {};  ///< Its absolute value, unless that is 1.

    /// The names of what cannot be carried to any output: it is damaged, unknown, or no longer fits the pixels.
    std::vector<std::string> left_out = {};
    /// What else the user should know about the output, in sentences.
    std::vector<std::string> notes = {};
    Origin origin = {};

    [[nodiscard]] static Annotations of(const Metadata& metadata);
    [[nodiscard]] Metadata metadata() const;
    /// The names of what is there, for a note.
    [[nodiscard]] std::vector<std::string> contents() const;
    /// GDAL's mark for missing samples.
    [[nodiscard]] std::optional<double> nodata() const;
};

/// How a page's pixels have changed since its annotations were read.
struct Change {
    Shape from;
    Shape to;
    Placement placement = {};
    /// The samples are still colours or intensities, and not slopes or edges.
    bool is_picture = true;
    /// For each channel of the result, the input's band whose quantity it holds in the same units, or -1. Empty if each
    /// holds its own.
    std::vector<int> bands = {};
    /// The page was taken out of several.
    bool is_lone_page = false;
    bool is_planar = false;
    /// The result does not lie on its input, and `placement` says nothing.
    bool is_displaced = false;

    /// Whether every number still means what it did, in the band where it was.
    [[nodiscard]] bool keeps_units() const {
        return std::ranges::all_of(bands, [&](const int& band) { return band == &band - bands.data(); });
    }
    /// The same, and no band was added or dropped.
    [[nodiscard]] bool keeps_bands() const { return keeps_units() && from.channels == to.channels; }
    /// The input's band whose quantity that channel of the result holds, or -1.
    [[nodiscard]] int band_of(int channel) const;
    /// Whether each channel holds the quantity of some band, so that what is true of all bands is still true.
    [[nodiscard]] bool keeps_quantities() const { return std::ranges::count(bands, -1) == 0; }
    [[nodiscard]] bool moves_pixels() const {
        return is_displaced || placement != Placement{} || from.width != to.width || from.height != to.height;
    }
    /// Whether positions that are given as fractions of the width and height still hold.
    [[nodiscard]] bool keeps_frame() const;
};

/// For each volume in a file, the pages that are its planes, from front to back.
using Volumes = std::vector<std::vector<int>>;
/// For pages that count up like an array's items, where the axis z has this length and this stride.
[[nodiscard]] Volumes regular_volumes(int pages, int depth, int stride);
/// By the ImageJ, OME or tifffile description in a TIFF's first page, or else one volume of all pages. Empty if the
/// description does not fit that many pages.
[[nodiscard]] Volumes described_volumes(const Directory& first, int pages);

/// Removes thumbnails and previews, which would show the picture as it was before filtering.
void remove_previews(Annotations& annotations);
/// Corrects what depends on the size, the position or the samples, and drops what cannot be corrected.
void correct(Annotations& annotations, const Change& change);
/// Drops a profile that is damaged or made for other channels, and trims padding from a sound one.
void check_profile(Annotations& annotations, bool is_colour);

}  // namespace halation::io

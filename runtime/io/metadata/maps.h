#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/metadata/annotations.h"

/// What GDAL keeps about a raster, in a TIFF's tags and in files beside it. Any of it may be damaged in any way.
namespace halation::io {

// geotiff.cpp

/// The point (x, y) of an image lies at (t[0] + x * t[1] + y * t[2], t[3] + x * t[4] + y * t[5]) on the map.
using GeoTransform = std::array<double, 6>;
[[nodiscard]] GeoTransform moved_transform(const GeoTransform& transform, const Placement& place);
/// Nothing if the text does not hold six numbers.
[[nodiscard]] std::optional<std::string> corrected_world_file(const std::string& text, const Placement& place);

// gdal_items.cpp

/// The number at the start of the text. It may have a decimal comma, or be infinite or NaN as any C library prints it.
[[nodiscard]] std::optional<double> gdal_number(std::string_view text);
/// Numbers with spaces between them. Empty if a word is no number.
[[nodiscard]] std::vector<double> gdal_numbers(std::string_view text);
/// Whether an item of that name says what the numbers of all bands mean, as those of netCDF and HDF do.
[[nodiscard]] bool names_units(std::string_view name);
/// A band's quantity is `scale * sample + offset`. From the texts of these two for the stored samples, returns the
/// scale and the offset for the samples as they were read.
[[nodiscard]] std::pair<double, double> scale_as_read(const char* scale, const char* offset, const Origin& origin,
                                                      int band);

/// Makes the items of the bands describe the samples as they were read, and not as they are stored.
void convert_gdal_items(Annotations& annotations);
/// The bands' items that say which bands a mask file covers, if it has any.
[[nodiscard]] std::vector<int> bands_of_mask_file(const Directory& mask);
/// Removes the item NODATA_VALUES, and returns its numbers: a pixel is missing where every band has its number.
[[nodiscard]] std::vector<double> take_nodata_values(Directory& tags);

// aux_xml.cpp

/// What NAME.aux.xml says about missing samples. It overrides the image's own tags.
struct AuxNodata {
    std::vector<std::optional<double>> of_bands;  ///< Empty if no band has a value.
    std::vector<double> of_pixel;                 ///< NODATA_VALUES.
};
[[nodiscard]] AuxNodata aux_nodata(const std::string& text, int bands);

struct CorrectedAux {
    bool is_sound = false;
    std::string text = {};  ///< Empty if nothing is left that GDAL cannot work out again.
    bool had_nodata = false;
    /// It had georeferencing of a kind that cannot be corrected.
    bool lost_georeferencing = false;
};
/// `change` starts from the page as it was read. Without `keeps_nodata`, the result marks missing samples by itself.
[[nodiscard]] CorrectedAux corrected_aux(const std::string& text, const Origin& origin, const Change& change,
                                         bool keeps_nodata);

}  // namespace halation::io

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/formats/codec.h"
#include "io/formats/tiff_blocks.h"
#include "io/formats/tiff_pages.h"

namespace halation::io {

/// Finds the missing samples of a page where one nodata value cannot mark them: by a mask, by a value for each band,
/// or by the values of all bands together.
class TiffGaps {
public:
    /// Takes the values out of the reader's annotations, and puts in one that all bands share. Only the first page has
    /// side files.
    void find_values(Reader& reader, int stored_bands, bool has_side_files);
    /// For colours that are worked out from so many stored bands, which the nodata value no longer marks.
    void add_nodata_of_colours(double nodata, int stored_colours) { of_pixels_.emplace_back(stored_colours, nodata); }
    /// `mask_header` names the mask's directory, or is empty. A mask that cannot be used is noted as a loss.
    void find_mask(Reader& reader, const std::string& mask_header, const TiffExtent& page, bool has_side_files);

    [[nodiscard]] bool can_be_any() const { return mask_ || !of_pixels_.empty() || !of_bands_.empty(); }
    /// Puts NaN into the missing samples of a row. `stored` has the file's own numbers for it, and may be the row.
    /// Rows are asked for from the top down.
    void hide(int y, std::span<const double> stored, std::span<double> row, const Shape& shape);

private:
    void apply_mask(int y, std::span<double> row, const Shape& shape);

    std::vector<std::vector<double>> of_pixels_;  ///< Each has the values of the first bands of a missing pixel.
    std::vector<std::optional<double>> of_bands_;
    /// NAME.msk, in which GDAL keeps the mask of a file that it does not write into.
    std::optional<InputFile> mask_file_;
    /// A directory in which 0 marks a missing sample. With `masked_bands_`, it masks only those.
    std::optional<TiffHandle> mask_;
    std::optional<TiffBlocks> mask_blocks_;
    std::vector<int> masked_bands_;
};

}  // namespace halation::io

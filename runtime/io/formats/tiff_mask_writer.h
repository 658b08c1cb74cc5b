#pragma once

#include <span>
#include <string>
#include <vector>

#include "halation/image.h"
#include "io/files.h"
#include "io/metadata/tags.h"

namespace halation::io {

/// Makes a page's mask as GDAL stores it: deflated strips of one bit, which is 0 where a sample is missing. It has one
/// plane if all bands agree, and else one for each band. That is known only at the end, so a strip in which they agree
/// is stored once, and repeated then if need be.
class TiffMaskWriter {
public:
    TiffMaskWriter(const Shape& page, Spool& strips);

    /// NaN is missing.
    void add_row(std::span<const double> row);
    [[nodiscard]] bool hides_any() const { return hides_any_; }
    /// After the last row. The offsets of the strips are positions in the spool.
    [[nodiscard]] Directory finish();

private:
    struct Place {
        std::uint64_t position;
        std::size_t bytes;
    };
    Place spool(const std::string& strip);
    void end_strip();

    Shape page_;
    Spool& strips_;
    std::size_t row_bytes_;
    int strip_rows_;
    int rows_added_ = 0;
    bool hides_any_ = false;
    std::vector<std::string> planes_;         ///< The rows of the current strip.
    std::vector<std::vector<Place>> places_;  ///< For each strip, one for all bands or one for each.
};

}  // namespace halation::io

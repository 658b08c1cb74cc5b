#pragma once

#include "io/formats/tiff_pixels.h"

namespace halation::io {

/// What decides whether a mask fits a page.
struct TiffExtent {
    std::uint64_t width, height, samples, bits;

    explicit TiffExtent(const Directory& directory);
    [[nodiscard]] bool is_mask_for(const TiffExtent& page) const;
};

/// What a source knows about a page before it is opened.
struct TiffPagePlace {
    std::string file_header;  ///< A header that names its directory as the first.
    std::string mask_header;  ///< Empty if it has no mask.
    std::uint64_t shift = 0;  ///< Of its pixels from where the directory has them.
    bool is_first = false;    ///< Only the first page has side files.
};

[[nodiscard]] std::unique_ptr<Reader> open_tiff_page(InputFile& file, const Directory& directory,
                                                     const TiffPagePlace& place, const TiffReading& reading);

}  // namespace halation::io

#pragma once

#include <cstdint>
#include <vector>

#include "io/files.h"
#include "io/metadata/tags.h"

namespace halation::io {

/// Which directories of a TIFF are its pages, and which belong to those.
struct TiffPages {
    struct Page {
        std::uint64_t position = 0;
        std::uint64_t mask = 0;  ///< The position of its mask's directory, or 0.
        /// It has a mask of another size or kind, or a second one.
        bool has_unusable_mask = false;
    };
    std::vector<Page> pages;
    /// For each directory of the main chain, the page that it is, or -1.
    std::vector<int> page_of_directory;
    bool has_previews = false;
    /// The previews were taken as the pages, for want of others.
    bool has_only_previews = false;
    /// An OME file has pictures below its pages that are no smaller copies of them.
    bool has_further_pictures = false;

    /// Refuses a camera's raw file. A directory that cannot be read counts as a page, which fails when it is opened.
    [[nodiscard]] static TiffPages find(const InputFile& file, const TagReader& tags, const Directory& first);
};

/// What decides whether a mask fits a page.
struct TiffExtent {
    std::uint64_t width, height, samples, bits;

    explicit TiffExtent(const Directory& directory);
    [[nodiscard]] bool is_mask_for(const TiffExtent& page) const;
};

}  // namespace halation::io

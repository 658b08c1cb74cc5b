// A TIFF is a chain of directories, each of which may have others below it. Those that are neither reduced copies nor
// masks are its pages. A mask lies below its page or comes after it, perhaps with reduced copies in between.
#include "io/formats/tiff_pages.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

#include "io/bytes.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

struct FoundMask {
    std::uint64_t position;
    TiffExtent extent;
    std::uint64_t first_strip;
};

/// One mask may have a directory below its page, and another in the chain.
void add_mask(std::vector<FoundMask>& masks, const FoundMask& mask) {
    if (masks.empty() || mask.first_strip == 0 || mask.first_strip != masks.back().first_strip) {
        masks.push_back(mask);
    }
}

/// `masks` came one after the other, when there were `count` pages. Several are those of as many last pages.
void assign_masks(TiffPages& found, const std::vector<TiffExtent>& extents, std::size_t count,
                  const std::vector<FoundMask>& masks) {
    const auto is_free_for = [&](std::size_t page, const FoundMask& mask) {
        return found.pages[page].mask == 0 && mask.extent.is_mask_for(extents[page]);
    };
    bool are_in_order = masks.size() <= count;
    for (std::size_t at = 0; are_in_order && at < masks.size(); ++at) {
        are_in_order = is_free_for(count - masks.size() + at, masks[at]);
    }
    for (std::size_t at = 0; at < masks.size(); ++at) {
        const std::size_t page = are_in_order ? count - masks.size() + at : count - 1;
        if (is_free_for(page, masks[at])) {
            found.pages[page].mask = masks[at].position;
        } else {
            found.pages[page].has_unusable_mask = true;
        }
    }
}

/// Canon's CR2 has a mark where other TIFFs often have their first pixel, and then the position of its raw directory.
bool is_canon_raw(const InputFile& file, const TagReader& tags, const Directory& first,
                  const std::unordered_set<std::uint64_t>& directories) {
    const std::string head = file.peek(8, 8);
    const std::uint64_t raw = integer_at(head, 4, 4, tags.layout().is_big_endian);
    return head.starts_with("CR\2") && raw != 0 && directories.contains(raw) &&
           first.integer(TIFFTAG_STRIPOFFSETS) != 8 && first.integer(TIFFTAG_TILEOFFSETS) != 8;
}

bool holds_raw_samples(const Directory& directory) {
    constexpr std::uint64_t linear_raw = 34892;
    const std::uint64_t photometric = directory.integer(TIFFTAG_PHOTOMETRIC);
    return photometric == PHOTOMETRIC_CFA || photometric == linear_raw;
}

}  // namespace

TiffExtent::TiffExtent(const Directory& directory)
    : width(directory.integer(TIFFTAG_IMAGEWIDTH)),
      height(directory.integer(TIFFTAG_IMAGELENGTH)),
      samples(std::max<std::uint64_t>(1, directory.integer(TIFFTAG_SAMPLESPERPIXEL))),
      bits(std::max<std::uint64_t>(1, directory.integer(TIFFTAG_BITSPERSAMPLE))) {}

bool TiffExtent::is_mask_for(const TiffExtent& page) const {
    return width == page.width && height == page.height && (samples == 1 || samples == page.samples) && 8 % bits == 0;
}

TiffPages TiffPages::find(const InputFile& file, const TagReader& tags, const Directory& first) {
    constexpr std::size_t longest_field = 2048;  // The bits of 1024 bands.
    const bool is_ome = tag_of_description(first, StackDescription::ome) != 0;
    TiffPages found;
    std::vector<Page> reduced;
    std::vector<TiffExtent> extents;
    std::optional<TiffExtent> last_reduced;
    std::map<std::size_t, std::vector<FoundMask>> masks_after_pages;
    // Each position comes with whether it is in the main chain.
    std::vector<std::pair<std::uint64_t, bool>> waiting = {{tags.first(), true}};
    std::unordered_set<std::uint64_t> seen = {0};
    bool is_raw = first.has(TIFFTAG_DNGVERSION);
    while (!waiting.empty()) {
        const auto [position, is_in_chain] = waiting.back();
        waiting.pop_back();
        if (!seen.insert(position).second) {
            continue;
        }
        const Directory directory = tags.read(position, longest_field).value_or(Directory{});
        const TiffExtent extent(directory);
        is_raw |= holds_raw_samples(directory);
        const std::uint64_t role = directory.integer(TIFFTAG_SUBFILETYPE);
        // OME has the levels of a pyramid below their page, and not every program marks them as reduced.
        const bool is_level = is_ome && !is_in_chain && !extents.empty();
        int page = -1;
        if ((role & FILETYPE_MASK) != 0 && position != tags.first()) {
            const bool fits_page = !extents.empty() && extent.is_mask_for(extents.back());
            if ((role & FILETYPE_REDUCEDIMAGE) == 0 &&
                (fits_page || !last_reduced || !extent.is_mask_for(*last_reduced))) {
                add_mask(masks_after_pages[std::max<std::size_t>(1, extents.size())],
                         {position, extent, tags.read(position).value_or(directory).integer(TIFFTAG_STRIPOFFSETS)});
            }
        } else if ((role & FILETYPE_REDUCEDIMAGE) != 0 || is_level) {
            found.has_further_pictures |= (role & FILETYPE_REDUCEDIMAGE) == 0 && extent.width >= extents.back().width &&
                                          extent.height >= extents.back().height;
            reduced.push_back({position});
            last_reduced = extent;
        } else {
            page = static_cast<int>(found.pages.size());
            found.pages.push_back({position});
            extents.push_back(extent);
        }
        if (is_in_chain) {
            found.page_of_directory.push_back(page);
        }
        waiting.emplace_back(directory.next, is_in_chain);
        const std::vector<double> below = directory.numbers(TIFFTAG_SUBIFD);
        std::for_each(below.rbegin(), below.rend(), [&](double at) {
            waiting.emplace_back(at > 0 && at < 0x1p53 ? static_cast<std::uint64_t>(at) : 0, false);
        });
    }
    if (is_raw || is_canon_raw(file, tags, first, seen)) {
        file.fail("this is a camera's raw file, and only its previews are pictures; develop it first");
    }
    found.has_previews = !reduced.empty();
    if (found.pages.empty()) {
        found.has_only_previews = true;
        found.pages = reduced;
        std::iota(found.page_of_directory.begin(), found.page_of_directory.end(), 0);
        found.pages.front().has_unusable_mask = !masks_after_pages.empty();
        return found;
    }
    for (const auto& [count, masks] : masks_after_pages) {
        assign_masks(found, extents, count, masks);
    }
    return found;
}

}  // namespace halation::io

// A TIFF is a chain of directories, each of which may have others below it. Those that are neither reduced copies nor
// masks are its pages. A mask lies below its page or comes after it, perhaps with reduced copies in between.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

#include "io/bytes.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_reader.h"
#include "io/metadata/blocks.h"
#include "io/metadata/microscopes.h"

namespace halation::io {
namespace {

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
    std::vector<std::string> notes;
    /// An OME file has pictures below its pages that are no smaller copies of them.
    bool has_further_pictures = false;
};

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

/// Refuses a camera's raw file. A directory that cannot be read counts as a page, which fails when it is opened.
TiffPages find_pages(const InputFile& file, const TagReader& tags, const Directory& first) {
    constexpr std::size_t longest_field = 2048;  // The bits of 1024 bands.
    const bool is_ome = tag_of_description(first, StackDescription::ome) != 0;
    TiffPages found;
    std::vector<TiffPages::Page> reduced;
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
    if (!reduced.empty()) {
        found.notes = {found.pages.empty() ? "the file says that it holds only a preview of another picture"
                                           : "its previews and overviews were left out"};
    }
    if (found.pages.empty()) {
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

class TiffSource final : public Source {
public:
    TiffSource(InputFile input, const Decoding& decoding) : Source(std::move(input)), tags_(file), reading_{decoding} {
        std::optional<Directory> first = tags_.read(tags_.first());
        if (!first) {
            file.fail("damaged TIFF: its first directory lies outside the file, which may be cut off");
        }
        found_ = find_pages(file, tags_, *first);
        notes = found_.notes;
        page_count = static_cast<int>(found_.pages.size());
        has_independent_pages = true;
        if (const std::uint64_t position = found_.pages.front().position; position == tags_.first()) {
            first_page_ = std::move(first);
        } else if ((first_page_ = tags_.read(position))) {
            inherit_from_preview(*first_page_, *first);
        }
        if (first_page_) {
            read_description(*first_page_);
        }
    }

    [[nodiscard]] Volumes volumes() const override {
        Volumes found = described_volumes(first_page_.value_or(Directory{}), page_count.value_or(1));
        if (found.empty()) {
            file.fail(fmt::format("the axes in its description do not fit its {} pages, so its volumes are not known",
                                  page_count.value_or(1)));
        }
        return found;
    }

private:
    void read_description(Directory& first) {
        const int ome_tag = tag_of_description(first, StackDescription::ome);
        reading_.shows_intensities =
            ome_tag != 0 || tag_of_description(first, StackDescription::imagej) != 0 || claimed_pages(first) > 0;
        reading_.is_from_tifffile = first.text(TIFFTAG_SOFTWARE).starts_with("tifffile") ||
                                    tag_of_description(first, StackDescription::tifffile) != 0;
        if (page_count == 1 && found_.pages.front().position == tags_.first()) {
            find_pages_without_directories(first);
        }
        if (ome_tag == 0) {
            return;
        }
        const std::string description = first.text(ome_tag);
        const OwnOme own = own_ome_description(description, file.path(), found_.page_of_directory);
        is_in_ome_set_ = own.was_in_set;
        if (!own.text.empty()) {
            first.fields[ome_tag] = Field::of_text(own.text);
        } else if (own.was_in_set || contains(description, "FileName")) {
            first.fields.erase(ome_tag);
            lacks_ome_description_ = true;
        }
    }

    void find_pages_without_directories(const Directory& first) {
        const std::uint64_t claimed = claimed_pages(first);
        if (claimed < 2) {
            return;
        }
        double bytes = 0;
        for (const double strip : first.numbers(TIFFTAG_STRIPBYTECOUNTS)) {
            bytes += strip;
        }
        const auto start = static_cast<double>(first.integer(TIFFTAG_STRIPOFFSETS));
        const double room = static_cast<double>(file.size()) - start;
        // A program that takes one page out of a stack often copies the description. Then a directory may follow it.
        const bool ends_with_directory =
            static_cast<double>(tags_.first()) > start && static_cast<double>(tags_.first()) < start + 2 * bytes;
        if (first.integer(TIFFTAG_COMPRESSION) > COMPRESSION_NONE || !(bytes >= 1 && room >= 2 * bytes) ||
            ends_with_directory) {
            notes.push_back(fmt::format("its description speaks of {} pages, but it has one", claimed));
            return;
        }
        page_bytes_ = static_cast<std::uint64_t>(bytes);
        // The first page that is missing fails when it is opened.
        page_count = static_cast<int>(std::min(static_cast<double>(claimed), room / bytes + 1));
    }

    std::unique_ptr<Reader> open_page(int index) override {
        const TiffPages::Page& page = found_.pages.at(page_bytes_ > 0 ? 0 : index);
        std::optional<Directory> directory = index == 0 || page_bytes_ > 0 ? first_page_ : tags_.read(page.position);
        if (!directory) {
            file.fail("damaged TIFF: the directory lies outside the file, which may be cut off");
        }
        if (page_bytes_ > 0 && has_opened_a_page_) {
            for (const int tag : {TIFFTAG_IMAGEDESCRIPTION, imagej_sizes_tag, imagej_data_tag}) {
                directory->fields.erase(tag);
            }
        } else if (index > 0 && !has_opened_a_page_ && first_page_) {
            // A page that is taken out of a stack needs the calibration, which only the first has.
            if (kind_of_description(first_page_->text(TIFFTAG_IMAGEDESCRIPTION)) != StackDescription::none) {
                directory->fields.emplace(TIFFTAG_IMAGEDESCRIPTION, first_page_->fields.at(TIFFTAG_IMAGEDESCRIPTION));
            }
        }
        // Some programs repeat the description on every page, where it would still name the unfiltered files.
        if (const int tag = tag_of_description(*directory, StackDescription::ome); tag != 0 && index > 0) {
            directory->fields.erase(tag);
            if (const int first_tag = first_page_ ? tag_of_description(*first_page_, StackDescription::ome) : 0;
                first_tag != 0 && !has_opened_a_page_) {
                directory->fields[tag] = first_page_->fields.at(first_tag);
            }
        }
        has_opened_a_page_ = true;
        const bool has_mask = page.mask != 0 && (page_bytes_ == 0 || index == 0);
        const TiffPagePlace place{.file_header = tags_.layout().header(page.position),
                                  .mask_header = has_mask ? tags_.layout().header(page.mask) : "",
                                  .shift = index * page_bytes_,
                                  .is_first = index == 0};
        std::unique_ptr<Reader> reader = open_tiff_page(file, *directory, place, reading_);
        add_losses(*reader, page);
        return reader;
    }

    void add_losses(Reader& reader, const TiffPages::Page& page) const {
        if (page.has_unusable_mask || (page.mask != 0 && !reading_.decoding.applies_masks)) {
            reader.notes.emplace_back(page.has_unusable_mask ? "a mask that does not fit its page was left out"
                                                             : "its transparency masks were left out");
            reader.losses.emplace_back("mask");
        }
        if (is_in_ome_set_) {
            reader.notes.emplace_back(
                "it is one file of an OME set, and the result stands alone, with only its planes");
            reader.losses.emplace_back("its place in an OME set");
        }
        if (lacks_ome_description_) {
            reader.header.annotations.left_out.emplace_back("OME description");
        }
        reader.has_unread_pictures |= found_.has_further_pictures;
    }

    TagReader tags_;
    TiffReading reading_;
    TiffPages found_;
    std::optional<Directory> first_page_;  ///< With what it inherits, and with an OME description of this file alone.
    bool is_in_ome_set_ = false;
    bool lacks_ome_description_ = false;
    bool has_opened_a_page_ = false;
    std::uint64_t page_bytes_ = 0;  ///< From one page to the next, where they all share one directory.
};

}  // namespace

std::unique_ptr<Source> open_tiff(InputFile file, const Decoding& decoding) {
    return std::make_unique<TiffSource>(std::move(file), decoding);
}

}  // namespace halation::io

// Reads the pages that tiff_pages.cpp finds. Blocks give their stored rows, which become our samples and get their
// gaps.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/views.h"
#include "io/formats/codec.h"
#include "io/formats/tiff_blocks.h"
#include "io/formats/tiff_gaps.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_pages.h"
#include "io/formats/tiff_pixels.h"
#include "io/metadata/blocks.h"
#include "io/metadata/microscopes.h"

namespace halation::io {
namespace {

/// What a source knows about a page before it is opened.
struct PagePlace {
    std::string file_header;
    std::string mask_header;  ///< Empty if it has no mask.
    std::uint64_t shift = 0;
    bool is_first = false;
};

class TiffReader final : public Reader {
public:
    TiffReader(InputFile& input, const Directory& directory, const PagePlace& place, const TiffReading& reading)
        : Reader(input), tiff_(input, place.file_header) {
        const auto width = tiff_.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
        const auto height = tiff_.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
        file.check_size(width, height, 1);
        header.shape = {static_cast<int>(width), static_cast<int>(height)};
        const auto compression = tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION);
        if (TIFFIsCODECConfigured(compression) == 0) {
            file.fail(fmt::format("this libtiff cannot decode TIFF compression {}", compression));
        }
        if (directory.integer(TIFFTAG_IMAGEDEPTH) > 1) {
            file.fail("a TIFF page that is a volume is not supported; save its slices as pages");
        }
        header.annotations = read_tiff_metadata(directory, place.file_header.starts_with("MM"));
        header.is_planar = tiff_.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
        constexpr int photoshop_layers_tag = 37724;
        has_unread_pictures = directory.bytes(photoshop_layers_tag).size() > 1024;
        if (directory.has(TIFFTAG_ORIENTATION)) {
            orientation = directory.integer(TIFFTAG_ORIENTATION);
        }

        const bool applies_masks = reading.decoding.applies_masks;
        if (applies_masks) {
            gaps_.find_values(*this, tiff_.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL), place.is_first);
            gaps_.find_mask(*this, place.mask_header, TiffExtent(directory), place.is_first);
        }
        choose_decoder(directory, place.shift, reading);
        header.annotations.origin.shape = header.shape;
        if (applies_masks && gaps_.can_be_any()) {
            const SampleType type = header.shape.type;
            header.masked_type = type;
            header.shape.type = sample_bytes(type) <= 2 || type == SampleType::f32 ? SampleType::f32 : SampleType::f64;
        }
    }

private:
    void choose_decoder(const Directory& directory, std::uint64_t shift, const TiffReading& reading) {
        const auto photometric = tiff_.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
        if (photometric == PHOTOMETRIC_YCBCR && tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
            !header.is_planar) {
            TIFFSetField(tiff_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        } else if (photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_LOGL ||
                   photometric == PHOTOMETRIC_LOGLUV) {
            leave_to_libtiff(photometric);
            return;
        }
        const std::optional<double> nodata = header.annotations.nodata();
        pixels_.emplace(tiff_, directory, reading, *this);
        blocks_.emplace(tiff_, pixels_->stored_samples(nodata.value_or(0)), shift);
        if (nodata && header.annotations.origin.has_converted_colours) {
            gaps_.add_nodata_of_colours(*nodata, pixels_->stored_colours());
        }
    }

    /// libtiff converts the whole page, to four bytes a pixel.
    void leave_to_libtiff(int photometric) {
        if (std::array<char, 1024> cause{}; TIFFRGBAImageOK(tiff_.get(), cause.data()) == 0) {
            file.fail(fmt::format("this kind of TIFF is not supported: {}", cause.data()));
        }
        header.set_picture({header.shape.width, header.shape.height, 3});
        header.is_planar = false;
        if (photometric != PHOTOMETRIC_YCBCR) {
            notes.emplace_back("LogLuv was mapped to 8-bit RGB, which clips its highlights");
            losses.emplace_back("LogLuv's range");
        }
    }

    void read_converted(ImageView rows, int top) {
        const Shape& shape = header.shape;
        if (top == 0) {
            converted_ = Image({shape.width, shape.height, 4});
            tiff_.require(TIFFReadRGBAImageOriented(tiff_.get(), shape.width, shape.height,
                                                    static_cast<std::uint32_t*>(converted_.data()),
                                                    tiff_.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 1);
        }
        copy_from_rgba(converted_.data(), top, rows);
    }

    void read_rows(ImageView rows, int top) override {
        if (!header.masked_type) {
            read_samples(rows, top);
            return;
        }
        Image samples({rows.shape.width, 1, rows.shape.channels, *header.masked_type});
        std::vector<double> values(static_cast<std::size_t>(rows.shape.width) * rows.shape.channels);
        for (int y = 0; y < rows.shape.height; ++y) {
            read_samples(samples.view(), top + y);
            to_doubles(kind_of(samples.shape().type), samples.data(), values);
            gaps_.hide(top + y, pixels_ && !pixels_->is_plain() ? pixels_->stored_row() : values, values,
                       samples.shape());
            from_doubles(values, rows.shape.type, row_of(rows, y));
        }
    }

    void read_samples(ImageView rows, int top) {
        if (!blocks_ || !pixels_) {
            read_converted(rows, top);
            return;
        }
        const std::size_t planes = blocks_->planes(), bytes = blocks_->row_bytes(),
                          size = sample_bytes(rows.shape.type);
        if (pixels_->is_plain() && planes == 1) {
            blocks_->read(0, top, rows.shape.height, static_cast<std::uint8_t*>(rows.data));
            return;
        }
        const int batch = static_cast<int>((1 << 18) / (planes * bytes) + 1);
        stored_.resize(planes * bytes * batch);
        std::vector<const std::uint8_t*> lines(planes);
        for (int y = 0; y < rows.shape.height; ++y) {
            for (std::size_t plane = 0; plane < planes; ++plane) {
                std::uint8_t* const line = &stored_[(plane * batch + y % batch) * bytes];
                if (y % batch == 0) {
                    blocks_->read(plane, top + y, std::min(batch, rows.shape.height - y), line);
                }
                if (pixels_->is_plain()) {
                    copy_strided(line, 1, row_of(rows, y) + plane * size, planes, rows.shape.width, size);
                }
                lines[plane] = line;
            }
            if (!pixels_->is_plain()) {
                pixels_->convert(lines, row_of(rows, y));
            }
        }
    }

    TiffHandle tiff_;
    std::optional<TiffPixels> pixels_;
    std::optional<TiffBlocks> blocks_;
    TiffGaps gaps_;
    std::vector<std::uint8_t> stored_;
    Image converted_;
};

class TiffSource final : public Source {
public:
    TiffSource(InputFile input, const Decoding& decoding) : Source(std::move(input)), tags_(file), reading_{decoding} {
        std::optional<Directory> first = tags_.read(tags_.first());
        if (!first) {
            file.fail("damaged TIFF: its first directory lies outside the file, which may be cut off");
        }
        found_ = TiffPages::find(file, tags_, *first);
        if (found_.has_previews) {
            notes.emplace_back(found_.has_only_previews
                                   ? "the file says that it holds only a preview of another picture"
                                   : "its previews and overviews were left out");
        }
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
        const PagePlace place{.file_header = tags_.layout().header(page.position),
                              .mask_header = has_mask ? tags_.layout().header(page.mask) : "",
                              .shift = index * page_bytes_,
                              .is_first = index == 0};
        auto reader = std::make_unique<TiffReader>(file, *directory, place, reading_);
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

// A TIFF is a chain of directories, each of which may have others below it. Those that are neither reduced copies nor
// masks are its pages.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "core/views.h"
#include "io/formats/codec.h"
#include "io/formats/tiff_blocks.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_pixels.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

constexpr const char* raw_refusal = "this is a camera's raw file, and only its previews are pictures; develop it first";

/// What a source knows about a page before it is opened.
struct PagePlace {
    std::string file_header;
    std::uint64_t shift = 0;
    bool shows_intensities = false;
    bool keeps_f64 = false;
};

class TiffReader final : public Reader {
public:
    TiffReader(InputFile& input, const Directory& directory, const PagePlace& place)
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
        orientation = tiff_.field<std::uint16_t>(TIFFTAG_ORIENTATION);

        const auto photometric = tiff_.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
        if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !header.is_planar) {
            TIFFSetField(tiff_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        } else if (photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_LOGL ||
                   photometric == PHOTOMETRIC_LOGLUV) {
            leave_to_libtiff(photometric);
            return;
        }
        const double blank = header.annotations.nodata().value_or(0);
        pixels_.emplace(tiff_, directory, place.shows_intensities, place.keeps_f64, *this);
        blocks_.emplace(tiff_, pixels_->stored_sample(blank), place.shift);
    }

private:
    /// libtiff converts the whole page, to four bytes a pixel.
    void leave_to_libtiff(int photometric) {
        if (std::array<char, 1024> cause{}; TIFFRGBAImageOK(tiff_.get(), cause.data()) == 0) {
            file.fail(fmt::format("this kind of TIFF is not supported: {}", cause.data()));
        }
        header.set_picture({header.shape.width, header.shape.height, 3});
        header.is_planar = false;
        if (photometric != PHOTOMETRIC_YCBCR) {
            notes.emplace_back("LogLuv was mapped to 8-bit RGB, which clips its highlights");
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
        for (int channel = 0; channel < 3; ++channel) {
            copy_strided(row_of(converted_.view(), top) + channel, 4, row_of(rows, 0) + channel, 3,
                         static_cast<std::size_t>(shape.width) * rows.shape.height, 1);
        }
    }

    void read_rows(ImageView rows, int top) override {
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
    std::vector<std::uint8_t> stored_;
    Image converted_;
};

class TiffSource final : public Source {
public:
    TiffSource(InputFile input, const Decoding& decoding)
        : Source(std::move(input)),
          tags_([this](std::uint64_t at, std::size_t size) { return file.peek(at, size); }, file.size()),
          keeps_f64_(decoding.keeps_f64) {
        const std::optional<Directory> first = tags_.read(tags_.first());
        if (!first) {
            file.fail("damaged TIFF: its first directory lies outside the file, which may be cut off");
        }
        if (first->has(TIFFTAG_DNGVERSION) || file.peek(8, 3) == "CR\2") {
            file.fail(raw_refusal);
        }
        const StackDescription description = kind_of_description(first->text(TIFFTAG_IMAGEDESCRIPTION));
        shows_intensities_ = description == StackDescription::imagej || description == StackDescription::ome ||
                             claimed_pages(*first) > 0;
        find_pages();
        page_count = static_cast<int>(pages_.size());
        has_independent_pages = true;
        if (pages_ == std::vector{tags_.first()}) {
            find_pages_without_directories(*first);
        }
    }

private:
    /// A directory that cannot be read counts as a page, which fails when it is opened.
    void find_pages() {
        constexpr std::size_t longest_field = 1024;
        std::vector<std::uint64_t> waiting = {tags_.first()}, reduced;
        std::unordered_set<std::uint64_t> seen = {0};
        bool has_masks = false;
        while (!waiting.empty()) {
            const std::uint64_t position = waiting.back();
            waiting.pop_back();
            if (!seen.insert(position).second) {
                continue;
            }
            const Directory directory = tags_.read(position, longest_field).value_or(Directory{});
            constexpr std::uint64_t linear_raw = 34892;
            if (const auto kind = directory.integer(TIFFTAG_PHOTOMETRIC);
                kind == PHOTOMETRIC_CFA || kind == linear_raw) {
                file.fail(raw_refusal);
            }
            const std::uint64_t role = directory.integer(TIFFTAG_SUBFILETYPE);
            if ((role & FILETYPE_MASK) != 0 && position != tags_.first()) {
                has_masks = true;
            } else {
                ((role & FILETYPE_REDUCEDIMAGE) != 0 ? reduced : pages_).push_back(position);
            }
            waiting.push_back(directory.next);
            const std::vector<double> below = directory.numbers(TIFFTAG_SUBIFD);
            std::transform(below.rbegin(), below.rend(), std::back_inserter(waiting),
                           [](double at) { return at > 0 && at < 0x1p53 ? static_cast<std::uint64_t>(at) : 0; });
        }
        if (pages_.empty()) {
            pages_ = reduced;
            notes.emplace_back("the file says that it holds only a preview of another picture");
        } else if (!reduced.empty()) {
            notes.emplace_back("its previews and overviews were left out");
        }
        if (has_masks) {
            notes.emplace_back("its transparency masks were left out");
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
        const std::uint64_t position = pages_.at(page_bytes_ > 0 ? 0 : index);
        std::optional<Directory> directory = tags_.read(position);
        if (!directory) {
            file.fail("damaged TIFF: the directory lies outside the file, which may be cut off");
        }
        if (page_bytes_ > 0 && has_opened_a_page_) {
            for (const int tag : {TIFFTAG_IMAGEDESCRIPTION, imagej_sizes_tag, imagej_data_tag}) {
                directory->fields.erase(tag);
            }
        } else if (index > 0 && !has_opened_a_page_) {
            // A page that is taken out of a stack needs the calibration, which only the first has.
            const Directory first = tags_.read(pages_.front()).value_or(Directory{});
            if (kind_of_description(first.text(TIFFTAG_IMAGEDESCRIPTION)) != StackDescription::none) {
                directory->fields.emplace(TIFFTAG_IMAGEDESCRIPTION, first.fields.at(TIFFTAG_IMAGEDESCRIPTION));
            }
        }
        has_opened_a_page_ = true;
        return std::make_unique<TiffReader>(file, *directory,
                                            PagePlace{.file_header = tags_.layout().header(position),
                                                      .shift = index * page_bytes_,
                                                      .shows_intensities = shows_intensities_,
                                                      .keeps_f64 = keeps_f64_});
    }

    TagReader tags_;
    bool keeps_f64_;
    bool shows_intensities_ = false;
    bool has_opened_a_page_ = false;
    std::vector<std::uint64_t> pages_;
    std::uint64_t page_bytes_ = 0;  ///< From one page to the next, where they all share one directory.
};

}  // namespace

std::unique_ptr<Source> open_tiff(InputFile file, const Decoding& decoding) {
    return std::make_unique<TiffSource>(std::move(file), decoding);
}

}  // namespace halation::io

// Reads one page of a TIFF. Blocks give its stored rows, which become our samples and get their gaps.
#include "io/formats/tiff_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/views.h"
#include "io/formats/tiff_blocks.h"
#include "io/formats/tiff_metadata.h"
#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"

namespace halation::io {
namespace {

/// Finds the missing samples of a page where one nodata value cannot mark them: by a mask, by a value for each band,
/// or by the values of all bands together.
class TiffGaps {
public:
    /// Takes the values out of the reader's annotations, and puts in one that all bands share.
    void find_values(Reader& reader, int stored_bands, bool has_side_files) {
        Annotations& annotations = reader.header.annotations;
        const auto aux_file = has_side_files ? find_suffixed(reader.file.path(), ".aux.xml") : std::nullopt;
        AuxNodata aux = aux_file ? aux_nodata(read_file(*aux_file), stored_bands) : AuxNodata{};
        const std::vector<double> own = take_nodata_values(annotations.tiff_tags);
        if (const std::vector<double>& values = aux.of_pixel.empty() ? own : aux.of_pixel;
            std::ssize(values) == stored_bands) {
            of_pixels_.push_back(values);
        }
        if (aux.of_bands.empty()) {
            return;
        }
        // As texts, NaN equals NaN.
        std::vector<std::string> texts;
        for (std::optional<double>& value : aux.of_bands) {
            value = value ? value : annotations.nodata();
            texts.push_back(value ? fmt::format("{}", *value) : "");
        }
        if (std::ranges::count(texts, texts.front()) == stored_bands) {
            annotations.tiff_tags.fields[gdal_nodata_tag] = Field::of_text(texts.front());
        } else {
            annotations.tiff_tags.fields.erase(gdal_nodata_tag);
            of_bands_ = std::move(aux.of_bands);
        }
    }

    /// A mask that cannot be used is noted as a loss.
    void find_mask(Reader& reader, const TiffPagePlace& place, const TiffExtent& page) {
        if (!place.mask_header.empty()) {
            mask_.emplace(reader.file, place.mask_header);
        } else if (const auto path = place.is_first ? find_suffixed(reader.file.path(), ".msk") : std::nullopt) {
            const TagReader tags(mask_file_.emplace(*path));
            const std::optional<Directory> directory = tags.read(tags.first());
            if (directory && TiffExtent(*directory).is_mask_for(page)) {
                mask_.emplace(*mask_file_, tags.layout().header(tags.first()));
                masked_bands_ = bands_of_mask_file(*directory);
            } else {
                reader.notes.push_back(fmt::format("{} is no mask that fits it, and was not used", path->string()));
            }
            if (directory && !mask_) {
                reader.losses.emplace_back("mask");
            }
        }
        if (mask_) {
            mask_blocks_.emplace(*mask_, std::string(1, '\0'), 0);
            const int bits = mask_->field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
            mask_->require(bits > 0 && 8 % bits == 0);
        }
    }

    /// For colours that are worked out from so many stored bands, which the nodata value no longer marks.
    void add_nodata_of_colours(double nodata, int stored_colours) { of_pixels_.emplace_back(stored_colours, nodata); }
    [[nodiscard]] bool can_be_any() const { return mask_ || !of_pixels_.empty() || !of_bands_.empty(); }

    /// Puts NaN into the missing samples of a row. `stored` has the file's own numbers for it, and may be the row.
    /// Rows are asked for from the top down.
    void hide(int y, std::span<const double> stored, std::span<double> row, const Shape& shape) {
        const std::size_t channels = shape.channels, bands = stored.size() / shape.width;
        const auto matches = [&](double sample, double value) {
            return sample == value || (std::isnan(sample) && std::isnan(value)) ||
                   (shape.type == SampleType::f32 && sample == static_cast<float>(value));
        };
        for (std::size_t x = 0; (!of_pixels_.empty() || !of_bands_.empty()) && x < row.size() / channels; ++x) {
            const std::span<const double> pixel = stored.subspan(x * bands, bands);
            bool is_missing = std::ranges::any_of(of_pixels_, [&](const std::vector<double>& values) {
                return values.size() <= bands && std::ranges::equal(pixel.first(values.size()), values, matches);
            });
            for (std::size_t band = 0; band < std::min(bands, of_bands_.size()); ++band) {
                const std::optional<double>& value = of_bands_[band];
                if (value && matches(pixel[band], *value)) {
                    bands == channels ? void(row[x * channels + band] = NAN) : void(is_missing = true);
                }
            }
            if (is_missing) {
                std::ranges::fill(row.subspan(x * channels, channels), NAN);
            }
        }
        apply_mask(y, row, shape);
    }

private:
    void apply_mask(int y, std::span<double> row, const Shape& shape) {
        if (!mask_ || !mask_blocks_) {
            return;
        }
        const std::size_t width = shape.width, channels = shape.channels;
        const std::size_t bits = mask_->field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
        const std::size_t samples = mask_->field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
        const std::size_t samples_in_plane = samples / mask_blocks_->planes();
        std::vector<std::uint8_t> line(mask_blocks_->row_bytes());
        // Where the page's bands were converted to colours, each of those depends on all of them.
        const bool is_by_channel = samples == channels;
        for (std::size_t sample = 0; sample < samples; ++sample) {
            if (sample % samples_in_plane == 0) {
                mask_blocks_->read(sample / samples_in_plane, y, 1, line.data());
            }
            if (samples > 1 && !masked_bands_.empty() && std::ranges::count(masked_bands_, sample) == 0) {
                continue;
            }
            const unsigned ones = (1U << bits) - 1;
            for (std::size_t x = 0, bit = sample % samples_in_plane * bits; x < width;
                 ++x, bit += samples_in_plane * bits) {
                if ((line[bit / 8] >> (8 - bits - bit % 8) & ones) == 0) {
                    std::ranges::fill(
                        row.subspan(x * channels + (is_by_channel ? sample : 0), is_by_channel ? 1 : channels), NAN);
                }
            }
        }
    }

    std::vector<std::vector<double>> of_pixels_;  ///< Each has the values of the first bands of a missing pixel.
    std::vector<std::optional<double>> of_bands_;
    /// NAME.msk, in which GDAL keeps the mask of a file that it does not write into.
    std::optional<InputFile> mask_file_;
    /// A directory in which 0 marks a missing sample. With `masked_bands_`, it masks only those.
    std::optional<TiffHandle> mask_;
    std::optional<TiffBlocks> mask_blocks_;
    std::vector<int> masked_bands_;
};

class TiffReader final : public Reader {
public:
    TiffReader(InputFile& input, const Directory& directory, const TiffPagePlace& place, const TiffReading& reading)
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
            gaps_.find_mask(*this, place, TiffExtent(directory));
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

}  // namespace

TiffExtent::TiffExtent(const Directory& directory)
    : width(directory.integer(TIFFTAG_IMAGEWIDTH)),
      height(directory.integer(TIFFTAG_IMAGELENGTH)),
      samples(std::max<std::uint64_t>(1, directory.integer(TIFFTAG_SAMPLESPERPIXEL))),
      bits(std::max<std::uint64_t>(1, directory.integer(TIFFTAG_BITSPERSAMPLE))) {}

bool TiffExtent::is_mask_for(const TiffExtent& page) const {
    return width == page.width && height == page.height && (samples == 1 || samples == page.samples) && 8 % bits == 0;
}

std::unique_ptr<Reader> open_tiff_page(InputFile& file, const Directory& directory, const TiffPagePlace& place,
                                       const TiffReading& reading) {
    return std::make_unique<TiffReader>(file, directory, place, reading);
}

}  // namespace halation::io

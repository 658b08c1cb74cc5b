// The pixels of all pages come first, without gaps, as ImageJ expects of a stack. Masks and directories follow.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/threads.h"
#include "core/types.h"
#include "core/views.h"
#include "io/formats/tiff_directory_writer.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_predictor.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

struct TiffCoding {
    int compression = 0;
    bool is_big_endian = false;
    /// ImageJ reads no floating-point predictor, and with deflate only its later versions read the horizontal one.
    bool has_predictor = true;
};

/// The fields that say how a page or a mask is cut into strips, but for the places of these.
void describe_strips(Directory& directory, const Shape& shape, int bits, int planes, int rows, bool is_deflated) {
    directory.set(TIFFTAG_IMAGEWIDTH, TIFF_LONG, {static_cast<double>(shape.width)});
    directory.set(TIFFTAG_IMAGELENGTH, TIFF_LONG, {static_cast<double>(shape.height)});
    directory.set(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, {static_cast<double>(rows)});
    directory.set_shorts(TIFFTAG_SAMPLESPERPIXEL, shape.channels);
    directory.set_shorts(TIFFTAG_BITSPERSAMPLE, bits, shape.channels);
    directory.set_shorts(TIFFTAG_PLANARCONFIG, planes > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    directory.set_shorts(TIFFTAG_COMPRESSION, is_deflated ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE);
}

/// How a page is cut into strips and coded.
struct TiffStrips {
    Shape shape;  ///< As it is stored: a page with a mask has its `masked_type`.
    int planes = 1;
    int compression = 0;
    int rows = 1;
    TiffPredictor predictor;

    TiffStrips() = default;
    TiffStrips(const Header& header, const TiffCoding& coding)
        : shape(header.shape), planes(header.is_planar ? shape.channels : 1), compression(coding.compression) {
        shape.type = header.masked_type.value_or(shape.type);
        predictor = {.kind = compression == 0 || !coding.has_predictor ? PREDICTOR_NONE
                             : is_float(shape.type)                    ? PREDICTOR_FLOATINGPOINT
                                                                       : PREDICTOR_HORIZONTAL,
                     .sample_bytes = sample_bytes(shape.type),
                     .channels = static_cast<std::size_t>(shape.channels / planes),
                     .is_big_endian = coding.is_big_endian};
        const std::size_t bytes = planes == 1 ? 1 << 18 : 1 << 20;
        rows = static_cast<int>(std::min<std::size_t>(bytes / shape.row_bytes() + 1, shape.height));
    }

    [[nodiscard]] int count() const { return (shape.height - 1) / rows + 1; }
    /// Whether rows go into the file as they are.
    [[nodiscard]] bool are_plain() const { return planes == 1 && compression == 0 && !predictor.is_big_endian; }

    /// `band` is whole strips, or ends the page. The result has each strip's planes in turn.
    [[nodiscard]] std::vector<std::string> encode(ConstImageView band, int threads) const {
        std::vector<std::string> strips(static_cast<std::size_t>((band.shape.height - 1) / rows + 1) * planes);
        const std::size_t bytes = shape.row_bytes() / planes, size = predictor.sample_bytes;
        parallel_for(static_cast<int>(strips.size()), threads, [&](int index) {
            const int top = index / planes * rows, height = std::min(rows, band.shape.height - top);
            std::string strip(bytes * height, '\0');
            for (int y = 0; y < height; ++y) {
                auto* const row = reinterpret_cast<std::uint8_t*>(&strip[y * bytes]);
                copy_strided(row_of(band, top + y) + index % planes * size, planes, row, 1, bytes / size, size);
                predictor.apply({row, bytes});
            }
            strips[index] = compression == 0 ? std::move(strip) : deflated(strip, compression);
        });
        return strips;
    }

    /// All fields but for the places of the strips. Takes out of the annotations what they hold.
    [[nodiscard]] Directory describe(Header& header) const {
        Directory page = take_tiff_metadata(header.annotations);
        describe_strips(page, shape, static_cast<int>(8 * predictor.sample_bytes), planes, rows, compression != 0);
        const int integers = is_unsigned(shape.type) ? SAMPLEFORMAT_UINT : SAMPLEFORMAT_INT;
        page.set_shorts(TIFFTAG_SAMPLEFORMAT, is_float(shape.type) ? SAMPLEFORMAT_IEEEFP : integers, shape.channels);
        if (predictor.kind != PREDICTOR_NONE) {
            page.set_shorts(TIFFTAG_PREDICTOR, predictor.kind);
        }
        describe_channels(header, shape, page);
        return page;
    }
};

/// Makes a page's mask as GDAL stores it: deflated strips of one bit, which is 0 where a sample is missing. It has one
/// plane if all bands agree, and else one for each band. That is known only at the end, so a strip in which they agree
/// is stored once, and repeated then if need be.
class TiffMaskWriter {
public:
    TiffMaskWriter(const Shape& page, Spool& strips)
        : page_(page),
          strips_(strips),
          row_bytes_((page.width + 7) / 8),
          strip_rows_(
              static_cast<int>(std::min<std::size_t>((1 << 18) / (row_bytes_ * page.channels) + 1, page.height))),
          planes_(page.channels) {}

    /// NaN is missing.
    void add_row(std::span<const double> row) {
        const std::size_t channels = planes_.size(), width = page_.width;
        for (std::size_t channel = 0; channel < channels; ++channel) {
            std::string& plane = planes_[channel];
            const std::size_t start = plane.size();
            plane.append(row_bytes_, '\xFF');
            for (std::size_t x = 0; x < width; ++x) {
                if (std::isnan(row[x * channels + channel])) {
                    plane[start + x / 8] &= static_cast<char>(~(0x80U >> x % 8));
                    hides_any_ = true;
                }
            }
        }
        if (++rows_added_ % strip_rows_ == 0 || rows_added_ == page_.height) {
            end_strip();
        }
    }

    /// After the last row. The offsets of the strips are positions in the spool.
    [[nodiscard]] TiffDirectoryWriter::Mask finish() {
        const std::size_t samples = std::ranges::max(places_, {}, &std::vector<Place>::size).size();
        std::vector<double> offsets, sizes;
        for (std::size_t sample = 0; sample < samples; ++sample) {
            for (const std::vector<Place>& places : places_) {
                // Strips could share their bytes, but then a program that edits one band would change them all.
                const Place place =
                    sample < places.size() ? places[sample] : spool(strips_.read(places[0].position, places[0].bytes));
                offsets.push_back(static_cast<double>(place.position));
                sizes.push_back(static_cast<double>(place.bytes));
            }
        }
        Directory mask;
        const int planes = static_cast<int>(samples);
        describe_strips(mask, {page_.width, page_.height, planes}, 1, planes, strip_rows_, true);
        mask.set(TIFFTAG_SUBFILETYPE, TIFF_LONG, {FILETYPE_MASK});
        mask.set_shorts(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MASK);
        if (samples > 1) {
            mask.set_shorts(TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNSPECIFIED, samples - 1);
        }
        mask.set(TIFFTAG_STRIPOFFSETS, TIFF_LONG8, offsets);
        mask.set(TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG8, sizes);
        return {mask, hides_any_};
    }

private:
    struct Place {
        std::uint64_t position;
        std::size_t bytes;
    };

    Place spool(const std::string& strip) {
        const Place place{strips_.size(), strip.size()};
        strips_.append(strip);
        return place;
    }

    void end_strip() {
        constexpr int level = 6;
        const bool bands_agree = std::ranges::count(planes_, planes_.front()) == std::ssize(planes_);
        std::vector<Place>& places = places_.emplace_back();
        for (std::string& plane : planes_) {
            if (places.empty() || !bands_agree) {
                places.push_back(spool(deflated(plane, level)));
            }
            plane.clear();
        }
    }

    Shape page_;
    Spool& strips_;
    std::size_t row_bytes_;
    int strip_rows_;
    int rows_added_ = 0;
    bool hides_any_ = false;
    std::vector<std::string> planes_;         ///< The rows of the current strip.
    std::vector<std::vector<Place>> places_;  ///< For each strip, one for all bands or one for each.
};

/// Rounds half up and saturates. NaN becomes 0.
void round_for_integers(std::span<double> values, SampleType type) {
    const double most = white_of(type), least = is_unsigned(type) ? 0 : -most - 1;
    for (double& value : values) {
        value = std::isnan(value) ? 0 : std::clamp(std::floor(value + 0.5), least, most);
    }
}

class TiffWriter final : public Writer {
public:
    TiffWriter(OutputFile& output, const Encoding& encoding)
        : Writer(output),
          coding_{.compression = encoding.compression.value_or(0)},
          threads_(encoding.threads),
          classic_limit_(encoding.classic_tiff_limit),
          directories_(output, classic_limit_) {}

    void start_page(Header& header) override {
        Annotations& annotations = header.annotations;
        const bool is_first = directories_.is_empty();
        const bool is_imagej = tag_of_description(annotations.tiff_tags, StackDescription::imagej) != 0;
        if (is_first) {
            coding_.is_big_endian = needs_big_endian(annotations);
            coding_.has_predictor = !is_imagej;
        }
        strips_ = TiffStrips(header, coding_);
        shape_ = strips_.shape;
        if (is_first) {
            calibration_ = fit_imagej_to_type(annotations, shape_.type);
        }
        nodata_ = annotations.nodata();
        written_ = {shape_, annotations.origin.shape, annotations.origin.placement, annotations.origin.keeps_numbers()};
        page_ = strips_.describe(header);
        offsets_ = sizes_ = std::vector<double>(static_cast<std::size_t>(strips_.count()) * strips_.planes);
        next_strip_ = next_row_ = 0;
        mask_ = header.masked_type ? std::make_unique<TiffMaskWriter>(shape_, directories_.mask_strips()) : nullptr;
        if (is_first) {
            start_file();
        }
        if (is_first && is_imagej) {
            prepare_for_imagej(annotations);
        }
    }

    void write(ConstImageView rows) override {
        if (!mask_ && !calibration_) {
            write_stored(rows);
            return;
        }
        Image stored({shape_.width, 1, shape_.channels, shape_.type});
        std::vector<double> values(static_cast<std::size_t>(shape_.width) * shape_.channels);
        for (int y = 0; y < rows.shape.height; ++y) {
            to_doubles(kind_of(rows.shape.type), row_of(rows, y), values);
            if (mask_) {
                mask_->add_row(values);
            }
            if (!is_float(shape_.type)) {
                round_for_integers(values, shape_.type);
            } else if (calibration_) {
                std::ranges::transform(values, values.begin(), [&](double value) {
                    return std::isnan(value) || value == nodata_ ? value : calibration_(value);
                });
            }
            from_doubles(values, shape_.type, stored.data());
            write_stored(stored.view());
        }
    }

    void end_page() override {
        page_.set(TIFFTAG_STRIPOFFSETS, TIFF_LONG8, offsets_);
        page_.set(TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG8, sizes_);
        directories_.add(std::move(page_), written_, mask_ ? std::optional(mask_->finish()) : std::nullopt);
    }

    std::function<void()> prepare_page(Header& header, ConstImageView page) override {
        const TiffStrips strips(header, coding_);
        if (strips.are_plain() || header.masked_type || calibration_) {
            return Writer::prepare_page(header, page);
        }
        return [this, &header, encoded = strips.encode(page, 1)] {
            start_page(header);
            append_strips(encoded);
            end_page();
        };
    }

    void finish() override { directories_.finish(coding_.is_big_endian); }

private:
    void start_file() {
        file.write(TagLayout{.is_bigtiff = true}.header(0));
        if (const Field* note = place_maker_note(page_)) {
            file.write(std::string(note->position - position_of(file), '\0') +
                       note->stored_bytes(coding_.is_big_endian));
            file.write(std::string(position_of(file) % 2, '\0'));
        }
    }

    void prepare_for_imagej(Annotations& annotations) {
        const std::uint64_t page_bytes = bytes_of(shape_);
        if (coding_.compression == 0) {
            file.write(std::string(directories_.reserve_for_imagej(page_, offsets_.size(), page_bytes), '\0'));
        } else if (claimed_pages(page_) > classic_limit_ / page_bytes) {
            annotations.notes.emplace_back("ImageJ opens a stack of more than 4 GiB only without --compression");
        }
    }

    void write_stored(ConstImageView rows) {
        if (strips_.are_plain()) {
            write_plain(rows);
            return;
        }
        const int batch = std::min(shape_.height, 2 * threads_ * strips_.rows);
        if (next_row_ == 0) {
            pending_ = Image({shape_.width, batch, shape_.channels, shape_.type});
        }
        for (int y = 0; y < rows.shape.height; ++y) {
            std::memcpy(row_of(pending_.view(), next_row_ % batch), row_of(rows, y), shape_.row_bytes());
            if (++next_row_ % batch == 0 || next_row_ == shape_.height) {
                append_strips(strips_.encode(rows_of(pending_.view(), {0, (next_row_ - 1) % batch + 1}), threads_));
            }
        }
    }

    void append_strips(const std::vector<std::string>& encoded) {
        for (const std::string& strip : encoded) {
            const int index = next_strip_ % strips_.planes * strips_.count() + next_strip_ / strips_.planes;
            offsets_[index] = static_cast<double>(position_of(file));
            sizes_[index] = static_cast<double>(strip.size());
            file.write(strip);
            ++next_strip_;
        }
    }

    void write_plain(ConstImageView rows) {
        const std::size_t bytes = shape_.row_bytes(), start = position_of(file);
        for (int y = 0; y < rows.shape.height; ++y, ++next_row_) {
            const int strip = next_row_ / strips_.rows;
            offsets_[strip] = sizes_[strip] == 0 ? static_cast<double>(start + y * bytes) : offsets_[strip];
            sizes_[strip] += static_cast<double>(bytes);
        }
        const int run = stride_of(rows) == static_cast<std::ptrdiff_t>(bytes) ? rows.shape.height : 1;
        for (int y = 0; y < rows.shape.height; y += run) {
            file.write(row_of(rows, y), run * bytes);
        }
    }

    TiffCoding coding_;
    int threads_;
    std::uint64_t classic_limit_;
    TiffDirectoryWriter directories_;
    Calibration calibration_;  ///< The first page's, which holds for all.

    // The page that is being written.
    Shape shape_;
    TiffStrips strips_;
    std::unique_ptr<TiffMaskWriter> mask_;
    std::optional<double> nodata_;
    WrittenPage written_;
    Directory page_;
    std::vector<double> offsets_, sizes_;
    Image pending_;
    int next_strip_ = 0, next_row_ = 0;
};

}  // namespace

std::unique_ptr<Writer> start_tiff(OutputFile& file, const Encoding& encoding) {
    return std::make_unique<TiffWriter>(file, encoding);
}

}  // namespace halation::io

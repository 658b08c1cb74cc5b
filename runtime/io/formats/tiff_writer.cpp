// The pixels of all pages come first, without gaps, as ImageJ expects of a stack. Masks and directories follow.
#include "io/formats/tiff_writer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/types.h"
#include "core/views.h"
#include "io/formats/tiff_directory_writer.h"
#include "io/formats/tiff_mask_writer.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_strips.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

/// Rounds half up and saturates. NaN becomes 0.
void round_for_integers(std::span<double> values, SampleType type) {
    const double most = white_of(type), least = is_unsigned(type) ? 0 : -most - 1;
    for (double& value : values) {
        value = std::isnan(value) ? 0 : std::clamp(std::floor(value + 0.5), least, most);
    }
}

class TiffWriter final : public Writer {
public:
    TiffWriter(OutputFile& output, const Encoding& encoding, std::uint64_t classic_limit)
        : Writer(output),
          coding_{.compression = encoding.compression.value_or(0)},
          threads_(encoding.threads),
          classic_limit_(classic_limit),
          directories_(output, classic_limit) {}

    void start_page(Header& header) override {
        Annotations& annotations = header.annotations;
        const bool is_first = directories_.is_empty();
        const bool is_imagej = tag_of_description(annotations.tiff_tags, StackDescription::imagej) != 0;
        if (is_first) {
            coding_.is_big_endian = needs_big_endian(annotations);
            coding_.has_predictor = !is_imagej;
        }
        strips_ = std::make_unique<TiffStrips>(header, coding_);
        shape_ = strips_->shape();
        if (is_first) {
            calibration_ = fit_imagej_to_type(annotations, shape_.type);
        }
        nodata_ = annotations.nodata();
        written_ = {shape_, annotations.origin.shape, annotations.origin.placement, annotations.origin.keeps_numbers()};
        page_ = strips_->describe(header);
        offsets_ = sizes_ = std::vector<double>(static_cast<std::size_t>(strips_->count()) * strips_->planes());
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
        std::optional<TiffDirectoryWriter::Mask> mask;
        if (mask_) {
            mask = {mask_->finish(), mask_->hides_any()};
        }
        directories_.add(std::move(page_), written_, mask);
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

    void finish() override { directories_.finish(end_, coding_.is_big_endian); }

private:
    void start_file() {
        append(TagLayout{.is_bigtiff = true}.header(0));
        if (const Field* note = place_maker_note(page_)) {
            append(std::string(note->position - end_, '\0') + note->stored_bytes(coding_.is_big_endian));
            append(std::string(end_ % 2, '\0'));
        }
    }

    void prepare_for_imagej(Annotations& annotations) {
        const std::uint64_t page_bytes = shape_.row_bytes() * shape_.height;
        if (coding_.compression == 0) {
            append(std::string(directories_.reserve_for_imagej(page_, offsets_.size(), page_bytes, end_), '\0'));
        } else if (claimed_pages(page_) > classic_limit_ / page_bytes) {
            annotations.notes.emplace_back("ImageJ opens a stack of more than 4 GiB only without --compression");
        }
    }

    void write_stored(ConstImageView rows) {
        if (strips_->are_plain()) {
            write_plain(rows);
            return;
        }
        const int batch = std::min(shape_.height, 2 * threads_ * strips_->rows());
        if (next_row_ == 0) {
            pending_ = Image({shape_.width, batch, shape_.channels, shape_.type});
        }
        for (int y = 0; y < rows.shape.height; ++y) {
            std::memcpy(row_of(pending_.view(), next_row_ % batch), row_of(rows, y), shape_.row_bytes());
            if (++next_row_ % batch == 0 || next_row_ == shape_.height) {
                append_strips(strips_->encode(rows_of(pending_.view(), {0, (next_row_ - 1) % batch + 1}), threads_));
            }
        }
    }

    void append(std::string_view bytes) {
        file.write(bytes);
        end_ += bytes.size();
    }

    void append_strips(const std::vector<std::string>& encoded) {
        for (const std::string& strip : encoded) {
            const int index = next_strip_ % strips_->planes() * strips_->count() + next_strip_ / strips_->planes();
            offsets_[index] = static_cast<double>(end_);
            sizes_[index] = static_cast<double>(strip.size());
            append(strip);
            ++next_strip_;
        }
    }

    void write_plain(ConstImageView rows) {
        const std::size_t bytes = shape_.row_bytes();
        for (int y = 0; y < rows.shape.height; ++y, ++next_row_) {
            const int strip = next_row_ / strips_->rows();
            offsets_[strip] = sizes_[strip] == 0 ? static_cast<double>(end_ + y * bytes) : offsets_[strip];
            sizes_[strip] += static_cast<double>(bytes);
        }
        const int run = stride_of(rows) == static_cast<std::ptrdiff_t>(bytes) ? rows.shape.height : 1;
        for (int y = 0; y < rows.shape.height; y += run) {
            append({reinterpret_cast<const char*>(row_of(rows, y)), run * bytes});
        }
    }

    TiffCoding coding_;
    int threads_;
    std::uint64_t classic_limit_;
    std::uint64_t end_ = 0;
    TiffDirectoryWriter directories_;
    Calibration calibration_;  ///< The first page's, which holds for all.

    // The page that is being written.
    Shape shape_;
    std::unique_ptr<TiffStrips> strips_;
    std::unique_ptr<TiffMaskWriter> mask_;
    std::optional<double> nodata_;
    WrittenPage written_;
    Directory page_;
    std::vector<double> offsets_, sizes_;
    Image pending_;
    int next_strip_ = 0, next_row_ = 0;
};

}  // namespace

std::unique_ptr<Writer> start_tiff_within(OutputFile& file, const Encoding& encoding, std::uint64_t classic_limit) {
    return std::make_unique<TiffWriter>(file, encoding, classic_limit);
}

std::unique_ptr<Writer> start_tiff(OutputFile& file, const Encoding& encoding) {
    return start_tiff_within(file, encoding, 0xFFFFFFFF);
}

}  // namespace halation::io

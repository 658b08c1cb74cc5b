// The pixels of all pages come first, without gaps, as ImageJ expects of a stack. The directories follow, when it is
// known whether offsets fit 32 bits. Until then, all but the first wait in a temporary file.
#include <algorithm>
#include <cstring>
#include <utility>

#include "core/threads.h"
#include "core/views.h"
#include "io/formats/codec.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_predictor.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

constexpr TagLayout waiting_layout{.is_big_endian = false, .is_bigtiff = true};

/// How a page is cut into strips and coded.
class Strips {
public:
    Strips(const Header& header, int compression, bool is_big_endian)
        : shape_(header.shape), planes_(header.is_planar ? shape_.channels : 1), compression_(compression) {
        const bool is_float = kind_of(shape_.type).letter == 'f';
        predictor_ = {.kind = compression == 0 ? PREDICTOR_NONE
                              : is_float       ? PREDICTOR_FLOATINGPOINT
                                               : PREDICTOR_HORIZONTAL,
                      .sample_bytes = sample_bytes(shape_.type),
                      .channels = static_cast<std::size_t>(shape_.channels / planes_),
                      .is_big_endian = is_big_endian};
        const std::size_t bytes = planes_ == 1 ? 1 << 18 : 1 << 20;
        rows_ = static_cast<int>(std::min<std::size_t>(bytes / shape_.row_bytes() + 1, shape_.height));
    }

    [[nodiscard]] int rows() const { return rows_; }
    [[nodiscard]] int planes() const { return planes_; }
    [[nodiscard]] int count() const { return (shape_.height - 1) / rows_ + 1; }
    /// Whether rows go into the file as they are.
    [[nodiscard]] bool are_plain() const { return planes_ == 1 && compression_ == 0 && !predictor_.is_big_endian; }

    /// `band` is whole strips, or ends the page. The result has each strip's planes in turn.
    [[nodiscard]] std::vector<std::string> encode(ConstImageView band, int threads) const {
        std::vector<std::string> strips(static_cast<std::size_t>((band.shape.height - 1) / rows_ + 1) * planes_);
        const std::size_t bytes = shape_.row_bytes() / planes_, size = predictor_.sample_bytes;
        parallel_for(static_cast<int>(strips.size()), threads, [&](int index) {
            const int top = index / planes_ * rows_, height = std::min(rows_, band.shape.height - top);
            std::string strip(bytes * height, '\0');
            for (int y = 0; y < height; ++y) {
                auto* const row = reinterpret_cast<std::uint8_t*>(&strip[y * bytes]);
                copy_strided(row_of(band, top + y) + index % planes_ * size, planes_, row, 1, bytes / size, size);
                predictor_.apply({row, bytes});
            }
            strips[index] = compression_ == 0 ? std::move(strip) : deflated(strip, compression_);
        });
        return strips;
    }

    /// All fields but for the places of the strips. Takes out of the annotations what they hold.
    [[nodiscard]] Directory describe(Header& header) const {
        Directory page = take_tiff_metadata(header.annotations);
        const auto set = [&](int tag, TIFFDataType type, int value, int times = 1) {
            page.set(tag, type, std::vector<double>(times, value));
        };
        const int colours =
            shape_.channels >= 3 && header.colours != 1 && (header.colours == 3 || shape_.channels <= 4) ? 3 : 1;
        const char letter = kind_of(shape_.type).letter;
        set(TIFFTAG_IMAGEWIDTH, TIFF_LONG, shape_.width);
        set(TIFFTAG_IMAGELENGTH, TIFF_LONG, shape_.height);
        set(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, shape_.channels);
        set(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, static_cast<int>(8 * predictor_.sample_bytes), shape_.channels);
        set(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT,
            letter == 'f'   ? SAMPLEFORMAT_IEEEFP
            : letter == 'i' ? SAMPLEFORMAT_INT
                            : SAMPLEFORMAT_UINT,
            shape_.channels);
        set(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
        set(TIFFTAG_PLANARCONFIG, TIFF_SHORT, planes_ > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
        set(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, rows_);
        set(TIFFTAG_COMPRESSION, TIFF_SHORT, compression_ == 0 ? COMPRESSION_NONE : COMPRESSION_ADOBE_DEFLATE);
        if (compression_ > 0) {
            set(TIFFTAG_PREDICTOR, TIFF_SHORT, predictor_.kind);
        }
        if (shape_.channels > colours) {
            std::vector<double> meanings = header.extra_samples;
            meanings.resize(shape_.channels - colours, EXTRASAMPLE_UNSPECIFIED);
            meanings.back() = header.has_alpha ? EXTRASAMPLE_UNASSALPHA : meanings.back();
            page.set(TIFFTAG_EXTRASAMPLES, TIFF_SHORT, meanings);
        }
        for (const auto& [tag, field] : std::exchange(header.annotations.display_table, {}).fields) {
            page.fields[tag] = field;
        }
        return page;
    }

private:
    Shape shape_;
    int planes_;
    int compression_;
    int rows_ = 1;
    TiffPredictor predictor_;
};

class TiffWriter final : public Writer {
public:
    TiffWriter(OutputFile& output, const Encoding& encoding)
        : Writer(output), compression_(encoding.compression.value_or(0)), threads_(encoding.threads) {}

    void start_page(Header& header) override {
        if (!first_) {
            is_big_endian_ = needs_big_endian(header.annotations);
        }
        strips_ = std::make_unique<Strips>(header, compression_, is_big_endian_);
        page_ = strips_->describe(header);
        if (!first_) {
            append(waiting_layout.header(0));
            if (const Field* note = place_maker_note(page_)) {
                append(std::string(note->position - end_, '\0') + note->stored_bytes(is_big_endian_));
                append(std::string(end_ % 2, '\0'));
            }
        }
        shape_ = header.shape;
        offsets_ = sizes_ = std::vector<double>(static_cast<std::size_t>(strips_->count()) * strips_->planes());
        next_strip_ = next_row_ = 0;
    }

    void write(ConstImageView rows) override {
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

    void end_page() override {
        page_.set(TIFFTAG_STRIPOFFSETS, TIFF_LONG8, offsets_);
        page_.set(TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG8, sizes_);
        const std::string block = waiting_layout.header(16) + waiting_layout.encode(page_, 16);
        directory_bytes_ += block.size();
        if (!first_) {
            first_ = std::move(page_);
            return;
        }
        if (!waiting_) {
            waiting_ = temporary_file();
        }
        const std::string record = integer_bytes(block.size(), 8) + block;
        if (std::fwrite(record.data(), 1, record.size(), waiting_.get()) != record.size()) {
            file.fail_with_errno();
        }
        ++waiting_count_;
    }

    std::function<void()> prepare_page(Header& header, ConstImageView page) override {
        const Strips strips(header, compression_, is_big_endian_);
        if (strips.are_plain()) {
            return Writer::prepare_page(header, page);
        }
        return [this, &header, encoded = strips.encode(page, 1)] {
            start_page(header);
            append_strips(encoded);
            end_page();
        };
    }

    void finish() override {
        append(std::string(end_ % 2, '\0'));
        const TagLayout layout{.is_big_endian = is_big_endian_, .is_bigtiff = end_ + directory_bytes_ > 0xFFFFFFFF};
        const std::uint64_t first_position = end_;
        if (waiting_ && std::fseek(waiting_.get(), 0, SEEK_SET) != 0) {
            file.fail_with_errno();
        }
        for (int page = 0; page <= waiting_count_; ++page) {
            Directory directory = page == 0 ? first_.value_or(Directory{}) : next_waiting();
            for (const int tag : {TIFFTAG_STRIPOFFSETS, TIFFTAG_STRIPBYTECOUNTS}) {
                directory.set(tag, layout.is_bigtiff ? TIFF_LONG8 : TIFF_LONG, directory.numbers(tag));
            }
            append(layout.encode(directory, end_, page == waiting_count_));
        }
        file.seek(0);
        file.write(layout.header(first_position));
    }

private:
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

    Directory next_waiting() {
        const auto take = [&](std::size_t size) {
            std::string bytes(size, '\0');
            if (std::fread(bytes.data(), 1, size, waiting_.get()) != size) {
                file.fail_with_errno();
            }
            return bytes;
        };
        return exif_directory(take(integer_at(take(8), 0, 8)));
    }

    int compression_;
    int threads_;
    bool is_big_endian_ = false;
    std::uint64_t end_ = 0;
    std::uint64_t directory_bytes_ = 0;  ///< At most.
    std::optional<Directory> first_;
    File waiting_;
    int waiting_count_ = 0;

    // The page that is being written.
    Shape shape_;
    std::unique_ptr<Strips> strips_;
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

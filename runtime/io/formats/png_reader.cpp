// libpng reads a picture's header, and decodes it if it is interlaced or its samples must be expanded. Rows that are
// wanted as they are stored are decoded here, since ISA-L inflates them in half the time that libpng takes.
#include "io/formats/png_reader.h"

#include <isa-l/crc.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/inflater.h"
#include "io/formats/png_chunks.h"

namespace halation::io {
namespace {

/// One pixel in the first lanes, and whatever follows it in the others.
using Bytes = std::uint8_t __attribute__((vector_size(8)));
using Lanes = std::int16_t __attribute__((vector_size(16)));

Lanes load_lanes(const std::uint8_t* from) {
    Bytes bytes;
    std::memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, Lanes);
}

Lanes size_of(Lanes value) {
    const Lanes negated = -value;
    return value > negated ? value : negated;
}

Lanes paeth(Lanes left, Lanes up, Lanes corner) {
    const Lanes to_left = size_of(up - corner), to_up = size_of(left - corner);
    const Lanes to_corner = size_of(left + (up - corner - corner));
    return to_left > (to_up < to_corner ? to_up : to_corner) ? (to_up > to_corner ? corner : up) : left;
}

/// All three rows have room for `Bytes` past their end.
template <typename Predict>
void add_predictions(const std::uint8_t* filtered, const std::uint8_t* above, std::size_t bytes, std::size_t pixel,
                     std::uint8_t* row, Predict predict) {
    Lanes left{}, corner{};
    for (std::size_t at = 0; at < bytes; at += pixel) {
        const Lanes up = load_lanes(above + at);
        left = (load_lanes(filtered + at) + predict(left, up, corner)) & 0xFF;
        corner = up;
        const Bytes narrow = __builtin_convertvector(left, Bytes);
        std::memcpy(row + at, &narrow, sizeof narrow);
    }
}

/// The rows of a picture that is not interlaced and has 1 to 8 whole bytes a pixel.
class StoredPngRows {
public:
    /// `file` stands at the head of the first IDAT chunk.
    StoredPngRows(InputFile& file, const Shape& shape)
        : file_(file),
          row_bytes_(shape.row_bytes()),
          pixel_bytes_(row_bytes_ / shape.width),
          rows_left_(shape.height),
          inflater_(file, "PNG"),
          row_(row_bytes_ + sizeof(Bytes)),
          above_(row_.size()) {
        start_chunk();
        inflater_.start([this](std::span<std::uint8_t> packed) {
            std::size_t filled = 0;
            while (chunk_name_ == "IDAT" && filled < packed.size()) {
                filled += read_from_chunk(packed.subspan(filled));
            }
            return filled;
        });
    }

    void read(std::byte* row) {
        if (unread_.empty()) {
            // ISA-L moves its 32 KiB of history on each call, so a call takes many rows.
            const std::size_t rows = std::min(rows_left_, (1 << 18) / (1 + row_bytes_) + 1);
            rows_left_ -= rows;
            filtered_.resize(rows * (1 + row_bytes_) + sizeof(Bytes));
            unread_ = std::span(filtered_).first(rows * (1 + row_bytes_));
            inflater_.read(unread_);
        }
        const std::uint8_t* filtered = &unread_[1];
        const auto undo = [&](auto predict) {
            add_predictions(filtered, above_.data(), row_bytes_, pixel_bytes_, row_.data(), predict);
        };
        switch (unread_[0]) {
            case PNG_FILTER_VALUE_NONE:
                std::memcpy(row_.data(), filtered, row_bytes_);
                break;
            case PNG_FILTER_VALUE_SUB:
                undo([](Lanes left, Lanes /*up*/, Lanes /*corner*/) { return left; });
                break;
            case PNG_FILTER_VALUE_UP:
                std::transform(filtered, filtered + row_bytes_, above_.begin(), row_.begin(),
                               std::plus<std::uint8_t>());
                break;
            case PNG_FILTER_VALUE_AVG:
                undo([](Lanes left, Lanes up, Lanes /*corner*/) { return (left + up) >> 1; });
                break;
            case PNG_FILTER_VALUE_PAETH:
                undo([](Lanes left, Lanes up, Lanes corner) { return paeth(left, up, corner); });
                break;
            default:
                file_.fail("damaged PNG: a row has an unknown filter");
        }
        std::memcpy(row, row_.data(), row_bytes_);
        std::swap(row_, above_);
        unread_ = unread_.subspan(1 + row_bytes_);
    }

    /// Checks the checksums, and that the file has its end.
    void finish() {
        inflater_.finish();
        while (!has_ended_) {
            read_from_chunk(filtered_);
        }
    }

private:
    void start_chunk() {
        std::array<std::uint8_t, 8> head{};
        file_.read(head.data(), head.size());
        left_in_chunk_ = png_get_uint_32(head.data());
        chunk_name_.assign(head.begin() + 4, head.end());
        chunk_crc_ = crc32_gzip_refl(0, &head[4], 4);
    }

    /// Returns the number of bytes. At the end of the chunk, it checks that and starts the next.
    std::size_t read_from_chunk(std::span<std::uint8_t> to) {
        const std::size_t bytes = std::min(left_in_chunk_, to.size());
        file_.read(to.data(), bytes);
        chunk_crc_ = crc32_gzip_refl(chunk_crc_, to.data(), bytes);
        left_in_chunk_ -= bytes;
        if (left_in_chunk_ == 0) {
            std::array<std::uint8_t, 4> crc{};
            file_.read(crc.data(), crc.size());
            // The pixels do not depend on a chunk whose name starts in lower case.
            const bool is_critical = (chunk_name_[0] & 0x20) == 0;
            if (is_critical && png_get_uint_32(crc.data()) != chunk_crc_) {
                file_.fail("damaged PNG: CRC error");
            }
            has_ended_ = chunk_name_ == "IEND";
            if (!has_ended_) {
                start_chunk();
            }
        }
        return bytes;
    }

    InputFile& file_;
    std::size_t row_bytes_, pixel_bytes_;
    std::size_t rows_left_;  ///< To be inflated.
    Inflater inflater_;
    std::vector<std::uint8_t> filtered_, row_, above_;
    std::span<std::uint8_t> unread_;  ///< The rows in `filtered_` that are still to be read.
    std::string chunk_name_;
    std::size_t left_in_chunk_ = 0;
    std::uint32_t chunk_crc_ = 0;
    bool has_ended_ = false;
};

/// With the alpha of the tRNS chunk. Empty unless the samples are stored as indices.
Palette palette_of(png_structp png, png_infop info) {
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int colour_count = 0, alpha_count = 0;
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
        png_get_PLTE(png, info, &colours, &colour_count);
        png_get_tRNS(png, info, &alphas, &alpha_count, nullptr);
    }
    const auto widened = [](int level) { return static_cast<std::uint16_t>(257 * level); };
    Palette entries;
    for (int index = 0; index < colour_count; ++index) {
        entries.push_back({widened(colours[index].red), widened(colours[index].green), widened(colours[index].blue),
                           widened(index < alpha_count ? alphas[index] : 255)});
    }
    return entries;
}

class PngReader final : public Reader {
public:
    PngReader(InputFile& input, std::string frame) : Reader(input), frame_(std::move(frame)) {}
    ~PngReader() override { png_destroy_read_struct(&png_, &info_, nullptr); }

    /// No part of the constructor, so that libpng's structures are released if it throws.
    void open(const PngSamples& samples) {
        read_header();
        const Palette palette = palette_of(png_, info_);
        const bool is_opaque = std::ranges::all_of(palette, [](const auto& entry) { return entry[3] == 0xFFFF; });
        if (samples.indices == Decoding::Indices::always ||
            (samples.indices == Decoding::Indices::if_opaque && is_opaque)) {
            header.palette = palette;
        } else if (!palette.empty()) {
            losses.emplace_back("palette indices");
        }
        const bool has_whole_bytes = png_get_bit_depth(png_, info_) >= 8;
        const int stored_channels = png_get_channels(png_, info_);
        header.palette.empty() ? png_set_expand(png_) : png_set_packing(png_);
        if (samples.adds_alpha) {
            png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
        }
        png_set_swap(png_);
        passes_ = png_set_interlace_handling(png_);
        png_read_update_info(png_, info_);
        header.set_picture({header.shape.width, header.shape.height, png_get_channels(png_, info_),
                            png_get_bit_depth(png_, info_) == 16 ? SampleType::u16 : SampleType::u8});
        if (!frame_.empty()) {
            return;
        }
        const bool keeps_stored_rows = has_whole_bytes && header.shape.channels == stored_channels;
        has_unread_pictures = read_png_chunks(file, keeps_stored_rows && palette.empty(), header.annotations);
        if (keeps_stored_rows && passes_ == 1) {
            constexpr int chunk_head = 8;
            file.seek(file.position() - chunk_head);
            stored_rows_ = std::make_unique<StoredPngRows>(file, header.shape);
        }
    }

private:
    /// Reads up to the first IDAT chunk's data.
    void read_header() {
        const auto on_error = [](png_structp png, png_const_charp message) {
            static_cast<InputFile*>(png_get_error_ptr(png))->fail(std::string("damaged PNG: ") + message);
        };
        png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &file, on_error, [](png_structp, png_const_charp) {});
        info_ = png_create_info_struct(png_);
        if (info_ == nullptr) {
            throw std::bad_alloc();
        }
        png_set_read_fn(png_, this, [](png_structp png, png_bytep to, std::size_t bytes) {
            auto& self = *static_cast<PngReader*>(png_get_io_ptr(png));
            if (self.frame_.empty()) {
                self.file.read(to, bytes);
            } else if (self.frame_.copy(reinterpret_cast<char*>(to), bytes, self.frame_position_) != bytes) {
                self.file.fail("damaged animated PNG: a frame is cut off");
            }
            self.frame_position_ += bytes;
        });
        png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
        // A count of -1 means all chunks that the pixels do not depend on.
        png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
        png_read_info(png_, info_);

        header.shape = {static_cast<int>(png_get_image_width(png_, info_)),
                        static_cast<int>(png_get_image_height(png_, info_))};
        file.check_size(header.shape.width, header.shape.height, 1);
        constexpr double best_deflate_ratio = 1032;
        file.require_bytes(static_cast<double>(png_get_rowbytes(png_, info_)) * header.shape.height /
                           best_deflate_ratio);
    }

    void read_rows(ImageView rows, int top) override {
        if (passes_ == 1) {
            decode(rows);
            return;
        }
        if (top == 0) {
            interlaced_ = Image(header.shape);
            for (int pass = 0; pass < passes_; ++pass) {
                decode(interlaced_.view());
            }
        }
        copy_rows(rows_of(interlaced_.view(), {top, rows.shape.height}), rows);
    }

    void decode(const ImageView& rows) {
        for (int y = 0; y < rows.shape.height; ++y) {
            if (stored_rows_) {
                stored_rows_->read(row_of(rows, y));
                swap_bytes(row_of(rows, y), rows.shape.row_bytes(), sample_bytes(rows.shape.type));
            } else {
                png_read_row(png_, reinterpret_cast<png_bytep>(row_of(rows, y)), nullptr);
            }
        }
    }

    void finish() override { stored_rows_ ? stored_rows_->finish() : png_read_end(png_, nullptr); }

    std::string frame_;
    std::size_t frame_position_ = 0;
    png_structp png_ = nullptr;
    png_infop info_ = nullptr;
    int passes_ = 1;
    Image interlaced_;
    std::unique_ptr<StoredPngRows> stored_rows_;
};

}  // namespace

std::unique_ptr<Reader> open_png_picture(InputFile& file, const PngSamples& samples, std::string frame) {
    file.seek(0);
    auto reader = std::make_unique<PngReader>(file, std::move(frame));
    reader->open(samples);
    return reader;
}

}  // namespace halation::io

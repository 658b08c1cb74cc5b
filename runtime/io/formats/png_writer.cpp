// The pixel data is deflated in strips that threads share, and joined by full flushes.
#include <isa-l/igzip_lib.h>
#include <png.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "core/threads.h"
#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/png_chunks.h"

namespace halation::io {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Fixed, so that the file does not depend on the threads or the bands.
constexpr std::size_t strip_bytes = 1 << 18;
constexpr int fastest_level = 1;

Bytes deflate_strip(std::span<const std::uint8_t> strip, int level, bool is_last) {
    Bytes packed(strip.size() + strip.size() / 8 + 1024);
    if (level == fastest_level) {
        thread_local Bytes workspace;
        workspace.assign(ISAL_DEF_LVL2_DEFAULT, 0);
        const auto stream = std::make_unique<isal_zstream>();
        isal_deflate_stateless_init(stream.get());
        stream->level = 2;
        stream->level_buf = workspace.data();
        stream->level_buf_size = workspace.size();
        stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
        stream->end_of_stream = is_last ? 1 : 0;
        stream->next_in = const_cast<std::uint8_t*>(strip.data());
        stream->avail_in = strip.size();
        stream->next_out = packed.data();
        stream->avail_out = packed.size();
        if (isal_deflate_stateless(stream.get()) != COMP_OK) {
            throw std::runtime_error("ISA-L failed to deflate");
        }
        packed.resize(stream->total_out);
        return packed;
    }
    z_stream stream{};
    if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL, Z_FILTERED) != Z_OK) {
        throw std::bad_alloc();
    }
    stream.next_in = strip.data();
    stream.avail_in = strip.size();
    stream.next_out = packed.data();
    stream.avail_out = packed.size();
    deflate(&stream, is_last ? Z_FINISH : Z_FULL_FLUSH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

/// `row` and `above` are preceded by a pixel of zeros.
void filter_paeth(const std::uint8_t* row, const std::uint8_t* above, std::ptrdiff_t bytes, std::ptrdiff_t pixel,
                  std::uint8_t* __restrict out) {
    for (std::ptrdiff_t at = 0; at < bytes; ++at) {
        const std::int16_t left = row[at - pixel], up = above[at], corner = above[at - pixel];
        const auto size = [](std::int16_t value) {
            return std::max<std::int16_t>(value, static_cast<std::int16_t>(-value));
        };
        const std::int16_t to_left = size(up - corner), to_up = size(left - corner),
                           to_corner = size(left + up - 2 * corner);
        const std::int16_t other = to_up <= to_corner ? up : corner;
        out[at] = row[at] - (to_left <= std::min(to_up, to_corner) ? left : other);
    }
}

class PngWriter final : public Writer {
public:
    PngWriter(OutputFile& output, const Encoding& encoding)
        : Writer(output), level_(encoding.compression.value_or(fastest_level)), threads_(encoding.threads) {}

    void start_page(Header& header) override {
        const Shape& shape = header.shape;
        pixel_ = shape.row_bytes() / shape.width;
        above_ = row_ = Bytes(pixel_ + shape.row_bytes());
        constexpr std::array colour_types = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                             PNG_COLOR_TYPE_RGBA};
        file.write("\x89PNG\r\n\x1A\n");
        // The three zeros are the only compression method, the only filter method, and no interlace.
        write_png_chunk(file, "IHDR",
                        integer_bytes(shape.width, 4) + integer_bytes(shape.height, 4) +
                            integer_bytes(8 * sample_bytes(shape.type), 1) +
                            integer_bytes(colour_types.at(shape.channels - 1), 1) + integer_bytes(0, 3));
        write_png_chunks(file, header.annotations);
    }

    void write(ConstImageView rows) override {
        const std::size_t bytes = rows.shape.row_bytes();
        for (int y = 0; y < rows.shape.height; ++y) {
            std::memcpy(&row_[pixel_], row_of(rows, y), bytes);
            swap_bytes(&row_[pixel_], bytes, sample_bytes(rows.shape.type));
            pending_.push_back(PNG_FILTER_VALUE_PAETH);
            pending_.resize(pending_.size() + bytes);
            filter_paeth(&row_[pixel_], &above_[pixel_], static_cast<std::ptrdiff_t>(bytes),
                         static_cast<std::ptrdiff_t>(pixel_), &pending_[pending_.size() - bytes]);
            std::swap(row_, above_);
            if (pending_.size() > 4 * strip_bytes * threads_) {
                write_strips(false);
            }
        }
        write_strips(false);
    }

    void finish() override {
        write_strips(true);
        write_png_chunk(file, "IEND", "");
    }

private:
    /// Until `finish`, at least one byte stays behind to end the stream with.
    void write_strips(bool is_last) {
        std::vector<Bytes> strips(is_last ? 1 : (pending_.size() - 1) / strip_bytes);
        const std::size_t taken = is_last ? pending_.size() : strips.size() * strip_bytes;
        parallel_for(static_cast<int>(strips.size()), threads_, [&](int index) {
            strips[index] = deflate_strip(
                std::span(pending_).subspan(index * strip_bytes, std::min(taken, strip_bytes)), level_, is_last);
        });
        checksum_ = isal_adler32(checksum_, pending_.data(), taken);
        pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(taken));
        for (Bytes& strip : strips) {
            if (std::exchange(is_first_, false)) {
                strip.insert(strip.begin(), {0x78, 0x01});
            }
            if (is_last) {
                strip.resize(strip.size() + 4);
                png_save_uint_32(&strip[strip.size() - 4], checksum_);
            }
            write_png_chunk(file, "IDAT", {reinterpret_cast<const char*>(strip.data()), strip.size()});
        }
    }

    int level_;
    int threads_;
    std::size_t pixel_ = 0;
    Bytes row_, above_, pending_;
    std::uint32_t checksum_ = 1;
    bool is_first_ = true;
};

}  // namespace

std::unique_ptr<Writer> start_png(OutputFile& file, const Encoding& encoding) {
    return std::make_unique<PngWriter>(file, encoding);
}

}  // namespace halation::io

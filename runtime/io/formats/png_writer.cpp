// The pixel data is deflated in strips that threads share, and joined by full flushes. Each frame of an
// animation is a whole picture that replaces the one before.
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
#include "io/samples.h"

namespace halation::io {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Fixed, so that the file does not depend on the threads or the bands.
constexpr std::size_t strip_bytes = 1 << 18;
constexpr int fastest_level = 1;

Bytes deflate_strip(std::span<const std::uint8_t> strip, int level, bool is_last) {
    Bytes packed(strip.size() + strip.size() / 8 + 1024);
    // ISA-L 2.30 codes a short strip differently in about one run of a hundred, and has no speed to offer there.
    constexpr std::size_t short_strip_bytes = 4096;
    if (level == fastest_level && strip.size() >= short_strip_bytes) {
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

/// An fcTL chunk's data, after its sequence number.
std::string frame_control(const Shape& shape, int duration_ms) {
    // The duration is a fraction of a second, of two 16-bit numbers.
    int parts_of_second = 1000, parts = duration_ms;
    for (; parts > 0xFFFF && parts_of_second > 1; parts_of_second /= 10) {
        parts = (parts + 5) / 10;
    }
    // The zeros say that the frame starts in the corner, and that it is neither disposed of nor blended.
    return integer_bytes(shape.width, 4) + integer_bytes(shape.height, 4) + integer_bytes(0, 8) +
           integer_bytes(std::min(parts, 0xFFFF), 2) + integer_bytes(parts_of_second, 2) + integer_bytes(0, 2);
}

/// TIFF's writers widen 8-bit levels by 256 or by 257, and both must come back as they were.
char narrowed_level(std::uint16_t level) {
    return static_cast<char>(level % 256 == 0 ? level / 256 : rescale(level, 65535, 255));
}

/// Moves all from `start` to where the file stands by `distance` bytes, last block first.
void move_tail_up(OutputFile& file, std::uint64_t start, std::size_t distance) {
    constexpr std::uint64_t block_bytes = 1 << 18;
    for (std::uint64_t end = position_of(file); end > start;) {
        std::string block(std::min(block_bytes, end - start), '\0');
        end -= block.size();
        file.seek(end);
        if (std::fread(block.data(), 1, block.size(), file.stream()) != block.size()) {
            file.fail_with_errno();
        }
        file.seek(end + distance);
        file.write(block);
    }
}

class PngWriter final : public Writer {
public:
    PngWriter(OutputFile& output, const Encoding& encoding)
        : Writer(output),
          level_(encoding.compression.value_or(fastest_level)),
          threads_(encoding.threads),
          frames_(encoding.animates ? encoding.pages : 0) {}

    void start_page(Header& header) override {
        const Shape& shape = header.shape;
        if (pages_written_ == 0) {
            start_file(header);
        } else {
            // The frames of an animation share the first one's metadata.
            header.annotations = {};
        }
        if (frames_ > 0) {
            write_numbered_chunk("fcTL", frame_control(shape, header.frame.value_or(FrameTiming{}).duration_ms));
        }
        pixel_ = shape.row_bytes() / shape.width;
        above_ = row_ = Bytes(pixel_ + shape.row_bytes());
        checksum_ = 1;
        is_first_ = true;
    }

    void write(ConstImageView rows) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            add_row(reinterpret_cast<const std::uint8_t*>(row_of(rows, y)), rows.shape);
            if (pending_.size() > 4 * strip_bytes * threads_) {
                write_strips(false);
            }
        }
        write_strips(false);
    }

    void end_page() override {
        write_strips(true);
        ++pages_written_;
    }

    void finish() override {
        file.write(png_chunk_bytes("IEND", ""));
        // Each index needs an entry. In the rare case that one passes the palette's end, the palette is lengthened with
        // greys, and the rest of the file moves up.
        std::string greys;
        for (int index = static_cast<int>(palette_.size() / 3); index <= highest_index_; ++index) {
            greys.append(3, static_cast<char>(index));
        }
        if (!greys.empty()) {
            move_tail_up(file, palette_position_, greys.size());
            file.seek(palette_position_);
            file.write(png_chunk_bytes("PLTE", palette_ + greys));
        }
    }

private:
    void start_file(Header& header) {
        const Shape& shape = header.shape;
        constexpr std::array colour_types = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                             PNG_COLOR_TYPE_RGBA};
        const bool has_indices = !header.palette.empty() && shape.channels == 1 && shape.type == SampleType::u8;
        file.write(png_file_signature);
        // The three zeros are the only compression method, the only filter method, and no interlace.
        file.write(png_chunk_bytes(
            "IHDR", integer_bytes(shape.width, 4) + integer_bytes(shape.height, 4) +
                        integer_bytes(8 * sample_bytes(shape.type), 1) +
                        integer_bytes(has_indices ? PNG_COLOR_TYPE_PALETTE : colour_types.at(shape.channels - 1), 1) +
                        integer_bytes(0, 3)));
        if (frames_ > 0) {
            file.write(png_chunk_bytes(
                "acTL", integer_bytes(frames_, 4) + integer_bytes(header.frame.value_or(FrameTiming{}).loops, 4)));
        }
        write_png_chunks(file, header.annotations);
        if (has_indices) {
            write_palette(header.palette);
        } else if (!header.palette.empty()) {
            header.annotations.left_out.emplace_back("palette");
        }
    }

    void write_palette(const Palette& palette) {
        palette_position_ = position_of(file);
        std::string alphas;
        for (const auto& [red, green, blue, alpha] :
             std::span(palette).first(std::min<std::size_t>(palette.size(), 256))) {
            palette_ += {narrowed_level(red), narrowed_level(green), narrowed_level(blue)};
            alphas += narrowed_level(alpha);
        }
        file.write(png_chunk_bytes("PLTE", palette_));
        // Entries past the end of tRNS are opaque.
        alphas.erase(alphas.find_last_not_of('\xFF') + 1);
        if (!alphas.empty()) {
            file.write(png_chunk_bytes("tRNS", alphas));
        }
    }

    void write_numbered_chunk(std::string_view name, std::string_view data) {
        file.write(png_chunk_bytes(name, integer_bytes(sequence_++, 4).append(data)));
    }

    void add_row(const std::uint8_t* samples, const Shape& shape) {
        const std::size_t bytes = shape.row_bytes();
        // Indices are no quantities, so their neighbours do not predict them.
        if (!palette_.empty()) {
            highest_index_ = std::max<int>(highest_index_, std::ranges::max(std::span(samples, bytes)));
            pending_.push_back(PNG_FILTER_VALUE_NONE);
            pending_.insert(pending_.end(), samples, samples + bytes);
            return;
        }
        std::memcpy(&row_[pixel_], samples, bytes);
        swap_bytes(&row_[pixel_], bytes, sample_bytes(shape.type));
        pending_.push_back(PNG_FILTER_VALUE_PAETH);
        pending_.resize(pending_.size() + bytes);
        filter_paeth(&row_[pixel_], &above_[pixel_], static_cast<std::ptrdiff_t>(bytes),
                     static_cast<std::ptrdiff_t>(pixel_), &pending_[pending_.size() - bytes]);
        std::swap(row_, above_);
    }

    /// Until the page ends, at least one byte stays behind to end the stream with.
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
            const std::string_view data(reinterpret_cast<const char*>(strip.data()), strip.size());
            pages_written_ == 0 ? file.write(png_chunk_bytes("IDAT", data)) : write_numbered_chunk("fdAT", data);
        }
    }

    int level_;
    int threads_;
    int frames_;  ///< 0 for a still picture.
    int pages_written_ = 0;
    std::uint32_t sequence_ = 0;
    std::string palette_;  ///< The data of the PLTE chunk, if there is one.
    std::uint64_t palette_position_ = 0;
    int highest_index_ = -1;

    // The page that is being written.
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

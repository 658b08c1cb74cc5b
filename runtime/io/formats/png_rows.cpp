#include "io/formats/png_rows.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

namespace halation::io {
namespace {

/// ISA-L moves its 32 KiB of history on each call, so a call takes many rows.
constexpr std::size_t batch_bytes = 1 << 18;

/// One pixel in the first lanes, and whatever follows it in the others.
using Bytes = std::uint8_t __attribute__((vector_size(8)));
using Lanes = std::int16_t __attribute__((vector_size(16)));

Lanes load(const std::uint8_t* from) {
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
        const Lanes up = load(above + at);
        left = (load(filtered + at) + predict(left, up, corner)) & 0xFF;
        corner = up;
        const Bytes narrow = __builtin_convertvector(left, Bytes);
        std::memcpy(row + at, &narrow, sizeof narrow);
    }
}

}  // namespace

PngRows::PngRows(InputFile& file, std::size_t row_bytes, std::size_t pixel_bytes)
    : file_(file),
      row_bytes_(row_bytes),
      pixel_bytes_(pixel_bytes),
      stream_(std::make_unique<inflate_state>()),
      packed_(1 << 17),
      filtered_((batch_bytes / (1 + row_bytes) + 1) * (1 + row_bytes) + sizeof(Bytes)),
      row_(row_bytes + sizeof(Bytes)),
      above_(row_.size()) {
    isal_inflate_init(stream_.get());
    stream_->crc_flag = ISAL_ZLIB;
    start_chunk();
}

PngRows::~PngRows() = default;

void PngRows::read(std::byte* row) {
    if (unread_.empty()) {
        unread_ = std::span(filtered_).first(inflate(filtered_.data(), filtered_.size() - sizeof(Bytes)));
    }
    if (unread_.size() <= row_bytes_) {
        file_.fail("damaged PNG: not enough image data");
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
            std::transform(filtered, filtered + row_bytes_, above_.begin(), row_.begin(), std::plus<std::uint8_t>());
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

void PngRows::finish() {
    // Surplus data is harmless, but the stream's checksum comes after it.
    while (inflate(filtered_.data(), filtered_.size()) > 0) {
    }
    for (end_chunk(); chunk_name_ != "IEND"; end_chunk()) {
        start_chunk();
    }
}

void PngRows::start_chunk() {
    std::array<std::uint8_t, 8> head{};
    file_.read(head.data(), head.size());
    left_in_chunk_ = png_get_uint_32(head.data());
    chunk_name_.assign(head.begin() + 4, head.end());
    chunk_crc_ = crc32_gzip_refl(0, &head[4], 4);
}

void PngRows::read_from_chunk(std::uint8_t* to, std::size_t bytes) {
    file_.read(to, bytes);
    chunk_crc_ = crc32_gzip_refl(chunk_crc_, to, bytes);
    left_in_chunk_ -= bytes;
}

void PngRows::end_chunk() {
    while (left_in_chunk_ > 0) {
        read_from_chunk(packed_.data(), std::min(left_in_chunk_, packed_.size()));
    }
    std::array<std::uint8_t, 4> crc{};
    file_.read(crc.data(), crc.size());
    // The pixels do not depend on a chunk whose name starts in lower case.
    const bool is_critical = (chunk_name_[0] & 0x20) == 0;
    if (is_critical && png_get_uint_32(crc.data()) != chunk_crc_) {
        file_.fail("damaged PNG: CRC error");
    }
}

void PngRows::refill() {
    std::size_t filled = 0;
    while (chunk_name_ == "IDAT" && filled < packed_.size()) {
        const std::size_t bytes = std::min(left_in_chunk_, packed_.size() - filled);
        read_from_chunk(&packed_[filled], bytes);
        filled += bytes;
        if (left_in_chunk_ == 0) {
            end_chunk();
            start_chunk();
        }
    }
    stream_->next_in = packed_.data();
    stream_->avail_in = filled;
}

std::size_t PngRows::inflate(std::uint8_t* to, std::size_t bytes) {
    stream_->next_out = to;
    stream_->avail_out = bytes;
    while (stream_->avail_out > 0 && stream_->block_state != ISAL_BLOCK_FINISH) {
        if (stream_->avail_in == 0) {
            refill();
        }
        const std::uint32_t packed = stream_->avail_in, room = stream_->avail_out;
        if (isal_inflate(stream_.get()) != ISAL_DECOMP_OK) {
            file_.fail("damaged PNG: the compressed data is corrupt");
        }
        if (stream_->avail_in == packed && stream_->avail_out == room && stream_->block_state != ISAL_BLOCK_FINISH) {
            file_.fail("damaged PNG: not enough image data");
        }
    }
    return bytes - stream_->avail_out;
}

}  // namespace halation::io

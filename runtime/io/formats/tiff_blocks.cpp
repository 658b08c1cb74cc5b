#include "io/formats/tiff_blocks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace halation::io {

TiffBlocks::TiffBlocks(const TiffHandle& tiff, std::string blank, std::uint64_t shift)
    : tiff_(tiff),
      blank_(std::move(blank)),
      shift_(shift),
      height_(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
      is_tiled_(TIFFIsTiled(tiff.get()) != 0) {
    const std::size_t width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    const std::size_t bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const std::size_t channels = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    cache_.resize(tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? channels : 1);
    const std::size_t pixel_bits = channels / planes() * bits;
    const std::size_t block_width = is_tiled_ ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : width;
    block_height_ = is_tiled_ ? tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                              : std::min<std::size_t>(height_, tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP));
    row_bytes_ = (width * pixel_bits + 7) / 8;
    block_row_bytes_ = (block_width * pixel_bits + 7) / 8;
    tiff.require(block_width > 0 && block_height_ > 0 && (block_width >= width || block_width * pixel_bits % 8 == 0) &&
                 block_row_bytes_ == (is_tiled_ ? TIFFTileRowSize64(tiff.get()) : TIFFScanlineSize64(tiff.get())));
    blocks_across_ = (width - 1) / block_width + 1;
    blocks_down_ = (height_ - 1) / block_height_ + 1;
    // Tiles may reach past the page, but not by gigabytes.
    const double blocks_bytes = static_cast<double>(block_row_bytes_) * static_cast<double>(blocks_across_ * planes()) *
                                static_cast<double>(block_height_);
    tiff.require(blocks_bytes <= 0x1p30 + 4.0 * static_cast<double>(row_bytes_ * height_ * planes()));

    const auto compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
    const bool has_usual_bits = tiff.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
    is_plain_ = has_usual_bits && compression == COMPRESSION_NONE;
    is_deflated_ = has_usual_bits && (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE);
    predictor_ = {.kind = is_deflated_ ? tiff.field<std::uint16_t>(TIFFTAG_PREDICTOR) : PREDICTOR_NONE,
                  .sample_bytes = bits % 8 == 0 ? bits / 8 : 1,
                  .channels = channels / planes(),
                  .is_big_endian = TIFFIsBigEndian(tiff.get()) != 0};
    if (predictor_.kind != PREDICTOR_NONE &&
        (bits % 8 != 0 || (predictor_.kind != PREDICTOR_HORIZONTAL && predictor_.kind != PREDICTOR_FLOATINGPOINT))) {
        tiff.file.fail(fmt::format("TIFF predictor {} is not supported for {} bits", predictor_.kind, bits));
    }
    if (is_deflated_) {
        inflater_ = std::make_unique<Inflater>(tiff.file, "TIFF");
    }
    // A sparse file gives both an offset and a size of 0.
    for (std::uint32_t block = 0; block < planes() * blocks_down_ * blocks_across_; ++block) {
        const auto offset = static_cast<double>(TIFFGetStrileOffset(tiff.get(), block));
        const auto bytes = static_cast<double>(TIFFGetStrileByteCount(tiff.get(), block));
        tiff.file.require_bytes(offset == 0 ? 0 : bytes == 0 ? HUGE_VAL : offset + bytes + static_cast<double>(shift));
    }
}

void TiffBlocks::read(std::size_t plane, std::size_t top, std::size_t count, std::uint8_t* to) {
    const bool goes_by_rows = !is_tiled_ && (is_plain_ || planes() == 1);
    for (std::size_t rows = 0; count > 0; top += rows, count -= rows, to += rows * row_bytes_) {
        const std::size_t first = top % block_height_, height = std::min(block_height_, height_ - (top - first));
        rows = std::min(count, height - first);
        if (goes_by_rows) {
            const auto strip = static_cast<std::uint32_t>(plane * blocks_down_ + top / block_height_);
            decode({.block = strip, .top = top - first, .height = height, .first = first, .count = rows}, to);
            continue;
        }
        if (first == 0) {
            cache_blocks(plane, top);
        }
        for (std::size_t y = 0; y < rows; ++y) {
            for (std::size_t column = 0, at = 0; column < blocks_across_; ++column, at += block_row_bytes_) {
                std::memcpy(to + y * row_bytes_ + at,
                            &cache_[plane][(column * block_height_ + first + y) * block_row_bytes_],
                            std::min(block_row_bytes_, row_bytes_ - at));
            }
        }
    }
}

void TiffBlocks::cache_blocks(std::size_t plane, std::size_t top) {
    const std::size_t block_bytes = block_height_ * block_row_bytes_, height = std::min(block_height_, height_ - top);
    if (!cache_[plane]) {
        cache_[plane] = std::make_unique_for_overwrite<std::uint8_t[]>(blocks_across_ * block_bytes);
    }
    for (std::size_t column = 0; column < blocks_across_; ++column) {
        const auto block =
            static_cast<std::uint32_t>((plane * blocks_down_ + top / block_height_) * blocks_across_ + column);
        decode({.block = block, .top = top, .height = height, .first = 0, .count = height},
               &cache_[plane][column * block_bytes]);
    }
}

void TiffBlocks::decode(const Part& part, std::uint8_t* to) {
    TIFF* const tiff = tiff_.get();
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, part.block), size = TIFFGetStrileByteCount(tiff, part.block);
    const std::size_t bytes = part.count * block_row_bytes_;
    if (offset == 0) {
        for (std::size_t at = 0; at < bytes; ++at) {
            to[at] = blank_[at % block_row_bytes_ % blank_.size()];
        }
        return;
    }
    if (is_plain_) {
        if (size < part.height * block_row_bytes_) {
            tiff_.file.fail("damaged TIFF: a strip or tile is shorter than its pixels");
        }
        tiff_.file.read_at(offset + shift_ + part.first * block_row_bytes_, to, bytes);
    } else if (is_deflated_) {
        if (part.first == 0) {
            inflater_->start([this, at = offset, end = offset + size](std::span<std::uint8_t> packed) mutable {
                const std::size_t count = std::min(packed.size(), end - at);
                tiff_.file.read_at(std::exchange(at, at + count), packed.data(), count);
                return count;
            });
        }
        inflater_->read({to, bytes});
        if (part.first + part.count == part.height) {
            inflater_->finish();
        }
    } else if (is_tiled_ || planes() > 1) {
        tiff_.require((is_tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, part.block, to, -1) > 0);
    } else {
        for (std::size_t y = 0; y < part.count; ++y) {
            tiff_.require(TIFFReadScanline(tiff, to + y * block_row_bytes_, part.top + part.first + y, 0) > 0);
        }
    }
    for (std::size_t at = 0; (is_plain_ || is_deflated_) && at < bytes; at += block_row_bytes_) {
        predictor_.undo({to + at, block_row_bytes_});
    }
}

}  // namespace halation::io

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/codec.h"
#include "io/samples.h"
#include "io/tiff_handle.h"
#include "io/tiff_pixels.h"

namespace halation::io {
namespace {

class TiffReader final : public Reader {
public:
    /// "m" keeps the file out of memory.
    explicit TiffReader(InputFile input) : Reader(std::move(input)), tiff_(open_tiff_stream(file.stream(), "rm")) {
        require(tiff_ != nullptr);
        const auto width = field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
        const auto height = field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
        file.check_size(width, height, 1);
        const auto compression = field<std::uint16_t>(TIFFTAG_COMPRESSION);
        if (TIFFIsCODECConfigured(compression) == 0) {
            file.fail(fmt::format("this libtiff cannot decode TIFF compression {}", compression));
        }
        describe_pixels(compression);
        header.shape = {static_cast<int>(width), static_cast<int>(height), pixels_.channels(),
                        pixels_.type().value_or(SampleType::u8)};
        check_blocks_are_there(compression);
        read_metadata();
        if (TIFFLastDirectory(tiff_.get()) == 0) {
            notes.emplace_back("only the first page is read");
        }
        lay_out_blocks();
    }

private:
    template <typename Value>
    [[nodiscard]] Value field(std::uint32_t tag) const {
        Value value{};
        TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
        return value;
    }

    void require(bool succeeded) const {
        if (const std::string error = take_tiff_error(); !succeeded || (decoding_ && !error.empty())) {
            file.fail("damaged TIFF: " + (error.empty() ? "the pixels cannot be decoded" : error));
        }
    }

    void describe_pixels(int compression) {
        pixels_ = {field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE), field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
                   field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT)};
        std::uint16_t photometric = pixels_.stored_channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
        TIFFGetField(tiff_.get(), TIFFTAG_PHOTOMETRIC, &photometric);
        is_planar_ = field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE && pixels_.stored_channels > 1;
        if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !is_planar_) {
            TIFFSetField(tiff_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
            photometric = PHOTOMETRIC_RGB;
        }
        if (photometric > PHOTOMETRIC_PALETTE && photometric != PHOTOMETRIC_SEPARATED) {
            // YCbCr, Lab and LogLuv: libtiff converts them, to four bytes a pixel.
            if (std::array<char, 1024> cause{}; TIFFRGBAImageOK(tiff_.get(), cause.data()) == 0) {
                file.fail(fmt::format("this kind of TIFF is not supported: {}", cause.data()));
            }
            pixels_ = {.stored_channels = 4, .photometric = PHOTOMETRIC_RGB};
            through_rgba_ = true;
            is_planar_ = false;
            return;
        }
        // More grey channels than a grey and an alpha are data, which we carry as colours.
        const bool is_multiband = photometric == PHOTOMETRIC_MINISBLACK && pixels_.stored_channels > 2;
        pixels_.photometric = is_multiband ? PHOTOMETRIC_RGB : photometric;
        const int extras = pixels_.stored_channels - pixels_.stored_colours();
        const bool is_indexed = photometric == PHOTOMETRIC_PALETTE;
        if (!pixels_.type() || extras < 0 || (is_indexed && pixels_.type() != SampleType::u8)) {
            file.fail(fmt::format("a TIFF with {} samples a pixel of {} bits in sample format {} is not supported",
                                  pixels_.stored_channels, pixels_.bits, pixels_.sample_format));
        }
        file.check_size(1, 1, pixels_.channels() + extras);
        pixels_.has_alpha = extras > 0;
        std::uint16_t count = 0;
        const std::uint16_t* meanings = nullptr;
        TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &meanings);
        const int meaning = pixels_.has_alpha && count > 0 ? meanings[count - 1] : EXTRASAMPLE_UNASSALPHA;
        pixels_.is_premultiplied = meaning == EXTRASAMPLE_ASSOCALPHA;
        // In a picture, programs mean alpha when they do not say.
        header.channels_are_data =
            meaning == EXTRASAMPLE_UNSPECIFIED && (is_multiband || pixels_.sample_format != SAMPLEFORMAT_UINT);
        if (is_indexed) {
            auto& [red, green, blue] = pixels_.palette;
            require(TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 1);
            // Old programs wrote 8-bit entries.
            const auto is_narrow = [&](const std::uint16_t* map) {
                return *std::max_element(map, map + (1 << pixels_.bits)) < 256;
            };
            pixels_.palette_shift = std::ranges::all_of(pixels_.palette, is_narrow) ? 0 : 8;
        }
    }

    void check_blocks_are_there(int compression) const {
        TIFF* const tiff = tiff_.get();
        const bool is_tiled = TIFFIsTiled(tiff) != 0;
        for (std::uint32_t block = 0; block < (is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff));
             ++block) {
            const auto bytes = static_cast<double>(TIFFGetStrileByteCount(tiff, block));
            file.require_bytes(bytes == 0 ? HUGE_VAL : static_cast<double>(TIFFGetStrileOffset(tiff, block)) + bytes);
        }
        if (compression == COMPRESSION_NONE && !through_rgba_) {
            file.require_bytes(static_cast<double>(header.shape.width) * header.shape.height * pixels_.stored_channels *
                               pixels_.bits / 8);
        }
    }

    void read_metadata() {
        std::uint32_t size = 0;
        if (const std::uint8_t* profile = nullptr;
            TIFFGetField(tiff_.get(), TIFFTAG_ICCPROFILE, &size, &profile) == 1) {
            header.metadata.icc_profile.assign(profile, profile + size);
        }
        const auto unit = field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT);
        const double per_inch = unit == RESUNIT_CENTIMETER ? 2.54 : 1;
        const Resolution resolution{field<float>(TIFFTAG_XRESOLUTION) * per_inch,
                                    field<float>(TIFFTAG_YRESOLUTION) * per_inch};
        if (unit != RESUNIT_NONE && resolution.x > 0 && resolution.y > 0) {
            header.metadata.resolution = resolution;
        }
        orientation = field<std::uint16_t>(TIFFTAG_ORIENTATION);
    }

    /// A block is a tile, a strip of one plane, or just a row where strips can be read by rows.
    void lay_out_blocks() {
        TIFF* const tiff = tiff_.get();
        const bool is_tiled = TIFFIsTiled(tiff) != 0 && !through_rgba_;
        const std::uint32_t height = header.shape.height;
        block_width_ = is_tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : header.shape.width;
        block_height_ = is_tiled        ? field<std::uint32_t>(TIFFTAG_TILELENGTH)
                        : through_rgba_ ? height
                        : is_planar_    ? std::min(height, field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP))
                                        : 1;
        block_row_bytes_ = through_rgba_ ? 4 * block_width_
                           : is_tiled    ? TIFFTileRowSize64(tiff)
                                         : TIFFScanlineSize64(tiff);
        const double all_bytes = static_cast<double>(block_row_bytes_) * static_cast<double>(block_height_) *
                                 (header.shape.width / static_cast<double>(block_width_) + 1) * planes();
        require(block_width_ > 0 && block_height_ > 0 &&
                block_row_bytes_ * 8 >= block_width_ * pixels_.stored_channels / planes() * pixels_.bits &&
                all_bytes < 1e12);
        blocks_across_ = (header.shape.width - 1) / block_width_ + 1;
        blocks_ = std::make_unique_for_overwrite<std::uint8_t[]>(block_row_bytes_ * block_height_ * blocks_across_ *
                                                                 planes());
        decoding_ = true;
    }

    [[nodiscard]] int planes() const { return is_planar_ ? pixels_.stored_channels : 1; }

    [[nodiscard]] std::uint8_t* block_row(int plane, std::size_t column, std::size_t y) const {
        return &blocks_[((plane * blocks_across_ + column) * block_height_ + y % block_height_) * block_row_bytes_];
    }

    void read_blocks(std::uint32_t y) {
        TIFF* const tiff = tiff_.get();
        if (through_rgba_) {
            require(TIFFReadRGBAImageOriented(tiff, block_width_, block_height_,
                                              reinterpret_cast<std::uint32_t*>(blocks_.get()),
                                              field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 1);
            return;
        }
        for (int plane = 0; plane < planes(); ++plane) {
            for (std::size_t column = 0; column < blocks_across_; ++column) {
                std::uint8_t* const to = block_row(plane, column, y);
                require((TIFFIsTiled(tiff) != 0 ? TIFFReadTile(tiff, to, column * block_width_, y, 0, plane)
                         : is_planar_           ? TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), to, -1)
                                                : TIFFReadScanline(tiff, to, y, 0)) > 0);
            }
        }
    }

    void read_row(std::byte* row, int y) override {
        if (y % block_height_ == 0) {
            read_blocks(y);
        }
        const Shape& shape = header.shape;
        if (pixels_.is_plain() && !is_planar_) {
            for (std::size_t column = 0; column < blocks_across_; ++column) {
                const std::size_t at = column * block_row_bytes_;
                std::memcpy(row + at, block_row(0, column, y), std::min(block_row_bytes_, shape.row_bytes() - at));
            }
            return;
        }
        with_sample_type(shape.type, [&]<typename Sample>(Sample) {
            auto* out = reinterpret_cast<Sample*>(row);
            for (std::size_t x = 0; x < static_cast<std::size_t>(shape.width); ++x) {
                std::array<double, 5> pixel{};
                const std::size_t within = x % block_width_;
                for (int channel = 0; channel < pixels_.stored_channels; ++channel) {
                    pixel.at(channel) =
                        pixels_.sample(block_row(is_planar_ ? channel : 0, x / block_width_, y),
                                       is_planar_ ? within : within * pixels_.stored_channels + channel);
                }
                pixels_.convert(pixel);
                out = std::transform(pixel.begin(), pixel.begin() + shape.channels, out,
                                     [](double value) { return static_cast<Sample>(value); });
            }
        });
    }

    Tiff tiff_;
    TiffPixels pixels_;
    bool is_planar_ = false;
    bool through_rgba_ = false;
    bool decoding_ = false;
    std::size_t block_width_ = 0, block_height_ = 0, block_row_bytes_ = 0, blocks_across_ = 0;
    std::unique_ptr<std::uint8_t[]> blocks_;
};

}  // namespace

std::unique_ptr<Reader> open_tiff(InputFile file) {
    return std::make_unique<TiffReader>(std::move(file));
}

}  // namespace halation::io

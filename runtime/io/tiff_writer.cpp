#include <cstring>

#include "core/views.h"
#include "io/codec.h"
#include "io/tiff_handle.h"

namespace halation::io {
namespace {

class TiffWriter final : public Writer {
public:
    TiffWriter(OutputFile& file, const Header& header, int compression) : file_(file), row_(header.shape.row_bytes()) {
        const Shape& shape = header.shape;
        const bool is_big = row_.size() * shape.height > 4'000'000'000;
        tiff_ = open_tiff_stream(file.stream(), is_big ? "w8" : "w");
        require(tiff_ != nullptr);
        const bool is_float = shape.type == SampleType::f32;
        const bool is_signed = shape.type == SampleType::i16 || shape.type == SampleType::i32;
        set(TIFFTAG_IMAGEWIDTH, shape.width);
        set(TIFFTAG_IMAGELENGTH, shape.height);
        set(TIFFTAG_SAMPLESPERPIXEL, shape.channels);
        set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * sample_bytes(shape.type)));
        set(TIFFTAG_SAMPLEFORMAT, is_float ? SAMPLEFORMAT_IEEEFP : is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT);
        set(TIFFTAG_PHOTOMETRIC, shape.channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
        set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
        set(TIFFTAG_ROWSPERSTRIP, static_cast<int>((1U << 18U) / row_.size() + 1));
        if (shape.channels % 2 == 0) {
            const std::uint16_t meaning = header.channels_are_data ? EXTRASAMPLE_UNSPECIFIED : EXTRASAMPLE_UNASSALPHA;
            set(TIFFTAG_EXTRASAMPLES, 1, &meaning);
        }
        if (compression > 0) {
            set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
            set(TIFFTAG_ZIPQUALITY, compression);
            set(TIFFTAG_PREDICTOR, is_float ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL);
        }
        const Metadata& metadata = header.metadata;
        if (!metadata.icc_profile.empty()) {
            set(TIFFTAG_ICCPROFILE, static_cast<std::uint32_t>(metadata.icc_profile.size()),
                metadata.icc_profile.data());
        }
        if (metadata.resolution) {
            set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
            set(TIFFTAG_XRESOLUTION, metadata.resolution->x);
            set(TIFFTAG_YRESOLUTION, metadata.resolution->y);
        }
    }

    void write(ConstImageView rows) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            // A predictor changes the row that it is given.
            std::memcpy(row_.data(), row_of(rows, y), row_.size());
            require(TIFFWriteScanline(tiff_.get(), row_.data(), next_row_++, 0) == 1);
        }
    }

    void finish() override { require(TIFFWriteDirectory(tiff_.get()) == 1); }

private:
    template <typename... Values>
    void set(std::uint32_t tag, Values... values) {
        require(TIFFSetField(tiff_.get(), tag, values...) == 1);
    }

    void require(bool succeeded) const {
        if (!succeeded) {
            errno == ENOSPC || errno == EFBIG || errno == EDQUOT
                ? file_.fail_with_errno()
                : file_.fail("cannot be written: " + take_tiff_error());
        }
    }

    OutputFile& file_;
    Tiff tiff_;
    std::vector<std::byte> row_;
    std::uint32_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<Writer> start_tiff(OutputFile& file, const Header& header, const WriteOptions& options) {
    return std::make_unique<TiffWriter>(file, header, options.compression.value_or(0));
}

}  // namespace halation::io

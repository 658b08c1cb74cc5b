#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

// After <cstdio>, which they need, and in this order.
#include <jpeglib.h>

#include <jerror.h>

#include "core/views.h"
#include "io/codec.h"
#include "io/samples.h"

namespace halation::io {
namespace {

constexpr std::string_view exif_prefix{"Exif\0\0", 6};
constexpr int exif_marker = JPEG_APP0 + 1;
constexpr int icc_marker = JPEG_APP0 + 2;

std::string message_of(j_common_ptr codec) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    codec->err->format_message(codec, text.data());
    return text.data();
}

class JpegReader final : public Reader {
public:
    using Reader::Reader;
    ~JpegReader() override { jpeg_destroy_decompress(&jpeg_); }

    void open() {
        jpeg_.err = jpeg_std_error(&errors_);
        errors_.error_exit = [](j_common_ptr codec) {
            static_cast<JpegReader*>(codec->client_data)->file.fail("cannot decode this JPEG: " + message_of(codec));
        };
        errors_.emit_message = [](j_common_ptr codec, int level) {
            if (level < 0) {
                static_cast<JpegReader*>(codec->client_data)->on_warning(message_of(codec));
            }
        };
        jpeg_.client_data = this;
        jpeg_create_decompress(&jpeg_);
        jpeg_stdio_src(&jpeg_, file.stream());
        jpeg_save_markers(&jpeg_, exif_marker, 0xFFFF);
        jpeg_save_markers(&jpeg_, icc_marker, 0xFFFF);
        jpeg_read_header(&jpeg_, TRUE);
        if (jpeg_.out_color_space == JCS_UNKNOWN) {
            file.fail(fmt::format("a JPEG with {} components is neither grey, colour nor CMYK", jpeg_.num_components));
        }
        // A Huffman code spends at least a bit on each block of 64 samples.
        file.require_bytes(
            jpeg_.arith_code != 0 ? 0 : static_cast<double>(jpeg_.image_width) * jpeg_.image_height / (64 * 8));
        header.shape = {static_cast<int>(jpeg_.image_width), static_cast<int>(jpeg_.image_height),
                        jpeg_.num_components == 1 ? 1 : 3};
        inks_.resize(jpeg_.out_color_space == JCS_CMYK ? 4 * jpeg_.image_width : 0);
        read_metadata();
        in_pixels_ = true;
        jpeg_start_decompress(&jpeg_);
    }

private:
    /// libjpeg makes up the pixels that it cannot decode and only warns. Warnings about anything else are harmless.
    void on_warning(const std::string& message) const {
        const int code = errors_.msg_code;
        if (code == JWRN_JPEG_EOF) {
            file.fail("the file is cut off");
        }
        // Bytes left over after pixel data mean that decoding lost its way, unless they are padding.
        const std::uint64_t after_marker = file.position() - jpeg_.src->bytes_in_buffer;
        const bool is_padding =
            code == JWRN_EXTRANEOUS_DATA &&
            (!in_pixels_ || file.peek(after_marker - 3, 1) == std::string(1, '\0') || errors_.msg_parm.i[0] <= 2);
        if (!is_padding && code != JWRN_ADOBE_XFORM && code != JWRN_JFIF_MAJOR && code != JWRN_BOGUS_ICC &&
            code != JWRN_NOT_SEQUENTIAL) {
            file.fail("damaged JPEG: " + message);
        }
    }

    void read_metadata() {
        Metadata& metadata = header.metadata;
        for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr && metadata.exif.empty();
             marker = marker->next) {
            if (std::string_view(reinterpret_cast<const char*>(marker->data), marker->data_length)
                    .starts_with(exif_prefix)) {
                metadata.exif.assign(marker->data + exif_prefix.size(), marker->data + marker->data_length);
            }
        }
        orientation = take_orientation(metadata.exif);
        JOCTET* profile = nullptr;
        if (unsigned int size = 0; jpeg_read_icc_profile(&jpeg_, &profile, &size) != 0) {
            const std::unique_ptr<JOCTET, decltype(&std::free)> owner(profile, std::free);
            metadata.icc_profile.assign(profile, profile + size);
        }
        if (jpeg_.density_unit != 0 && jpeg_.X_density > 0 && jpeg_.Y_density > 0) {
            const double per_inch = jpeg_.density_unit == 2 ? 2.54 : 1;
            metadata.resolution = {jpeg_.X_density * per_inch, jpeg_.Y_density * per_inch};
        } else {
            metadata.resolution = exif_resolution(metadata.exif);
        }
    }

    void read_row(std::byte* row, int /*y*/) override {
        auto* const colours = reinterpret_cast<JSAMPROW>(row);
        JSAMPROW target = inks_.empty() ? colours : inks_.data();
        jpeg_read_scanlines(&jpeg_, &target, 1);
        // Adobe's files, which are nearly all, store the paper that shows and not the ink.
        const auto paper = [&](std::size_t at) { return jpeg_.saw_Adobe_marker != 0 ? inks_[at] : 255 - inks_[at]; };
        for (std::size_t x = 0; x < inks_.size() / 4; ++x) {
            for (std::size_t channel = 0; channel < 3; ++channel) {
                colours[3 * x + channel] = rescale(paper(4 * x + channel), 255, paper(4 * x + 3));
            }
        }
    }

    void finish() override { jpeg_finish_decompress(&jpeg_); }

    jpeg_decompress_struct jpeg_{};
    jpeg_error_mgr errors_{};
    std::vector<JSAMPLE> inks_;
    bool in_pixels_ = false;
};

class JpegWriter final : public Writer {
public:
    ~JpegWriter() override { jpeg_destroy_compress(&jpeg_); }

    void start(OutputFile& file, const Header& header, int quality) {
        const Shape& shape = header.shape;
        if (std::max(shape.width, shape.height) > JPEG_MAX_DIMENSION) {
            file.fail(fmt::format("{}x{} is past JPEG's limit of {} pixels a side; write PNG or TIFF", shape.width,
                                  shape.height, JPEG_MAX_DIMENSION));
        }
        jpeg_.err = jpeg_std_error(&errors_);
        errors_.error_exit = [](j_common_ptr codec) {
            const auto& output = *static_cast<OutputFile*>(codec->client_data);
            codec->err->msg_code == JERR_FILE_WRITE ? output.fail_with_errno() : output.fail(message_of(codec));
        };
        jpeg_.client_data = &file;
        jpeg_create_compress(&jpeg_);
        jpeg_stdio_dest(&jpeg_, file.stream());
        jpeg_.image_width = shape.width;
        jpeg_.image_height = shape.height;
        jpeg_.input_components = shape.channels;
        jpeg_.in_color_space = shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
        jpeg_set_defaults(&jpeg_);
        jpeg_set_quality(&jpeg_, quality, TRUE);
        if (constexpr int keeps_full_chroma = 90; quality >= keeps_full_chroma) {
            jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
        }
        const Metadata& metadata = header.metadata;
        if (metadata.resolution) {
            const auto density = [](double per_inch) {
                return static_cast<UINT16>(std::clamp(std::round(per_inch), 1.0, 65535.0));
            };
            jpeg_.density_unit = 1;
            jpeg_.X_density = density(metadata.resolution->x);
            jpeg_.Y_density = density(metadata.resolution->y);
        }
        jpeg_start_compress(&jpeg_, TRUE);
        if (!metadata.exif.empty() && metadata.exif.size() <= longest_jpeg_exif) {
            std::vector<JOCTET> block(exif_prefix.begin(), exif_prefix.end());
            std::ranges::copy(metadata.exif, std::back_inserter(block));
            jpeg_write_marker(&jpeg_, exif_marker, block.data(), block.size());
        }
        if (!metadata.icc_profile.empty()) {
            jpeg_write_icc_profile(&jpeg_, metadata.icc_profile.data(), metadata.icc_profile.size());
        }
    }

    void write(ConstImageView rows) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            auto* row = reinterpret_cast<JSAMPROW>(const_cast<std::byte*>(row_of(rows, y)));
            jpeg_write_scanlines(&jpeg_, &row, 1);
        }
    }

    void finish() override { jpeg_finish_compress(&jpeg_); }

private:
    jpeg_compress_struct jpeg_{};
    jpeg_error_mgr errors_{};
};

}  // namespace

std::unique_ptr<Reader> open_jpeg(InputFile file) {
    auto reader = std::make_unique<JpegReader>(std::move(file));
    reader->open();
    return reader;
}

std::unique_ptr<Writer> start_jpeg(OutputFile& file, const Header& header, const WriteOptions& options) {
    auto writer = std::make_unique<JpegWriter>();
    writer->start(file, header, options.quality);
    return writer;
}

}  // namespace halation::io

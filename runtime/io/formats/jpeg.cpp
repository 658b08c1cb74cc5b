#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

// After <cstdio>, which they need, and in this order.
#include <jpeglib.h>

#include <jerror.h>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/jpeg_segments.h"
#include "io/formats/srgb_converter.h"
#include "io/metadata/blocks.h"
#include "io/samples.h"

namespace halation::io {
namespace {

std::string message_of(j_common_ptr codec) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    codec->err->format_message(codec, text.data());
    return codec->err->msg_code == JERR_OUT_OF_MEMORY ? "out of memory" : text.data();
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
        for (int application = 0; application < 16; ++application) {
            jpeg_save_markers(&jpeg_, JPEG_APP0 + application, 0xFFFF);
        }
        jpeg_save_markers(&jpeg_, JPEG_COM, 0xFFFF);
        jpeg_read_header(&jpeg_, TRUE);
        if (jpeg_.out_color_space == JCS_UNKNOWN) {
            file.fail(fmt::format("a JPEG with {} components is neither grey, colour nor CMYK", jpeg_.num_components));
        }
        // A Huffman code spends at least a bit on each block of 64 samples.
        file.require_bytes(
            jpeg_.arith_code != 0 ? 0 : static_cast<double>(jpeg_.image_width) * jpeg_.image_height / (64 * 8));
        header.set_picture({static_cast<int>(jpeg_.image_width), static_cast<int>(jpeg_.image_height),
                            jpeg_.num_components == 1 ? 1 : 3});
        read_metadata();
        if (jpeg_.out_color_space == JCS_CMYK) {
            inks_.resize(4 * jpeg_.image_width);
            converter_ = cmyk_to_srgb(*this);
        }
        in_pixels_ = true;
        jpeg_start_decompress(&jpeg_);
    }

private:
    /// libjpeg makes up the pixels that it cannot decode and only warns. Warnings about anything else are harmless.
    void on_warning(const std::string& message) {
        const int code = errors_.msg_code;
        if (code == JWRN_JPEG_EOF) {
            file.fail("the file is cut off");
        }
        // Bytes left over after pixel data mean that decoding lost its way, unless they are padding.
        const std::uint64_t after_marker = file.position() - jpeg_.src->bytes_in_buffer;
        const bool is_padding =
            code == JWRN_EXTRANEOUS_DATA &&
            (!in_pixels_ || file.peek(after_marker - 3, 1) == std::string(1, '\0') || errors_.msg_parm.i[0] <= 2);
        if (!is_padding && code == JWRN_EXTRANEOUS_DATA && errors_.msg_parm.i[1] == JPEG_EOI) {
            notes.emplace_back(
                "spare bytes after the last pixel were skipped; look at the result, as damage can "
                "cause them too");
        } else if (!is_padding && code != JWRN_ADOBE_XFORM && code != JWRN_JFIF_MAJOR && code != JWRN_BOGUS_ICC &&
                   code != JWRN_NOT_SEQUENTIAL) {
            file.fail("damaged JPEG: " + message);
        }
    }

    void read_metadata() {
        std::vector<JpegSegment> segments;
        for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
            segments.push_back({marker->marker, {marker->data, marker->data + marker->data_length}});
        }
        Annotations& annotations = header.annotations;
        companions_ = read_jpeg_segments(segments, annotations);
        const auto unit = static_cast<Density::Unit>(std::min<int>(jpeg_.density_unit, 2));
        annotations.density =
            unit == Density::Unit::none ? Density::in(exif_directory(annotations.exif)) : std::nullopt;
        if (!annotations.density && (unit != Density::Unit::none || jpeg_.X_density != jpeg_.Y_density)) {
            annotations.density = Density::of(jpeg_.X_density, jpeg_.Y_density, unit);
        }
    }

    void read_rows(ImageView rows, int /*top*/) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            auto* const colours = reinterpret_cast<JSAMPROW>(row_of(rows, y));
            JSAMPROW target = inks_.empty() ? colours : inks_.data();
            jpeg_read_scanlines(&jpeg_, &target, 1);
            if (!inks_.empty()) {
                convert_inks(colours);
            }
        }
    }

    void convert_inks(JSAMPROW colours) const {
        // Adobe's files, which are nearly all, store the paper that shows and not the ink.
        const auto paper = [&](std::size_t at) { return jpeg_.saw_Adobe_marker != 0 ? inks_[at] : 255 - inks_[at]; };
        if (converter_) {
            std::vector<std::uint16_t> inks(inks_.size()), rgb(inks_.size() / 4 * 3);
            for (std::size_t at = 0; at < inks.size(); ++at) {
                inks[at] = 257 * (255 - paper(at));
            }
            converter_(inks.data(), rgb);
            std::ranges::transform(rgb, colours, [](std::uint16_t value) { return rescale(value, 65535, 255); });
            return;
        }
        for (std::size_t x = 0; x < inks_.size() / 4; ++x) {
            for (std::size_t channel = 0; channel < 3; ++channel) {
                colours[3 * x + channel] = rescale(paper(4 * x + channel), 255, paper(4 * x + 3));
            }
        }
    }

    void finish() override {
        jpeg_finish_decompress(&jpeg_);
        // Motion JPEG has its next frame here, and a phone its video, whose first box is "ftyp".
        const std::string rest = file.peek(file.position() - jpeg_.src->bytes_in_buffer, 1 << 16);
        has_unread_pictures = companions_ == JpegCompanions::pictures || contains(rest, "ftyp") ||
                              (companions_ == JpegCompanions::none && embeds_picture(rest));
        if (!has_unread_pictures && companions_ == JpegCompanions::none &&
            rest.find_first_not_of(std::string_view("\0\xFF\r\n ", 5)) != std::string::npos) {
            notes.emplace_back("the data after the end of the picture was left out");
        }
    }

    jpeg_decompress_struct jpeg_{};
    jpeg_error_mgr errors_{};
    std::vector<JSAMPLE> inks_;
    RowToSrgb converter_;
    JpegCompanions companions_ = JpegCompanions::none;
    bool in_pixels_ = false;
};

class JpegWriter final : public Writer {
public:
    JpegWriter(OutputFile& output, Encoding encoding) : Writer(output), encoding_(std::move(encoding)) {}
    ~JpegWriter() override { jpeg_destroy_compress(&jpeg_); }

    void start_page(Header& header) override {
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
        jpeg_set_quality(&jpeg_, encoding_.quality, TRUE);
        if (constexpr int keeps_full_chroma = 90; encoding_.quality >= keeps_full_chroma) {
            jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
        }
        if (encoding_.progressive) {
            jpeg_simple_progression(&jpeg_);
        }
        take_density(header.annotations);
        jpeg_start_compress(&jpeg_, TRUE);
        for (const JpegSegment& segment : take_jpeg_segments(header.annotations)) {
            jpeg_write_marker(&jpeg_, segment.marker, reinterpret_cast<const JOCTET*>(segment.data.data()),
                              segment.data.size());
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
    /// JFIF has whole numbers of 16 bits. Without a unit they give proportions, and not a TIFF's calibration.
    void take_density(Annotations& annotations) {
        if (!annotations.density) {
            return;
        }
        const Density density = annotations.density->per_inch();
        const bool has_unit = density.unit != Density::Unit::none;
        if ((has_unit || annotations.source != Format::tiff) && std::min(density.x, density.y) >= 1 &&
            std::max(density.x, density.y) <= 65535) {
            jpeg_.density_unit = has_unit ? 1 : 0;
            jpeg_.X_density = std::lround(density.x);
            jpeg_.Y_density = std::lround(density.y);
            annotations.density.reset();
        }
    }

    Encoding encoding_;
    jpeg_compress_struct jpeg_{};
    jpeg_error_mgr errors_{};
};

}  // namespace

std::unique_ptr<Source> open_jpeg(InputFile file, const Decoding& /*decoding*/) {
    return std::make_unique<OnePage>(std::move(file), [](InputFile& input) {
        auto reader = std::make_unique<JpegReader>(input);
        reader->open();
        return reader;
    });
}

std::unique_ptr<Writer> start_jpeg(OutputFile& file, const Encoding& encoding) {
    return std::make_unique<JpegWriter>(file, encoding);
}

}  // namespace halation::io

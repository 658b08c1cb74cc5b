#include <png.h>

#include <cstring>

#include "core/views.h"
#include "io/codec.h"
#include "io/png_rows.h"

namespace halation::io {
namespace {

class PngReader final : public Reader {
public:
    using Reader::Reader;
    ~PngReader() override { png_destroy_read_struct(&png_, &info_, nullptr); }

    void open() {
        const auto on_error = [](png_structp png, png_const_charp message) {
            static_cast<InputFile*>(png_get_error_ptr(png))->fail(std::string("damaged PNG: ") + message);
        };
        png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &file, on_error, [](png_structp, png_const_charp) {});
        info_ = png_create_info_struct(png_);
        if (info_ == nullptr) {
            throw std::bad_alloc();
        }
        png_set_read_fn(png_, &file, [](png_structp png, png_bytep to, std::size_t bytes) {
            static_cast<InputFile*>(png_get_io_ptr(png))->read(to, bytes);
        });
        png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
        png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
        png_read_info(png_, info_);

        const png_uint_32 width = png_get_image_width(png_, info_);
        const png_uint_32 height = png_get_image_height(png_, info_);
        file.check_size(width, height, 1);
        constexpr double best_deflate_ratio = 1032;
        file.require_bytes(static_cast<double>(png_get_rowbytes(png_, info_)) * height / best_deflate_ratio);

        const bool needs_expanding = png_get_bit_depth(png_, info_) < 8 ||
                                     png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE ||
                                     png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
        png_set_expand(png_);
        png_set_swap(png_);
        const bool is_interlaced = png_set_interlace_handling(png_) > 1;
        png_read_update_info(png_, info_);
        header.shape = {static_cast<int>(width), static_cast<int>(height), png_get_channels(png_, info_),
                        png_get_bit_depth(png_, info_) == 16 ? SampleType::u16 : SampleType::u8};
        read_metadata();
        if (is_interlaced) {
            whole_ = Image(header.shape);
            for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; ++pass) {
                for (int y = 0; y < header.shape.height; ++y) {
                    png_read_row(png_, reinterpret_cast<png_bytep>(row_of(whole_.view(), y)), nullptr);
                }
            }
        } else if (!needs_expanding) {
            constexpr int chunk_head = 8;
            file.seek(file.position() - chunk_head);
            plain_rows_.emplace(file, header.shape.row_bytes(), header.shape.row_bytes() / width);
        }
    }

private:
    void read_metadata() {
        png_charp name = nullptr;
        png_bytep bytes = nullptr;
        png_uint_32 size = 0;
        if (int method = 0; png_get_iCCP(png_, info_, &name, &method, &bytes, &size) != 0) {
            header.metadata.icc_profile.assign(bytes, bytes + size);
        }
        header.metadata.exif = find_exif();
        orientation = take_orientation(header.metadata.exif);
        png_uint_32 x = 0;
        png_uint_32 y = 0;
        if (int unit = 0;
            png_get_pHYs(png_, info_, &x, &y, &unit) != 0 && unit == PNG_RESOLUTION_METER && x > 0 && y > 0) {
            header.metadata.resolution = {x * 0.0254, y * 0.0254};
        }
    }

    /// Some programs put eXIf after the pixels, where libpng would come upon it too late.
    [[nodiscard]] std::vector<std::uint8_t> find_exif() const {
        constexpr std::size_t signature = 8, framing = 12, longest = 1 << 24;
        std::string head;
        for (std::uint64_t at = signature; (head = file.peek(at, 8)).size() == 8 && !head.ends_with("IEND");) {
            const std::size_t size = png_get_uint_32(reinterpret_cast<png_const_bytep>(head.data()));
            if (head.ends_with("eXIf") && size <= longest) {
                std::string exif = file.peek(at + 8, size);
                exif.erase(0, exif.starts_with("Exif") ? 6 : 0);
                return {exif.begin(), exif.starts_with("II") || exif.starts_with("MM") ? exif.end() : exif.begin()};
            }
            at += size + framing;
        }
        return {};
    }

    void read_row(std::byte* row, int y) override {
        if (plain_rows_) {
            plain_rows_->read(row);
            swap_bytes(row, header.shape.row_bytes(), sample_bytes(header.shape.type));
        } else if (whole_.data() != nullptr) {
            std::memcpy(row, row_of(whole_.view(), y), header.shape.row_bytes());
        } else {
            png_read_row(png_, reinterpret_cast<png_bytep>(row), nullptr);
        }
    }

    void finish() override {
        if (plain_rows_) {
            plain_rows_->finish();
        } else {
            png_read_end(png_, nullptr);
        }
    }

    png_structp png_ = nullptr;
    png_infop info_ = nullptr;
    Image whole_;
    std::optional<PngRows> plain_rows_;
};

}  // namespace

std::unique_ptr<Reader> open_png(InputFile file) {
    auto reader = std::make_unique<PngReader>(std::move(file));
    reader->open();
    return reader;
}

}  // namespace halation::io

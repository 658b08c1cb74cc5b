#include <png.h>

#include <cstring>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/png_chunks.h"
#include "io/formats/png_rows.h"
#include "io/metadata/blocks.h"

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
        // A count of -1 means all chunks that the pixels do not depend on.
        png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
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
        header.set_picture({static_cast<int>(width), static_cast<int>(height), png_get_channels(png_, info_),
                            png_get_bit_depth(png_, info_) == 16 ? SampleType::u16 : SampleType::u8});
        has_unread_pictures = read_png_chunks(file, !needs_expanding, header.annotations);
        orientation = take_orientation(header.annotations.exif);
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
    void read_rows(ImageView rows, int top) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            read_row(row_of(rows, y), top + y);
        }
    }

    void read_row(std::byte* row, int y) {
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

std::unique_ptr<Source> open_png(InputFile file, const Decoding& /*decoding*/) {
    return std::make_unique<OnePage<PngReader>>(std::move(file));
}

}  // namespace halation::io

#include "io/formats/png_decoder.h"

#include <algorithm>
#include <utility>

#include "core/views.h"

namespace halation::io {

PngDecoder::PngDecoder(const InputFile& file, Read read) : read_(std::move(read)) {
    const auto on_error = [](png_structp failed, png_const_charp message) {
        static_cast<const InputFile*>(png_get_error_ptr(failed))->fail(std::string("damaged PNG: ") + message);
    };
    auto& [png, info] = handles_;
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, const_cast<InputFile*>(&file), on_error,
                                 [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) {
        throw std::bad_alloc();
    }
    png_set_read_fn(png, &read_, [](png_structp reading, png_bytep to, std::size_t bytes) {
        (*static_cast<Read*>(png_get_io_ptr(reading)))(to, bytes);
    });
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // A count of -1 means all chunks that the pixels do not depend on.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png, info);

    file.check_size(width(), height(), 1);
    constexpr double best_deflate_ratio = 1032;
    file.require_bytes(static_cast<double>(png_get_rowbytes(png, info)) * height() / best_deflate_ratio);
}

int PngDecoder::width() const {
    return static_cast<int>(png_get_image_width(handles_.png, handles_.info));
}

int PngDecoder::height() const {
    return static_cast<int>(png_get_image_height(handles_.png, handles_.info));
}

bool PngDecoder::is_interlaced() const {
    return png_get_interlace_type(handles_.png, handles_.info) != PNG_INTERLACE_NONE;
}

Palette PngDecoder::palette() const {
    const auto& [png, info] = handles_;
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int colour_count = 0, alpha_count = 0;
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
        png_get_PLTE(png, info, &colours, &colour_count);
        png_get_tRNS(png, info, &alphas, &alpha_count, nullptr);
    }
    const auto widened = [](int level) { return static_cast<std::uint16_t>(257 * level); };
    Palette entries;
    for (int index = 0; index < colour_count; ++index) {
        entries.push_back({widened(colours[index].red), widened(colours[index].green), widened(colours[index].blue),
                           widened(index < alpha_count ? alphas[index] : 255)});
    }
    return entries;
}

Shape PngDecoder::start(Samples samples) {
    const auto& [png, info] = handles_;
    const bool has_whole_bytes = png_get_bit_depth(png, info) >= 8;
    const int stored_channels = png_get_channels(png, info);
    samples == Samples::indices ? png_set_packing(png) : png_set_expand(png);
    if (samples == Samples::colours_and_alpha) {
        png_set_add_alpha(png, 0xFFFF, PNG_FILLER_AFTER);
    }
    png_set_swap(png);
    passes_ = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    shape_ = {width(), height(), png_get_channels(png, info),
              png_get_bit_depth(png, info) == 16 ? SampleType::u16 : SampleType::u8};
    keeps_stored_rows_ = has_whole_bytes && shape_.channels == stored_channels;
    return shape_;
}

void PngDecoder::read_row(std::byte* row) {
    png_read_row(handles_.png, reinterpret_cast<png_bytep>(row), nullptr);
}

Image PngDecoder::read_all_rows() {
    Image whole(shape_);
    for (int pass = 0; pass < passes_; ++pass) {
        for (int y = 0; y < shape_.height; ++y) {
            read_row(row_of(whole.view(), y));
        }
    }
    return whole;
}

void PngDecoder::finish() {
    png_read_end(handles_.png, nullptr);
}

bool wants_png_indices(const Decoding& decoding, const Palette& palette) {
    const bool is_opaque = std::ranges::all_of(palette, [](const auto& entry) { return entry[3] == 0xFFFF; });
    return !palette.empty() && (decoding.indices == Decoding::Indices::always ||
                                (decoding.indices == Decoding::Indices::if_opaque && is_opaque));
}

}  // namespace halation::io

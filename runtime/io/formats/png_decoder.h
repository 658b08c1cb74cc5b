#pragma once

#include <png.h>

#include <functional>

#include "io/formats/codec.h"

namespace halation::io {

/// libpng's decoder for one picture: a file's own, or a frame of an animation.
class PngDecoder {
public:
    /// Fills so many bytes with the next part of the stream, or throws.
    using Read = std::function<void(void*, std::size_t)>;

    /// What the rows hold. Samples of fewer than 8 bits get a byte each.
    enum class Samples {
        colours,            ///< Grey or RGB, with alpha if the picture has that or a tRNS chunk.
        colours_and_alpha,  ///< The same, but alpha is always there.
        indices,            ///< Only for a picture with a palette.
    };

    /// Reads up to the first IDAT chunk's data. `file` gives the limits and the name for errors.
    PngDecoder(const InputFile& file, Read read);

    [[nodiscard]] int width() const;
    [[nodiscard]] int height() const;
    [[nodiscard]] bool is_interlaced() const;
    /// With the alpha of the tRNS chunk. Empty unless the samples are stored as indices.
    [[nodiscard]] Palette palette() const;

    /// To be called once, before any row is read. Returns the shape of the picture.
    Shape start(Samples samples);
    /// Whether the rows are the stored ones, but for the order of their bytes.
    [[nodiscard]] bool keeps_stored_rows() const { return keeps_stored_rows_; }
    /// Not for an interlaced picture.
    void read_row(std::byte* row);
    [[nodiscard]] Image read_all_rows();
    /// Checks the rest of the stream.
    void finish();

private:
    /// libpng's structures, which must be released even if the constructor throws.
    struct Handles {
        Handles() = default;
        Handles(const Handles&) = delete;
        Handles& operator=(const Handles&) = delete;
        ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }

        png_structp png = nullptr;
        png_infop info = nullptr;
    };

    Read read_;
    Handles handles_;
    Shape shape_;
    int passes_ = 1;
    bool keeps_stored_rows_ = false;
};

/// Whether a page with this palette is to be read as its indices.
[[nodiscard]] bool wants_png_indices(const Decoding& decoding, const Palette& palette);

}  // namespace halation::io

#pragma once

#include "io/formats/codec.h"

namespace halation::io {

/// What the rows of a PNG's picture are to hold. Samples of fewer than 8 bits get a byte each.
struct PngSamples {
    Decoding::Indices indices = Decoding::Indices::never;
    /// Colours get alpha even if the picture has neither that nor a tRNS chunk.
    bool adds_alpha = false;
};

/// Reads the picture in the file's IDAT chunks, with the file's metadata. Given `frame`, the bytes of a plain PNG, it
/// reads their pixels instead, and `file` gives only the limits and the name for errors.
[[nodiscard]] std::unique_ptr<Reader> open_png_picture(InputFile& file, const PngSamples& samples,
                                                       std::string frame = {});

}  // namespace halation::io

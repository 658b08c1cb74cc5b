#pragma once

#include <tiffio.h>

#include <cstdio>
#include <memory>
#include <string>

namespace halation::io {

struct CloseTiff {
    void operator()(TIFF* tiff) const { TIFFCleanup(tiff); }
};
using Tiff = std::unique_ptr<TIFF, CloseTiff>;

/// Null on failure. The stream stays open.
[[nodiscard]] Tiff open_tiff_stream(std::FILE* stream, const char* mode);

/// libtiff's first complaint on this thread since the last call, or nothing. A codec's warning that it made up pixels
/// counts as one.
[[nodiscard]] std::string take_tiff_error();

}  // namespace halation::io

#pragma once

#include <string_view>

#include "io/files.h"
#include "io/metadata/annotations.h"

/// PNG's chunks other than those of the pixels. libpng is not asked, because it drops what it finds odd, and comes
/// too late upon chunks that follow the pixels.
namespace halation::io {

inline constexpr std::string_view png_file_signature = "\x89PNG\r\n\x1A\n";

/// Where a chunk stands in a file.
struct PngChunkPlace {
    std::string name;         ///< Empty past the end of the file.
    std::uint64_t start = 0;  ///< Of its data, which may reach past the end of the file.
    std::size_t size = 0;

    [[nodiscard]] static PngChunkPlace first(const InputFile& file);
    [[nodiscard]] PngChunkPlace next(const InputFile& file) const;
    /// Just after its checksum.
    [[nodiscard]] std::uint64_t end() const { return start + size + 4; }
};

/// A chunk's data, or nothing if its checksum is wrong.
[[nodiscard]] std::optional<std::string> read_png_chunk(const InputFile& file, const PngChunkPlace& place);
/// `keeps_samples` is false where there is a palette, and where tRNS or fewer than 8 bits are expanded.
/// Returns whether there are further pictures: another PNG after this one, or frames that no acTL chunk announces.
bool read_png_chunks(const InputFile& file, bool keeps_samples, Annotations& annotations);
/// Takes out of `annotations` what it writes.
void write_png_chunks(OutputFile& file, Annotations& annotations);
/// With its length and its checksum.
[[nodiscard]] std::string png_chunk_bytes(std::string_view name, std::string_view data);

}  // namespace halation::io

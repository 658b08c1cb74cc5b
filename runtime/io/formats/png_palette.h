#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "io/formats/codec.h"

namespace halation::io {

/// Writes a PNG's PLTE and tRNS chunks.
///
/// A PNG is valid only if each index has an entry. The palette stands before the pixels, so it is first written as it
/// is. In the rare case that an index passes its end, it is lengthened afterwards, and the rest of the file moves up.
class PngPalette {
public:
    /// Writes the chunks where the file stands.
    PngPalette(OutputFile& file, const Palette& palette);

    /// To be called with all the indices that the file gets.
    void see(std::span<const std::uint8_t> indices);
    /// Once the rest of the file is written.
    void finish();

private:
    OutputFile& file_;
    std::uint64_t position_;  ///< Of the PLTE chunk.
    std::string colours_;
    std::uint8_t highest_index_ = 0;
};

}  // namespace halation::io

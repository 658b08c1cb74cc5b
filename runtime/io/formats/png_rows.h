#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/files.h"

struct inflate_state;

namespace halation::io {

/// The rows of a PNG that is not interlaced, as they are stored. ISA-L inflates them in half the time that libpng
/// takes.
class PngRows {
public:
    /// `file` stands at the head of the first IDAT chunk. A pixel has 1 to 8 bytes.
    PngRows(InputFile& file, std::size_t row_bytes, std::size_t pixel_bytes);
    PngRows(const PngRows&) = delete;
    PngRows& operator=(const PngRows&) = delete;
    ~PngRows();

    void read(std::byte* row);
    /// Checks the checksums, and that the file has its end.
    void finish();

private:
    void start_chunk();
    void read_from_chunk(std::uint8_t* to, std::size_t bytes);
    void end_chunk();
    void refill();
    /// Returns the number of bytes, which is less than asked only at the end of the stream.
    std::size_t inflate(std::uint8_t* to, std::size_t bytes);

    InputFile& file_;
    std::size_t row_bytes_, pixel_bytes_;
    std::unique_ptr<inflate_state> stream_;
    std::vector<std::uint8_t> packed_, filtered_, row_, above_;
    std::span<const std::uint8_t> unread_;  ///< The part of `filtered_` that is still to be read.
    std::string chunk_name_;
    std::size_t left_in_chunk_ = 0;
    std::uint32_t chunk_crc_ = 0;
};

}  // namespace halation::io

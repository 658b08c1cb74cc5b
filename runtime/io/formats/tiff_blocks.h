#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/formats/inflater.h"
#include "io/formats/tiff_handle.h"
#include "io/formats/tiff_predictor.h"

namespace halation::io {

/// The rows of a page's planes, from its strips or tiles, with samples in our byte order.
///
/// Plain and deflated blocks are decoded here, because libtiff stops before a stream's checksum, and so takes many
/// damaged streams for sound. Other codecs are libtiff's.
class TiffBlocks {
public:
    /// The rows of blocks that a sparse file leaves out are filled with repeats of `blank`. All others lie `shift`
    /// bytes after the place that the directory gives.
    TiffBlocks(const TiffHandle& tiff, std::string blank, std::uint64_t shift);

    [[nodiscard]] std::size_t planes() const { return cache_.size(); }
    [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }
    /// Each plane is read from the top down.
    void read(std::size_t plane, std::size_t top, std::size_t count, std::uint8_t* to);

private:
    /// Rows `first` to `first + count - 1` of a block of `height` rows, which starts at row `top` of the page.
    struct Part {
        std::uint32_t block;
        std::size_t top, height, first, count;
    };
    void decode(const Part& part, std::uint8_t* to);
    void cache_blocks(std::size_t plane, std::size_t top);

    const TiffHandle& tiff_;
    std::string blank_;
    std::uint64_t shift_;
    std::size_t height_, row_bytes_, block_height_, block_row_bytes_, blocks_across_, blocks_down_;
    bool is_tiled_, is_plain_, is_deflated_;
    TiffPredictor predictor_;
    std::unique_ptr<Inflater> inflater_;
    /// For each plane, one row of blocks. Unused where strips can be read a few rows at a time.
    std::vector<std::unique_ptr<std::uint8_t[]>> cache_;
};

}  // namespace halation::io

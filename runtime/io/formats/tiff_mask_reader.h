#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/formats/tiff_blocks.h"
#include "io/formats/tiff_pages.h"

namespace halation::io {

/// The rows of a mask's directory, in which 0 marks a missing sample.
class TiffMaskReader {
public:
    /// `header` names a directory that fits the page. With `bands`, it masks only those.
    TiffMaskReader(const InputFile& file, std::string header, std::vector<int> bands = {});

    /// Puts NaN into the missing samples of a row of the page. Rows are asked for from the top down.
    void hide(int y, std::span<double> row);

private:
    TiffHandle tiff_;
    TiffBlocks blocks_;
    std::size_t width_, samples_, bits_;
    std::vector<int> bands_;
    std::vector<std::uint8_t> line_;
};

/// NAME.msk, in which GDAL keeps the mask of a file that it does not write into.
struct MaskFile {
    explicit MaskFile(const std::filesystem::path& path);

    InputFile file;
    std::string header;
    std::optional<Directory> directory;  ///< Nothing if it is no TIFF.
};

}  // namespace halation::io

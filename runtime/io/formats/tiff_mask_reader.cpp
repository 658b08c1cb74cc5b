#include "io/formats/tiff_mask_reader.h"

#include <algorithm>
#include <cmath>

namespace halation::io {

TiffMaskReader::TiffMaskReader(const InputFile& file, std::string header, std::vector<int> bands)
    : tiff_(file, std::move(header)),
      blocks_(tiff_, std::string(1, '\0'), 0),
      width_(tiff_.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
      samples_(tiff_.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      bits_(tiff_.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      bands_(std::move(bands)),
      line_(blocks_.row_bytes()) {
    tiff_.require(bits_ > 0 && 8 % bits_ == 0);
}

void TiffMaskReader::hide(int y, std::span<double> row) {
    const std::size_t channels = row.size() / width_, samples_in_plane = samples_ / blocks_.planes();
    // Where the page's bands were converted to colours, each of those depends on all of them.
    const bool is_by_channel = samples_ == channels;
    for (std::size_t sample = 0; sample < samples_; ++sample) {
        if (sample % samples_in_plane == 0) {
            blocks_.read(sample / samples_in_plane, y, 1, line_.data());
        }
        if (samples_ > 1 && !bands_.empty() && std::ranges::count(bands_, sample) == 0) {
            continue;
        }
        const unsigned ones = (1U << bits_) - 1;
        for (std::size_t x = 0, bit = sample % samples_in_plane * bits_; x < width_;
             ++x, bit += samples_in_plane * bits_) {
            if ((line_[bit / 8] >> (8 - bits_ - bit % 8) & ones) == 0) {
                std::ranges::fill(
                    row.subspan(x * channels + (is_by_channel ? sample : 0), is_by_channel ? 1 : channels), NAN);
            }
        }
    }
}

MaskFile::MaskFile(const std::filesystem::path& path) : file(path) {
    const TagReader tags([this](std::uint64_t at, std::size_t size) { return file.peek(at, size); }, file.size());
    header = tags.layout().header(tags.first());
    directory = tags.read(tags.first());
}

}  // namespace halation::io

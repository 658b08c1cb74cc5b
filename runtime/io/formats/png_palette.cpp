#include "io/formats/png_palette.h"

#include <algorithm>
#include <cstdio>

#include "io/formats/png_chunks.h"
#include "io/samples.h"

namespace halation::io {
namespace {

/// TIFF's writers widen 8-bit levels by 256 or by 257, and both must come back as they were.
char narrowed_level(std::uint16_t level) {
    return static_cast<char>(level % 256 == 0 ? level / 256 : rescale(level, 65535, 255));
}

/// Moves all from `start` to where the file stands by `distance` bytes, last block first.
void move_tail_up(OutputFile& file, std::uint64_t start, std::size_t distance) {
    constexpr std::uint64_t block_bytes = 1 << 18;
    for (std::uint64_t end = ftello(file.stream()); end > start;) {
        std::string block(std::min(block_bytes, end - start), '\0');
        end -= block.size();
        file.seek(end);
        if (std::fread(block.data(), 1, block.size(), file.stream()) != block.size()) {
            file.fail_with_errno();
        }
        file.seek(end + distance);
        file.write(block);
    }
}

}  // namespace

PngPalette::PngPalette(OutputFile& file, const Palette& palette) : file_(file), position_(ftello(file.stream())) {
    std::string alphas;
    for (const auto& [red, green, blue, alpha] : std::span(palette).first(std::min<std::size_t>(palette.size(), 256))) {
        colours_ += {narrowed_level(red), narrowed_level(green), narrowed_level(blue)};
        alphas += narrowed_level(alpha);
    }
    write_png_chunk(file, "PLTE", colours_);
    // Entries past the end of tRNS are opaque.
    alphas.erase(alphas.find_last_not_of('\xFF') + 1);
    if (!alphas.empty()) {
        write_png_chunk(file, "tRNS", alphas);
    }
}

void PngPalette::see(std::span<const std::uint8_t> indices) {
    highest_index_ = std::max(highest_index_, std::ranges::max(indices));
}

void PngPalette::finish() {
    std::string greys;
    for (std::size_t index = colours_.size() / 3; index <= highest_index_; ++index) {
        greys.append(3, static_cast<char>(index));
    }
    if (!greys.empty()) {
        move_tail_up(file_, position_, greys.size());
        file_.seek(position_);
        write_png_chunk(file_, "PLTE", colours_ + greys);
    }
}

}  // namespace halation::io

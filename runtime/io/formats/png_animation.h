#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/formats/codec.h"
#include "io/formats/png_chunks.h"

/// Animated PNG (APNG), which libpng does not know. An acTL chunk before the pixels announces the frames. Each frame is
/// an fcTL chunk and a picture of its own size, in fdAT chunks or, for the first, perhaps in the file's IDAT chunks.
/// The frames are drawn one after another onto a canvas that starts out clear.
namespace halation::io {

struct PngArea {
    int left = 0;
    int top = 0;
    int width = 0;
    int height = 0;

    [[nodiscard]] bool covers(const PngArea& other) const {
        return other.width == 0 || (left <= other.left && left + width >= other.left + other.width &&
                                    top <= other.top && top + height >= other.top + other.height);
    }
};

struct PngFrame {
    /// What becomes of the frame's area when its time is over, as fcTL numbers it.
    enum class Disposal { keep, clear, restore };

    PngArea area;
    int duration_ms = 0;
    Disposal disposal = Disposal::keep;
    bool blends = false;  ///< It is composited over the canvas, and does not replace what is there.
    std::vector<PngChunkPlace> chunks = {};
};

struct PngAnimation {
    std::vector<PngFrame> frames;
    int loops = 0;
    /// The IDAT chunks hold a picture that is no frame, for programs that know no animation.
    bool has_still_picture = false;
    /// The data of IHDR, and the whole PLTE and tRNS chunks, which all frames share.
    std::string header;
    std::string colour_chunks;

    /// Throws unless the frames are complete, in sequence and within the canvas.
    [[nodiscard]] static PngAnimation of(const InputFile& file, const PngArea& canvas);
    /// A frame as the bytes of a plain PNG file.
    [[nodiscard]] std::string as_file(const InputFile& file, const PngFrame& frame) const;
};

[[nodiscard]] bool is_animated_png(const InputFile& file);
/// Its pages are the canvas as it looks after each frame.
[[nodiscard]] std::unique_ptr<Source> open_animated_png(InputFile file, const Decoding& decoding);

}  // namespace halation::io

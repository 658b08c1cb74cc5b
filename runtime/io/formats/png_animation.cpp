// Finds the frames among an animated PNG's chunks.
#include "io/formats/png_animation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/bytes.h"

namespace halation::io {
namespace {

constexpr std::size_t sequence_number_bytes = 4;

[[noreturn]] void refuse_animation(const InputFile& file, std::string_view cause) {
    file.fail(fmt::format("damaged animated PNG: {}", cause));
}

std::string intact_data(const InputFile& file, const PngChunkPlace& place) {
    std::optional<std::string> data = read_png_chunk(file, place);
    if (!data) {
        refuse_animation(file, fmt::format("CRC error in a chunk {}", place.name));
    }
    return std::move(*data);
}

/// `control` is an fcTL chunk's data. Durations are fractions of a second, and `elapsed_ms` is their exact sum so far.
/// It is the sum that is rounded, so that 30 frames of 1/30 s still last a second.
PngFrame frame_of(const InputFile& file, std::string_view control, const PngArea& canvas, double& elapsed_ms) {
    const std::uint64_t width = integer_at(control, 4, 4), height = integer_at(control, 8, 4);
    const std::uint64_t left = integer_at(control, 12, 4), top = integer_at(control, 16, 4);
    const std::uint64_t numerator = integer_at(control, 20, 2), denominator = integer_at(control, 22, 2);
    const std::uint64_t disposal = integer_at(control, 24, 1), blending = integer_at(control, 25, 1);
    if (control.size() != 26 || disposal > 2 || blending > 1) {
        refuse_animation(file, "a frame's fcTL chunk is not valid");
    }
    if (width == 0 || height == 0 || left + width > static_cast<std::uint64_t>(canvas.width) ||
        top + height > static_cast<std::uint64_t>(canvas.height)) {
        refuse_animation(file, "a frame is empty or reaches past the picture");
    }
    const double start_ms = elapsed_ms;
    elapsed_ms += 1000 * static_cast<double>(numerator) / static_cast<double>(denominator == 0 ? 100 : denominator);
    return {.area = {static_cast<int>(left), static_cast<int>(top), static_cast<int>(width), static_cast<int>(height)},
            .duration_ms = static_cast<int>(std::round(elapsed_ms) - std::round(start_ms)),
            .disposal = static_cast<PngFrame::Disposal>(disposal),
            .blends = blending == 1};
}

}  // namespace

PngAnimation PngAnimation::of(const InputFile& file, const PngArea& canvas) {
    PngAnimation animation;
    std::vector<PngFrame>& frames = animation.frames;
    std::uint64_t announced = 0, sequence = 0;
    double elapsed_ms = 0;
    bool has_seen_pixels = false;
    for (PngChunkPlace chunk = PngChunkPlace::first(file); chunk.name != "IEND"; chunk = chunk.next(file)) {
        if (chunk.name.empty() || chunk.end() > file.size()) {
            file.fail("the file is cut off");
        }
        if ((chunk.name == "fcTL" || chunk.name == "fdAT") &&
            (chunk.size < sequence_number_bytes ||
             integer_at(file.peek(chunk.start, sequence_number_bytes), 0, sequence_number_bytes) != sequence++)) {
            refuse_animation(file, "the chunks of its frames are out of sequence");
        }
        if (chunk.name == "IHDR") {
            animation.header = intact_data(file, chunk);
        } else if ((chunk.name == "PLTE" || chunk.name == "tRNS") && !has_seen_pixels) {
            animation.colour_chunks += file.peek(chunk.start - 8, chunk.size + 12);
        } else if (chunk.name == "acTL" && !has_seen_pixels) {
            const std::string control = intact_data(file, chunk);
            announced = integer_at(control, 0, 4);
            animation.loops =
                static_cast<int>(std::min<std::uint64_t>(integer_at(control, 4, 4), std::numeric_limits<int>::max()));
        } else if (chunk.name == "fcTL") {
            frames.push_back(frame_of(file, intact_data(file, chunk), canvas, elapsed_ms));
        } else if (chunk.name == "IDAT" && frames.empty()) {
            animation.has_still_picture = true;
        } else if (chunk.name == "IDAT" || chunk.name == "fdAT") {
            const bool is_files_own_picture = frames.size() == 1 && !animation.has_still_picture;
            if (frames.empty() || is_files_own_picture != (chunk.name == "IDAT") ||
                (is_files_own_picture && !frames.back().area.covers(canvas))) {
                refuse_animation(file, "it has pixels that fit no frame");
            }
            frames.back().chunks.push_back(chunk);
        }
        has_seen_pixels |= chunk.name == "IDAT";
    }
    const auto complete = std::ranges::count_if(frames, [](const PngFrame& frame) { return !frame.chunks.empty(); });
    if (frames.empty() || frames.size() != announced || complete != std::ssize(frames)) {
        refuse_animation(file, fmt::format("it announces {} frames, but has {}", announced, complete));
    }
    // There is nothing under the first frame.
    frames.front().blends = false;
    return animation;
}

std::string PngAnimation::as_file(const InputFile& file, const PngFrame& frame) const {
    const std::string size = integer_bytes(frame.area.width, 4) + integer_bytes(frame.area.height, 4);
    std::string bytes = std::string(png_file_signature) +
                        png_chunk_bytes("IHDR", size + std::string(slice(header, size.size()))) + colour_chunks;
    for (const PngChunkPlace& chunk : frame.chunks) {
        bytes +=
            png_chunk_bytes("IDAT", slice(intact_data(file, chunk), chunk.name == "fdAT" ? sequence_number_bytes : 0));
    }
    return bytes + png_chunk_bytes("IEND", "");
}

bool is_animated_png(const InputFile& file) {
    PngChunkPlace chunk = PngChunkPlace::first(file);
    while (!chunk.name.empty() && chunk.name != "IDAT" && chunk.name != "acTL") {
        chunk = chunk.next(file);
    }
    return chunk.name == "acTL";
}

}  // namespace halation::io

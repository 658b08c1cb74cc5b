// Animated PNG (APNG), which libpng does not know. An acTL chunk before the pixels announces the frames. Each frame is
// an fcTL chunk and a picture of its own size, in fdAT chunks or, for the first, perhaps in the file's IDAT chunks.
// The frames are drawn one after another onto a canvas that starts out clear, and each page is that canvas.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/png_chunks.h"
#include "io/formats/png_reader.h"
#include "io/samples.h"

namespace halation::io {
namespace {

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
};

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

/// Throws unless the frames are complete, in sequence and within the canvas.
PngAnimation find_frames(const InputFile& file, const PngArea& canvas) {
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

/// The bytes of a plain PNG file.
std::string frame_as_file(const InputFile& file, const PngAnimation& animation, const PngFrame& frame) {
    const std::string size = integer_bytes(frame.area.width, 4) + integer_bytes(frame.area.height, 4);
    std::string bytes = std::string(png_file_signature) +
                        png_chunk_bytes("IHDR", size + std::string(slice(animation.header, size.size()))) +
                        animation.colour_chunks;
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

/// Whether some of the clear canvas is ever seen between frames that are all opaque.
bool shows_clear_canvas(const PngAnimation& animation, PngArea clear) {
    for (const PngFrame& frame : animation.frames) {
        if (!frame.area.covers(clear)) {
            return true;
        }
        if (frame.disposal != PngFrame::Disposal::restore) {
            clear = frame.disposal == PngFrame::Disposal::clear ? frame.area : PngArea{};
        }
    }
    return false;
}

/// Porter and Duff's "over" for a row of pixels that end with straight alpha.
template <typename Sample>
void composite_row(const Sample* from, Sample* to, const Shape& shape) {
    const int last = shape.channels - 1;
    constexpr std::uint64_t full = white<Sample>;
    for (int x = 0; x < shape.width; ++x, from += shape.channels, to += shape.channels) {
        // The weights are below 2^32, so the weighted sums are below 2^49.
        const std::uint64_t above = from[last] * full, below = to[last] * (full - from[last]);
        if (above == 0) {
            continue;
        }
        for (int channel = 0; channel < last; ++channel) {
            to[channel] = rescale(from[channel] * above + to[channel] * below, above + below, 1);
        }
        to[last] = rescale(above + below, full, 1);
    }
}

class AnimatedPng final : public Source {
public:
    AnimatedPng(InputFile input, const PngSamples& samples)
        : Source(std::move(input)), samples_(samples), picture_(open_png_picture(file, samples)) {
        const PngArea whole{0, 0, picture_->header.shape.width, picture_->header.shape.height};
        animation_ = find_frames(file, whole);
        page_count = static_cast<int>(animation_.frames.size());
        is_animation = page_count > 1;
        choose_samples(shows_clear_canvas(animation_, whole));
        if (animation_.has_still_picture) {
            notes.emplace_back("its picture for programs that show no animation is no frame, and was left out");
            picture_->losses.emplace_back("the picture that is no frame");
        }
    }

private:
    /// The canvas can hold indices only if drawing makes no colour that the palette lacks.
    void choose_samples(bool shows_clear) {
        const Palette palette = picture_->header.palette;
        const auto clear = std::ranges::find_if(palette, [](const auto& entry) { return entry[3] == 0; });
        const bool mixes = std::ranges::any_of(animation_.frames, &PngFrame::blends) &&
                           std::ranges::any_of(palette, [](const auto& entry) { return entry[3] % 0xFFFF != 0; });
        if (!palette.empty() && !mixes && (!shows_clear || clear != palette.end())) {
            clear_byte_ = clear != palette.end() ? static_cast<int>(clear - palette.begin()) : 0;
            return;
        }
        samples_ = {.adds_alpha = shows_clear};
        picture_ = open_png_picture(file, samples_);
        if (!palette.empty()) {
            picture_->losses = {"the palette"};
            notes.emplace_back("its frames add up to colours that its palette lacks, so it was read as colours");
        }
    }

    std::unique_ptr<Reader> open_page(int index) override {
        if (canvas_.data() == nullptr) {
            canvas_ = Image(picture_->header.shape);
            clear(canvas_.view());
        }
        for (; next_ <= index; ++next_) {
            if (next_ > 0) {
                dispose_of(animation_.frames[next_ - 1]);
            }
            draw(animation_.frames[next_]);
        }
        auto reader = std::make_unique<FunctionReader>(file, [this](ImageView rows, int top) {
            copy_rows(rows_of(canvas_.view(), {top, rows.shape.height}), rows);
        });
        reader->header = picture_->header;
        if (is_animation) {
            reader->header.frame = {animation_.frames[index].duration_ms, animation_.loops};
        }
        reader->has_unread_pictures = picture_->has_unread_pictures;
        reader->losses = picture_->losses;
        return reader;
    }

    ImageView part_of_canvas(const PngArea& area) {
        const Shape& shape = canvas_.shape();
        return {row_of(canvas_.view(), area.top) + area.left * (shape.row_bytes() / shape.width),
                {area.width, area.height, shape.channels, shape.type},
                stride_of(canvas_.view())};
    }

    void clear(const ImageView& part) const {
        for (int y = 0; y < part.shape.height; ++y) {
            std::memset(row_of(part, y), clear_byte_, part.shape.row_bytes());
        }
    }

    void dispose_of(const PngFrame& frame) {
        if (frame.disposal == PngFrame::Disposal::clear) {
            clear(part_of_canvas(frame.area));
        } else if (frame.disposal == PngFrame::Disposal::restore) {
            copy_rows(covered_.view(), part_of_canvas(frame.area));
        }
    }

    void draw(const PngFrame& frame) {
        const std::unique_ptr<Reader> reader = open_png_picture(file, samples_, frame_as_file(file, animation_, frame));
        const ImageView part = part_of_canvas(frame.area);
        if (reader->header.shape != part.shape) {
            refuse_animation(file, "a frame has other channels than the picture");
        }
        Image picture(part.shape);
        reader->read(picture.view());
        if (frame.disposal == PngFrame::Disposal::restore) {
            covered_ = Image(part.shape);
            copy_rows(part, covered_.view());
        }
        if (!frame.blends || (!picture_->header.has_alpha && picture_->header.palette.empty())) {
            copy_rows(picture.view(), part);
            return;
        }
        for (int y = 0; y < part.shape.height; ++y) {
            blend_row(row_of(picture.view(), y), row_of(part, y), part.shape);
        }
    }

    void blend_row(const std::byte* from, std::byte* to, const Shape& shape) const {
        if (const Palette& palette = picture_->header.palette; !palette.empty()) {
            std::transform(from, from + shape.width, to, to, [&](std::byte above, std::byte below) {
                const auto index = static_cast<std::size_t>(above);
                return index < palette.size() && palette[index][3] == 0 ? below : above;
            });
        } else if (shape.type == SampleType::u8) {
            composite_row(reinterpret_cast<const std::uint8_t*>(from), reinterpret_cast<std::uint8_t*>(to), shape);
        } else {
            composite_row(reinterpret_cast<const std::uint16_t*>(from), reinterpret_cast<std::uint16_t*>(to), shape);
        }
    }

    PngSamples samples_;
    std::unique_ptr<Reader> picture_;  ///< Gives the header that all pages share. Its rows are not read.
    PngAnimation animation_;
    int clear_byte_ = 0;  ///< What each byte of a clear pixel holds.
    Image canvas_;
    Image covered_;  ///< What lay under the last frame, if that is to be restored.
    int next_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_png(InputFile file, const Decoding& decoding) {
    const PngSamples samples{decoding.indices};
    if (is_animated_png(file)) {
        return std::make_unique<AnimatedPng>(std::move(file), samples);
    }
    return std::make_unique<OnePage>(std::move(file),
                                     [=](InputFile& input) { return open_png_picture(input, samples); });
}

}  // namespace halation::io

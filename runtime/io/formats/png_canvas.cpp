// Plays an animated PNG onto its canvas, and gives the canvas after each frame as a page.
#include <algorithm>
#include <cstring>
#include <utility>

#include "core/views.h"
#include "io/formats/png_animation.h"
#include "io/formats/png_decoder.h"
#include "io/metadata/blocks.h"
#include "io/samples.h"

namespace halation::io {
namespace {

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

class CanvasReader final : public Reader {
public:
    CanvasReader(InputFile& input, ConstImageView canvas) : Reader(input), canvas_(canvas) {}

private:
    void read_rows(ImageView rows, int top) override { copy_rows(rows_of(canvas_, {top, rows.shape.height}), rows); }

    ConstImageView canvas_;
};

class AnimatedPng final : public Source {
public:
    AnimatedPng(InputFile input, const Decoding& decoding) : Source(std::move(input)) {
        PngDecoder decoder(file, [this](void* to, std::size_t bytes) { file.read(to, bytes); });
        const PngArea whole{0, 0, decoder.width(), decoder.height()};
        animation_ = PngAnimation::of(file, whole);
        page_count = static_cast<int>(animation_.frames.size());
        is_animation = page_count > 1;

        const Palette palette = decoder.palette();
        choose_samples(palette, decoding, shows_clear_canvas(animation_, whole));
        header_.set_picture(decoder.start(samples_));
        has_further_file_ =
            read_png_chunks(file, decoder.keeps_stored_rows() && palette.empty(), header_.annotations).has_further_file;
        orientation_ = take_orientation(header_.annotations.exif);
        if (animation_.has_still_picture) {
            notes.emplace_back("its picture for programs that show no animation is no frame, and was left out");
            losses_.emplace_back("the picture that is no frame");
        }
    }

private:
    /// The canvas can hold indices only if drawing makes no colour that the palette lacks.
    void choose_samples(const Palette& palette, const Decoding& decoding, bool shows_clear) {
        const auto clear = std::ranges::find_if(palette, [](const auto& entry) { return entry[3] == 0; });
        const bool mixes = std::ranges::any_of(animation_.frames, &PngFrame::blends) &&
                           std::ranges::any_of(palette, [](const auto& entry) { return entry[3] % 0xFFFF != 0; });
        const bool is_wanted = wants_png_indices(decoding, palette);
        if (is_wanted && !mixes && (!shows_clear || clear != palette.end())) {
            samples_ = PngDecoder::Samples::indices;
            header_.palette = palette;
            clear_byte_ = clear != palette.end() ? static_cast<int>(clear - palette.begin()) : 0;
            return;
        }
        samples_ = shows_clear ? PngDecoder::Samples::colours_and_alpha : PngDecoder::Samples::colours;
        if (!palette.empty()) {
            losses_.emplace_back(is_wanted ? "the palette" : "palette indices");
        }
        if (is_wanted) {
            notes.emplace_back("its frames add up to colours that its palette lacks, so it was read as colours");
        }
    }

    std::unique_ptr<Reader> open_page(int index) override {
        if (canvas_.data() == nullptr) {
            canvas_ = Image(header_.shape);
            clear(canvas_.view());
        }
        for (; next_ <= index; ++next_) {
            if (next_ > 0) {
                dispose_of(animation_.frames[next_ - 1]);
            }
            draw(animation_.frames[next_]);
        }
        auto reader = std::make_unique<CanvasReader>(file, canvas_.view());
        reader->header = header_;
        if (is_animation) {
            reader->header.frame = {animation_.frames[index].duration_ms, animation_.loops};
        }
        reader->orientation = orientation_;
        reader->has_unread_pictures = has_further_file_;
        reader->losses = losses_;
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

    Image decode(const PngFrame& frame) {
        const std::string bytes = animation_.as_file(file, frame);
        std::string_view rest = bytes;
        PngDecoder decoder(file, [&](void* to, std::size_t count) {
            if (rest.copy(static_cast<char*>(to), count) != count) {
                file.fail("damaged animated PNG: a frame is cut off");
            }
            rest.remove_prefix(count);
        });
        decoder.start(samples_);
        Image picture = decoder.read_all_rows();
        decoder.finish();
        if (picture.shape() != part_of_canvas(frame.area).shape) {
            file.fail("damaged animated PNG: a frame has other channels than the picture");
        }
        return picture;
    }

    void draw(const PngFrame& frame) {
        const Image picture = decode(frame);
        const ImageView part = part_of_canvas(frame.area);
        if (frame.disposal == PngFrame::Disposal::restore) {
            covered_ = Image(part.shape);
            copy_rows(part, covered_.view());
        }
        if (!frame.blends || (!header_.has_alpha && header_.palette.empty())) {
            copy_rows(picture.view(), part);
            return;
        }
        for (int y = 0; y < part.shape.height; ++y) {
            blend_row(row_of(picture.view(), y), row_of(part, y), part.shape);
        }
    }

    void blend_row(const std::byte* from, std::byte* to, const Shape& shape) const {
        if (const Palette& palette = header_.palette; !palette.empty()) {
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

    PngAnimation animation_;
    PngDecoder::Samples samples_ = PngDecoder::Samples::colours;
    int clear_byte_ = 0;  ///< What each byte of a clear pixel holds.

    // What all pages share.
    Header header_;
    int orientation_ = 1;
    bool has_further_file_ = false;
    std::vector<std::string> losses_;

    Image canvas_;
    Image covered_;  ///< What lay under the last frame, if that is to be restored.
    int next_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_animated_png(InputFile file, const Decoding& decoding) {
    return std::make_unique<AnimatedPng>(std::move(file), decoding);
}

}  // namespace halation::io

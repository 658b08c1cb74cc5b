// libwebp decodes whole pictures, and draws the frames of an animation onto its canvas.
#include <webp/decode.h>
#include <webp/demux.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/webp_parts.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

/// Takes its rows from a canvas of RGBA pixels.
class WebpReader final : public Reader {
public:
    WebpReader(InputFile& input, const std::uint8_t* canvas) : Reader(input), canvas_(canvas) {}

private:
    void read_rows(ImageView rows, int top) override {
        const std::size_t width = header.shape.width, count = width * rows.shape.height;
        const std::uint8_t* const from = canvas_ + 4 * width * top;
        if (header.has_alpha) {
            std::memcpy(rows.data, from, 4 * count);
            return;
        }
        for (std::size_t pixel = 0; pixel < count; ++pixel) {
            std::memcpy(static_cast<std::byte*>(rows.data) + 3 * pixel, from + 4 * pixel, 3);
        }
    }

    const std::uint8_t* canvas_;
};

/// A still picture is an animation of one frame.
class WebpSource final : public Source {
public:
    explicit WebpSource(InputFile input) : Source(std::move(input)) {
        constexpr std::size_t riff_header = 8;
        const std::size_t size = riff_header + integer_at(file.peek(4, 4), 0, 4, false);
        file.require_bytes(static_cast<double>(size));
        bytes_ = file.peek(0, size);
        has_further_files_ = file.peek(size, 4) == "RIFF";
        const WebPData data = webp_data_of(bytes_);
        errno = 0;
        require(WebPGetFeatures(data.bytes, data.size, &features_) == VP8_STATUS_OK);
        file.check_size(features_.width, features_.height, 4);
        decoder_.reset(WebPAnimDecoderNew(&data, nullptr));
        WebPAnimInfo animation{};
        require(decoder_ && WebPAnimDecoderGetInfo(decoder_.get(), &animation) != 0 && animation.frame_count > 0);
        page_count = static_cast<int>(animation.frame_count);
        is_animation = page_count > 1;
        list_frames(static_cast<int>(animation.loop_count));
    }

private:
    void list_frames(int loops) {
        WebPIterator frame;
        require(WebPDemuxGetFrame(WebPAnimDecoderGetDemuxer(decoder_.get()), 1, &frame) != 0);
        const std::unique_ptr<WebPIterator, WebpRelease<WebPDemuxReleaseIterator>> frame_owner(&frame);
        do {
            constexpr int lossless_format = 2;
            WebPBitstreamFeatures coding{};
            require(WebPGetFeatures(frame.fragment.bytes, frame.fragment.size, &coding) == VP8_STATUS_OK);
            is_lossless_webp |= coding.format == lossless_format;
            frames_.push_back({frame.duration, loops});
        } while (WebPDemuxNextFrame(&frame) != 0);
    }

    void require(bool succeeded) const {
        // The decoder of animations gives no cause, but a failed allocation leaves one.
        if (!succeeded) {
            file.fail(errno == ENOMEM ? "out of memory" : "damaged WebP: the picture cannot be decoded");
        }
    }

    std::unique_ptr<Reader> open_page(int index) override {
        std::uint8_t* canvas = nullptr;
        errno = 0;
        for (int time = 0; next_ <= index; ++next_) {
            require(WebPAnimDecoderGetNext(decoder_.get(), &canvas, &time) != 0);
        }
        auto reader = std::make_unique<WebpReader>(file, canvas);
        reader->header.set_picture({features_.width, features_.height, features_.has_alpha != 0 ? 4 : 3});
        reader->has_unread_pictures = has_further_files_;
        Annotations& annotations = reader->header.annotations;
        for (const auto& [name, member] : webp_metadata_chunks) {
            if (WebPChunkIterator found;
                WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder_.get()), name, 1, &found) != 0) {
                (annotations.*member).assign(found.chunk.bytes, found.chunk.bytes + found.chunk.size);
                WebPDemuxReleaseChunkIterator(&found);
            }
        }
        annotations.exif.erase(0, annotations.exif.starts_with("Exif") ? 6 : 0);
        annotations.density = Density::in(exif_directory(annotations.exif));
        if (is_animation) {
            reader->header.frame = frames_.at(index);
        }
        reader->orientation = take_orientation(annotations.exif);
        return reader;
    }

    std::string bytes_;
    WebPBitstreamFeatures features_{};
    std::unique_ptr<WebPAnimDecoder, WebpRelease<WebPAnimDecoderDelete>> decoder_;
    std::vector<FrameTiming> frames_;
    bool has_further_files_ = false;
    int next_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_webp(InputFile file, const Decoding& /*decoding*/) {
    return std::make_unique<WebpSource>(std::move(file));
}

}  // namespace halation::io

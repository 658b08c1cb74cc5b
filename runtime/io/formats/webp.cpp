// libwebp decodes and encodes whole pictures, which have at most 16383 pixels a side, and draws the frames of an
// animation onto its canvas.
//
// Each frame that is written is the rectangle in which it differs from the one before, and replaces what is there.
// libwebp's own encoder of animations is not used, because it merges equal frames and changes the colours of clear
// pixels.
#include <fmt/core.h>
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

#include "core/threads.h"
#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/metadata/blocks.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

/// The deleter of one of libwebp's handles.
template <auto release>
struct WebpRelease {
    void operator()(auto* handle) const { release(handle); }
};

/// The chunks of metadata, and where each is kept.
constexpr std::array<std::pair<const char*, std::string Annotations::*>, 3> webp_metadata_chunks = {
    {{"ICCP", &Annotations::icc_profile}, {"EXIF", &Annotations::exif}, {"XMP ", &Annotations::xmp}}};

WebPData webp_data_of(const std::string& bytes) {
    return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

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
        auto reader = std::make_unique<FunctionReader>(
            file, [canvas](ImageView rows, int top) { copy_from_rgba(canvas, top, rows); });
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
        return reader;
    }

    std::string bytes_;
    WebPBitstreamFeatures features_{};
    std::unique_ptr<WebPAnimDecoder, WebpRelease<WebPAnimDecoderDelete>> decoder_;
    std::vector<FrameTiming> frames_;
    bool has_further_files_ = false;
    int next_ = 0;
};

/// For pages that were no animation's frames.
constexpr FrameTiming default_frame{.duration_ms = 100, .loops = 0};

/// The pictures here have one 32-bit sample a pixel, which is libwebp's ARGB.
std::span<const std::uint32_t> argb_row(const Image& picture, int y) {
    return {reinterpret_cast<const std::uint32_t*>(row_of(picture.view(), y)),
            static_cast<std::size_t>(picture.shape().width)};
}

/// A part of the canvas that waits to be encoded.
struct WebpPatch {
    Image picture;
    int left = 0;
    int top = 0;
    int duration_ms = 0;
};

/// The part of `now` that differs from `before`, and at least a pixel. Its edges are even: the format asks that of its
/// corner, and lossy colour is stored for blocks of 2x2 pixels.
WebpPatch changed_part(const Image& now, const Image& before) {
    const int width = now.shape().width, height = now.shape().height;
    int left = width, right = 1, top = height, bottom = 1;
    for (int y = 0; y < height; ++y) {
        const std::span<const std::uint32_t> row = argb_row(now, y), old = argb_row(before, y);
        if (const auto first = std::ranges::mismatch(row, old).in1; first != row.end()) {
            const auto end = std::mismatch(row.rbegin(), row.rend(), old.rbegin()).first.base();
            left = std::min(left, static_cast<int>(first - row.begin()));
            right = std::max(right, static_cast<int>(end - row.begin()));
            top = std::min(top, y);
            bottom = y + 1;
        }
    }
    left = left < width ? left / 2 * 2 : 0;
    top = top < height ? top / 2 * 2 : 0;
    const Shape shape{std::min(right + right % 2, width) - left, std::min(bottom + bottom % 2, height) - top, 1,
                      now.shape().type};
    WebpPatch patch{Image(shape), left, top};
    copy_rows({&argb_row(now, top)[left], shape, stride_of(now.view())}, patch.picture.view());
    return patch;
}

class WebpWriter final : public Writer {
public:
    WebpWriter(OutputFile& output, Encoding encoding)
        : Writer(output), encoding_(std::move(encoding)), container_(WebPMuxNew()) {
        require(container_ != nullptr);
    }

    void start_page(Header& header) override {
        const Shape shape{header.shape.width, header.shape.height, 1, SampleType::u32};
        if (std::max(shape.width, shape.height) > WEBP_MAX_DIMENSION) {
            file.fail(fmt::format("{}x{} is past WebP's limit of {} pixels a side; write PNG or TIFF", shape.width,
                                  shape.height, WEBP_MAX_DIMENSION));
        }
        if (const Shape& first = before_.shape(); !is_first_page() && shape != first) {
            file.fail(fmt::format("the frames of a WebP have one size, but these pages are {}x{} and {}x{}; write TIFF",
                                  first.width, first.height, shape.width, shape.height));
        }
        canvas_ = Image(shape);
        next_row_ = 0;
        frame_ = header.frame.value_or(default_frame);
        take_metadata(header.annotations);
    }

    void write(ConstImageView rows) override {
        const int channels = rows.shape.channels;
        for (int y = 0; y < rows.shape.height; ++y, ++next_row_) {
            const auto* pixel = reinterpret_cast<const std::uint8_t*>(row_of(rows, y));
            auto* const to = reinterpret_cast<std::uint32_t*>(row_of(canvas_.view(), next_row_));
            for (int x = 0; x < rows.shape.width; ++x, pixel += channels) {
                to[x] = (channels == 4 ? pixel[3] : 255U) << 24U | pixel[0] << 16U | pixel[1] << 8U | pixel[2];
            }
        }
    }

    void end_page() override {
        if (!encoding_.animates) {
            return;
        }
        if (is_first_page()) {
            // The encoder may change its input, so it gets a copy.
            waiting_.push_back({Image(canvas_.shape())});
            copy_rows(canvas_.view(), waiting_.back().picture.view());
        } else {
            waiting_.push_back(changed_part(canvas_, before_));
        }
        constexpr int longest_ms = (1 << 24) - 1;
        waiting_.back().duration_ms = std::min(frame_.duration_ms, longest_ms);
        before_ = std::move(canvas_);
        // Frames are encoded side by side, as many as there are threads, within a bound on their memory.
        constexpr std::size_t most_waiting_bytes = std::size_t{64} << 20U;
        if (std::ssize(waiting_) >= encoding_.threads ||
            waiting_.size() * before_.shape().row_bytes() * before_.shape().height >= most_waiting_bytes) {
            add_waiting_frames();
        }
    }

    void finish() override {
        if (encoding_.animates) {
            add_waiting_frames();
            constexpr int most_loops = 0xFFFF;
            const WebPMuxAnimParams playing{.bgcolor = 0, .loop_count = std::min(frame_.loops, most_loops)};
            require(WebPMuxSetAnimationParams(container_.get(), &playing) == WEBP_MUX_OK);
        } else {
            const std::string encoded = encode(canvas_);
            const WebPData picture = webp_data_of(encoded);
            require(WebPMuxSetImage(container_.get(), &picture, 1) == WEBP_MUX_OK);
        }
        for (const auto& [name, member] : webp_metadata_chunks) {
            const WebPData chunk = webp_data_of(metadata_.*member);
            require(chunk.size == 0 || WebPMuxSetChunk(container_.get(), name, &chunk, 0) == WEBP_MUX_OK);
        }
        WebPData whole{};
        const std::unique_ptr<WebPData, WebpRelease<WebPDataClear>> whole_owner(&whole);
        require(WebPMuxAssemble(container_.get(), &whole) == WEBP_MUX_OK);
        file.write(whole.bytes, whole.size);
    }

private:
    [[nodiscard]] bool is_first_page() const { return before_.data() == nullptr; }

    void require(bool succeeded) const {
        if (!succeeded) {
            file.fail("out of memory");
        }
    }

    /// The file has one set of metadata, which is the first page's. Where another page's differs, it is left behind.
    void take_metadata(Annotations& annotations) {
        // The format has no place for a resolution but within EXIF.
        if (Density::in(exif_directory(annotations.exif))) {
            annotations.density.reset();
        }
        for (const auto& [name, member] : webp_metadata_chunks) {
            if (is_first_page() || annotations.*member == metadata_.*member) {
                metadata_.*member = std::exchange(annotations.*member, {});
            }
        }
    }

    /// As a WebP file of its own.
    [[nodiscard]] std::string encode(Image& argb) const {
        WebPConfig config;
        WebPPicture picture;
        require(WebPConfigInit(&config) != 0 && WebPPictureInit(&picture) != 0);
        const std::unique_ptr<WebPPicture, WebpRelease<WebPPictureFree>> picture_owner(&picture);
        config.lossless = config.exact = encoding_.lossless ? 1 : 0;
        // In lossless mode the quality is an effort, and stays libwebp's own.
        config.quality = encoding_.lossless ? config.quality : static_cast<float>(encoding_.quality);
        config.thread_level = encoding_.threads > 1 && !encoding_.animates ? 1 : 0;
        picture.use_argb = 1;
        picture.argb = static_cast<std::uint32_t*>(argb.data());
        picture.width = picture.argb_stride = argb.shape().width;
        picture.height = argb.shape().height;
        WebPMemoryWriter encoded;
        WebPMemoryWriterInit(&encoded);
        const std::unique_ptr<WebPMemoryWriter, WebpRelease<WebPMemoryWriterClear>> encoded_owner(&encoded);
        picture.writer = WebPMemoryWrite;
        picture.custom_ptr = &encoded;
        const bool succeeded = WebPEncode(&config, &picture) != 0;
        if (picture.error_code >= VP8_ENC_ERROR_PARTITION0_OVERFLOW) {
            file.fail("the picture has too much detail for WebP at this size; lower --quality, or write PNG");
        }
        require(succeeded);
        return {reinterpret_cast<const char*>(encoded.mem), encoded.size};
    }

    void add_waiting_frames() {
        std::vector<std::string> encoded(waiting_.size());
        parallel_for(static_cast<int>(waiting_.size()), encoding_.threads,
                     [&](int index) { encoded[index] = encode(waiting_[index].picture); });
        for (std::size_t index = 0; index < waiting_.size(); ++index) {
            WebPMuxFrameInfo frame{};
            frame.bitstream = webp_data_of(encoded[index]);
            frame.x_offset = waiting_[index].left;
            frame.y_offset = waiting_[index].top;
            frame.duration = waiting_[index].duration_ms;
            frame.id = WEBP_CHUNK_ANMF;
            frame.dispose_method = WEBP_MUX_DISPOSE_NONE;
            frame.blend_method = WEBP_MUX_NO_BLEND;
            require(WebPMuxPushFrame(container_.get(), &frame, 1) == WEBP_MUX_OK);
        }
        waiting_.clear();
    }

    Encoding encoding_;
    Annotations metadata_;
    std::unique_ptr<WebPMux, WebpRelease<WebPMuxDelete>> container_;
    std::vector<WebpPatch> waiting_;
    Image before_;  ///< The frame before the one that is being written.

    // The page that is being written.
    Image canvas_;
    FrameTiming frame_;
    int next_row_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_webp(InputFile file, const Decoding& /*decoding*/) {
    return std::make_unique<WebpSource>(std::move(file));
}

std::unique_ptr<Writer> start_webp(OutputFile& file, const Encoding& encoding) {
    return std::make_unique<WebpWriter>(file, encoding);
}

}  // namespace halation::io

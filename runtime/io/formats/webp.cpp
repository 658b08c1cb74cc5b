// libwebp works on whole pictures, which have at most 16383 pixels a side.
#include <fmt/core.h>
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <cstring>
#include <utility>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

template <auto release>
struct Release {
    void operator()(auto* handle) const { release(handle); }
};

/// The chunks of metadata, and where each is kept.
constexpr std::array<std::pair<const char*, std::string Annotations::*>, 3> metadata_chunks = {
    {{"ICCP", &Annotations::icc_profile}, {"EXIF", &Annotations::exif}, {"XMP ", &Annotations::xmp}}};

WebPData data_of(const std::string& bytes) {
    return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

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
        const WebPData data = data_of(bytes_);
        errno = 0;
        require(WebPGetFeatures(data.bytes, data.size, &features_) == VP8_STATUS_OK);
        file.check_size(features_.width, features_.height, 4);
        decoder_.reset(WebPAnimDecoderNew(&data, nullptr));
        WebPAnimInfo animation{};
        require(decoder_ && WebPAnimDecoderGetInfo(decoder_.get(), &animation) != 0 && animation.frame_count > 0);
        page_count = static_cast<int>(animation.frame_count);
    }

private:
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
        for (const auto& [name, member] : metadata_chunks) {
            if (WebPChunkIterator found;
                WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder_.get()), name, 1, &found) != 0) {
                (annotations.*member).assign(found.chunk.bytes, found.chunk.bytes + found.chunk.size);
                WebPDemuxReleaseChunkIterator(&found);
            }
        }
        annotations.exif.erase(0, annotations.exif.starts_with("Exif") ? 6 : 0);
        annotations.density = Density::in(exif_directory(annotations.exif));
        if (page_count > 1) {
            annotations.left_out.emplace_back("frame times");
        }
        reader->orientation = take_orientation(annotations.exif);
        return reader;
    }

    std::string bytes_;
    WebPBitstreamFeatures features_{};
    std::unique_ptr<WebPAnimDecoder, Release<WebPAnimDecoderDelete>> decoder_;
    bool has_further_files_ = false;
    int next_ = 0;
};

class WebpWriter final : public Writer {
public:
    WebpWriter(OutputFile& output, Encoding encoding) : Writer(output), encoding_(std::move(encoding)) {}
    ~WebpWriter() override { WebPPictureFree(&picture_); }

    void start_page(Header& header) override {
        const Shape& shape = header.shape;
        if (std::max(shape.width, shape.height) > WEBP_MAX_DIMENSION) {
            file.fail(fmt::format("{}x{} is past WebP's limit of {} pixels a side; write PNG or TIFF", shape.width,
                                  shape.height, WEBP_MAX_DIMENSION));
        }
        require(WebPPictureInit(&picture_) != 0);
        picture_.use_argb = 1;
        picture_.width = shape.width;
        picture_.height = shape.height;
        require(WebPPictureAlloc(&picture_) != 0);
        Annotations& annotations = header.annotations;
        // The format has no place for a resolution but within EXIF.
        if (Density::in(exif_directory(annotations.exif))) {
            annotations.density.reset();
        }
        for (const auto& [name, member] : metadata_chunks) {
            metadata_.*member = std::exchange(annotations.*member, {});
        }
    }

    void write(ConstImageView rows) override {
        const int channels = rows.shape.channels;
        for (int y = 0; y < rows.shape.height; ++y, ++next_row_) {
            const auto* pixel = reinterpret_cast<const std::uint8_t*>(row_of(rows, y));
            std::uint32_t* const to = picture_.argb + static_cast<std::ptrdiff_t>(next_row_) * picture_.argb_stride;
            for (int x = 0; x < rows.shape.width; ++x, pixel += channels) {
                to[x] = (channels == 4 ? pixel[3] : 255U) << 24U | pixel[0] << 16U | pixel[1] << 8U | pixel[2];
            }
        }
    }

    void finish() override {
        WebPConfig config;
        require(WebPConfigInit(&config) != 0);
        config.lossless = config.exact = encoding_.lossless ? 1 : 0;
        // In lossless mode the quality is an effort, and stays libwebp's own.
        config.quality = encoding_.lossless ? config.quality : static_cast<float>(encoding_.quality);
        config.thread_level = encoding_.threads > 1 ? 1 : 0;
        WebPMemoryWriter encoded;
        WebPMemoryWriterInit(&encoded);
        const std::unique_ptr<WebPMemoryWriter, Release<WebPMemoryWriterClear>> encoded_owner(&encoded);
        picture_.writer = WebPMemoryWrite;
        picture_.custom_ptr = &encoded;
        require(WebPEncode(&config, &picture_) != 0);

        const WebPData bare{encoded.mem, encoded.size};
        const std::unique_ptr<WebPMux, Release<WebPMuxDelete>> container(WebPMuxCreate(&bare, 0));
        require(container != nullptr);
        for (const auto& [name, member] : metadata_chunks) {
            const WebPData chunk = data_of(metadata_.*member);
            require(chunk.size == 0 || WebPMuxSetChunk(container.get(), name, &chunk, 0) == WEBP_MUX_OK);
        }
        WebPData whole{};
        const std::unique_ptr<WebPData, Release<WebPDataClear>> whole_owner(&whole);
        require(WebPMuxAssemble(container.get(), &whole) == WEBP_MUX_OK);
        file.write(whole.bytes, whole.size);
    }

private:
    void require(bool succeeded) const {
        if (!succeeded) {
            file.fail(picture_.error_code >= VP8_ENC_ERROR_PARTITION0_OVERFLOW
                          ? "the picture has too much detail for WebP at this size; lower --quality, or write PNG"
                          : "out of memory");
        }
    }

    Encoding encoding_;
    Annotations metadata_;
    WebPPicture picture_{};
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

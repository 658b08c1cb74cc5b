#include <cstring>
#include <utility>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/png_animation.h"
#include "io/formats/png_chunks.h"
#include "io/formats/png_decoder.h"
#include "io/formats/png_rows.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

class PngReader final : public Reader {
public:
    PngReader(InputFile& input, const Decoding& decoding)
        : Reader(input), decoder_(input, [this](void* to, std::size_t bytes) { file.read(to, bytes); }) {
        const Palette palette = decoder_.palette();
        if (wants_png_indices(decoding, palette)) {
            header.palette = palette;
        } else if (!palette.empty()) {
            losses.emplace_back("palette indices");
        }
        using enum PngDecoder::Samples;
        header.set_picture(decoder_.start(header.palette.empty() ? colours : indices));
        const PngCompanions companions =
            read_png_chunks(file, decoder_.keeps_stored_rows() && palette.empty(), header.annotations);
        has_unread_pictures = companions.has_frames || companions.has_further_file;
        orientation = take_orientation(header.annotations.exif);
        if (decoder_.is_interlaced()) {
            whole_ = decoder_.read_all_rows();
        } else if (decoder_.keeps_stored_rows()) {
            constexpr int chunk_head = 8;
            file.seek(file.position() - chunk_head);
            plain_rows_.emplace(file, header.shape.row_bytes(), header.shape.row_bytes() / header.shape.width);
        }
    }

private:
    void read_rows(ImageView rows, int top) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            read_row(row_of(rows, y), top + y);
        }
    }

    void read_row(std::byte* row, int y) {
        if (plain_rows_) {
            plain_rows_->read(row);
            swap_bytes(row, header.shape.row_bytes(), sample_bytes(header.shape.type));
        } else if (whole_.data() != nullptr) {
            std::memcpy(row, row_of(whole_.view(), y), header.shape.row_bytes());
        } else {
            decoder_.read_row(row);
        }
    }

    void finish() override { plain_rows_ ? plain_rows_->finish() : decoder_.finish(); }

    PngDecoder decoder_;
    Image whole_;
    std::optional<PngRows> plain_rows_;
};

}  // namespace

std::unique_ptr<Source> open_png(InputFile file, const Decoding& decoding) {
    const auto open_still = [decoding](InputFile& input) { return std::make_unique<PngReader>(input, decoding); };
    return is_animated_png(file) ? open_animated_png(std::move(file), decoding)
                                 : std::make_unique<OnePage>(std::move(file), open_still);
}

}  // namespace halation::io

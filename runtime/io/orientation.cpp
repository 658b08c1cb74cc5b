#include <algorithm>
#include <cstring>

#include "core/views.h"
#include "io/codec.h"

namespace halation::io {
namespace {

class UprightReader final : public Reader {
public:
    UprightReader(std::unique_ptr<Reader> stored, Image pixels)
        : Reader(std::move(stored->file)), stored_(std::move(pixels)) {
        header = stored->header;
        format = stored->format;
        notes = stored->notes;
        const int turn = stored->orientation;
        transposed_ = turn >= 5;
        from_right_ = turn == 2 || turn == 3 || turn == 7 || turn == 8;
        from_bottom_ = turn == 3 || turn == 4 || turn == 6 || turn == 7;
        if (transposed_) {
            std::swap(header.shape.width, header.shape.height);
            if (std::optional<Resolution>& resolution = header.metadata.resolution) {
                std::swap(resolution->x, resolution->y);
            }
        }
    }

private:
    void read_row(std::byte* row, int y) override {
        const Shape& shape = stored_.shape();
        const auto pixel = static_cast<std::ptrdiff_t>(shape.row_bytes() / shape.width);
        const std::ptrdiff_t across = from_right_ ? -pixel : pixel;
        const std::ptrdiff_t down = (from_bottom_ ? -pixel : pixel) * shape.width;
        const std::byte* const start = row_of(stored_.view(), from_bottom_ ? shape.height - 1 : 0) +
                                       (from_right_ ? shape.width - 1 : 0) * pixel + y * (transposed_ ? across : down);
        for (int x = 0; x < header.shape.width; ++x) {
            std::memcpy(row + x * pixel, start + x * (transposed_ ? down : across), pixel);
        }
    }

    Image stored_;
    bool transposed_ = false;
    bool from_right_ = false;
    bool from_bottom_ = false;
};

}  // namespace

std::unique_ptr<Reader> turn_upright(std::unique_ptr<Reader> stored) {
    if (stored->orientation < 2 || stored->orientation > 8) {
        stored->orientation = 1;
        return stored;
    }
    Image pixels(stored->header.shape);
    stored->read(pixels.view());
    return std::make_unique<UprightReader>(std::move(stored), std::move(pixels));
}

}  // namespace halation::io

#include <algorithm>
#include <cstring>

#include "core/views.h"
#include "io/formats/codec.h"

namespace halation::io {
namespace {

class UprightReader final : public Reader {
public:
    explicit UprightReader(std::unique_ptr<Reader> stored) : Reader(stored->file), reader_(std::move(stored)) {
        header = reader_->header;
        const int turn = reader_->orientation;
        transposed_ = turn >= 5;
        from_right_ = turn == 2 || turn == 3 || turn == 7 || turn == 8;
        from_bottom_ = turn == 3 || turn == 4 || turn == 6 || turn == 7;
        const Shape from = header.shape;
        if (transposed_) {
            std::swap(header.shape.width, header.shape.height);
        }
        const Placement placement{.left = from_right_ ? from.width : 0.0,
                                  .top = from_bottom_ ? from.height : 0.0,
                                  .step_x = from_right_ ? -1.0 : 1.0,
                                  .step_y = from_bottom_ ? -1.0 : 1.0,
                                  .is_transposed = transposed_};
        correct(header.annotations, {.from = from, .to = header.shape, .placement = placement});
    }

private:
    void read_rows(ImageView rows, int top) override {
        if (top == 0) {
            stored_ = Image(reader_->header.shape);
            reader_->read(stored_.view());
            notes = reader_->notes;
            has_unread_pictures = reader_->has_unread_pictures;
            losses = reader_->losses;
        }
        for (int y = 0; y < rows.shape.height; ++y) {
            turn_row(row_of(rows, y), top + y);
        }
    }

    void turn_row(std::byte* row, int y) {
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

    std::unique_ptr<Reader> reader_;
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
    return std::make_unique<UprightReader>(std::move(stored));
}

}  // namespace halation::io

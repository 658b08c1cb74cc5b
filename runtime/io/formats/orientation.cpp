#include <cstring>

#include "core/views.h"
#include "io/formats/codec.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

class UprightReader final : public Reader {
public:
    /// `turn` is an orientation as EXIF and TIFF number them, from 2 to 8.
    UprightReader(std::unique_ptr<Reader> stored, std::uint64_t turn)
        : Reader(stored->file), reader_(std::move(stored)) {
        header = reader_->header;
        const Shape from = header.shape;
        const bool from_right = turn == 2 || turn == 3 || turn == 7 || turn == 8;
        const bool from_bottom = turn == 3 || turn == 4 || turn == 6 || turn == 7;
        const Placement placement{.left = from_right ? from.width : 0.0,
                                  .top = from_bottom ? from.height : 0.0,
                                  .step_x = from_right ? -1.0 : 1.0,
                                  .step_y = from_bottom ? -1.0 : 1.0,
                                  .is_transposed = turn >= 5};
        first_ = (from_bottom ? from.height - 1L : 0) * from.width + (from_right ? from.width - 1 : 0);
        across_ = from_right ? -1 : 1;
        down_ = from_bottom ? -from.width : from.width;
        if (placement.is_transposed) {
            std::swap(header.shape.width, header.shape.height);
            std::swap(across_, down_);
        }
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
        const auto pixel = static_cast<std::ptrdiff_t>(rows.shape.row_bytes() / rows.shape.width);
        for (int y = 0; y < rows.shape.height; ++y) {
            const std::byte* const from = row_of(stored_.view(), 0) + (first_ + (top + y) * down_) * pixel;
            std::byte* const to = row_of(rows, y);
            for (int x = 0; x < rows.shape.width; ++x) {
                std::memcpy(to + x * pixel, from + x * across_ * pixel, pixel);
            }
        }
    }

    std::unique_ptr<Reader> reader_;
    Image stored_;
    /// The upright pixel (x, y) is the stored pixel number `first_ + x * across_ + y * down_`.
    std::ptrdiff_t first_, across_, down_;
};

}  // namespace

std::unique_ptr<Reader> turn_upright(std::unique_ptr<Reader> stored) {
    Annotations& annotations = stored->header.annotations;
    // XMP's orientation counts only where the file has no other, as it does for Pillow.
    const bool is_in_exif = exif_directory(annotations.exif).has(TIFFTAG_ORIENTATION);
    const int of_exif = take_orientation(annotations.exif), of_xmp = take_xmp_orientation(annotations.xmp);
    const std::uint64_t turn = stored->orientation.value_or(is_in_exif ? of_exif : of_xmp);
    return turn >= 2 && turn <= 8 ? std::make_unique<UprightReader>(std::move(stored), turn) : std::move(stored);
}

}  // namespace halation::io

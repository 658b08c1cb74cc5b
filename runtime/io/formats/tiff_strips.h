#pragma once

#include <string>
#include <vector>

#include "io/formats/codec.h"
#include "io/formats/tiff_predictor.h"

namespace halation::io {

struct TiffCoding {
    int compression = 0;
    bool is_big_endian = false;
    /// ImageJ reads no floating-point predictor, and with deflate only its later versions read the horizontal one.
    bool has_predictor = true;
};

/// How a page is cut into strips and coded.
class TiffStrips {
public:
    TiffStrips(const Header& header, const TiffCoding& coding);

    /// As it is stored: a page with a mask has its `masked_type`.
    [[nodiscard]] const Shape& shape() const { return shape_; }
    [[nodiscard]] int rows() const { return rows_; }
    [[nodiscard]] int planes() const { return planes_; }
    [[nodiscard]] int count() const { return (shape_.height - 1) / rows_ + 1; }
    /// Whether rows go into the file as they are.
    [[nodiscard]] bool are_plain() const { return planes_ == 1 && compression_ == 0 && !predictor_.is_big_endian; }

    /// `band` is whole strips, or ends the page. The result has each strip's planes in turn.
    [[nodiscard]] std::vector<std::string> encode(ConstImageView band, int threads) const;
    /// All fields but for the places of the strips. Takes out of the annotations what they hold.
    [[nodiscard]] Directory describe(Header& header) const;

private:
    void describe_colour_map(Header& header, Directory& page) const;

    Shape shape_;
    int planes_;
    int compression_;
    int rows_ = 1;
    TiffPredictor predictor_;
};

}  // namespace halation::io

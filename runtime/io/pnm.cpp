// PBM, PGM, PPM and PFM.
#include <fmt/core.h>

#include <cctype>
#include <cstring>

#include "core/views.h"
#include "core/words.h"
#include "io/codec.h"
#include "io/samples.h"

namespace halation::io {
namespace {

class PnmReader final : public Reader {
public:
    explicit PnmReader(InputFile input) : Reader(std::move(input)), kind_(file.peek(1, 1).front()) {
        file.seek(2);
        const std::int64_t width = next_number();
        const std::int64_t height = next_number();
        const int channels = kind_ == '3' || kind_ == '6' || kind_ == 'F' ? 3 : 1;
        file.check_size(width, height, channels);
        header.shape = {static_cast<int>(width), static_cast<int>(height), channels};
        if (is_float()) {
            const double scale = to_decimal(next_word()).value_or(0);
            if (scale == 0) {
                file.fail("damaged PFM: the scale is not a number other than 0");
            }
            is_big_endian_ = scale > 0;
            header.shape.type = SampleType::f32;
        } else if (!is_bitmap()) {
            maxval_ = next_number();
            if (maxval_ < 1 || maxval_ > 65535) {
                file.fail(fmt::format("damaged PNM: a maxval of {} is not from 1 to 65535", maxval_));
            }
            header.shape.type = maxval_ > 255 ? SampleType::u16 : SampleType::u8;
        }
        stored_row_bytes_ = kind_ == '4' ? (width + 7) / 8 : is_plain() ? width * channels : header.shape.row_bytes();
        start_ = file.position();
        // One byte ends the header. A Windows editor makes two of it, which only the file's size gives away.
        if (!is_plain() && file.peek(start_ - 1, 2) == "\r\n" &&
            file.size() == start_ + 1 + stored_row_bytes_ * height) {
            file.seek(++start_);
        }
        file.require_bytes(static_cast<double>(start_ + stored_row_bytes_ * height));
    }

private:
    [[nodiscard]] bool is_float() const { return kind_ == 'f' || kind_ == 'F'; }
    [[nodiscard]] bool is_bitmap() const { return kind_ == '1' || kind_ == '4'; }
    [[nodiscard]] bool is_plain() const { return kind_ <= '3'; }

    /// A comment reads as the line end that closes it.
    int next_character() {
        int c = getc_unlocked(file.stream());
        for (const bool is_comment = c == '#'; is_comment && c != '\n' && c != '\r' && c != EOF;) {
            c = getc_unlocked(file.stream());
        }
        return c;
    }

    /// Also takes the one space that ends it.
    std::string next_word(std::size_t longest = 32) {
        std::string word;
        for (int c = 0;
             word.size() < longest && (c = next_character()) != EOF && (word.empty() || std::isspace(c) == 0);) {
            word.append(std::isspace(c) != 0 ? 0 : 1, static_cast<char>(c));
        }
        if (word.empty()) {
            file.fail("the file is cut off");
        }
        return word;
    }

    std::int64_t next_number(std::size_t longest = 32) {
        const std::string word = next_word(longest);
        if (word.size() > 15 || word.find_first_not_of("0123456789") != std::string::npos) {
            file.fail(fmt::format("damaged PNM: {} stands where a whole number should", in_quotes(word)));
        }
        return std::stoll(word);
    }

    template <typename Sample>
    void read_integers(Sample* samples) {
        const std::size_t count = header.shape.row_bytes() / sizeof(Sample);
        if (!is_plain()) {
            file.read(samples, stored_row_bytes_);
            swap_bytes(reinterpret_cast<std::byte*>(samples), stored_row_bytes_, sizeof(Sample));
        }
        if (kind_ == '4') {
            for (std::size_t x = count; x-- > 0;) {
                samples[x] = (samples[x / 8] >> (7 - x % 8) & 1U) != 0 ? 0 : 255;
            }
            return;
        }
        for (std::size_t at = 0; (is_plain() || maxval_ != white<Sample>)&&at < count; ++at) {
            const std::int64_t value = !is_plain() ? samples[at] : is_bitmap() ? next_number(1) : next_number();
            if (value > maxval_) {
                file.fail(fmt::format("damaged PNM: a sample of {} is above the maxval of {}", value, maxval_));
            }
            samples[at] = rescale(is_bitmap() ? 1 - value : value, maxval_, white<Sample>);
        }
    }

    void read_row(std::byte* row, int y) override {
        if (is_float()) {
            file.seek(start_ + stored_row_bytes_ * (header.shape.height - 1 - y));
            file.read(row, stored_row_bytes_);
            swap_bytes(row, stored_row_bytes_, is_big_endian_ ? sizeof(float) : 1);
        } else if (header.shape.type == SampleType::u16) {
            read_integers(reinterpret_cast<std::uint16_t*>(row));
        } else {
            read_integers(reinterpret_cast<std::uint8_t*>(row));
        }
    }

    char kind_;
    std::int64_t maxval_ = 1;
    bool is_big_endian_ = true;
    std::uint64_t stored_row_bytes_ = 0;  ///< For plain text, the least.
    std::uint64_t start_ = 0;
};

class PnmWriter final : public Writer {
public:
    PnmWriter(OutputFile& file, const Shape& shape) : file_(file), rows_left_(shape.height), row_(shape.row_bytes()) {
        const bool is_grey = shape.channels == 1;
        const std::string header =
            shape.type == SampleType::f32
                ? fmt::format("P{}\n{} {}\n-1.0\n", is_grey ? 'f' : 'F', shape.width, shape.height)
                : fmt::format("P{}\n{} {}\n{}\n", is_grey ? 5 : 6, shape.width, shape.height,
                              shape.type == SampleType::u8 ? 255 : 65535);
        file.write(header.data(), header.size());
        start_ = header.size();
    }

    void write(ConstImageView rows) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            std::memcpy(row_.data(), row_of(rows, y), row_.size());
            if (rows.shape.type == SampleType::f32) {
                file_.seek(start_ + row_.size() * --rows_left_);
            } else {
                swap_bytes(row_.data(), row_.size(), sample_bytes(rows.shape.type));
            }
            file_.write(row_.data(), row_.size());
        }
    }

private:
    OutputFile& file_;
    std::size_t rows_left_;
    std::vector<std::byte> row_;
    std::size_t start_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_pnm(InputFile file) {
    return std::make_unique<PnmReader>(std::move(file));
}

std::unique_ptr<Writer> start_pnm(OutputFile& file, const Header& header, const WriteOptions& /*options*/) {
    return std::make_unique<PnmWriter>(file, header.shape);
}

}  // namespace halation::io

// PBM, PGM, PPM and PFM. A file or pipe may hold any number of frames, each with its own header.
#include <fmt/core.h>

#include <array>
#include <cctype>
#include <cmath>
#include <utility>

#include "core/views.h"
#include "core/words.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/samples.h"

namespace halation::io {
namespace {

class PnmReader final : public Reader {
public:
    /// The file stands after the "P" and the `kind`, or after the first `#` of a header that `starts_in_comment`.
    PnmReader(InputFile& input, char kind, bool starts_in_comment) : Reader(input), kind_(kind) {
        if (starts_in_comment) {
            read_comment();
        }
        const std::int64_t width = next_number();
        const std::int64_t height = next_number();
        const int channels = kind_ == '3' || kind_ == '6' || kind_ == 'F' ? 3 : 1;
        file.check_size(width, height, channels);
        header.set_picture({static_cast<int>(width), static_cast<int>(height), channels});
        if (is_float()) {
            const double scale = to_decimal(next_word()).value_or(0);
            if (scale == 0) {
                file.fail("damaged PFM: the scale is not a number other than 0");
            }
            is_big_endian_ = scale > 0;
            header.annotations.pfm_scale = std::abs(scale) != 1 ? std::optional(std::abs(scale)) : std::nullopt;
            header.shape.type = SampleType::f32;
        } else if (!is_bitmap()) {
            maxval_ = next_number();
            if (maxval_ < 1 || maxval_ > 65535) {
                file.fail(fmt::format("damaged PNM: a maxval of {} is not from 1 to 65535", maxval_));
            }
            header.shape.type = maxval_ > 255 ? SampleType::u16 : SampleType::u8;
            if (maxval_ != 255 && maxval_ != 65535) {
                notes.push_back(
                    fmt::format("samples of 0..{} were scaled to 0..{}", maxval_, maxval_ > 255 ? 65535 : 255));
            }
        }
        stored_row_bytes_ = kind_ == '4' ? (width + 7) / 8 : is_plain() ? width * channels : header.shape.row_bytes();
        in_header_ = false;
        if (file.is_live()) {
            return;
        }
        start_ = file.position();
        // One byte ends the header. A Windows editor makes two of it, which only the frame's end gives away.
        if (!is_plain() && file.peek(start_ - 1, 2) == "\r\n" &&
            (file.size() == end() + 1 || (file.peek(end(), 1) != "P" && file.peek(end() + 1, 1) == "P"))) {
            file.seek(++start_);
        }
        file.require_bytes(static_cast<double>(end()));
    }

    /// For plain text, the earliest.
    [[nodiscard]] std::uint64_t end() const { return start_ + stored_row_bytes_ * header.shape.height; }

private:
    [[nodiscard]] bool is_float() const { return kind_ == 'f' || kind_ == 'F'; }
    [[nodiscard]] bool is_bitmap() const { return kind_ == '1' || kind_ == '4'; }
    [[nodiscard]] bool is_plain() const { return kind_ <= '3'; }

    /// Returns the line end that closes it.
    int read_comment() {
        constexpr std::size_t longest = 1 << 20;
        std::string comment;
        int c = 0;
        while ((c = getc_unlocked(file.stream())) != '\n' && c != '\r' && c != EOF) {
            comment.append(in_header_ && comment.size() < longest ? 1 : 0, static_cast<char>(c));
        }
        if (!trimmed(comment).empty()) {
            header.annotations.texts.push_back({.value = std::string(trimmed(comment))});
        }
        return c;
    }

    int next_character() {
        const int c = getc_unlocked(file.stream());
        return c == '#' ? read_comment() : c;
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
            swap_bytes(samples, stored_row_bytes_, sizeof(Sample));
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

    void read_rows(ImageView rows, int top) override {
        if (maxval_ == 255 && !is_plain()) {
            file.read(rows.data, stored_row_bytes_ * rows.shape.height);
            return;
        }
        for (int y = 0; y < rows.shape.height; ++y) {
            std::byte* const row = row_of(rows, y);
            if (is_float()) {
                file.seek(end() - stored_row_bytes_ * (top + y + 1));
                file.read(row, stored_row_bytes_);
                swap_bytes(row, stored_row_bytes_, is_big_endian_ ? sizeof(float) : 1);
            } else if (header.shape.type == SampleType::u16) {
                read_integers(reinterpret_cast<std::uint16_t*>(row));
            } else {
                read_integers(reinterpret_cast<std::uint8_t*>(row));
            }
        }
    }

    void finish() override {
        if (is_float()) {
            file.seek(end());
        }
    }

    char kind_;
    std::int64_t maxval_ = 1;
    bool in_header_ = true;
    bool is_big_endian_ = true;
    std::uint64_t stored_row_bytes_ = 0;  ///< For plain text, the least.
    std::uint64_t start_ = 0;
};

class PnmSource final : public Source {
public:
    explicit PnmSource(InputFile input) : Source(std::move(input)), kind_(file.peek(1, 1).front()) {
        page_count.reset();
        if (!file.is_live()) {
            file.seek(2);
        }
    }

    bool has_page(int index) override {
        while (find_frame() && next_ < index) {
            const std::unique_ptr<Reader> skipped = open_page(next_);
            const Shape& shape = skipped->header.shape;
            Image row({shape.width, 1, shape.channels, shape.type});
            for (int y = 0; y < shape.height; ++y) {
                skipped->read(row.view());
            }
        }
        return index < next_ || kind_ != 0;
    }

private:
    std::unique_ptr<Reader> open_page(int /*index*/) override {
        auto reader = std::make_unique<PnmReader>(file, std::exchange(kind_, 0),
                                                  next_ == 0 && file.is_live() && file.peek(2, 1) == "#");
        if (++next_ == 1 && !file.is_live() && reader->end() == file.size()) {
            page_count = 1;
        }
        return reader;
    }

    /// Waits for the start of the next frame, or for the end.
    bool find_frame() {
        if (kind_ != 0 || page_count) {
            return kind_ != 0;
        }
        int c = 0;
        for (bool in_comment = false; (c = std::getc(file.stream())) != EOF;) {
            in_comment = c == '#' || (in_comment && c != '\n');
            if (!in_comment && std::isspace(c) == 0) {
                break;
            }
        }
        const auto kind = static_cast<char>(c == 'P' ? std::getc(file.stream()) : 0);
        if (contains("123456Ff", {&kind, 1})) {
            kind_ = kind;
            return true;
        }
        // A few stray bytes may follow a lone picture. Anything longer may be a frame whose header is damaged.
        std::array<char, 8> rest{};
        if (c != EOF && (next_ > 1 || std::fread(rest.data(), 1, rest.size(), file.stream()) == rest.size())) {
            if (next_ > 1) {
                file.fail("damaged PNM: a frame does not start with a header");
            }
            notes.emplace_back("the data after the picture is not a PNM frame, and was left out");
            ends_in_unread_data = true;
        }
        page_count = next_;
        return false;
    }

    /// The number of the frame that starts next, and its kind once that has been read.
    int next_ = 0;
    char kind_;
};

class PnmWriter final : public Writer {
public:
    using Writer::Writer;

    void start_page(Header& header) override {
        const Shape& shape = header.shape;
        Annotations& annotations = header.annotations;
        const bool is_grey = shape.channels == 1;
        std::string text;
        if (shape.type == SampleType::f32) {
            const double scale = std::exchange(annotations.pfm_scale, {}).value_or(1);
            text = fmt::format("P{}\n{} {}\n-{}\n", is_grey ? 'f' : 'F', shape.width, shape.height,
                               scale == 1 ? "1.0" : fmt::format("{}", scale));
        } else {
            text = is_grey ? "P5\n" : "P6\n";
            // Many small readers cannot pass over comments, so only a PNM's own are written.
            if (annotations.source == Format::pnm) {
                for (const Text& comment : std::exchange(annotations.texts, {})) {
                    text += fmt::format("# {}\n", comment.value);
                }
            }
            text += fmt::format("{} {}\n{}\n", shape.width, shape.height, shape.type == SampleType::u8 ? 255 : 65535);
        }
        file.write(text);
        shape_ = shape;
        rows_left_ = shape.height;
        end_ += text.size() + shape.row_bytes() * shape.height;
    }

    void write(ConstImageView rows) override {
        const std::size_t bytes = shape_.row_bytes();
        if (shape_.type == SampleType::u8 && stride_of(rows) == static_cast<std::ptrdiff_t>(bytes)) {
            file.write(rows.data, bytes * rows.shape.height);
            return;
        }
        for (int y = 0; y < rows.shape.height; ++y) {
            row_.assign(row_of(rows, y), row_of(rows, y) + bytes);
            if (shape_.type == SampleType::f32) {
                // PFM's rows go from the bottom up.
                file.seek(end_ - bytes * (shape_.height - --rows_left_));
            } else {
                swap_bytes(row_.data(), bytes, sample_bytes(shape_.type));
            }
            file.write(row_.data(), bytes);
        }
    }

    void end_page() override {
        if (shape_.type == SampleType::f32) {
            file.seek(end_);
        }
    }

private:
    Shape shape_;
    int rows_left_ = 0;
    std::uint64_t end_ = 0;  ///< Of the frame that is being written.
    std::vector<std::byte> row_;
};

}  // namespace

std::unique_ptr<Source> open_pnm(InputFile file, const Decoding& /*decoding*/) {
    return std::make_unique<PnmSource>(std::move(file));
}

std::unique_ptr<Writer> start_pnm(OutputFile& file, const Encoding& /*encoding*/) {
    return std::make_unique<PnmWriter>(file);
}

}  // namespace halation::io

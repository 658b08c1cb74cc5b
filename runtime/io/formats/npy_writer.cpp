// The header has a fixed size and is written last, when the number of pages is known.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/npy_layout.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

constexpr std::size_t header_bytes = 128;

class NpyWriter final : public Writer {
public:
    NpyWriter(OutputFile& output, const Encoding& encoding)
        : Writer(output), axes_(encoding.axes.empty() ? "yx" : encoding.axes), promised_pages_(encoding.pages) {}

    void start_page(Header& header) override {
        if (++page_ == 0) {
            shape_ = header.shape;
            depth_ = depth_of(header);
            axes_ += shape_.channels > 1 && !contains(axes_, "c") ? "c" : "";
            layout_ = NpyLayout(axes_, sides(promised_pages_), false);
            const bool pages_follow = (axes_.starts_with('n') && depth_ == 1) || axes_.starts_with("nz") ||
                                      (axes_.starts_with('z') && !contains(axes_, "n"));
            const std::size_t collected_pages = pages_follow ? 1 : static_cast<std::size_t>(promised_pages_) * depth_;
            whole_.resize(layout_.has_scattered_rows() ? collected_pages * bytes_of(shape_) : 0);
        } else if (header.shape != shape_ || depth_of(header) != depth_) {
            file.fail(fmt::format("an array cannot stack {} on {}; write TIFF, or pick a page with --pages N",
                                  describe(header.shape), describe(shape_)));
        }
        next_row_ = 0;
    }

    void write(ConstImageView rows) override {
        const std::size_t size = sample_bytes(shape_.type), width = shape_.width;
        std::vector<std::byte> line(width * size);
        for (int y = 0; y < rows.shape.height; ++y) {
            std::size_t first = layout_.row_start(page_, next_row_++);
            if (layout_.has_packed_rows()) {
                put(first * size, row_of(rows, y), shape_.row_bytes());
                continue;
            }
            for (int channel = 0; channel < shape_.channels; ++channel, first += layout_.c.step) {
                copy_strided(row_of(rows, y) + channel * size, shape_.channels,
                             whole_.empty() ? line.data() : &whole_[first * size % whole_.size()], layout_.x.step,
                             width, size);
                if (whole_.empty()) {
                    put(first * size, line.data(), line.size());
                }
            }
        }
    }

    void end_page() override {
        if (!whole_.empty() && (page_ + 1) * bytes_of(shape_) % whole_.size() == 0) {
            put((page_ + 1) * bytes_of(shape_) - whole_.size(), whole_.data(), whole_.size());
        }
    }

    void finish() override {
        const NumberKind kind = kind_of(shape_.type);
        const std::string dictionary =
            fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}", kind.bytes == 1 ? '|' : '<',
                        kind.letter, kind.bytes, fmt::join(sides((page_ + 1) / depth_), ", "));
        // Version 1.0, and the length of what follows these 10 bytes.
        const std::string start = std::string("\x93NUMPY\x01\x00", 8) + integer_bytes(header_bytes - 10, 2, false);
        file.seek(0);
        file.write(fmt::format("{}{:<{}}\n", start, dictionary, header_bytes - start.size() - 1));
    }

private:
    [[nodiscard]] int depth_of(const Header& header) const {
        return contains(axes_, "z") ? header.depth.value_or(1) : 1;
    }

    [[nodiscard]] std::vector<std::int64_t> sides(int pages) const {
        std::vector<std::int64_t> lengths;
        for (const char axis : axes_) {
            lengths.push_back(axis == 'n'   ? pages
                              : axis == 'z' ? depth_
                              : axis == 'y' ? shape_.height
                              : axis == 'x' ? shape_.width
                                            : shape_.channels);
        }
        return lengths;
    }

    /// `offset` counts from the first item. Seeking empties the stream's buffer, so it is done only where it must be.
    void put(std::uint64_t offset, const void* bytes, std::size_t count) {
        if (position_ != header_bytes + offset) {
            file.seek(header_bytes + offset);
        }
        file.write(bytes, count);
        position_ = header_bytes + offset + count;
    }

    std::string axes_;
    int promised_pages_;
    Shape shape_;
    int depth_ = 1;
    NpyLayout layout_{"", {}, false};
    /// Where a row's items lie scattered, they are collected: those of one page if the pages follow each other, or all.
    std::vector<std::byte> whole_;
    int page_ = -1;
    int next_row_ = 0;
    std::uint64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Writer> start_npy(OutputFile& file, const Encoding& encoding) {
    return std::make_unique<NpyWriter>(file, encoding);
}

}  // namespace halation::io

// NumPy's array files: a header in Python's notation, and then the items, in C or Fortran order.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <span>

#include "core/types.h"
#include "core/views.h"
#include "core/words.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

/// Where the samples of volumes or pages (n), planes (z), rows (y), columns (x) and channels (c) lie among an array's
/// items.
struct NpyLayout {
    struct Axis {
        std::size_t length = 1;
        std::size_t step = 1;  ///< In items.
    };
    Axis n, z, y, x, c;

    /// `axes` has one of these letters for each side.
    NpyLayout(std::string_view axes, std::span<const std::int64_t> sides, bool is_fortran_order) {
        std::size_t step = 1;
        for (std::size_t turn = 0; turn < axes.size(); ++turn) {
            const std::size_t index = is_fortran_order ? turn : axes.size() - 1 - turn;
            Axis& axis = *std::array{&n, &z, &y, &x, &c}.at(std::string_view("nzyxc").find(axes[index]));
            axis = {static_cast<std::size_t>(sides[index]), step};
            step *= axis.length;
        }
    }

    [[nodiscard]] std::size_t page_items() const { return y.length * x.length * c.length; }
    [[nodiscard]] std::size_t row_start(std::size_t page, std::size_t row) const {
        return page / z.length * n.step + page % z.length * z.step + row * y.step;
    }
    /// A row is one run of interleaved pixels.
    [[nodiscard]] bool has_packed_rows() const { return x.step == c.length && (c.length == 1 || c.step == 1); }
    /// Not even one channel of a row is a run.
    [[nodiscard]] bool has_scattered_rows() const { return !has_packed_rows() && x.step != 1; }
};

struct Array {
    NumberKind kind;
    bool is_big_endian = false;
    bool is_fortran_order = false;
    std::vector<std::int64_t> sides;
    std::uint64_t start = 0;

    /// Leaves the items little-endian.
    void read(const InputFile& file, std::size_t first, std::size_t count, void* items) const {
        file.read_at(start + first * kind.bytes, items, count * kind.bytes);
        swap_bytes(items, count * kind.bytes, is_big_endian ? kind.bytes : 1);
    }
};

/// The text of one value in Python's notation for a dictionary, up to the first of `ends`.
std::string_view value_of(const InputFile& file, std::string_view dictionary, std::string_view key,
                          std::string_view ends) {
    const std::size_t colon = dictionary.find(':', dictionary.find(key));
    if (colon == std::string_view::npos) {
        file.fail(fmt::format("damaged NPY: the header has no {}", key));
    }
    const std::string_view rest = dictionary.substr(colon + 1);
    return trimmed(rest.substr(0, rest.find_first_of(ends)));
}

Array read_array_header(InputFile& file) {
    std::array<std::uint8_t, 8> start{};
    file.read(start.data(), start.size());
    std::uint32_t length = 0;
    file.read(&length, start[6] == 1 ? 2 : 4);
    if (start[6] < 1 || start[6] > 3 || length > 1 << 16) {
        file.fail("damaged NPY: the version or the header's length is wrong");
    }
    std::string dictionary(length, '\0');
    file.read(dictionary.data(), length);

    Array array;
    const std::string_view type = value_of(file, dictionary, "descr", ",}");
    if (type.size() == 5 && contains("<>|=", type.substr(1, 1))) {
        array.kind = {type[2], static_cast<std::size_t>(type[3] - '0')};
    }
    if (type.size() != 5 || array.kind.letter != type[2] || !array.kind.is_readable()) {
        file.fail(fmt::format("an array of type {} does not hold booleans, integers or floats of up to 64 bits",
                              in_quotes(type)));
    }
    array.start = file.position();
    array.is_big_endian = type[1] == '>';
    array.is_fortran_order = value_of(file, dictionary, "fortran_order", ",}") == "True";
    for (const std::string_view side : split(value_of(file, dictionary, "shape", ")"), "(,L ")) {
        if (side.size() > 15 || side.find_first_not_of("0123456789") != std::string_view::npos) {
            file.fail("damaged NPY: the shape is not a list of whole numbers");
        }
        if (!side.empty()) {
            array.sides.push_back(std::stoll(std::string(side)));
        }
    }
    return array;
}

/// The axes that the user named, or those of a plain image.
std::string axes_of(const InputFile& file, const Array& array, const std::string& named) {
    const std::size_t count = array.sides.size();
    const std::string shape = fmt::format("({})", fmt::join(array.sides, ", "));
    if (count < 2 || count > (named.empty() ? 4 : 5)) {
        file.fail(fmt::format("an image has 2 to 4 dimensions, but this array has the shape {}", shape));
    }
    if (!named.empty() && named.size() != count) {
        file.fail(fmt::format("--axes {} names {} axes, but the array has the shape {}", named, named.size(), shape));
    }
    if (named.empty() && (count == 4 || (count == 3 && array.sides[2] > 4))) {
        file.fail(fmt::format(
            "the shape {} does not show which axes are channels (c), planes (z) or pages (n); give --axes {}", shape,
            count == 4 ? "nyxc, --axes ncyx or --axes zyxc" : "yxc, --axes cyx, --axes zyx or --axes nyx"));
    }
    return named.empty() ? std::string("yxc", count) : named;
}

/// Looks through an array of 64-bit integers. Returns the narrowest type that holds its values, and a roomy one that
/// also holds their sums and differences, as the array's own type would.
std::pair<SampleType, SampleType> types_for_integers(const InputFile& file, const Array& array, std::size_t count) {
    double least = 0, most = 0;
    bool fits_doubles = true;
    std::vector<std::uint64_t> items;
    for (std::size_t first = 0; first < count; first += items.size()) {
        items.resize(std::min<std::size_t>(count - first, 1 << 15));
        array.read(file, first, items.size(), items.data());
        for (const std::uint64_t item : items) {
            const bool is_negative = array.kind.letter == 'i' && item >> 63U != 0;
            const std::uint64_t size = is_negative ? 0 - item : item;
            fits_doubles &= size <= std::uint64_t{1} << 53U;
            (is_negative ? least : most) =
                is_negative ? std::min(least, -static_cast<double>(size)) : std::max(most, static_cast<double>(size));
        }
    }
    using enum SampleType;
    for (const SampleType type : {u8, u16, i16, i32, u32, f64}) {
        if (fits_doubles && holds(type, least) && holds(type, most)) {
            // This leaves i32 room for the sum of 2048 samples.
            constexpr double largest_for_i32 = 1 << 20;
            return {type, std::max(-least, most) < largest_for_i32 ? i32 : f64};
        }
    }
    file.fail(fmt::format("no sample type holds integers from {:.0f} to {:.0f} exactly; convert them with astype()",
                          least, most));
}

class NpySource final : public Source {
public:
    NpySource(InputFile input, const Decoding& decoding)
        : Source(std::move(input)),
          array_(read_array_header(file)),
          layout_(axes_of(file, array_, decoding.axes), array_.sides, array_.is_fortran_order),
          has_z_(contains(decoding.axes, "z")) {
        file.check_size(layout_.x.length, layout_.y.length, layout_.c.length);
        const double pages = static_cast<double>(layout_.n.length) * static_cast<double>(layout_.z.length);
        if (pages < 1 || pages > std::numeric_limits<int>::max()) {
            file.fail(fmt::format("an array of {:.0f} pages is empty or past the limit of 2^31 - 1", pages));
        }
        file.require_bytes(static_cast<double>(array_.start) +
                           static_cast<double>(layout_.page_items() * array_.kind.bytes) * pages);
        const std::size_t count = layout_.page_items() * layout_.n.length * layout_.z.length;
        page_count = static_cast<int>(pages);
        has_independent_pages = true;
        has_further_arrays_ = file.peek(array_.start + count * array_.kind.bytes, 6) == "\x93NUMPY";
        if (const std::optional<SampleType> type = reading_type(array_.kind, decoding.keeps_f64)) {
            type_ = *type;
        } else {
            // A caller that keeps all 64 bits of a float is about to compute, and others only want the values.
            const auto [narrowest, roomy] = types_for_integers(file, array_, count);
            narrowest_type_ = narrowest;
            type_ = decoding.keeps_f64 ? roomy : narrowest;
            notes.push_back(fmt::format("{} samples were read as {}, which holds their values", array_.kind.name(),
                                        halation::name_of(type_)));
        }
        if (array_.kind == doubles && type_ == SampleType::f32) {
            notes.emplace_back(narrowed_doubles_note);
        }
        if (layout_.has_scattered_rows()) {
            whole_.resize(count * array_.kind.bytes);
            array_.read(file, 0, count, whole_.data());
        }
    }

    [[nodiscard]] Volumes volumes() const override {
        return has_z_ ? regular_volumes(page_count.value_or(1), static_cast<int>(layout_.z.length), 1)
                      : Source::volumes();
    }

private:
    std::unique_ptr<Reader> open_page(int index) override {
        auto reader = std::make_unique<FunctionReader>(
            file, [this, index](ImageView rows, int top) { read_rows(index, top, rows); });
        reader->header.shape = {static_cast<int>(layout_.x.length), static_cast<int>(layout_.y.length),
                                static_cast<int>(layout_.c.length), type_};
        reader->header.annotations.origin.narrowest_type = narrowest_type_;
        reader->has_unread_pictures = has_further_arrays_;
        if (array_.kind == doubles && type_ == SampleType::f32) {
            reader->losses.emplace_back("precision");
        }
        return reader;
    }

    void read_rows(int page, int top, const ImageView& rows) const {
        const std::size_t count = layout_.x.length * layout_.c.length;
        const bool is_ours = array_.kind == kind_of(type_);
        if (is_ours && layout_.has_packed_rows() && layout_.y.step == count) {
            array_.read(file, layout_.row_start(page, top), count * rows.shape.height, rows.data);
            return;
        }
        std::vector<std::byte> items(is_ours ? 0 : count * array_.kind.bytes);
        std::vector<double> values(is_ours ? 0 : count);
        for (int y = 0; y < rows.shape.height; ++y) {
            gather_row(layout_.row_start(page, top + y), is_ours ? row_of(rows, y) : items.data());
            to_doubles(array_.kind, items.data(), values);
            from_doubles(values, type_, row_of(rows, y));
        }
    }

    /// Interleaves the items of the row that starts at item `first`.
    void gather_row(std::size_t first, std::byte* items) const {
        const std::size_t size = array_.kind.bytes, width = layout_.x.length, channels = layout_.c.length;
        if (layout_.has_packed_rows()) {
            array_.read(file, first, width * channels, items);
            return;
        }
        std::vector<std::byte> line(whole_.empty() ? width * size : 0);
        for (std::size_t channel = 0; channel < channels; ++channel, first += layout_.c.step) {
            if (whole_.empty()) {
                array_.read(file, first, width, line.data());
            }
            copy_strided(whole_.empty() ? line.data() : &whole_[first * size], layout_.x.step, items + channel * size,
                         channels, width, size);
        }
    }

    Array array_;
    NpyLayout layout_;
    bool has_z_;
    SampleType type_ = SampleType::u8;
    std::optional<SampleType> narrowest_type_;
    bool has_further_arrays_ = false;
    std::vector<std::byte> whole_;  ///< Only where a row's items lie scattered over the file.
};

/// The header has a fixed size and is written last, when the number of pages is known.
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
    static constexpr std::size_t header_bytes = 128;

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

std::unique_ptr<Source> open_npy(InputFile file, const Decoding& decoding) {
    return std::make_unique<NpySource>(std::move(file), decoding);
}

std::unique_ptr<Writer> start_npy(OutputFile& file, const Encoding& encoding) {
    return std::make_unique<NpyWriter>(file, encoding);
}

Kernel read_npy_kernel(InputFile file) {
    const Array array = read_array_header(file);
    if (array.sides.empty() || array.sides.size() > 3) {
        file.fail(
            fmt::format("a kernel is a 2-D array, or for a volume 3-D, but this one is {}-D", array.sides.size()));
    }
    const NpyLayout layout(std::string_view("zyx").substr(3 - array.sides.size()), array.sides, array.is_fortran_order);
    const std::size_t width = layout.x.length, height = layout.y.length, depth = layout.z.length;
    check_kernel_size(file, width, height, depth);
    std::vector<double> values(width * height * depth);
    std::vector<std::byte> items(values.size() * array.kind.bytes);
    array.read(file, 0, values.size(), items.data());
    to_doubles(array.kind, items.data(), values);
    Kernel kernel{.width = static_cast<int>(width),
                  .height = static_cast<int>(height),
                  .weights = {},
                  .depth = static_cast<int>(depth)};
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
        const std::size_t row = cell / width % height, column = cell % width;
        const double weight = values[layout.row_start(cell / width / height, row) + column * layout.x.step];
        if (!std::isfinite(kernel.weights.emplace_back(weight))) {
            file.fail(fmt::format("row {}, column {}: {} is not a finite number", row + 1, column + 1, weight));
        }
    }
    return kernel;
}

}  // namespace halation::io

// NumPy's array files: a header in Python's notation, and then the items, in C or Fortran order.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "core/types.h"
#include "core/views.h"
#include "core/words.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/npy_layout.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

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

}  // namespace

std::unique_ptr<Source> open_npy(InputFile file, const Decoding& decoding) {
    return std::make_unique<NpySource>(std::move(file), decoding);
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

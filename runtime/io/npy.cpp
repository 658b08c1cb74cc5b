// NumPy's array files.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "core/limits.h"
#include "core/views.h"
#include "core/words.h"
#include "io/codec.h"

namespace halation::io {
namespace {

/// By `SampleType`.
constexpr std::array<std::string_view, 5> type_codes = {"u1", "u2", "i2", "i4", "f4"};

struct Array {
    std::string type;  ///< Such as "f4".
    std::size_t item_bytes = 0;
    bool is_big_endian = false;
    bool is_fortran_order = false;
    std::vector<std::int64_t> sides;

    /// Leaves the items little-endian.
    void read(InputFile& file, std::byte* items, std::size_t count) const {
        file.read(items, count * item_bytes);
        swap_bytes(items, count * item_bytes, is_big_endian ? item_bytes : 1);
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
    if (type.size() != 5 || std::string_view("<>|=").find(type[1]) == std::string_view::npos || type[3] < '1' ||
        type[3] > '8') {
        file.fail(fmt::format("an array of type {} does not hold plain numbers", in_quotes(type)));
    }
    array.type = type.substr(2, 2);
    array.item_bytes = type[3] - '0';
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

template <typename Item>
double load(const std::byte* item) {
    Item value{};
    std::memcpy(&value, item, sizeof value);
    return static_cast<double>(value);
}

class NpyReader final : public Reader {
public:
    explicit NpyReader(InputFile input) : Reader(std::move(input)), array_(read_array_header(file)) {
        if (array_.sides.size() != 2 && array_.sides.size() != 3) {
            file.fail(fmt::format("an image has the shape (H, W) or (H, W, C), but this array has {} dimensions",
                                  array_.sides.size()));
        }
        array_.sides.resize(3, 1);
        file.check_size(array_.sides[1], array_.sides[0], array_.sides[2]);
        const auto* type = std::ranges::find(type_codes, array_.type == "f8" ? "f4" : array_.type);
        if (type == type_codes.end()) {
            file.fail(
                fmt::format("samples of NumPy's type {} are not supported; convert them with astype() to uint8, "
                            "uint16, int16, int32 or float32",
                            in_quotes(array_.type)));
        }
        header.shape = {static_cast<int>(array_.sides[1]), static_cast<int>(array_.sides[0]),
                        static_cast<int>(array_.sides[2]), static_cast<SampleType>(type - type_codes.begin())};
        header.channels_are_data = true;
        const std::size_t count = array_.sides[0] * array_.sides[1] * array_.sides[2];
        file.require_bytes(static_cast<double>(file.position() + count * array_.item_bytes));
        if (array_.is_fortran_order) {
            columns_.resize(count * array_.item_bytes);
            array_.read(file, columns_.data(), count);
        }
        doubles_.resize(array_.type == "f8" ? array_.sides[1] * array_.sides[2] : 0);
    }

private:
    void read_row(std::byte* row, int y) override {
        const auto [width, height, channels, type] = header.shape;
        std::byte* const items = doubles_.empty() ? row : reinterpret_cast<std::byte*>(doubles_.data());
        if (!array_.is_fortran_order) {
            array_.read(file, items, width * channels);
        }
        for (int at = 0; array_.is_fortran_order && at < width * channels; ++at) {
            const std::size_t column = at % channels * width + at / channels;
            std::memcpy(items + at * array_.item_bytes, &columns_[(column * height + y) * array_.item_bytes],
                        array_.item_bytes);
        }
        std::ranges::copy(doubles_, reinterpret_cast<float*>(row));
    }

    Array array_;
    std::vector<std::byte> columns_;
    std::vector<double> doubles_;
};

class NpyWriter final : public Writer {
public:
    NpyWriter(OutputFile& file, const Shape& shape) : file_(file) {
        const std::string dictionary =
            fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}, {}{}), }}",
                        shape.type == SampleType::u8 ? '|' : '<', type_codes.at(static_cast<std::size_t>(shape.type)),
                        shape.height, shape.width, shape.channels == 1 ? "" : fmt::format(", {}", shape.channels));
        // Version 1.0, and a header of 118 bytes, which puts the samples at byte 128.
        const std::string header = std::string("\x93NUMPY\x01\x00\x76\x00", 10) + fmt::format("{:<117}\n", dictionary);
        file.write(header.data(), header.size());
    }

    void write(ConstImageView rows) override {
        for (int y = 0; y < rows.shape.height; ++y) {
            file_.write(row_of(rows, y), rows.shape.row_bytes());
        }
    }

private:
    OutputFile& file_;
};

}  // namespace

std::unique_ptr<Reader> open_npy(InputFile file) {
    return std::make_unique<NpyReader>(std::move(file));
}

std::unique_ptr<Writer> start_npy(OutputFile& file, const Header& header, const WriteOptions& /*options*/) {
    return std::make_unique<NpyWriter>(file, header.shape);
}

Kernel read_npy_kernel(InputFile file) {
    static const std::map<std::string, double (*)(const std::byte*)> loaders = {
        {"b1", load<std::uint8_t>},  {"u1", load<std::uint8_t>},  {"u2", load<std::uint16_t>},
        {"u4", load<std::uint32_t>}, {"u8", load<std::uint64_t>}, {"i1", load<std::int8_t>},
        {"i2", load<std::int16_t>},  {"i4", load<std::int32_t>},  {"i8", load<std::int64_t>},
        {"f4", load<float>},         {"f8", load<double>}};
    const Array array = read_array_header(file);
    if (array.sides.empty() || array.sides.size() > 2 || !loaders.contains(array.type)) {
        file.fail(
            fmt::format("a kernel is a 2-D array of integers, float32 or float64, but this one is {}-D of type {}",
                        array.sides.size(), in_quotes(array.type)));
    }
    const std::int64_t width = array.sides.back();
    const std::int64_t height = array.sides.size() == 1 ? 1 : array.sides.front();
    if (std::min(width, height) < 1 || std::max(width, height) > max_kernel_side) {
        file.fail(
            fmt::format("a kernel of {}x{} is empty or past the limit of {} a side", width, height, max_kernel_side));
    }
    std::vector<std::byte> items(width * height * array.item_bytes);
    array.read(file, items.data(), width * height);
    Kernel kernel{static_cast<int>(width), static_cast<int>(height), {}};
    const auto loader = loaders.at(array.type);
    for (std::int64_t cell = 0; cell < width * height; ++cell) {
        const std::int64_t stored = array.is_fortran_order ? cell % width * height + cell / width : cell;
        if (!std::isfinite(kernel.weights.emplace_back(loader(&items[stored * array.item_bytes])))) {
            file.fail(fmt::format("row {}, column {}: {} is not a finite number", cell / width + 1, cell % width + 1,
                                  kernel.weights.back()));
        }
    }
    return kernel;
}

}  // namespace halation::io

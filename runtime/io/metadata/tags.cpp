#include "io/metadata/tags.h"

#include <array>
#include <bit>
#include <cmath>

#include "io/bytes.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

/// 0 for a type that does not exist.
std::size_t value_bytes(std::uint64_t type) {
    constexpr std::array<std::size_t, 19> sizes = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < sizes.size() ? sizes.at(type) : 0;
}

bool points_to_child(int tag) {
    return tag == TIFFTAG_EXIFIFD || tag == TIFFTAG_GPSIFD || tag == TIFFTAG_INTEROPERABILITYIFD;
}

/// The best fraction of two 32-bit numbers, by continued fractions. A value that was read from one gives it back.
std::string rational_bytes(double value) {
    constexpr double most = 0xFFFFFFFF;
    double rest = value > 0 ? std::min(value, most) : 0;
    std::array<double, 2> before = {0, 1}, best = {1, 0};
    while (std::isfinite(rest)) {
        const double whole = std::floor(rest);
        const std::array next = {whole * best[0] + before[0], whole * best[1] + before[1]};
        if (next[0] > most || next[1] > most) {
            break;
        }
        before = best;
        best = next;
        rest = best[0] / best[1] == value ? HUGE_VAL : 1 / (rest - whole);
    }
    return integer_bytes(static_cast<std::uint64_t>(best[0]), 4, false) +
           integer_bytes(static_cast<std::uint64_t>(best[1]), 4, false);
}

bool is_rational(TIFFDataType type) {
    return type == TIFF_RATIONAL || type == TIFF_SRATIONAL;
}

/// A rational value is two of these numbers.
NumberKind numbers_of(TIFFDataType type) {
    const bool is_signed = type == TIFF_SBYTE || type == TIFF_SSHORT || type == TIFF_SLONG || type == TIFF_SRATIONAL;
    const char integers = is_signed ? 'i' : 'u';
    return {type == TIFF_FLOAT || type == TIFF_DOUBLE ? 'f' : integers, is_rational(type) ? 4 : value_bytes(type)};
}

}  // namespace

Field Field::of(TIFFDataType type, const std::vector<double>& numbers) {
    Field field{type};
    for (const double number : numbers) {
        field.bytes += type == TIFF_RATIONAL ? rational_bytes(number)
                       : type == TIFF_DOUBLE
                           ? integer_bytes(std::bit_cast<std::uint64_t>(number), 8, false)
                           : integer_bytes(static_cast<std::uint64_t>(number), value_bytes(type), false);
    }
    return field;
}

std::vector<double> Field::numbers() const {
    std::vector<double> values(bytes.size() / numbers_of(type).bytes);
    to_doubles(numbers_of(type), bytes.data(), values);
    for (std::size_t index = 0; is_rational(type) && index < values.size() / 2; ++index) {
        values[index] = values[2 * index] / values[2 * index + 1];
    }
    values.resize(bytes.size() / value_bytes(type));
    return values;
}

std::string Field::text() const {
    return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

std::string Field::stored_bytes(bool is_big_endian) const {
    std::string stored = bytes;
    swap_bytes(stored.data(), stored.size(), is_big_endian ? numbers_of(type).bytes : 1);
    return stored;
}

const Field& Directory::at(int field) const {
    static const Field none;
    return has(field) ? fields.at(field) : none;
}

std::uint64_t Directory::integer(int field) const {
    const std::vector<double> values = numbers(field);
    return !values.empty() && values[0] >= 0 && values[0] < 0x1p53 ? static_cast<std::uint64_t>(values[0]) : 0;
}

std::string TagLayout::header(std::uint64_t first_directory) const {
    const auto number = [&](std::uint64_t value, std::size_t size) {
        return integer_bytes(value, size, is_big_endian);
    };
    return (is_big_endian ? "MM" : "II") +
           (is_bigtiff ? number(TIFF_VERSION_BIG, 2) + number(8, 2) + number(0, 2) : number(TIFF_VERSION_CLASSIC, 2)) +
           number(first_directory, offset_bytes());
}

std::string TagLayout::encode(const Directory& directory, std::uint64_t position, bool is_last) const {
    const std::size_t wide = offset_bytes();
    const auto number = [&](std::uint64_t value, std::size_t size) {
        return integer_bytes(value, size, is_big_endian);
    };
    std::map<int, Field> fields = directory.fields;
    for (const Directory& child : directory.children) {
        fields[child.tag] = {};
    }
    std::string table = number(fields.size(), is_bigtiff ? 8 : 2);
    const std::uint64_t values_position = position + table.size() + fields.size() * (4 + 2 * wide) + wide;
    std::string values;
    for (const Directory& child : directory.children) {
        const std::uint64_t at = values_position + values.size();
        fields[child.tag] = Field::of(is_bigtiff ? TIFF_IFD8 : TIFF_LONG, {static_cast<double>(at)});
        values += encode(child, at);
    }
    std::multimap<std::uint16_t, Field> in_order;
    for (auto& [tag, field] : fields) {
        in_order.emplace(tag, std::move(field));
    }
    for (const auto& [tag, field] : in_order) {
        table += number(tag, 2) + number(field.type, 2) + number(field.bytes.size() / value_bytes(field.type), wide);
        if (field.bytes.size() <= wide) {
            table += field.stored_bytes(is_big_endian) + std::string(wide - field.bytes.size(), '\0');
        } else if (field.is_placed) {
            table += number(field.position, wide);
        } else {
            table += number(values_position + values.size(), wide);
            values += field.stored_bytes(is_big_endian) + std::string(field.bytes.size() % 2, '\0');
        }
    }
    return table + number(is_last ? 0 : values_position + values.size(), wide) + values;
}

TagReader::TagReader(Peek peek, std::uint64_t size) : peek_(std::move(peek)), size_(size) {
    const std::string head = peek_(0, 16);
    layout_.is_big_endian = head.starts_with("MM");
    layout_.is_bigtiff = integer_at(head, 2, 2, layout_.is_big_endian) == TIFF_VERSION_BIG;
    if (layout_.is_big_endian || head.starts_with("II")) {
        first_ = integer_at(head, layout_.offset_bytes(), layout_.offset_bytes(), layout_.is_big_endian);
    }
}

TagReader::TagReader(const InputFile& file) : TagReader(std::bind_front(&InputFile::peek, &file), file.size()) {}

TagReader::TagReader(std::string_view block)
    : TagReader([block](std::uint64_t at, std::size_t size) { return std::string(slice(block, at, size)); },
                block.size()) {}

std::optional<Directory> TagReader::read(std::uint64_t position, std::size_t longest) const {
    // Fields may share their values, but a file of fields that all point to the whole of it must not fill the memory.
    std::uint64_t budget = 2 * size_;
    return read_within(position, longest, 0, budget);
}

std::optional<Directory> TagReader::read_within(std::uint64_t position, std::size_t longest, int depth,
                                                std::uint64_t& budget) const {
    const std::size_t wide = layout_.offset_bytes(), count_bytes = layout_.is_bigtiff ? 8 : 2, entry = 4 + 2 * wide;
    const auto number = [&](std::string_view bytes, std::size_t at, std::size_t size) {
        return integer_at(bytes, at, size, layout_.is_big_endian);
    };
    if (position < 8 || position > size_ || size_ - position < count_bytes) {
        return std::nullopt;
    }
    const std::uint64_t count = number(peek_(position, count_bytes), 0, count_bytes);
    if (count > 0xFFFF || count * entry > std::min(budget, size_ - position - count_bytes)) {
        return std::nullopt;
    }
    budget -= count * entry;
    const std::string table = peek_(position + count_bytes, count * entry + wide);
    Directory directory{.position = position,
                        .next_position = position + count_bytes + count * entry,
                        .next = number(table, count * entry, wide)};
    for (std::size_t at = 0; at < count * entry; at += entry) {
        const auto code = static_cast<int>(number(table, at, 2));
        const int tag = code == TIFFTAG_IMAGEDESCRIPTION && directory.has(code) ? second_description_tag : code;
        const std::uint64_t type = number(table, at + 2, 2), values = number(table, at + 4, wide);
        const std::uint64_t bytes = std::min(values, size_) * value_bytes(type);
        const bool is_inline = bytes <= wide;
        const std::uint64_t where =
            is_inline ? position + count_bytes + at + 4 + wide : number(table, at + 4 + wide, wide);
        if (value_bytes(type) == 0 || where > size_ || bytes > std::min(budget, size_ - where)) {
            directory.is_damaged = true;
        } else if (bytes <= longest && !directory.has(tag)) {
            budget -= is_inline ? 0 : bytes;
            Field field{static_cast<TIFFDataType>(type),
                        is_inline ? std::string(slice(table, at + 4 + wide, bytes)) : peek_(where, bytes), where};
            field.bytes.resize(bytes);
            field.bytes = field.stored_bytes(layout_.is_big_endian);
            directory.fields.emplace(tag, std::move(field));
        }
        if (points_to_child(tag) && directory.has(tag)) {
            constexpr int deepest = 2;
            std::optional<Directory> child =
                depth < deepest ? read_within(directory.integer(tag), longest, depth + 1, budget) : std::nullopt;
            directory.is_damaged |= values != 1 || (child ? child->is_damaged : !directory.text(tag).empty());
            directory.fields.erase(tag);
            if (child) {
                child->tag = tag;
                child->entry_position = position + count_bytes + at;
                directory.children.push_back(std::move(*child));
            }
        }
    }
    return directory;
}

}  // namespace halation::io

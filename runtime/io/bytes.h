#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

/// Numbers and compressed data inside strings of bytes.
namespace halation::io {

/// The unsigned number in up to 8 bytes from `at` on. It is 0 where they reach past the end.
[[nodiscard]] inline std::uint64_t integer_at(std::string_view bytes, std::size_t at, std::size_t size,
                                              bool is_big_endian = true) {
    std::uint64_t value = 0;
    for (std::size_t index = 0; at <= bytes.size() && size <= bytes.size() - at && index < size; ++index) {
        value = value << 8U | static_cast<std::uint8_t>(bytes[at + (is_big_endian ? index : size - 1 - index)]);
    }
    return value;
}

[[nodiscard]] inline std::string integer_bytes(std::uint64_t value, std::size_t size, bool is_big_endian = true) {
    std::string bytes(size, '\0');
    for (std::size_t index = 0; index < size; ++index, value >>= 8U) {
        bytes[is_big_endian ? size - 1 - index : index] = static_cast<char>(value);
    }
    return bytes;
}

/// Like `substr`, but empty past the end.
[[nodiscard]] inline std::string_view slice(std::string_view bytes, std::size_t at,
                                            std::size_t size = std::string_view::npos) {
    return bytes.substr(std::min(at, bytes.size()), size);
}

/// Item `index` of an array that need not be aligned.
template <typename Item>
[[nodiscard]] Item load(const void* items, std::size_t index = 0) {
    Item value{};
    std::memcpy(&value, static_cast<const char*>(items) + index * sizeof value, sizeof value);
    return value;
}

template <typename Item>
void store(void* items, std::size_t index, Item value) {
    std::memcpy(static_cast<char*>(items) + index * sizeof value, &value, sizeof value);
}

/// Calls `work` with a zero of the unsigned type of 1, 2, 4 or 8 bytes.
template <typename Work>
void with_word(std::size_t bytes, const Work& work) {
    bytes == 1   ? work(std::uint8_t{})
    : bytes == 2 ? work(std::uint16_t{})
    : bytes == 4 ? work(std::uint32_t{})
                 : work(std::uint64_t{});
}

[[nodiscard]] inline bool contains(std::string_view bytes, std::string_view part) {
    return bytes.find(part) != std::string_view::npos;
}

[[nodiscard]] std::string utf8_of_latin1(std::string_view latin1);

/// Reverses the bytes of each sample.
void swap_bytes(void* samples, std::size_t bytes, std::size_t sample_size);

/// As a zlib stream, at a level from 1 to 9.
[[nodiscard]] std::string deflated(std::string_view bytes, int level);
/// Nothing if the zlib stream is damaged, or holds more than `longest` bytes.
[[nodiscard]] std::optional<std::string> inflated(std::string_view stream, std::size_t longest);

}  // namespace halation::io

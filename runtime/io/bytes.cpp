#include "io/bytes.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <new>

namespace halation::io {

std::string utf8_of_latin1(std::string_view latin1) {
    std::string text;
    for (const unsigned char letter : latin1) {
        text +=
            letter < 0x80 ? integer_bytes(letter, 1) : integer_bytes(0xC080U | letter >> 6U << 8U | (letter & 63U), 2);
    }
    return text;
}

void swap_bytes(void* samples, std::size_t bytes, std::size_t sample_size) {
    auto* const first = static_cast<std::byte*>(samples);
    for (std::size_t at = 0; sample_size == 2 && at < bytes; at += 2) {
        std::swap(first[at], first[at + 1]);
    }
    for (std::size_t at = 0; sample_size > 2 && at < bytes; at += sample_size) {
        std::reverse(first + at, first + at + sample_size);
    }
}

std::string deflated(std::string_view bytes, int level) {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
        libdeflate_alloc_compressor(level), libdeflate_free_compressor);
    if (!compressor) {
        throw std::bad_alloc();
    }
    std::string stream(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()), '\0');
    stream.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), stream.data(), stream.size()));
    return stream;
}

std::optional<std::string> inflated(std::string_view stream, std::size_t longest) {
    for (std::size_t room = 4 * stream.size() + 1024;; room *= 8) {
        std::string bytes(std::min(room, longest), '\0');
        uLongf size = bytes.size();
        const int status = uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                                      reinterpret_cast<const Bytef*>(stream.data()), stream.size());
        if (status == Z_OK) {
            bytes.resize(size);
            return bytes;
        }
        if (status != Z_BUF_ERROR || room >= longest) {
            return std::nullopt;
        }
    }
}

}  // namespace halation::io

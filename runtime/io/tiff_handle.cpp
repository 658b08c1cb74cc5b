#include "io/tiff_handle.h"

#include <unistd.h>

#include <array>
#include <string_view>
#include <utility>

namespace halation::io {
namespace {

thread_local std::string first_error;

void remember(const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    if (first_error.empty()) {
        first_error = text.data();
    }
}

void remember_damage(const char* module, const char* format, va_list arguments) {
    const std::string_view source = module != nullptr ? module : "";
    if (source == "JPEGLib" || source.starts_with("Fax")) {
        remember(module, format, arguments);
    }
}

}  // namespace

Tiff open_tiff_stream(std::FILE* stream, const char* mode) {
    [[maybe_unused]] static const auto handlers_before =
        std::pair(TIFFSetErrorHandler(remember), TIFFSetWarningHandler(remember_damage));
    first_error.clear();
    lseek(fileno(stream), 0, SEEK_SET);
    return Tiff(TIFFFdOpen(fileno(stream), "TIFF", mode));
}

std::string take_tiff_error() {
    return std::exchange(first_error, {});
}

}  // namespace halation::io

#include "io/formats/tiff_handle.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace halation::io {
namespace {

/// Returning 1 keeps the message from libtiff's global handlers.
int remember(TIFF* /*tiff*/, void* first_error, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    if (auto& error = *static_cast<std::string*>(first_error); error.empty()) {
        error = text.data();
        std::ranges::replace(error, '\n', ' ');
    }
    return 1;
}

int remember_damage(TIFF* tiff, void* first_error, const char* module, const char* format, va_list arguments) {
    const std::string_view source = module != nullptr ? module : "";
    return source == "JPEGLib" || source.starts_with("Fax") || source == "PackBitsDecode"
               ? remember(tiff, first_error, module, format, arguments)
               : 1;
}

}  // namespace

TiffHandle::TiffHandle(const InputFile& input, std::string header) : file(input), header_(std::move(header)) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (!options) {
        throw std::bad_alloc();
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), remember, &first_error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), remember_damage, &first_error_);
    const auto read = [](thandle_t handle, void* to, tmsize_t bytes) -> tmsize_t {
        auto& self = *static_cast<TiffHandle*>(handle);
        const ssize_t count =
            std::max<ssize_t>(0, pread(fileno(self.file.stream()), to, bytes, static_cast<off_t>(self.position_)));
        if (self.position_ < self.header_.size()) {
            self.header_.copy(static_cast<char*>(to), count, self.position_);
        }
        self.position_ += count;
        return count;
    };
    const auto seek = [](thandle_t handle, toff_t offset, int whence) -> toff_t {
        auto& self = *static_cast<TiffHandle*>(handle);
        return self.position_ = offset + (whence == SEEK_CUR   ? self.position_
                                          : whence == SEEK_END ? self.file.size()
                                                               : 0);
    };
    const auto size = [](thandle_t handle) -> toff_t { return static_cast<TiffHandle*>(handle)->file.size(); };
    // "m" keeps the file out of memory, and "c" leaves its strips as they are.
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "rmc", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; }, size, nullptr, nullptr, options.get()));
    // Where libtiff could open the directory, its complaints were about tags that the pixels do not need.
    if (tiff_) {
        first_error_.clear();
    }
    require(tiff_ != nullptr);
}

void TiffHandle::require(bool succeeded) const {
    if (!succeeded || !first_error_.empty()) {
        file.fail("damaged TIFF: " + (first_error_.empty() ? "the pixels cannot be decoded" : first_error_));
    }
}

}  // namespace halation::io

#pragma once

#include <tiffio.h>

#include <memory>
#include <string>

#include "io/files.h"

namespace halation::io {

/// libtiff's view of one directory of a file. It has its own position and its own message handlers, so that pages can
/// be decoded side by side and the host program's use of libtiff is left alone.
class TiffHandle {
public:
    /// `header` stands in for the start of the file, and names the directory as the first.
    TiffHandle(const InputFile& input, std::string header);
    TiffHandle(const TiffHandle&) = delete;
    TiffHandle& operator=(const TiffHandle&) = delete;
    ~TiffHandle() = default;

    [[nodiscard]] TIFF* get() const { return tiff_.get(); }
    template <typename Value>
    [[nodiscard]] Value field(std::uint32_t tag) const {
        Value value{};
        TIFFGetFieldDefaulted(get(), tag, &value);
        return value;
    }
    /// Also fails if libtiff has reported an error, or a codec has warned that it made up pixels.
    void require(bool succeeded) const;

    const InputFile& file;

private:
    std::string header_;
    std::uint64_t position_ = 0;
    std::string first_error_;
    std::unique_ptr<TIFF, decltype(&TIFFCleanup)> tiff_{nullptr, TIFFCleanup};
};

}  // namespace halation::io

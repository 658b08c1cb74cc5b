#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "halation/image.h"
#include "halation/kernel.h"

/// Image files. Link `Halation::io`. The path "-" is standard input or output.
namespace halation::io {

/// `csv` is only written: a line for each row, with the samples of each pixel in turn.
enum class Format { png, jpeg, tiff, pnm, pfm, npy, webp, csv };

/// Pixels per inch.
struct Resolution {
    double x = 72;
    double y = 72;
    bool operator==(const Resolution&) const = default;
};

struct Metadata {
    std::vector<std::uint8_t> icc_profile = {};
    std::vector<std::uint8_t> exif = {};  ///< From its TIFF header ("II" or "MM") on.
    std::optional<Resolution> resolution = {};
    bool operator==(const Metadata&) const = default;
};

struct ImageFile {
    Image image;  ///< Upright, as grey or RGB, with or without straight alpha.
    Metadata metadata;
};

struct WriteOptions {
    std::optional<Format> format = {};    ///< Default: what the path's extension says.
    int quality = 90;                     ///< For JPEG and WebP, 1 to 100.
    std::optional<int> compression = {};  ///< For PNG (default 1) and TIFF (default 0): 0 for none, up to 9.
    int threads = 0;                      ///< 0: as many as this process may use. The bytes do not depend on it.
};

/// Recognises the format by content, and reads the first page. `read_pages` also reports what it converts.
[[nodiscard]] ImageFile read(const std::filesystem::path& path);

/// The file appears whole or not at all. Throws when the format cannot hold the image's type or channels. The
/// metadata is stored as it is given, with any location in it.
void write(const std::filesystem::path& path, ConstImageView image, const Metadata& metadata = {},
           const WriteOptions& options = {});

/// As `parse_kernel`, but `text` may also name a file: text, a 2-D `.npy`, or a grey image as a point-spread function.
[[nodiscard]] Kernel load_kernel(std::string_view text);

}  // namespace halation::io

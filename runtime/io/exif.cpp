#include "io/codec.h"

namespace halation::io {
namespace {

/// The first directory of an EXIF block, which may be damaged in any way.
class Directory {
public:
    explicit Directory(const std::vector<std::uint8_t>& exif) : exif_(exif) {}

    [[nodiscard]] bool is_little_endian() const { return !exif_.empty() && exif_[0] == 'I'; }

    /// 0 past the end.
    [[nodiscard]] std::uint64_t number(std::uint64_t at, std::size_t size) const {
        std::uint64_t value = 0;
        for (std::size_t index = 0; at + size <= exif_.size() && index < size; ++index) {
            value = value << 8U | exif_[at + (is_little_endian() ? size - 1 - index : index)];
        }
        return value;
    }

    /// Where the tag's value, or the offset of its value, stands; past the end if there is no such tag.
    [[nodiscard]] std::uint64_t find(std::uint64_t tag) const {
        const std::uint64_t start = number(4, 4);
        for (std::uint64_t index = 0; index < number(start, 2) && 12 * index < exif_.size(); ++index) {
            if (const std::uint64_t entry = start + 2 + 12 * index; number(entry, 2) == tag) {
                return entry + 8;
            }
        }
        return exif_.size() + 8;
    }

    /// 0 if it is missing.
    [[nodiscard]] double rational(std::uint64_t tag) const {
        const std::uint64_t at = number(find(tag), 4);
        return at == 0 || number(at + 4, 4) == 0
                   ? 0
                   : static_cast<double>(number(at, 4)) / static_cast<double>(number(at + 4, 4));
    }

private:
    const std::vector<std::uint8_t>& exif_;
};

constexpr std::uint64_t orientation_tag = 0x112;
constexpr std::uint64_t x_resolution_tag = 0x11A;
constexpr std::uint64_t y_resolution_tag = 0x11B;
constexpr std::uint64_t resolution_unit_tag = 0x128;

}  // namespace

int take_orientation(std::vector<std::uint8_t>& exif) {
    const Directory directory(exif);
    const std::uint64_t at = directory.find(orientation_tag);
    constexpr std::uint64_t long_type = 4;
    const std::size_t size = directory.number(at - 6, 2) == long_type ? 4 : 2;
    const std::uint64_t value = directory.number(at, size);
    if (value < 2 || value > 8) {
        return 1;
    }
    exif[at + (directory.is_little_endian() ? 0 : size - 1)] = 1;
    return static_cast<int>(value);
}

std::optional<Resolution> exif_resolution(const std::vector<std::uint8_t>& exif) {
    const Directory directory(exif);
    constexpr std::uint64_t no_unit = 1, centimetre = 3;
    const std::uint64_t unit = directory.number(directory.find(resolution_unit_tag), 2);
    const double per_inch = unit == centimetre ? 2.54 : 1;
    const Resolution resolution{directory.rational(x_resolution_tag) * per_inch,
                                directory.rational(y_resolution_tag) * per_inch};
    return unit != no_unit && resolution.x > 0 && resolution.y > 0 ? std::optional(resolution) : std::nullopt;
}

}  // namespace halation::io

// Photoshop's image resource blocks, which carry IPTC in JPEG. A block is "8BIM", a 16-bit number, a name with its
// length in front, a 32-bit size and the data. The name and the data are each padded to an even length.
#include <algorithm>
#include <utility>

#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/location.h"

namespace halation::io {
namespace {

constexpr std::uint64_t iptc_resource = 1028;

std::string padded(std::string_view block) {
    return std::string(block) + std::string(block.size() % 2, '\0');
}

/// Returns the blocks that `keeps` wants, by their number and their data, and leaves in `bytes` what follows the last
/// sound block.
std::string take_resources(std::string_view& bytes, const std::function<bool(std::uint64_t, std::string_view)>& keeps) {
    std::string kept;
    while (bytes.starts_with("8BIM")) {
        const std::size_t size_at = 6 + (integer_at(bytes, 6, 1) + 2) / 2 * 2;
        const std::size_t size = integer_at(bytes, size_at, 4), end = size_at + 4 + size;
        if (end > bytes.size()) {
            break;
        }
        if (keeps(integer_at(bytes, 4, 2), bytes.substr(size_at + 4, size))) {
            kept += padded(bytes.substr(0, end));
        }
        bytes = slice(bytes, end + size % 2);
    }
    return kept;
}

/// Takes IPTC's datasets from the front of `bytes` as long as they are sound, and returns those that are not among
/// `unwanted`. A dataset is 0x1C, a record, a number and a 16-bit size. With its top bit set, that is the length of the
/// size. In `unwanted`, the record and the number are the two bytes of one value.
std::string take_datasets_but(std::string_view& bytes, std::initializer_list<std::uint64_t> unwanted) {
    constexpr std::uint64_t is_extended = 0x8000;
    std::string kept;
    while (bytes.starts_with('\x1C')) {
        const std::uint64_t dataset = integer_at(bytes, 1, 2), size = integer_at(bytes, 3, 2);
        const std::size_t size_bytes = size >= is_extended ? std::min<std::size_t>(size - is_extended, 4) : 0;
        const std::size_t length = 5 + size_bytes + (size >= is_extended ? integer_at(bytes, 5, size_bytes) : size);
        if (std::ranges::count(unwanted, dataset) != 0) {
            bytes = slice(bytes, length);
        } else if (length <= bytes.size()) {
            kept += bytes.substr(0, length);
            bytes.remove_prefix(length);
        } else {
            break;
        }
    }
    return kept;
}

}  // namespace

void read_photoshop_resources(Annotations& annotations, std::string_view resources) {
    // Two kinds of thumbnail, and copies of the profile, of EXIF (twice) and of XMP, which may hold thumbnails too.
    constexpr std::array<std::uint64_t, 6> removed = {1033, 1036, 1039, 1058, 1059, 1060};
    annotations.photoshop += take_resources(resources, [&](std::uint64_t number, std::string_view data) {
        if (number == iptc_resource) {
            annotations.iptc = data;
        }
        return number != iptc_resource && std::ranges::count(removed, number) == 0;
    });
    if (resources.find_first_not_of('\0') != std::string_view::npos) {
        annotations.left_out.emplace_back("damaged Photoshop resources");
    }
}

std::string take_photoshop_resources(Annotations& annotations) {
    std::string resources;
    if (!annotations.iptc.empty()) {
        resources = padded("8BIM" + integer_bytes(iptc_resource, 2) + integer_bytes(0, 2) +
                           integer_bytes(annotations.iptc.size(), 4) + annotations.iptc);
    }
    annotations.iptc.clear();
    return resources + std::exchange(annotations.photoshop, {});
}

void remove_iptc_previews(std::string& iptc) {
    std::string_view rest = iptc;
    // The preview's format, its version and its data.
    const std::string kept = take_datasets_but(rest, {0x200 + 200, 0x200 + 201, 0x200 + 202});
    iptc = kept + std::string(rest.find_first_not_of('\0') == std::string_view::npos ? "" : rest);
}

bool remove_iptc_location(Annotations& annotations) {
    std::string_view rest = annotations.iptc;
    // The code and the name of the place that is shown, then city, sublocation, state, country code and country.
    std::string kept =
        take_datasets_but(rest, {0x200 + 26, 0x200 + 27, 0x200 + 90, 0x200 + 92, 0x200 + 95, 0x200 + 100, 0x200 + 101});
    const bool may_hide_datasets = contains(rest, "\x1C");
    if (!may_hide_datasets) {
        kept += rest;
    }
    if (kept.size() == annotations.iptc.size()) {
        return false;
    }
    if (may_hide_datasets) {
        annotations.left_out.emplace_back("damaged IPTC");
    }
    annotations.iptc = kept;
    // A digest of the old datasets would tell readers that the new ones overrule the XMP.
    constexpr std::uint64_t iptc_digest = 1061;
    std::string_view blocks = annotations.photoshop;
    annotations.photoshop =
        take_resources(blocks, [](std::uint64_t number, std::string_view) { return number != iptc_digest; });
    return true;
}

void correct_photoshop_resources(Annotations& annotations, const Change& change) {
    constexpr std::uint64_t resolution = 1005, guides = 1032, slices = 1050, first_path = 2000, last_path = 2999;
    std::string_view blocks = annotations.photoshop;
    annotations.photoshop = take_resources(blocks, [&](std::uint64_t number, std::string_view /*data*/) {
        // A path's points are fractions of the width and height.
        const bool is_outdated_path = number >= first_path && number <= last_path && !change.keeps_frame();
        if (is_outdated_path || number == guides || number == slices) {
            annotations.left_out.emplace_back(is_outdated_path ? "Photoshop paths" : "Photoshop guides and slices");
            return false;
        }
        return number != resolution;
    });
}

}  // namespace halation::io

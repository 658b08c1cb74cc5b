// The GPS directory and its values are overwritten in place, because a maker note may point anywhere into the block.
// That is safe only where the block is sound and the position shares no bytes with other fields. So the result is
// compared with the fields that should be left, and if it differs, the block is laid out anew from those.
#include <tiffio.h>

#include <algorithm>

#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/location.h"

namespace halation::io {
namespace {

using namespace std::string_view_literals;

/// An entry is a tag, a type, a count, and either the values or where they are.
constexpr std::size_t exif_entry_bytes = 12;

/// The bytes of an EXIF block, whose offsets and counts may point anywhere.
struct ExifBytes {
    std::string& bytes;
    bool is_big_endian = bytes.starts_with("MM");

    [[nodiscard]] std::uint64_t number(std::uint64_t at, std::size_t size) const {
        return integer_at(bytes, at, size, is_big_endian);
    }

    /// The positions of those entries of a directory that lie within the block.
    [[nodiscard]] std::vector<std::uint64_t> entries(std::uint64_t directory) const {
        std::vector<std::uint64_t> positions;
        for (std::uint64_t at = directory + 2;
             directory >= 8 && positions.size() < number(directory, 2) && at + exif_entry_bytes <= bytes.size();
             at += exif_entry_bytes) {
            positions.push_back(at);
        }
        return positions;
    }

    void zero(std::uint64_t at, std::uint64_t size) const {
        if (at < bytes.size()) {
            std::fill_n(&bytes[at], std::min(size, bytes.size() - at), '\0');
        }
    }

    /// Returns whether it held more than its version, which is all that a camera without a fix writes.
    [[nodiscard]] bool zero_gps_directory(std::uint64_t directory) const {
        const std::vector<std::uint64_t> all = entries(directory);
        bool has_position = false;
        for (const std::uint64_t entry : all) {
            has_position |= number(entry, 2) != GPSTAG_VERSIONID;
            const std::uint64_t type = number(entry + 2, 2);
            const std::uint64_t size =
                number(entry + 4, 4) * (type <= TIFF_IFD8 ? TIFFDataWidth(static_cast<TIFFDataType>(type)) : 0);
            zero(number(entry + 8, 4), size > 4 ? size : 0);
        }
        zero(directory, all.empty() ? 0 : 2 + all.size() * exif_entry_bytes);
        return has_position;
    }

    /// Zeroes the GPS directory that this one points to, and takes out the entry that does. Returns whether there was
    /// a position.
    [[nodiscard]] bool erase_gps_below(std::uint64_t directory) const {
        const std::vector<std::uint64_t> all = entries(directory);
        const auto pointer =
            std::ranges::find_if(all, [&](std::uint64_t entry) { return number(entry, 2) == TIFFTAG_GPSIFD; });
        if (pointer == all.end()) {
            return false;
        }
        const bool has_position = zero_gps_directory(number(*pointer + 8, 4));
        // The later entries move down, and so does the pointer to the next directory, which follows them.
        const std::uint64_t end = std::min(all.back() + exif_entry_bytes + 4, bytes.size());
        bytes.insert(end, exif_entry_bytes, '\0').erase(*pointer, exif_entry_bytes);
        bytes.replace(directory, 2, integer_bytes(all.size() - 1, 2, is_big_endian));
        return has_position;
    }

    /// The pointer belongs into the first directory, but some programs put it into the EXIF directory.
    [[nodiscard]] bool erase_gps() const {
        const std::uint64_t first = number(4, 4);
        const std::vector<std::uint64_t> all = entries(first);
        const auto camera =
            std::ranges::find_if(all, [&](std::uint64_t entry) { return number(entry, 2) == TIFFTAG_EXIFIFD; });
        const bool is_in_camera = camera != all.end() && erase_gps_below(number(*camera + 8, 4));
        return erase_gps_below(first) || is_in_camera;
    }
};

/// Cameras of these makes look up the names of places, and store them in their maker notes, which are directories.
bool erase_places_in_maker_note(std::string& exif, const Field& note) {
    const bool is_nikon = note.bytes.starts_with("Nikon\0\2"sv), is_leica = note.bytes.starts_with("LEICA\0\0\0"sv);
    if (!is_nikon && !is_leica && !note.bytes.starts_with("Panasonic\0"sv)) {
        return false;
    }
    // Nikon's has a TIFF header of its own, from which its offsets count. Leica's is Panasonic's with a shorter name.
    const std::uint64_t base = is_nikon ? note.position + 10 : 0;
    const TagReader reader(slice(exif, base));
    const Directory directory =
        reader.read(is_nikon ? reader.first() : note.position + (is_leica ? 8 : 12)).value_or(Directory{});
    // Nikon's LocationInfo, or Panasonic's Location, Country, State, City, Landmark and City2.
    const std::vector<int> tags = is_nikon ? std::vector{0x39} : std::vector{0x67, 0x69, 0x6B, 0x6D, 0x6F, 0x80};
    bool found = false;
    for (const int tag : tags) {
        // Without a fix, the names are empty or "---".
        if (const std::string name = directory.bytes(tag); name.find_first_not_of("\0- "sv) != std::string::npos) {
            ExifBytes{exif}.zero(base + directory.fields.at(tag).position, name.size());
            found = true;
        }
    }
    return found;
}

/// EXIF that was made from a TIFF's tags may have XMP, IPTC and Photoshop's resources among its fields.
bool remove_nested_location(int tag, Field& field, bool is_big_endian) {
    Annotations nested;
    if (tag == TIFFTAG_XMLPACKET) {
        nested.xmp = field.text();
    } else if (tag == TIFFTAG_RICHTIFFIPTC) {
        nested.iptc = field.stored_bytes(is_big_endian);
    } else if (tag == TIFFTAG_PHOTOSHOP) {
        read_photoshop_resources(nested, field.bytes);
    } else {
        return false;
    }
    // Reading the resources has left out the copies of EXIF and XMP among them.
    const bool had_copies =
        tag == TIFFTAG_PHOTOSHOP && (contains(field.bytes, "8BIM\x04\x22") || contains(field.bytes, "8BIM\x04\x23") ||
                                     contains(field.bytes, "8BIM\x04\x24"));
    if (!remove_xmp_location(nested) && !remove_iptc_location(nested) && !had_copies) {
        return false;
    }
    field = {TIFF_UNDEFINED, tag == TIFFTAG_PHOTOSHOP ? take_photoshop_resources(nested) : nested.xmp + nested.iptc};
    return true;
}

/// Returns whether there was a location.
bool prune_location(Directory& directory, bool is_big_endian) {
    bool found = false;
    std::erase_if(directory.children, [&](const Directory& child) {
        const bool is_gps = child.tag == TIFFTAG_GPSIFD;
        found |= is_gps && child.fields.size() > (child.has(GPSTAG_VERSIONID) ? 1 : 0);
        return is_gps;
    });
    for (Directory& child : directory.children) {
        found |= prune_location(child, is_big_endian);
    }
    for (auto& [tag, field] : directory.fields) {
        found |= remove_nested_location(tag, field, is_big_endian);
    }
    return found;
}

}  // namespace

bool remove_exif_location(Annotations& annotations) {
    std::string& exif = annotations.exif;
    const TagReader reader(exif);
    const std::optional<Directory> first = reader.read(reader.first());
    if (!first) {
        // A TIFF header alone has 8 bytes.
        const bool may_hold_location = exif.size() > 8;
        if (may_hold_location) {
            exif.clear();
            annotations.left_out.emplace_back("damaged EXIF");
        }
        return may_hold_location;
    }
    bool has_place_names = false;
    for (const Directory& child : first->children) {
        has_place_names |=
            child.has(EXIFTAG_MAKERNOTE) && erase_places_in_maker_note(exif, child.fields.at(EXIFTAG_MAKERNOTE));
    }
    const bool is_big_endian = reader.layout().is_big_endian;
    Directory wanted = has_place_names ? exif_directory(exif) : *first;
    std::string edited = exif;
    const bool has_position = ExifBytes{edited}.erase_gps();
    const bool may_hide_position = first->is_damaged && contains(exif, integer_bytes(TIFFTAG_GPSIFD, 2, is_big_endian));
    if (!prune_location(wanted, is_big_endian) && !has_position && !may_hide_position) {
        return has_place_names;
    }
    if (first->is_damaged) {
        annotations.left_out.emplace_back("damaged EXIF tags");
    }
    const std::string anew = exif_block(wanted, is_big_endian);
    if (wanted.fields.empty() && wanted.children.empty()) {
        exif.clear();
    } else {
        exif = !first->is_damaged && exif_block(exif_directory(edited), is_big_endian) == anew ? edited : anew;
    }
    return true;
}

}  // namespace halation::io

// The GPS directory and its values are overwritten in place, because a maker note may point anywhere into the block.
// That is safe only where the block is sound and the position shares no bytes with other fields. So the result is
// compared with the fields that should be left, and if it differs, the block is laid out anew from those.
#include <algorithm>

#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/location.h"

namespace halation::io {
namespace {

using namespace std::string_view_literals;

/// In a block that is not damaged, zeroes each GPS directory below `parent`, and takes out the entry that points to it.
/// That belongs into the first directory, but some programs put it into the EXIF directory.
void erase_gps(std::string& exif, const Directory& parent) {
    // A directory is a count of 2 bytes, its entries, and the pointer to the next.
    constexpr std::size_t entry_bytes = 12;
    const auto entries = [](const Directory& of) { return (of.next_position - of.position - 2) / entry_bytes; };
    for (const Directory& child : parent.children) {
        erase_gps(exif, child);
        // The values of a repeated tag were not read, so such a directory is left to be laid out anew.
        if (child.tag != TIFFTAG_GPSIFD || child.fields.size() != entries(child)) {
            continue;
        }
        for (const auto& [tag, field] : child.fields) {
            std::fill_n(&exif[field.position], field.bytes.size(), '\0');
        }
        std::fill_n(&exif[child.position], child.next_position - child.position, '\0');
        // The later entries move down, and so does the pointer to the next directory.
        exif.insert(std::min(parent.next_position + 4, exif.size()), entry_bytes, '\0');
        exif.erase(child.entry_position, entry_bytes);
        exif.replace(parent.position, 2, integer_bytes(entries(parent) - 1, 2, exif.starts_with("MM")));
    }
}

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
            std::fill_n(&exif[base + directory.at(tag).position], name.size(), '\0');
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
        has_place_names |= erase_places_in_maker_note(exif, child.at(EXIFTAG_MAKERNOTE));
    }
    const bool is_big_endian = reader.layout().is_big_endian;
    Directory wanted = has_place_names ? exif_directory(exif) : *first;
    const bool may_hide_position = first->is_damaged && contains(exif, integer_bytes(TIFFTAG_GPSIFD, 2, is_big_endian));
    if (!prune_location(wanted, is_big_endian) && !may_hide_position) {
        return has_place_names;
    }
    std::string edited = exif;
    if (first->is_damaged) {
        annotations.left_out.emplace_back("damaged EXIF tags");
    } else {
        erase_gps(edited, *first);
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

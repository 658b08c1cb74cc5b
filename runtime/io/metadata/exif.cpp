// An EXIF block is edited in place and never laid out anew, because a maker note may point anywhere into it.
#include <algorithm>
#include <cmath>

#include "io/bytes.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

/// Overwrites a field's values with as many others, if its type holds them.
void overwrite(std::string& exif, const Directory& directory, int tag, const std::vector<double>& values) {
    const Field& old = directory.at(tag);
    if (old.type != TIFF_SHORT && old.type != TIFF_LONG && old.type != TIFF_RATIONAL) {
        return;
    }
    const std::string bytes = Field::of(old.type, values).stored_bytes(exif.starts_with("MM"));
    if (bytes.size() <= old.bytes.size()) {
        exif.replace(old.position, bytes.size(), bytes);
    }
}

/// Zeroes a range, or cuts it off if it ends the block.
void erase(std::string& exif, std::uint64_t at, std::uint64_t size) {
    if (at >= 8 && at < exif.size()) {
        size < exif.size() - at ? exif.replace(at, size, size, '\0') : exif.erase(at);
    }
}

/// The length of the JPEG stream that `bytes` start with, or 0. One that is cut off reaches to the end.
std::size_t jpeg_length(std::string_view bytes) {
    constexpr std::uint64_t first_marker = 0xFFC0, start_of_scan = 0xFFDA;
    for (std::size_t at = 2; integer_at(bytes, at, 2) >= first_marker; at += 2 + integer_at(bytes, at + 2, 2)) {
        if (integer_at(bytes, at, 2) == start_of_scan) {
            return std::min(bytes.find("\xFF\xD9", at), bytes.size() - 2) + 2;
        }
    }
    return 0;
}

/// Scales a pair of fields that count pixels to a length.
void correct_density(std::string& exif, const Directory& directory, int x_tag, int y_tag, const Placement& place) {
    const std::vector<double> x = directory.numbers(x_tag), y = directory.numbers(y_tag);
    if (!x.empty() && !y.empty() && x[0] > 0 && y[0] > 0 && std::max(x[0], y[0]) < 0x1p32) {
        overwrite(exif, directory, place.is_transposed ? y_tag : x_tag, {x[0] / std::abs(place.step_x)});
        overwrite(exif, directory, place.is_transposed ? x_tag : y_tag, {y[0] / std::abs(place.step_y)});
    }
}

/// A point, which may be followed by a circle's diameter or by a rectangle's width and height.
void correct_subject(std::string& exif, const Directory& directory, int tag, const Change& change) {
    std::vector<double> area = directory.numbers(tag);
    const Placement& place = change.placement;
    if (area.size() < 2 || area.size() > 4) {
        return;
    }
    std::tie(area[0], area[1]) = place.between_centres().moved(area[0], area[1]);
    for (std::size_t index = 2; index < area.size(); ++index) {
        area[index] /= std::abs(index == 2 ? place.step_x : place.step_y);
    }
    if (place.is_transposed && area.size() == 4) {
        std::swap(area[2], area[3]);
    }
    for (double& value : area) {
        value = value > 0 ? std::min(std::round(value), 65535.0) : 0;
    }
    overwrite(exif, directory, tag, area);
}

}  // namespace

Directory exif_directory(std::string_view exif) {
    const TagReader reader(exif);
    return reader.read(reader.first()).value_or(Directory{});
}

const Field* place_maker_note(Directory& directory) {
    constexpr std::uint64_t longest_header = 16, near_the_start = 1 << 15;
    for (Directory& child : directory.children) {
        const auto note = child.fields.find(EXIFTAG_MAKERNOTE);
        if (note != child.fields.end() && note->second.bytes.size() > 8 && note->second.position >= longest_header &&
            note->second.position < near_the_start) {
            note->second.is_placed = true;
            return &note->second;
        }
    }
    return nullptr;
}

std::string exif_block(Directory directory, bool is_big_endian) {
    const TagLayout layout{is_big_endian};
    std::string start = layout.header(0);
    if (const Field* note = place_maker_note(directory)) {
        start.resize(note->position);
        start += note->stored_bytes(is_big_endian);
        start.resize(start.size() + start.size() % 2);
    }
    return layout.header(start.size()) + start.substr(8) + layout.encode(directory, start.size());
}

int take_orientation(std::string& exif) {
    const Directory directory = exif_directory(exif);
    const std::uint64_t orientation = directory.integer(TIFFTAG_ORIENTATION);
    if (orientation < 2 || orientation > 8) {
        return 1;
    }
    // A tag of an unusual type, which `overwrite` leaves, stays 0. Readers take that for upright too.
    const Field& tag = directory.fields.at(TIFFTAG_ORIENTATION);
    exif.replace(tag.position, tag.bytes.size(), tag.bytes.size(), '\0');
    overwrite(exif, directory, TIFFTAG_ORIENTATION, {1});
    return static_cast<int>(orientation);
}

void remove_exif_previews(std::string& exif) {
    const std::string original = exif;
    const TagReader reader(original);
    const Directory first = reader.read(reader.first()).value_or(Directory{});
    // The directories after the first describe thumbnails.
    constexpr int most_thumbnails = 8;
    std::optional<Directory> thumbnail = reader.read(first.next);
    for (int count = 0; thumbnail && count < most_thumbnails; ++count, thumbnail = reader.read(thumbnail->next)) {
        erase(exif, thumbnail->integer(TIFFTAG_JPEGIFOFFSET), thumbnail->integer(TIFFTAG_JPEGIFBYTECOUNT));
        // Once a directory is unlinked, nothing could find a GPS position below it.
        for (const Directory& child : thumbnail->children) {
            for (const auto& [tag, field] : child.fields) {
                erase(exif, field.position, child.tag == TIFFTAG_GPSIFD ? field.bytes.size() : 0);
            }
        }
        const std::vector<double> strips = thumbnail->numbers(TIFFTAG_STRIPOFFSETS);
        const std::vector<double> sizes = thumbnail->numbers(TIFFTAG_STRIPBYTECOUNTS);
        for (std::size_t strip = 0; strip < std::min(strips.size(), sizes.size()); ++strip) {
            if (strips[strip] > 0 && sizes[strip] > 0 && strips[strip] + sizes[strip] < 0x1p33) {
                erase(exif, static_cast<std::uint64_t>(strips[strip]), static_cast<std::uint64_t>(sizes[strip]));
            }
        }
    }
    if (first.next != 0 && first.next_position + 4 <= exif.size()) {
        exif.replace(first.next_position, 4, 4, '\0');
    }
    // Each maker has its own tag for a preview, but all of them store a JPEG stream.
    for (std::size_t at = 0; (at = exif.find("\xD8\xFF", at + 1)) != std::string::npos;) {
        const std::size_t length = jpeg_length(slice(exif, at - 1));
        exif.replace(at - 1, length, length, '\0');
    }
}

bool embeds_picture(std::string_view bytes) {
    const std::size_t jpeg = bytes.find("\xFF\xD8\xFF");
    return contains(bytes, "\x89PNG\r\n") || (jpeg != std::string_view::npos && jpeg_length(bytes.substr(jpeg)) > 0);
}

void correct_exif(std::string& exif, const Change& change) {
    const Directory first = exif_directory(exif);
    const double width = change.to.width, height = change.to.height;
    overwrite(exif, first, TIFFTAG_IMAGEWIDTH, {width});
    overwrite(exif, first, TIFFTAG_IMAGELENGTH, {height});
    correct_density(exif, first, TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, change.placement);
    for (const Directory& child : first.children) {
        overwrite(exif, child, EXIFTAG_PIXELXDIMENSION, {width});
        overwrite(exif, child, EXIFTAG_PIXELYDIMENSION, {height});
        correct_density(exif, child, EXIFTAG_FOCALPLANEXRESOLUTION, EXIFTAG_FOCALPLANEYRESOLUTION, change.placement);
        correct_subject(exif, child, EXIFTAG_SUBJECTAREA, change);
        correct_subject(exif, child, EXIFTAG_SUBJECTLOCATION, change);
    }
}

}  // namespace halation::io

#include "io/formats/png_chunks.h"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include <charconv>
#include <cmath>
#include <utility>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

/// No chunk is read, and none inflated, to more than this.
constexpr std::size_t longest_chunk = 1 << 26;
constexpr std::string_view xmp_keyword = "XML:com.adobe.xmp";
constexpr std::string_view raw_profile_keyword = "Raw profile type ";
constexpr double metres_per_inch = 0.0254;

std::uint32_t crc_of(std::string_view name, std::string_view data) {
    const auto add = [](std::uint32_t crc, std::string_view bytes) {
        return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    };
    return add(add(0, name), data);
}

/// Takes the bytes up to the next NUL, and that NUL.
std::string_view take_string(std::string_view& bytes) {
    const std::string_view text = bytes.substr(0, bytes.find('\0'));
    bytes = slice(bytes, text.size() + 1);
    return text;
}

std::optional<Text> text_in(const PngChunk& chunk) {
    std::string_view rest = chunk.data;
    const std::string keyword = utf8_of_latin1(take_string(rest));
    const bool is_utf8 = chunk.name == "iTXt";
    const bool is_deflated = chunk.name == "zTXt" || (is_utf8 && integer_at(rest, 0, 1) != 0);
    rest = slice(rest, is_utf8 ? 2 : is_deflated ? 1 : 0);
    if (is_utf8) {
        take_string(rest);  // The language.
        take_string(rest);  // The keyword in that language.
    }
    const std::optional<std::string> value = is_deflated ? inflated(rest, longest_chunk) : std::string(rest);
    return value ? std::optional(Text{keyword, is_utf8 ? *value : utf8_of_latin1(*value), chunk}) : std::nullopt;
}

void set_exif(Annotations& annotations, std::string_view block) {
    block = slice(block, block.starts_with("Exif") ? 6 : 0);
    if (!block.starts_with("II") && !block.starts_with("MM")) {
        annotations.left_out.emplace_back("damaged EXIF");
    } else if (annotations.exif.empty()) {
        annotations.exif = block;
    }
}

/// ImageMagick and GIMP store metadata, thumbnails included, as text: a name, a length, and lines of hex digits.
/// Returns whether it was of a known kind.
bool read_raw_profile(const Text& text, Annotations& annotations) {
    // The name has a line of its own, and may be several words, as ExifTool's "IPTC profile" is.
    const std::string_view lines = slice(text.value, text.value.starts_with('\n') ? 1 : 0);
    std::vector<std::string_view> words = split(slice(lines, lines.find('\n')), " \r\n");
    std::erase(words, "");
    std::string bytes;
    for (std::size_t word = 1; word < words.size(); ++word) {
        for (std::size_t at = 0; at + 1 < words[word].size(); at += 2) {
            unsigned value = 0;
            std::from_chars(&words[word][at], &words[word][at] + 2, value, 16);
            bytes += static_cast<char>(value);
        }
    }
    const std::string kind = lower_case(slice(text.keyword, raw_profile_keyword.size()));
    if (kind == "exif" || (kind == "app1" && bytes.starts_with("Exif"))) {
        set_exif(annotations, bytes);
    } else if (kind == "xmp" || bytes.starts_with("http://ns.adobe.com/xap/1.0/")) {
        // A copy of a JPEG's segment has the segment's name in front, which ends with a NUL.
        annotations.xmp = bytes.starts_with("http:") ? bytes.substr(bytes.find('\0') + 1) : bytes;
    } else if (bytes.starts_with("8BIM") || bytes.starts_with("Photoshop 3.0")) {
        read_photoshop_resources(annotations, slice(bytes, bytes.find("8BIM")));
    } else if (kind == "iptc") {
        annotations.iptc = bytes;
    } else {
        return embeds_picture(bytes);
    }
    return true;
}

std::string raw_profile(std::string_view kind, std::string_view bytes) {
    std::string text = fmt::format("{}{}{}\n{}\n{:8}", raw_profile_keyword, kind, '\0', kind, bytes.size());
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        text += fmt::format("{}{:02x}", at % 36 == 0 ? "\n" : "", static_cast<unsigned char>(bytes[at]));
    }
    return text + '\n';
}

/// Returns false if the chunk cannot be carried.
bool read_chunk(const PngChunk& chunk, bool keeps_samples, Annotations& annotations) {
    const auto is_among = [&](std::string_view chunk_names) { return contains(chunk_names, chunk.name); };
    std::string_view data = chunk.data;
    if (chunk.name == "iCCP") {
        take_string(data);
        annotations.icc_profile = inflated(slice(data, 1), longest_chunk).value_or("");
        return !annotations.icc_profile.empty();
    }
    if (chunk.name == "eXIf") {
        set_exif(annotations, data);
    } else if (chunk.name == "pHYs") {
        const bool is_metric = integer_at(data, 8, 1) == 1;
        const double scale = is_metric ? metres_per_inch : 1;
        annotations.density = Density::of(integer_at(data, 0, 4) * scale, integer_at(data, 4, 4) * scale,
                                          is_metric ? Density::Unit::inch : Density::Unit::none);
    } else if (is_among("tEXt zTXt iTXt")) {
        const std::optional<Text> text = text_in(chunk);
        if (text && text->keyword == xmp_keyword) {
            annotations.xmp = text->value;
        } else if (text && !(text->keyword.starts_with(raw_profile_keyword) && read_raw_profile(*text, annotations))) {
            annotations.texts.push_back(*text);
        }
        return text.has_value();
    } else if (is_among("gAMA cHRM sRGB cICP mDCV cLLI tIME oFFs sCAL sTER") ||
               (keeps_samples && is_among("bKGD sBIT pCAL")) ||
               // A last letter in lower case says that the chunk does not depend on the pixels.
               (chunk.name[3] >= 'a' && !embeds_picture(data))) {
        annotations.png_chunks.push_back(chunk);
    } else {
        return false;
    }
    return true;
}

PngChunkPlace chunk_at(const InputFile& file, std::uint64_t position) {
    const std::string head = file.peek(position, 8);
    return {head.size() == 8 ? head.substr(4) : "", position + 8, integer_at(head, 0, 4)};
}

}  // namespace

PngChunkPlace PngChunkPlace::first(const InputFile& file) {
    return chunk_at(file, png_file_signature.size());
}

PngChunkPlace PngChunkPlace::next(const InputFile& file) const {
    return chunk_at(file, end());
}

std::optional<std::string> read_png_chunk(const InputFile& file, const PngChunkPlace& place) {
    std::string data = file.peek(place.start, place.size);
    const bool is_intact = crc_of(place.name, data) == integer_at(file.peek(place.start + place.size, 4), 0, 4);
    return is_intact ? std::optional(std::move(data)) : std::nullopt;
}

bool read_png_chunks(const InputFile& file, bool keeps_samples, Annotations& annotations) {
    std::uint64_t frames = 0;
    bool is_animated = false, picture_is_a_frame = false, has_seen_pixels = false;
    std::size_t text_bytes = 0;
    PngChunkPlace place = PngChunkPlace::first(file);
    for (; !place.name.empty() && place.name != "IEND"; place = place.next(file)) {
        const std::string& name = place.name;
        has_seen_pixels |= name == "IDAT";
        is_animated |= name == "acTL" && !has_seen_pixels;
        picture_is_a_frame |= name == "fcTL" && !has_seen_pixels;
        frames += name == "fcTL" ? 1 : 0;
        const bool is_ancillary =
            std::ranges::all_of(name, [](char c) { return c >= 'A' && c <= 'z'; }) && name[0] >= 'a';
        if (!is_ancillary || contains("tRNS acTL fcTL fdAT", name)) {
            continue;
        }
        const std::optional<std::string> data =
            place.size <= longest_chunk ? read_png_chunk(file, place) : std::nullopt;
        const std::size_t texts = annotations.texts.size();
        if (!data) {
            annotations.left_out.push_back("damaged " + name + " chunk");
        } else if (text_bytes > longest_chunk || !read_chunk({name, *data}, keeps_samples, annotations)) {
            annotations.left_out.push_back(name == "iCCP" ? "damaged ICC profile" : name + " chunk");
        }
        text_bytes += annotations.texts.size() > texts ? annotations.texts.back().value.size() : 0;
    }
    return (!is_animated && frames > (picture_is_a_frame ? 1 : 0)) || file.peek(place.end(), 4) == "\x89PNG";
}

void write_png_chunks(OutputFile& file, Annotations& annotations) {
    const auto write_text = [&](std::string_view keyword, const std::string& utf8) {
        // After the keyword's NUL: not deflated, no method, no language and no translated keyword.
        file.write(png_chunk_bytes("iTXt", std::string(keyword) + std::string(5, '\0') + utf8));
    };
    if (const std::string profile = std::exchange(annotations.icc_profile, {}); !profile.empty()) {
        file.write(png_chunk_bytes("iCCP", "ICC profile" + std::string(2, '\0') + deflated(profile, 6)));
    }
    for (const PngChunk& chunk : std::exchange(annotations.png_chunks, {})) {
        file.write(png_chunk_bytes(chunk.name, chunk.data));
    }
    // Without a unit the chunk gives only the pixels' proportions, and not a TIFF's calibration.
    if (const std::optional<Density> density = annotations.density;
        density && (density->unit != Density::Unit::none || annotations.source != Format::tiff)) {
        const bool has_unit = density->unit != Density::Unit::none;
        const auto count = [&](double pixels) {
            return integer_bytes(std::lround(std::clamp(pixels / (has_unit ? metres_per_inch : 1), 1.0, 2e9)), 4);
        };
        file.write(png_chunk_bytes(
            "pHYs", count(density->per_inch().x) + count(density->per_inch().y) + (has_unit ? '\1' : '\0')));
        annotations.density.reset();
    }
    if (!annotations.exif.empty()) {
        file.write(png_chunk_bytes("eXIf", std::exchange(annotations.exif, {})));
    }
    if (!annotations.xmp.empty()) {
        write_text(xmp_keyword, std::exchange(annotations.xmp, {}));
    }
    if (const std::string resources = take_photoshop_resources(annotations); !resources.empty()) {
        file.write(png_chunk_bytes("tEXt", raw_profile("iptc", resources)));
    }
    for (const Text& text : std::exchange(annotations.texts, {})) {
        if (text.chunk) {
            file.write(png_chunk_bytes(text.chunk->name, text.chunk->data));
        } else {
            write_text(text.keyword, text.value.substr(0, text.value.find_last_not_of('\0') + 1));
        }
    }
}

std::string png_chunk_bytes(std::string_view name, std::string_view data) {
    return integer_bytes(data.size(), 4).append(name).append(data).append(integer_bytes(crc_of(name, data), 4));
}

}  // namespace halation::io

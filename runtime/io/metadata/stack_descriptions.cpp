// ImageJ, OME and tifffile each put a text into the first page's description that says how the pages make up a stack.
// Readers trust it over the pages, so it must follow every change of size, channels, type and page count.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/xml.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
}

/// Lines of `key=value`.
std::string corrected_imagej(std::string_view description, const Change& change) {
    const Placement& place = change.placement;
    std::map<std::string_view, double> origin = {{"xorigin", 0}, {"yorigin", 0}};
    std::string text;
    for (const std::string_view line : split(description, "\n")) {
        const std::string_view key = line.substr(0, line.find('='));
        const bool is_about_stack =
            is_one_of(key, {"images", "channels", "slices", "frames", "hyperstack", "mode", "loop"});
        const bool is_about_samples = is_one_of(key, {"min", "max", "cf", "c0", "c1", "c2", "c3", "c4", "vunit"});
        if (origin.contains(key) && change.moves_pixels()) {
            origin[key] = to_decimal(slice(line, key.size() + 1)).value_or(0);
        } else if (!line.empty() && !(is_about_stack && change.is_lone_page) &&
                   (!is_about_samples || change.keeps_units())) {
            text += fmt::format("{}\n", line);
        }
    }
    // The origin is the position, in pixels, at which calibrated coordinates are 0.
    const double x = (origin["xorigin"] - place.left) / place.step_x,
                 y = (origin["yorigin"] - place.top) / place.step_y;
    if (x != 0 || y != 0) {
        text += fmt::format("xorigin={}\nyorigin={}\n", place.is_transposed ? y : x, place.is_transposed ? x : y);
    }
    return text;
}

/// One tag holds pieces of data and the other their sizes. The first piece lists the kinds of the others: "IJIJ", and
/// then a four-letter name and a count for each kind.
void correct_imagej_data(Annotations& annotations, const Change& change) {
    Directory& tags = annotations.tiff_tags;
    const std::string data = tags.bytes(imagej_data_tag);
    const std::vector<double> sizes = tags.numbers(imagej_sizes_tag);
    if (sizes.empty() || tags.fields.at(imagej_sizes_tag).type != TIFF_LONG) {
        return;
    }
    const std::string_view list = slice(data, 0, static_cast<std::size_t>(sizes[0]));
    std::string kept_list(slice(list, 0, 4)), kept_data;
    std::vector<double> kept_sizes = {0};
    for (std::size_t entry = 4, piece = 1, at = list.size(); entry + 8 <= list.size(); entry += 8) {
        const std::string kind = integer_bytes(integer_at(list, entry, 4, annotations.tags_are_big_endian), 4);
        const bool is_outdated = (change.is_lone_page && is_one_of(kind, {"labl", "rang", "luts", "over"})) ||
                                 (change.moves_pixels() && is_one_of(kind, {"roi ", "over"})) ||
                                 (!change.keeps_units() && kind == "rang");
        const std::uint64_t count = integer_at(list, entry + 4, 4, annotations.tags_are_big_endian);
        for (const std::size_t end = std::min(piece + count, sizes.size()); piece < end; ++piece) {
            const auto size = static_cast<std::size_t>(sizes[piece]);
            if (!is_outdated) {
                kept_data += slice(data, at, size);
                kept_sizes.push_back(sizes[piece]);
            }
            at += size;
        }
        if (!is_outdated) {
            kept_list += list.substr(entry, 8);
        } else if (kind != "rang") {
            annotations.left_out.emplace_back(kind == "labl"   ? "ImageJ labels"
                                              : kind == "luts" ? "ImageJ display tables"
                                                               : "ImageJ selections");
        }
    }
    kept_sizes[0] = static_cast<double>(kept_list.size());
    tags.set(imagej_sizes_tag, TIFF_LONG, kept_sizes);
    tags.fields[imagej_data_tag] = {TIFF_BYTE, kept_list + kept_data};
    if (kept_sizes.size() == 1) {
        tags.fields.erase(imagej_sizes_tag);
        tags.fields.erase(imagej_data_tag);
    }
}

template <typename Value>
void set(pugi::xml_node element, const char* name, const Value& value) {
    (element.attribute(name).empty() ? element.append_attribute(name) : element.attribute(name))
        .set_value(fmt::format("{}", value).c_str());
}

std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) {
    std::vector<pugi::xml_node> found;
    std::ranges::copy_if(parent.children(), std::back_inserter(found), [&](pugi::xml_node child) {
        const std::string_view full = child.name();
        return full.substr(full.find(':') + 1) == name;
    });
    return found;
}

/// Leaves the description of one plane. Which channel it was, and when and where it was taken, is not worked out.
void reduce_to_one_plane(pugi::xml_node pixels, int samples) {
    for (const char* name : {"Channel", "TiffData", "Plane"}) {
        for (const pugi::xml_node& child : children(pixels, name)) {
            pixels.remove_child(child);
        }
    }
    const std::string_view full = pixels.name();
    const std::string prefix(full.substr(0, full.find(':') + 1));
    const pugi::xml_node channel = pixels.append_child((prefix + "Channel").c_str());
    set(channel, "ID", "Channel:0:0");
    set(channel, "SamplesPerPixel", samples);
    pixels.append_child((prefix + "TiffData").c_str());
    set(pixels, "SizeZ", 1);
    set(pixels, "SizeT", 1);
    set(pixels, "SizeC", samples);
}

void correct_ome_pixels(pugi::xml_node pixels, const Change& change) {
    const Placement& place = change.placement;
    if (change.moves_pixels()) {
        set(pixels, "SizeX", change.to.width);
        set(pixels, "SizeY", change.to.height);
        const double x = pixels.attribute("PhysicalSizeX").as_double() * std::abs(place.step_x);
        const double y = pixels.attribute("PhysicalSizeY").as_double() * std::abs(place.step_y);
        if (x > 0 && y > 0) {
            set(pixels, "PhysicalSizeX", place.is_transposed ? y : x);
            set(pixels, "PhysicalSizeY", place.is_transposed ? x : y);
        }
    }
    const NumberKind number = kind_of(change.to.type);
    const std::string type = number.letter == 'f'
                                 ? (number.bytes == 4 ? "float" : "double")
                                 : fmt::format("{}int{}", number.letter == 'u' ? "u" : "", 8 * number.bytes);
    if (type != pixels.attribute("Type").value()) {
        set(pixels, "Type", type);
        pixels.remove_attribute("SignificantBits");
    }
    if (change.from.channels != change.to.channels) {
        set(pixels, "SizeC",
            std::max(1, pixels.attribute("SizeC").as_int() / change.from.channels) * std::int64_t{change.to.channels});
        for (const pugi::xml_node& channel : children(pixels, "Channel")) {
            set(channel, "SamplesPerPixel", change.to.channels);
        }
    }
    // The TIFF says it too, and may have another byte order now.
    pixels.remove_attribute("BigEndian");
}

/// Empty if it cannot be corrected.
std::string corrected_ome(const std::string& description, const Change& change, std::vector<std::string>& left_out) {
    Xml ome(description);
    const std::vector<pugi::xml_node> images = ome.elements("Pixels");
    const bool are_alike = std::ranges::all_of(images, [&](pugi::xml_node pixels) {
        return pixels.attribute("SizeX").as_int() == change.from.width &&
               pixels.attribute("SizeY").as_int() == change.from.height;
    });
    if (!ome.is_sound() || images.empty()) {
        return description;
    }
    if ((change.moves_pixels() && !are_alike) || (change.is_lone_page && images.size() > 1)) {
        return "";
    }
    for (const pugi::xml_node& pixels : images) {
        correct_ome_pixels(pixels, change);
    }
    if (change.is_lone_page) {
        reduce_to_one_plane(images.front(), change.to.channels);
        left_out.emplace_back("OME channels and planes");
    }
    if (change.moves_pixels() && ome.remove_where("local-name()='ROI' or local-name()='ROIRef'")) {
        left_out.emplace_back("OME regions");
    }
    ome.remove_where("local-name()='Thumbnail'");
    // A plane names its file. A reader that followed the old name would show the unfiltered stack.
    const std::string own_id = ome.elements("OME").empty() ? "" : ome.elements("OME").front().attribute("UUID").value();
    for (const pugi::xml_node& id : ome.elements("UUID")) {
        if (id.text().get() == own_id && !change.file_name.empty()) {
            set(id, "FileName", change.file_name);
        }
    }
    return ome.text();
}

std::vector<double> shape_in(const nlohmann::ordered_json& description) {
    std::vector<double> shape;
    if (description.is_object() && description.contains("shape")) {
        for (const auto& side : description["shape"]) {
            shape.push_back(side.is_number_unsigned() ? side.get<double>() : 0);
        }
    }
    return shape;
}

nlohmann::ordered_json parsed(const std::string& description) {
    constexpr std::ptrdiff_t deepest = 64;  // The library writes nested values by recursion.
    return nlohmann::ordered_json::parse(
        description, [](int depth, auto, auto&) { return depth < deepest; }, false);
}

/// JSON with the shape of the whole array, whose last axes are those of a page.
std::string corrected_tifffile(const std::string& description, const Change& change) {
    nlohmann::ordered_json json = parsed(description);
    std::vector<double> outer = shape_in(json);
    if (outer.empty()) {
        return description;
    }
    const bool was_truncated = json.erase("truncated") != 0;
    const Shape &from = change.from, &to = change.to;
    if (!change.is_lone_page && from.width == to.width && from.height == to.height && from.channels == to.channels) {
        return was_truncated ? json.dump(-1, ' ', true) : description;
    }
    for (double samples = 1;
         !outer.empty() && samples < static_cast<double>(from.width) * from.height * from.channels;) {
        samples *= outer.back();
        outer.pop_back();
    }
    outer.resize(change.is_lone_page ? 0 : outer.size());
    std::vector<std::int64_t> shape(outer.size());
    std::ranges::transform(outer, shape.begin(), [](double side) { return std::llround(side); });
    const std::string_view page_axes = to.channels == 1 ? "YX" : change.is_planar ? "SYX" : "YXS";
    for (const char axis : page_axes) {
        shape.push_back(axis == 'Y' ? to.height : axis == 'X' ? to.width : to.channels);
    }
    json["shape"] = shape;
    if (json.contains("axes") && json["axes"].is_string()) {
        json["axes"] = json["axes"].get<std::string>().substr(0, outer.size()) + std::string(page_axes);
    }
    return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

StackDescription kind_of_description(std::string_view description) {
    return description.starts_with("ImageJ=") || description.starts_with("SCIFIO=") ? StackDescription::imagej
           : description.starts_with('<') && contains(description, "OME>")          ? StackDescription::ome
           : description.starts_with('{') && contains(description, "\"shape\":")    ? StackDescription::tifffile
                                                                                    : StackDescription::none;
}

std::uint64_t claimed_pages(const Directory& first) {
    constexpr int metamorph_planes_tag = 33629;
    const std::string description = first.text(TIFFTAG_IMAGEDESCRIPTION);
    auto pages = static_cast<double>(first.numbers(metamorph_planes_tag).size());
    if (const std::size_t at = description.find("\nimages=");
        at != std::string::npos && kind_of_description(description) == StackDescription::imagej) {
        pages = to_decimal(trimmed(split(slice(description, at + 8), "\n").front())).value_or(0);
    } else if (kind_of_description(description) == StackDescription::tifffile &&
               description.find("\"truncated\": true") != std::string::npos) {
        pages = 1;
        for (const double side : shape_in(parsed(description))) {
            pages *= side;
        }
        for (const int tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH, TIFFTAG_SAMPLESPERPIXEL}) {
            pages /= static_cast<double>(std::max<std::uint64_t>(1, first.integer(tag)));
        }
    }
    return pages > 0 ? static_cast<std::uint64_t>(std::min(pages, 0x1p31 - 1)) : 0;
}

void correct_stack_description(Annotations& annotations, const Change& change) {
    Directory& tags = annotations.tiff_tags;
    std::string text = tags.text(TIFFTAG_IMAGEDESCRIPTION);
    switch (kind_of_description(text)) {
        case StackDescription::none:
            return;
        case StackDescription::imagej:
            text = corrected_imagej(text, change);
            correct_imagej_data(annotations, change);
            break;
        case StackDescription::ome:
            text = corrected_ome(text, change, annotations.left_out);
            break;
        case StackDescription::tifffile:
            text = corrected_tifffile(text, change);
            break;
    }
    tags.fields[TIFFTAG_IMAGEDESCRIPTION] = Field::of_text(text);
    if (text.empty()) {
        tags.fields.erase(TIFFTAG_IMAGEDESCRIPTION);
        annotations.left_out.emplace_back("OME description of several images");
    }
}

}  // namespace halation::io

// ImageJ, OME and tifffile each put a text into the first page's description that says how the pages make up a stack.
// Readers trust it over the pages, so it must follow every change of size, channels, type and page count.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/microscopes.h"

namespace halation::io {
namespace {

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

/// Without a Z among its axes, the planes follow the last axis that is neither time, channels, nor one of a page's.
Volumes tifffile_volumes(const std::string& description, int pages) {
    const nlohmann::ordered_json json = parsed(description);
    const std::vector<double> shape = shape_in(json);
    std::string axes = json.contains("axes") && json["axes"].is_string() ? json["axes"].get<std::string>() : "";
    std::size_t outer = 0;
    double count = 1;
    while (count < pages && outer < shape.size()) {
        count *= shape[outer++];
    }
    // Pages that were written one by one each describe only themselves.
    if (count != pages || shape.size() < outer + 2) {
        return shape.size() <= 2 || (shape.size() == 3 && shape[2] <= 4) ? regular_volumes(pages, pages, 1) : Volumes();
    }
    axes.resize(outer, 'Q');
    const std::size_t z = contains(axes, "Z") ? axes.find('Z') : axes.find_last_not_of("TC");
    double stride = 1;
    for (std::size_t axis = outer; z < outer && --axis > z;) {
        stride *= shape[axis];
    }
    return regular_volumes(pages, z < outer ? static_cast<int>(shape[z]) : 1, static_cast<int>(stride));
}

}  // namespace

Volumes regular_volumes(int pages, int depth, int stride) {
    Volumes volumes(pages / depth);
    for (int page = 0; page < pages; ++page) {
        volumes[page / stride / depth * stride + page % stride].push_back(page);
    }
    return volumes;
}

Volumes described_volumes(const Directory& first, int pages) {
    using enum StackDescription;
    for (const auto& [kind, volumes_of] :
         {std::pair(ome, &ome_volumes), std::pair(imagej, &imagej_volumes), std::pair(tifffile, &tifffile_volumes)}) {
        if (const int tag = tag_of_description(first, kind); tag != 0 && pages > 1) {
            return volumes_of(first.text(tag), pages);
        }
    }
    return regular_volumes(pages, pages, 1);
}

StackDescription kind_of_description(std::string_view description) {
    return description.starts_with("ImageJ=") || description.starts_with("SCIFIO=") ? StackDescription::imagej
           : description.starts_with('<') && contains(description, "OME>")          ? StackDescription::ome
           : description.starts_with('{') && contains(description, "\"shape\":")    ? StackDescription::tifffile
                                                                                    : StackDescription::none;
}

int tag_of_description(const Directory& page, StackDescription kind) {
    for (const int tag : {TIFFTAG_IMAGEDESCRIPTION, second_description_tag}) {
        if (page.has(tag) && kind_of_description(page.fields.at(tag).bytes) == kind) {
            return tag;
        }
    }
    return 0;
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
    if (const int tag = tag_of_description(tags, StackDescription::tifffile); tag != 0) {
        tags.fields[tag] = Field::of_text(corrected_tifffile(tags.text(tag), change));
    }
    correct_imagej(annotations, change);
    correct_ome(annotations, change);
}

}  // namespace halation::io

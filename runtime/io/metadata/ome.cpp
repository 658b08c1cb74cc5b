// One OME description, on the first page, speaks for all pages, and may list images of several sizes and types. So
// what depends on those is corrected last, from the pages as they were written.
#include <algorithm>
#include <cmath>

#include "core/words.h"
#include "io/metadata/blocks.h"
#include "io/metadata/microscopes.h"
#include "io/metadata/ome_elements.h"
#include "io/metadata/xml.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

/// Leaves the description of one plane. Which channel it was, and when and where it was taken, is not worked out.
void reduce_to_one_plane(pugi::xml_node pixels, int samples) {
    for (const char* name : {"Channel", "TiffData", "Plane"}) {
        ome::remove_children(pixels, name);
    }
    const pugi::xml_node channel = ome::add_child(pixels, "Channel");
    ome::set(channel, "ID", "Channel:0:0");
    ome::set(channel, "SamplesPerPixel", samples);
    ome::add_child(pixels, "TiffData");
    ome::set(pixels, "SizeZ", 1);
    ome::set(pixels, "SizeT", 1);
    ome::set(pixels, "SizeC", samples);
}

/// Either size may be missing, and each has its own unit.
void correct_physical_sizes(pugi::xml_node pixels, const Placement& place) {
    for (const auto& [name, step] : {std::pair("PhysicalSizeX", place.step_x), {"PhysicalSizeY", place.step_y}}) {
        if (const std::optional<double> size = to_decimal(pixels.attribute(name).value()); size && step != 1) {
            ome::set(pixels, name, *size * std::abs(step));
        }
    }
    for (pugi::xml_attribute attribute : pixels.attributes()) {
        constexpr std::size_t axis_at = 12;
        if (std::string name = attribute.name();
            place.is_transposed && (name.starts_with("PhysicalSizeX") || name.starts_with("PhysicalSizeY"))) {
            name[axis_at] = name[axis_at] == 'X' ? 'Y' : 'X';
            attribute.set_name(name.c_str());
        }
    }
}

void describe_ome_image(pugi::xml_node pixels, const WrittenPage& page) {
    ome::set(pixels, "SizeX", page.shape.width);
    ome::set(pixels, "SizeY", page.shape.height);
    correct_physical_sizes(pixels, page.placement);
    const NumberKind number = kind_of(page.shape.type);
    const std::string type = number.letter == 'f'
                                 ? (number.bytes == 4 ? "float" : "double")
                                 : fmt::format("{}int{}", number.letter == 'u' ? "u" : "", 8 * number.bytes);
    if (type != pixels.attribute("Type").value() || !page.kept_numbers) {
        ome::set(pixels, "Type", type);
        pixels.remove_attribute("SignificantBits");
    }
    if (const int samples = std::max(1, page.shape_as_read.channels); samples != page.shape.channels) {
        ome::set(pixels, "SizeC",
                 std::max(1, pixels.attribute("SizeC").as_int() / samples) * std::int64_t{page.shape.channels});
        for (const pugi::xml_node& channel : ome::children(pixels, "Channel")) {
            ome::set(channel, "SamplesPerPixel", page.shape.channels);
        }
        pixels.remove_attribute("Interleaved");
    }
    // The TIFF says it too, and may have another byte order now.
    pixels.remove_attribute("BigEndian");
}

}  // namespace

void correct_ome(Annotations& annotations, const Change& change) {
    Directory& tags = annotations.tiff_tags;
    const int tag = tag_of_description(tags, StackDescription::ome);
    if (tag == 0) {
        return;
    }
    Xml document(tags.text(tag));
    const std::vector<pugi::xml_node> images = ome::images(document);
    if (images.empty()) {
        return;
    }
    if (change.is_lone_page && images.size() > 1) {
        tags.fields.erase(tag);
        annotations.left_out.emplace_back("OME description of several images");
        return;
    }
    if (change.is_lone_page) {
        reduce_to_one_plane(images.front(), change.from.channels);
        annotations.left_out.emplace_back("OME channels and planes");
    }
    if (change.moves_pixels() && document.remove_where("local-name()='ROI' or local-name()='ROIRef'")) {
        annotations.left_out.emplace_back("OME regions");
    }
    document.remove_where(change.keeps_quantities() ? "local-name()='Thumbnail'"
                                                    : "local-name()='Thumbnail' or local-name()='SignificantBits'");
    tags.fields[tag] = Field::of_text(document.text());
}

std::string describe_ome_pages(const std::string& description, const std::map<int, WrittenPage>& pages) {
    const Xml document(description);
    const std::vector<pugi::xml_node> images = ome::images(document);
    // An image that does not name its pages has those after the image before it.
    double next_page = 0;
    for (const pugi::xml_node& pixels : images) {
        const double first = ome::child(pixels, "TiffData").attribute("IFD").as_double(next_page);
        const WrittenPage& page = std::prev(pages.upper_bound(first > 0 ? std::min(first, 0x1p31 - 1) : 0))->second;
        next_page =
            first + pixels.attribute("SizeZ").as_double(1) * pixels.attribute("SizeT").as_double(1) *
                        std::max(1, pixels.attribute("SizeC").as_int() / std::max(1, page.shape_as_read.channels));
        describe_ome_image(pixels, page);
    }
    return images.empty() ? description : document.text();
}

}  // namespace halation::io

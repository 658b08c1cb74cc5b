// XMP is RDF in XML. A property is an attribute or a child of an rdf:Description. A packet that needs no change keeps
// its bytes.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <lcms2_plugin.h>

#include <algorithm>
#include <cmath>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/xml.h"

namespace halation::io {
namespace {

/// Replaces each value with a whole number that is worked out from it. Returns whether there was any.
bool update(const pugi::xpath_node_set& found, const std::function<double(double)>& new_value) {
    for (const pugi::xpath_node& place : found) {
        const char* old = place.attribute().empty() ? place.node().text().get() : place.attribute().value();
        const std::string value = fmt::format("{:.0f}", new_value(to_decimal(trimmed(old)).value_or(0)));
        place.attribute().empty() ? place.node().text().set(value.c_str()) : place.attribute().set_value(value.c_str());
    }
    return !found.empty();
}

bool update(Xml& xmp, const std::string& property, const std::function<double(double)>& new_value) {
    return update(xmp.where("name()='" + property + "'"), new_value);
}

std::size_t length_of(const pugi::xpath_node& property) {
    std::ostringstream stream;
    property.node().print(stream, "", pugi::format_raw);
    return stream.str().size() + std::string_view(property.attribute().value()).size();
}

std::string md5_in_hex(const std::string& text) {
    cmsHANDLE state = cmsMD5alloc(nullptr);
    if (state == nullptr) {
        throw std::bad_alloc();
    }
    cmsMD5add(state, reinterpret_cast<const cmsUInt8Number*>(text.data()), text.size());
    cmsProfileID digest{};
    cmsMD5finish(&digest, state);
    return fmt::format("{:02X}", fmt::join(digest.ID8, ""));
}

}  // namespace

int take_xmp_orientation(std::string& packet) {
    if (!contains(packet, "Orientation")) {
        return 1;
    }
    const Xml xmp(packet);
    if (!xmp.is_sound()) {
        return 1;
    }
    // The pantry holds the metadata of the documents that this one was made from.
    const pugi::xpath_node_set found = xmp.where(
        "local-name()='Orientation' and (name()='tiff:Orientation' or "
        "namespace-uri()='http://ns.adobe.com/tiff/1.0/') and not(ancestor::*[local-name()='Pantry'])");
    int orientation = 1;
    update(found, [&](double value) {
        orientation = orientation == 1 && value >= 2 && value <= 8 ? static_cast<int>(value) : orientation;
        return 1;
    });
    if (orientation != 1) {
        packet = xmp.text();
    }
    return orientation;
}

void remove_xmp_previews(Annotations& annotations) {
    Xml xmp(annotations.xmp);
    if (!xmp.is_sound()) {
        // Every JPEG stream starts so in Base64.
        if (annotations.xmp.find("/9j/") != std::string::npos) {
            annotations.xmp.clear();
            annotations.left_out.emplace_back("damaged XMP");
        }
        return;
    }
    bool is_changed = xmp.remove_where("local-name()='Thumbnails' or local-name()='PageInfo'");
    // Phones embed the unblurred picture and a depth map, and point to a gain map or a video after the pixels.
    if (xmp.remove_where("starts-with(name(),'GImage:') or starts-with(name(),'GDepth:') or "
                         "(not(*) and starts-with(normalize-space(.),'/9j/'))")) {
        annotations.left_out.emplace_back("pictures embedded in XMP");
        is_changed = true;
    }
    is_changed |= xmp.remove_where(
        "name()='Container:Directory' or starts-with(name(),'hdrgm:') or starts-with(local-name(),'MotionPhoto') or "
        "starts-with(local-name(),'MicroVideo')");
    if (is_changed) {
        annotations.xmp = xmp.text();
    }
}

void correct_xmp(Annotations& annotations, const Change& change) {
    Xml xmp(annotations.xmp);
    if (!xmp.is_sound()) {
        return;
    }
    const Placement& place = change.placement;
    bool is_changed = false;
    for (const char* width : {"tiff:ImageWidth", "exif:PixelXDimension", "GPano:CroppedAreaImageWidthPixels"}) {
        is_changed |= update(xmp, width, [&](double) { return change.to.width; });
    }
    for (const char* height : {"tiff:ImageLength", "exif:PixelYDimension", "GPano:CroppedAreaImageHeightPixels"}) {
        is_changed |= update(xmp, height, [&](double) { return change.to.height; });
    }
    if (place.step_x > 0 && place.step_y > 0 && !place.is_transposed) {
        update(xmp, "GPano:FullPanoWidthPixels", [&](double width) { return width / place.step_x; });
        update(xmp, "GPano:FullPanoHeightPixels", [&](double height) { return height / place.step_y; });
        update(xmp, "GPano:CroppedAreaLeftPixels", [&](double left) { return (left + place.left) / place.step_x; });
        update(xmp, "GPano:CroppedAreaTopPixels", [&](double top) { return (top + place.top) / place.step_y; });
    }
    // The file's own resolution is corrected, and a copy of the old one would contradict it.
    if (std::abs(place.step_x) != 1 || std::abs(place.step_y) != 1) {
        is_changed |= xmp.remove_where("name()='tiff:XResolution' or name()='tiff:YResolution'");
    }
    if (!change.keeps_frame() &&
        xmp.remove_where("name()='mwg-rs:Regions' or name()='MP:RegionInfo' or local-name()='ImageRegion'")) {
        annotations.left_out.emplace_back("regions in XMP");
        is_changed = true;
    }
    if (is_changed) {
        annotations.xmp = xmp.text();
    }
}

std::optional<SplitXmp> split_xmp(const std::string& xmp, std::size_t longest) {
    if (xmp.size() <= longest) {
        return SplitXmp{xmp};
    }
    // Two copies are made, and each property is removed from one of them: the longest ones from the standard packet.
    Xml standard(xmp), extension(xmp);
    const std::string is_property =
        "parent::*[local-name()='Description'][parent::*[local-name()='RDF']] and not(starts-with(name(),'rdf:'))";
    const pugi::xpath_node_set in_standard = standard.where(is_property), in_extension = extension.where(is_property);
    if (!standard.is_sound() || in_standard.empty()) {
        return std::nullopt;
    }
    std::multimap<std::size_t, std::size_t> by_length;
    for (std::size_t index = 0; index < in_standard.size(); ++index) {
        by_length.emplace(length_of(in_standard[index]) + 64, index);
    }
    pugi::xml_node description = in_standard[0].parent();
    std::size_t room = longest * 3 / 4;  // The rest is for namespaces and padding.
    for (const auto& [length, index] : by_length) {
        remove_node(length <= room ? in_extension[index] : in_standard[index]);
        room -= std::min(room, length);
    }
    SplitXmp parts{"", extension.text()};
    parts.digest = md5_in_hex(parts.extension);
    if (description.attribute("xmlns:xmpNote").empty()) {
        description.append_attribute("xmlns:xmpNote") = "http://ns.adobe.com/xmp/note/";
    }
    description.append_attribute("xmpNote:HasExtendedXMP") = parts.digest.c_str();
    parts.standard = standard.text();
    return parts.standard.size() <= longest ? std::optional(parts) : std::nullopt;
}

std::optional<std::string> joined_xmp(const std::string& standard, const std::string& extension) {
    Xml whole(standard);
    const Xml rest(extension);
    if (!whole.is_sound() || !rest.is_sound() || whole.elements("RDF").empty() || rest.elements("RDF").empty()) {
        return std::nullopt;
    }
    whole.remove_where("local-name()='HasExtendedXMP'");
    const pugi::xml_node descriptions = rest.elements("RDF").front();
    for (const pugi::xml_node& description : descriptions) {
        whole.elements("RDF").front().append_copy(description);
    }
    return whole.text();
}

}  // namespace halation::io

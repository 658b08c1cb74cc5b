// XMP, PNG's texts and GDAL's metadata all hold named properties. Each maker of drones and cameras has a namespace of
// its own, so a location is recognised by the property's name alone.
#include "io/metadata/location.h"

#include <algorithm>
#include <array>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/xml.h"

namespace halation::io {
namespace {

/// A property names a place if its name has one of these in it. DJI has "GpsLongtitude" and "LRFTargetLat".
constexpr auto place_name_parts = std::to_array<std::string_view>(
    {"gps", "latitude", "longitude", "longtitude", "altitude", "targetlat", "targetlon", "targetalt", "targetabsalt"});
/// Or if its name is one of these. "CiAdrCity" and "LicensorCity", which belong to credits, are not.
constexpr auto place_names = std::to_array<std::string_view>(
    {"city", "state", "provincestate", "province-state", "country", "countrycode", "countryname", "worldregion",
     "location", "sublocation", "sub-location", "locationcreated", "locationshown", "locationname", "shotlocation",
     "lat", "lon", "long"});

/// The name may have a prefix, as "exif:GPSLatitude" has.
bool names_a_place(std::string_view name) {
    const std::string plain = lower_case(name.substr(name.rfind(':') + 1));
    return std::ranges::count(place_names, plain) != 0 ||
           std::ranges::any_of(place_name_parts, [&](std::string_view part) { return contains(plain, part); });
}

/// Whether any word of the text does. It may be UTF-16, whose NULs are passed over.
bool mentions_a_place(std::string text) {
    std::erase(text, '\0');
    return std::ranges::any_of(split(text, "<>=/\"' \t\r\n"), names_a_place);
}

/// ImageMagick copies each of EXIF's and XMP's properties into a text of its own. The raw profiles that are still
/// among the texts are of no known kind.
bool text_may_hold_location(const Text& text) {
    const std::string keyword = lower_case(text.keyword);
    if (keyword.starts_with("raw profile type")) {
        return !keyword.ends_with(" icc") && !keyword.ends_with(" icm");
    }
    return names_a_place(keyword) || (contains(text.value, "rdf:Description") && mentions_a_place(text.value));
}

/// Before eXIf was standard, programs wrote EXIF into private chunks.
bool chunk_may_hold_location(const PngChunk& chunk) {
    const std::string name = lower_case(chunk.name);
    return name == "exif" || name == "zxif" || chunk.data.starts_with("Exif") ||
           (contains(chunk.data, "rdf:Description") && mentions_a_place(chunk.data));
}

/// GDAL copies a photograph's EXIF into its own metadata when it converts one to TIFF.
bool remove_gdal_location(Directory& tags) {
    const std::string text = tags.text(TIFFTAG_GDAL_METADATA);
    if (!contains(text, "EXIF_GPS")) {
        return false;
    }
    if (Xml items(text); items.is_sound()) {
        items.remove_where("starts-with(@name,'EXIF_GPS')");
        tags.fields[TIFFTAG_GDAL_METADATA] = Field::of_text(items.text());
    } else {
        tags.fields.erase(TIFFTAG_GDAL_METADATA);
    }
    return true;
}

}  // namespace

bool remove_aux_location(std::string& aux) {
    Xml items(aux);
    const bool had_exif = items.remove_where("starts-with(@key,'EXIF_GPS')");
    const bool had_xmp = mentions_a_place(aux) && items.remove_where("@domain='xml:XMP'");
    if (had_exif || had_xmp) {
        aux = items.text();
    }
    return had_exif || had_xmp;
}

bool remove_xmp_location(Annotations& annotations) {
    if (annotations.xmp.empty() || !mentions_a_place(annotations.xmp)) {
        return false;
    }
    Xml xmp(annotations.xmp);
    if (!xmp.is_sound()) {
        annotations.xmp.clear();
        annotations.left_out.emplace_back("damaged XMP");
        return true;
    }
    std::vector<pugi::xpath_node> places;
    for (const pugi::xpath_node& property : xmp.where("true()")) {
        if (names_a_place(property.attribute().empty() ? property.node().name() : property.attribute().name())) {
            places.push_back(property);
        }
    }
    // The parser stops at a NUL, so what follows one has not been looked at.
    const bool hides_a_place = mentions_a_place(std::string(slice(annotations.xmp, annotations.xmp.find('\0'))));
    if (!xmp.remove({places.data(), places.data() + places.size()}) && !hides_a_place) {
        return false;
    }
    annotations.xmp = xmp.text();
    return true;
}

bool remove_location(Annotations& annotations) {
    bool found = remove_exif_location(annotations);
    found |= remove_xmp_location(annotations);
    found |= remove_iptc_location(annotations);
    found |= remove_gdal_location(annotations.tiff_tags);
    found |= std::erase_if(annotations.texts, text_may_hold_location) > 0;
    found |= std::erase_if(annotations.png_chunks, chunk_may_hold_location) > 0;
    return found;
}

}  // namespace halation::io

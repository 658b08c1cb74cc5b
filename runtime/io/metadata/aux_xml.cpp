// GDAL keeps in NAME.aux.xml what an image's own format has no place for, or what was learnt while the image could not
// be written to. That may be the only georeferencing or nodata value, and it overrides what the image says.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <charconv>

#include "core/words.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/metadata/maps.h"
#include "io/metadata/xml.h"

namespace halation::io {
namespace {

pugi::xml_node dataset_of(const Xml& aux) {
    return aux.is_sound() ? aux.where("self::PAMDataset and not(parent::*)").first().node() : pugi::xml_node();
}

/// A value that its digits do not give exactly also has its 8 bytes, in hexadecimal and the lowest first.
std::optional<double> aux_nodata_value(pugi::xml_node value) {
    const std::string_view hex = value.attribute("le_hex_equiv").value();
    if (std::uint64_t bytes = 0;
        hex.size() == 16 && std::from_chars(hex.data(), hex.data() + 16, bytes, 16).ptr == hex.data() + 16) {
        return std::bit_cast<double>(integer_at(integer_bytes(bytes, 8), 0, 8, false));
    }
    return gdal_number(value.text().get());
}

void put_number(pugi::xml_node element, double value) {
    element.text() = fmt::format("{}", value).c_str();
}

/// One axis of a list of items that gives positions in the image as `offset + scale * something`.
void move_axis(pugi::xml_node items, const char* offset_key, const char* scale_key, double start, double step) {
    const pugi::xml_node offset = items.find_child_by_attribute("key", offset_key);
    const pugi::xml_node scale = items.find_child_by_attribute("key", scale_key);
    put_number(offset, (gdal_number(offset.text().get()).value_or(0) - start) / step);
    put_number(scale, gdal_number(scale.text().get()).value_or(1) / step);
}

void move_polynomials(pugi::xml_node items, const Placement& place) {
    move_axis(items, "SAMP_OFF", "SAMP_SCALE", place.left, place.step_x);
    move_axis(items, "LINE_OFF", "LINE_SCALE", place.top, place.step_y);
    for (const pugi::xml_node item : items.children("MDI")) {
        if (const std::string key = item.attribute("key").value();
            place.is_transposed && (key.starts_with("LINE_") || key.starts_with("SAMP_"))) {
            item.attribute("key") = ((key.starts_with("LINE_") ? "SAMP_" : "LINE_") + key.substr(5)).c_str();
        }
    }
}

void move_aux_georeferencing(pugi::xml_node dataset, const Placement& place) {
    const pugi::xml_node transform = dataset.child("GeoTransform");
    if (const std::vector<double> numbers = gdal_numbers(replaced(transform.text().get(), ",", " "));
        numbers.size() == 6) {
        GeoTransform old{};
        std::ranges::copy(numbers, old.begin());
        transform.text() = fmt::format("{}", fmt::join(moved_transform(old, place), ", ")).c_str();
    }
    for (const pugi::xml_node point : dataset.child("GCPList").children("GCP")) {
        pugi::xml_attribute column = point.attribute("Pixel"), row = point.attribute("Line");
        const auto [x, y] = place.moved(gdal_number(column.value()).value_or(0), gdal_number(row.value()).value_or(0));
        column = fmt::format("{}", x).c_str();
        row = fmt::format("{}", y).c_str();
    }
    move_polynomials(dataset.find_child_by_attribute("Metadata", "domain", "RPC"), place.between_centres());
}

void rescale_aux_band(pugi::xml_node band, int index, const Origin& origin) {
    if (band.child("Scale").empty() && band.child("Offset").empty() && band.child("UnitType").empty()) {
        return;
    }
    const auto [scale, offset] = scale_as_read(band.child_value("Scale"), band.child_value("Offset"), origin, index);
    for (const auto& [name, value] : {std::pair("Offset", offset), {"Scale", scale}}) {
        put_number(band.child(name).empty() ? band.append_child(name) : band.child(name), value);
    }
}

/// Gives each channel of the result the element of the band that it holds.
void follow_aux_bands(pugi::xml_node dataset, const Origin& origin, const Change& change) {
    const auto listed = dataset.children("PAMRasterBand");
    const std::vector<pugi::xml_node> bands(listed.begin(), listed.end());
    for (int channel = 0; channel < change.to.channels && !origin.has_converted_colours; ++channel) {
        const int index = change.band_of(channel);
        const auto found = std::ranges::find_if(
            bands, [&](pugi::xml_node band) { return index >= 0 && band.attribute("band").as_int() == index + 1; });
        if (found != bands.end()) {
            const pugi::xml_node band = dataset.append_copy(*found);
            band.attribute("band") = channel + 1;
            if (!origin.keeps_numbers()) {
                rescale_aux_band(band, index, origin);
            }
        }
    }
    for (const pugi::xml_node& band : bands) {
        dataset.remove_child(band);
    }
}

}  // namespace

AuxNodata aux_nodata(const std::string& text, int bands) {
    const Xml aux(text);
    const pugi::xml_node dataset = dataset_of(aux);
    AuxNodata nodata;
    for (const pugi::xml_node band : dataset.children("PAMRasterBand")) {
        const int number = band.attribute("band").as_int();
        if (const auto value = aux_nodata_value(band.child("NoDataValue")); value && number >= 1 && number <= bands) {
            nodata.of_bands.resize(bands);
            nodata.of_bands[number - 1] = value;
        }
    }
    nodata.of_pixel = gdal_numbers(dataset.select_node("Metadata/MDI[@key='NODATA_VALUES']").node().text().get());
    return nodata;
}

CorrectedAux corrected_aux(const std::string& text, const Origin& origin, const Change& change, bool keeps_nodata) {
    Xml aux(text);
    const pugi::xml_node dataset = dataset_of(aux);
    if (dataset.empty()) {
        return {};
    }
    const std::string nodata = "self::NoDataValue or @key='NODATA_VALUES'";
    CorrectedAux corrected{.is_sound = true, .had_nodata = !aux.where(nodata).empty()};
    aux.remove_where(
        "self::Histograms or starts-with(@key,'STATISTICS_') or @domain='IMAGE_STRUCTURE' or @domain='OVERVIEWS' or "
        "@key='PyramidResamplingType'");
    if (!keeps_nodata || !origin.keeps_numbers()) {
        aux.remove_where(nodata);
    }
    if (!change.keeps_bands() || !origin.keeps_numbers() || origin.has_converted_colours) {
        aux.remove_where("@key='NODATA_VALUES'");
        follow_aux_bands(dataset, origin, change);
    }
    if (!change.keeps_quantities() || !origin.keeps_numbers()) {
        for (const pugi::xpath_node& item : dataset.select_nodes("Metadata/MDI | PAMRasterBand/Metadata/MDI")) {
            const bool is_of_band = item.parent().parent() != dataset;
            if (names_units(item.node().attribute("key").value()) && (!is_of_band || !origin.keeps_numbers())) {
                item.parent().remove_child(item.node());
            }
        }
    }
    if (change.is_displaced) {
        corrected.lost_georeferencing = aux.remove_where(
            "self::GeoTransform or self::GCPList or self::SRS or self::GeodataXform or @domain='RPC' or "
            "@domain='GEOLOCATION'");
    } else if (const Placement place = origin.placement.then(change.placement); place != Placement{}) {
        move_aux_georeferencing(dataset, place);
        // ArcGIS's control points come with fitted polynomials, and geolocation arrays lie in other files.
        corrected.lost_georeferencing =
            aux.remove_where("@domain='GEOLOCATION' or (self::GeodataXform and (.//SourceGCPs or .//CoeffX))");
    }
    aux.remove_where("self::Metadata and not(*)");
    aux.remove_where("self::PAMRasterBand and not(*)");
    if (!dataset.select_node("*").node().empty()) {
        corrected.text = aux.text();
    }
    return corrected;
}

}  // namespace halation::io

// GDAL's metadata tag is a list of items in XML. An item with the attribute `sample` describes that band, counted
// from 0, and one with a `role` is the band's scale, offset, unit, description or colour.
#include <fmt/format.h>

#include <clocale>
#include <cmath>
#include <cstdlib>
#include <map>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"
#include "io/metadata/xml.h"

namespace halation::io {
namespace {

using ItemsByBand = std::map<int, std::vector<pugi::xml_node>>;

/// The items of the whole raster are those of band -1.
ItemsByBand items_by_band(const Xml& items) {
    ItemsByBand bands;
    for (const pugi::xml_node& item : items.elements("Item")) {
        // One item inside another would be gone with it.
        if (item.parent().parent() == item.root()) {
            bands[std::max(-1, item.attribute("sample").as_int(-1))].push_back(item);
        }
    }
    return bands;
}

/// Gives each channel of the result the items of the band that it holds. Returns whether any item was lost.
bool follow_bands(const Xml& items, const Change& change) {
    const ItemsByBand bands = items_by_band(items);
    std::vector<int> followed;
    for (int channel = 0; channel < change.to.channels; ++channel) {
        const auto found = bands.find(followed.emplace_back(change.band_of(channel)));
        for (std::size_t at = 0; found != bands.end() && found->first >= 0 && at < found->second.size(); ++at) {
            const pugi::xml_node item = found->second[at];
            item.parent().append_copy(item).attribute("sample").set_value(channel);
        }
    }
    bool has_lost_any = false;
    for (const auto& [band, old_items] : bands) {
        for (const pugi::xml_node& item : old_items) {
            const std::string_view name = item.attribute("name").value();
            if (band >= 0 || name == "NODATA_VALUES" || (names_units(name) && !change.keeps_quantities())) {
                has_lost_any |= band < 0 || std::ranges::count(followed, band) == 0;
                item.parent().remove_child(item);
            }
        }
    }
    return has_lost_any;
}

void rescale_band(int band, const std::vector<pugi::xml_node>& items, const Origin& origin) {
    std::map<std::string_view, pugi::xml_node> roles;
    for (const pugi::xml_node& item : items) {
        roles[item.attribute("role").value()] = item;
    }
    if (!roles.contains("scale") && !roles.contains("offset") && !roles.contains("unittype")) {
        return;
    }
    const auto [scale, offset] = scale_as_read(roles["scale"].text().get(), roles["offset"].text().get(), origin, band);
    const auto put = [&](const char* name, const char* role, double value) {
        pugi::xml_node item = roles[role];
        if (item.empty()) {
            item = items.front().parent().append_child("Item");
            item.append_attribute("name") = name;
            item.append_attribute("sample") = band;
            item.append_attribute("role") = role;
        }
        item.text() = fmt::format("{}", value).c_str();
    };
    put("SCALE", "scale", scale);
    put("OFFSET", "offset", offset);
}

}  // namespace

std::optional<double> gdal_number(std::string_view text) {
    const std::string plain = replaced(lower_case(trimmed(text)), ",", ".");
    // Microsoft's C library used to print 1.#INF, 1.#QNAN, 1.#SNAN and -1.#IND.
    if (const std::size_t mark = plain.find("1.#"); mark <= 1) {
        return plain.substr(mark + 3, 3) != "inf" ? NAN : plain.starts_with('-') ? -HUGE_VAL : HUGE_VAL;
    }
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    char* end = nullptr;
    const double value = strtod_l(plain.c_str(), &end, c_locale);
    return end != plain.c_str() ? std::optional(value) : std::nullopt;
}

std::vector<double> gdal_numbers(std::string_view text) {
    std::vector<double> numbers;
    for (const std::string_view word : split(text, " \t\r\n")) {
        if (const std::optional<double> number = gdal_number(word)) {
            numbers.push_back(*number);
        } else if (!word.empty()) {
            return {};
        }
    }
    return numbers;
}

bool names_units(std::string_view name) {
    constexpr std::array names = {"scale_factor", "add_offset", "units",    "valid_range",
                                  "actual_range", "valid_min",  "valid_max"};
    // netCDF's attributes are named VARIABLE#ATTRIBUTE.
    return std::ranges::count(names, lower_case(name.substr(name.rfind('#') + 1))) != 0;
}

std::pair<double, double> scale_as_read(const char* scale, const char* offset, const Origin& origin, int band) {
    const double step = gdal_number(scale).value_or(1) / origin.gain, start = gdal_number(offset).value_or(0);
    return origin.white && band == 0 ? std::pair(-step, start + step * *origin.white) : std::pair(step, start);
}

void convert_gdal_items(Annotations& annotations) {
    const Origin& origin = annotations.origin;
    if (origin.keeps_numbers() && !origin.has_converted_colours) {
        return;
    }
    const Xml items(annotations.tiff_tags.text(TIFFTAG_GDAL_METADATA));
    for (const auto& [band, its_items] : items_by_band(items)) {
        if (band >= 0 && !origin.has_converted_colours) {
            rescale_band(band, its_items, origin);
        }
        for (const pugi::xml_node& item : its_items) {
            if (names_units(item.attribute("name").value()) || (band >= 0 && origin.has_converted_colours)) {
                item.parent().remove_child(item);
                annotations.left_out.emplace_back("GDAL metadata of the bands");
            }
        }
    }
    if (items.is_sound()) {
        annotations.tiff_tags.fields[TIFFTAG_GDAL_METADATA] = Field::of_text(items.text());
    }
}

std::vector<int> bands_of_mask_file(const Directory& mask) {
    constexpr std::string_view prefix = "INTERNAL_MASK_FLAGS_";
    const Xml items(mask.text(TIFFTAG_GDAL_METADATA));
    std::vector<int> bands;
    for (const pugi::xml_node& item : items.elements("Item")) {
        const std::string_view name = item.attribute("name").value();
        if (const double band = to_decimal(slice(name, prefix.size())).value_or(0);
            name.starts_with(prefix) && band >= 1 && band <= 0xFFFF) {
            bands.push_back(static_cast<int>(band) - 1);
        }
    }
    return bands;
}

std::vector<double> take_nodata_values(Directory& tags) {
    if (!contains(tags.bytes(TIFFTAG_GDAL_METADATA), "NODATA_VALUES")) {
        return {};
    }
    Xml items(tags.text(TIFFTAG_GDAL_METADATA));
    const std::string condition = "@name='NODATA_VALUES' and not(@sample)";
    std::vector<double> numbers = gdal_numbers(items.where(condition).first().node().text().get());
    if (items.is_sound() && items.remove_where(condition)) {
        tags.fields[TIFFTAG_GDAL_METADATA] = Field::of_text(items.text());
    }
    if (items.is_sound() && items.elements("Item").empty()) {
        tags.fields.erase(TIFFTAG_GDAL_METADATA);
    }
    return numbers;
}

void correct_gdal_tags(Annotations& annotations, const Change& change) {
    Directory& tags = annotations.tiff_tags;
    Xml items(tags.text(TIFFTAG_GDAL_METADATA));
    if (!items.is_sound()) {
        return;
    }
    // GDAL works statistics out again where they are missing, and trusts them where they are there.
    const bool had_statistics = items.remove_where("starts-with(@name,'STATISTICS_')");
    if (!change.keeps_bands() && follow_bands(items, change)) {
        annotations.left_out.emplace_back("GDAL metadata of the bands");
    }
    if (had_statistics || !change.keeps_bands()) {
        tags.fields[TIFFTAG_GDAL_METADATA] = Field::of_text(items.text());
    }
}

}  // namespace halation::io

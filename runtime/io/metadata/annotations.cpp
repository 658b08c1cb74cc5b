#include "io/metadata/annotations.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"
#include "io/metadata/microscopes.h"

namespace halation::io {
namespace {

std::string name_of_tag(int tag, const Field& field) {
    if (is_georeferencing(tag)) {
        return "georeferencing";
    }
    if (tag == TIFFTAG_IMAGEDESCRIPTION || tag == second_description_tag) {
        const StackDescription kind = kind_of_description(field.bytes);
        return kind == StackDescription::imagej ? "ImageJ description"
               : kind == StackDescription::ome  ? "OME description"
                                                : "TIFF description";
    }
    return tag == gdal_nodata_tag                              ? "nodata value"
           : tag == TIFFTAG_GDAL_METADATA                      ? "GDAL metadata"
           : tag == imagej_sizes_tag || tag == imagej_data_tag ? "ImageJ metadata"
                                                               : fmt::format("TIFF tag {}", tag);
}

void correct_png_chunks(Annotations& annotations, const Change& change) {
    const Placement& place = change.placement;
    std::erase_if(annotations.png_chunks, [&](PngChunk& chunk) {
        const auto is_among = [&](std::string_view chunk_names) { return contains(chunk_names, chunk.name); };
        if (is_among("gAMA cHRM sRGB cICP mDCV cLLI")) {
            return !change.is_picture;
        }
        const bool keeps_samples = change.keeps_bands() && change.from.type == change.to.type;
        const bool is_shifted = Placement{place.left, place.top} == place;
        // A position in pixels, as two signed numbers and a unit of 0.
        if (chunk.name == "oFFs" && is_shifted && chunk.data.size() == 9 && chunk.data[8] == 0) {
            chunk.data = integer_bytes(integer_at(chunk.data, 0, 4) + std::lround(place.left), 4) +
                         integer_bytes(integer_at(chunk.data, 4, 4) + std::lround(place.top), 4) + '\0';
            return false;
        }
        // A pixel's size, as a unit and two decimal numbers with a NUL between them.
        if (const auto sizes = split(slice(chunk.data, 1), {"\0", 1});
            chunk.name == "sCAL" && !is_shifted && !place.is_transposed && sizes.size() == 2) {
            chunk.data =
                fmt::format("{}{}{}{}", chunk.data[0], to_decimal(sizes[0]).value_or(1) * std::abs(place.step_x), '\0',
                            to_decimal(sizes[1]).value_or(1) * std::abs(place.step_y));
            return false;
        }
        const bool is_outdated = (is_among("bKGD sBIT pCAL") && !keeps_samples) ||
                                 (is_among("oFFs sTER") && change.moves_pixels()) ||
                                 (chunk.name == "sCAL" && place.is_transposed);
        if (is_outdated) {
            annotations.left_out.push_back(chunk.name + " chunk");
        }
        return is_outdated;
    });
}

}  // namespace

std::optional<Density> Density::of(double x, double y, Unit unit) {
    const bool is_sound = std::isfinite(x) && std::isfinite(y) && x > 0 && y > 0;
    return is_sound && (unit != Unit::none || x != 1 || y != 1) ? std::optional(Density{x, y, unit}) : std::nullopt;
}

std::optional<Density> Density::in(const Directory& directory) {
    const std::vector<double> across = directory.numbers(TIFFTAG_XRESOLUTION);
    const std::vector<double> down = directory.numbers(TIFFTAG_YRESOLUTION);
    const std::uint64_t code = directory.integer(TIFFTAG_RESOLUTIONUNIT);
    if (across.empty() || down.empty()) {
        return std::nullopt;
    }
    return of(across[0], down[0],
              code == RESUNIT_NONE         ? Unit::none
              : code == RESUNIT_CENTIMETER ? Unit::centimetre
                                           : Unit::inch);
}

Density Density::per_inch() const {
    return unit == Unit::centimetre ? Density{x * 2.54, y * 2.54, Unit::inch} : *this;
}

Annotations Annotations::of(const Metadata& metadata) {
    Annotations annotations{.icc_profile = {metadata.icc_profile.begin(), metadata.icc_profile.end()},
                            .exif = {metadata.exif.begin(), metadata.exif.end()}};
    if (metadata.resolution) {
        annotations.density = Density::of(metadata.resolution->x, metadata.resolution->y, Density::Unit::inch);
    }
    return annotations;
}

Metadata Annotations::metadata() const {
    Metadata released{{icc_profile.begin(), icc_profile.end()}, {exif.begin(), exif.end()}};
    if (density && density->unit != Density::Unit::none) {
        released.resolution = {density->per_inch().x, density->per_inch().y};
    }
    return released;
}

std::vector<std::string> Annotations::contents() const {
    std::vector<std::string> names;
    const auto add = [&](bool is_there, const std::string& name) {
        if (is_there && std::ranges::count(names, name) == 0) {
            names.push_back(name);
        }
    };
    add(!icc_profile.empty(), "ICC profile");
    add(!exif.empty(), source == Format::tiff ? "TIFF and EXIF tags" : "EXIF");
    add(!xmp.empty(), "XMP");
    add(!iptc.empty(), "IPTC");
    add(!photoshop.empty(), "Photoshop resources");
    add(density.has_value(), "resolution");
    add(!texts.empty(), "comments and text");
    for (const PngChunk& chunk : png_chunks) {
        add(true, chunk.name + " chunk");
    }
    for (const auto& [tag, field] : tiff_tags.fields) {
        // tifffile's plain description only repeats the size.
        const bool repeats_size = field.bytes.starts_with("{\"shape\": [") && field.text().ends_with("]}") &&
                                  std::ranges::count(field.bytes, ':') == 1;
        add(!repeats_size, name_of_tag(tag, field));
    }
    add(!display_table.fields.empty(), "display table");
    add(pfm_scale.has_value(), fmt::format("PFM scale of {:g}", pfm_scale.value_or(1)));
    return names;
}

std::optional<double> Annotations::nodata() const {
    return tiff_tags.has(gdal_nodata_tag) ? gdal_number(tiff_tags.text(gdal_nodata_tag)) : std::nullopt;
}

Placement Placement::then(const Placement& next) const {
    return {.left = left + step_x * (is_transposed ? next.top : next.left),
            .top = top + step_y * (is_transposed ? next.left : next.top),
            .step_x = step_x * (is_transposed ? next.step_y : next.step_x),
            .step_y = step_y * (is_transposed ? next.step_x : next.step_y),
            .is_transposed = is_transposed != next.is_transposed};
}

std::pair<double, double> Placement::moved(double x, double y) const {
    const double across = (x - left) / step_x, down = (y - top) / step_y;
    return is_transposed ? std::pair(down, across) : std::pair(across, down);
}

Placement Placement::between_centres() const {
    return {left + (step_x - 1) / 2, top + (step_y - 1) / 2, step_x, step_y, is_transposed};
}

int Change::band_of(int channel) const {
    if (bands.empty()) {
        return from.channels == to.channels ? channel : -1;
    }
    return channel < std::ssize(bands) ? bands[channel] : -1;
}

bool Change::keeps_frame() const {
    return !is_displaced && placement.left == 0 && placement.top == 0 && !placement.is_transposed &&
           std::abs(placement.step_x * to.width - from.width) < 0.5 &&
           std::abs(placement.step_y * to.height - from.height) < 0.5;
}

void remove_previews(Annotations& annotations) {
    remove_exif_previews(annotations.exif);
    remove_xmp_previews(annotations);
    remove_iptc_previews(annotations.iptc);
}

void correct(Annotations& annotations, const Change& change) {
    if (!change.is_picture) {
        annotations.icc_profile.clear();
        annotations.display_table = {};
    } else if (!annotations.display_table.fields.empty() &&
               (change.band_of(0) != 0 || change.from.channels != change.to.channels)) {
        annotations.display_table = {};
        annotations.left_out.emplace_back("display table");
    }
    correct_png_chunks(annotations, change);
    correct_gdal_tags(annotations, change);
    correct_stack_description(annotations, change);
    if (!change.moves_pixels()) {
        return;
    }
    const Placement& place = change.placement;
    annotations.origin.placement = annotations.origin.placement.then(place);
    // ImageJ takes a missing resolution for 1 pixel to its unit.
    if (!annotations.density && tag_of_description(annotations.tiff_tags, StackDescription::imagej) != 0) {
        annotations.density = Density{};
    }
    if (std::optional<Density>& density = annotations.density) {
        const double x = density->x / std::abs(place.step_x), y = density->y / std::abs(place.step_y);
        density = place.is_transposed ? Density::of(y, x, density->unit) : Density::of(x, y, density->unit);
    }
    correct_exif(annotations.exif, change);
    correct_xmp(annotations, change);
    correct_photoshop_resources(annotations, change);
    correct_georeferencing(annotations, change);
    correct_instrument_tags(annotations, change);
}

void check_profile(Annotations& annotations, bool is_colour) {
    std::string& profile = annotations.icc_profile;
    constexpr std::size_t header_bytes = 128, colour_space_at = 16;
    if (profile.empty()) {
        return;
    }
    if (profile.size() < header_bytes || profile.substr(colour_space_at, 4) != (is_colour ? "RGB " : "GRAY")) {
        annotations.left_out.emplace_back(profile.size() < header_bytes ? "damaged ICC profile"
                                                                        : "ICC profile for other channels");
        profile.clear();
    } else if (const std::size_t declared = integer_at(profile, 0, 4);
               declared >= header_bytes && profile.find_first_not_of('\0', declared) == std::string::npos) {
        // libpng rejects a profile that is longer than it says.
        profile.resize(std::min(declared, profile.size()));
    }
}

}  // namespace halation::io

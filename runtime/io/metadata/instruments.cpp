// Slide scanners and electron microscopes give the size of a pixel in texts of their own, which the programs that
// measure such images read in place of the TIFF's resolution.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/microscopes.h"

namespace halation::io {
namespace {

/// A line that names the program, a line that starts with the image's size, and then `|key = value` for each fact.
std::string corrected_aperio(std::string_view description, const Change& change) {
    const Placement& place = change.placement;
    const double step = std::abs(place.step_x);
    // One number stands for both axes, which may differ by the rounding of the result's sides to whole pixels.
    const bool is_square =
        std::abs(std::abs(place.step_y) / step - 1) * std::min(change.to.width, change.to.height) <= 1;
    const std::vector<std::string_view> parts = split(description, "|");
    std::string text =
        fmt::format("{}\n{}x{}", parts[0].substr(0, parts[0].find('\n')), change.to.width, change.to.height);
    for (const std::string_view part : std::span(parts).subspan(1)) {
        const std::string_view key = trimmed(part.substr(0, part.find('=')));
        const std::optional<double> value = to_decimal(slice(part, part.find('=') + 1));
        if (key == "MPP" || key == "AppMag") {
            text +=
                value && is_square ? fmt::format("|{} = {}", key, key == "MPP" ? *value * step : *value / step) : "";
        } else if ((key != "Left" && key != "Top") || change.keeps_frame()) {
            text += fmt::format("|{}", part);
        }
    }
    return text;
}

/// Lines of `key=value`, in sections. The scanned area may have a bar of text below it, which its numbers leave out.
std::string corrected_fei(std::string_view settings, const Change& change) {
    const Placement& place = change.placement;
    std::vector<std::pair<std::string_view, std::string_view>> lines;
    double scanned_height = change.from.height;
    for (const std::string_view line : split(settings, "\n")) {
        const std::string_view key = line.substr(0, line.find('='));
        lines.emplace_back(key, line.substr(key.size()));
        if (key == "ResolutionY") {
            scanned_height = std::max(1.0, to_decimal(slice(line, key.size() + 1)).value_or(scanned_height));
        }
    }
    const double height =
        std::clamp<double>(std::round((scanned_height - place.top) / place.step_y), 1, change.to.height);
    const double across = change.to.width * place.step_x / change.from.width,
                 down = height * place.step_y / scanned_height;
    const std::map<std::string_view, double> factors = {{"PixelWidth", place.step_x}, {"PixelHeight", place.step_y},
                                                        {"HorFieldsize", across},     {"HFW", across},
                                                        {"VerFieldsize", down},       {"VFW", down}};
    const std::map<std::string_view, double> sizes = {
        {"ResolutionX", change.to.width}, {"ResolutionY", height}, {"DatabarHeight", change.to.height - height}};
    std::vector<std::string> corrected;
    for (const auto& [key, rest] : lines) {
        const std::optional<double> value = to_decimal(slice(rest, 1));
        corrected.push_back(value && (factors.contains(key) || sizes.contains(key))
                                ? fmt::format("{}={}{}", key,
                                              sizes.contains(key) ? sizes.at(key) : *value * factors.at(key),
                                              rest.ends_with('\r') ? "\r" : "")
                                : fmt::format("{}{}", key, rest));
    }
    return fmt::format("{}", fmt::join(corrected, "\n"));
}

}  // namespace

void correct_instrument_tags(Annotations& annotations, const Change& change) {
    Directory& tags = annotations.tiff_tags;
    const Placement& place = change.placement;
    for (const int tag : {TIFFTAG_IMAGEDESCRIPTION, second_description_tag}) {
        if (is_aperio_description(tags.text(tag))) {
            tags.fields[tag] = Field::of_text(corrected_aperio(tags.text(tag), change));
        }
    }
    constexpr int fei_tag = 34682;
    const bool is_turned = place.is_transposed || place.step_x < 0 || place.step_y < 0;
    if (tags.has(fei_tag) && !is_turned) {
        tags.fields[fei_tag] = Field::of_text(corrected_fei(tags.text(fei_tag), change));
    } else if (tags.fields.erase(fei_tag) != 0) {
        annotations.left_out.emplace_back("microscope settings");
    }
    // These hold a pixel size too, in forms that are not corrected: Zeiss's two, FEI's older and two newer ones,
    // Tescan's and Micro-Manager's.
    const bool keeps_pixel_size = std::abs(place.step_x) == 1 && std::abs(place.step_y) == 1;
    for (const int tag : {34118, 34119, 34680, 34683, 65450, 50431, 51123}) {
        if (!keeps_pixel_size && tags.fields.erase(tag) != 0) {
            annotations.left_out.emplace_back("microscope settings");
        }
    }
}

}  // namespace halation::io

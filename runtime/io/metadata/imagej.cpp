// ImageJ describes a stack by lines of `key=value`, and keeps labels, display ranges, lookup tables and selections in a
// pair of binary tags. Its calibration and display ranges refer to samples as it holds them in memory, where 32768 is
// added to those of i16.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/types.h"
#include "core/words.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/microscopes.h"

namespace halation::io {
namespace {

class ImagejLines {
public:
    explicit ImagejLines(std::string_view description) {
        for (const std::string_view line : split(description, "\n")) {
            if (!line.empty()) {
                lines_.emplace_back(line);
            }
        }
    }

    [[nodiscard]] std::string_view value(std::string_view key) const {
        const auto found = std::ranges::find(lines_, key, key_of);
        return found == lines_.end() ? "" : trimmed(slice(*found, key.size() + 1));
    }
    [[nodiscard]] std::optional<double> number(std::string_view key) const { return to_decimal(value(key)); }

    void set(std::string_view key, double value) {
        const auto found = std::ranges::find(lines_, key, key_of);
        (found == lines_.end() ? lines_.emplace_back() : *found) = fmt::format("{}={}", key, value);
    }
    void erase(std::initializer_list<std::string_view> keys) {
        std::erase_if(lines_, [&](const std::string& line) { return std::ranges::count(keys, key_of(line)) != 0; });
    }
    void erase_calibration() { erase({"cf", "c0", "c1", "c2", "c3", "c4", "zeroclip"}); }

    [[nodiscard]] Field field() const { return Field::of_text(fmt::format("{}\n", fmt::join(lines_, "\n"))); }

private:
    static std::string_view key_of(std::string_view line) { return line.substr(0, line.find('=')); }

    std::vector<std::string> lines_;
};

/// One tag holds pieces of data and the other their sizes. The first piece lists the kinds of the others: "IJIJ", and
/// then a four-letter name and a count for each kind. `keep` gets the pieces of each kind, and may change their bytes.
void edit_imagej_data(Annotations& annotations,
                      const std::function<bool(std::string_view kind, std::string& pieces)>& keep) {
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
        const std::uint64_t count = integer_at(list, entry + 4, 4, annotations.tags_are_big_endian);
        const std::size_t start = at, sizes_before = kept_sizes.size();
        for (const std::size_t end = std::min(piece + count, sizes.size()); piece < end; ++piece) {
            at += static_cast<std::size_t>(kept_sizes.emplace_back(sizes[piece]));
        }
        if (std::string pieces(slice(data, start, at - start)); keep(kind, pieces)) {
            kept_list += list.substr(entry, 8);
            kept_data += pieces;
        } else {
            kept_sizes.resize(sizes_before);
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

/// The functions of Analyze > Calibrate, by ImageJ's numbers for them. Empty for any other.
Calibration imagej_function(const ImagejLines& lines) {
    const auto coefficient = [&](const char* key) { return lines.number(key).value_or(0); };
    const double a = coefficient("c0"), b = coefficient("c1"), c = coefficient("c2"), d = coefficient("c3"),
                 e = coefficient("c4");
    const auto polynomial = [=](double x) { return a + x * (b + x * (c + x * (d + x * e))); };
    const std::map<double, Calibration> functions = {
        {0, polynomial},
        {1, polynomial},
        {2, polynomial},
        {3, polynomial},
        {4, [=](double x) { return a * std::exp(b * x); }},
        {5, [=](double x) { return a * std::pow(x, b); }},
        {6, [=](double x) { return a * std::log(b * x); }},
        // Rodbard's curve, and under 10 its inverse.
        {7, [=](double x) { return d + (a - d) / (1 + std::pow(x / c, b)); }},
        {8, [=](double x) { return x <= a ? 0 : b * std::pow(x - a, c) * std::exp((a - x) / d); }},
        {9, [=](double x) { return a + b * std::log(x - c); }},
        {10, [=](double x) { return x >= d || x < a ? 0 : c * std::pow((x - a) / (d - x), 1 / b); }},
        {11, [=](double x) { return a * std::exp(-b * x) + c; }},
        {13, [=](double x) { return a * (1 - std::exp(-b * x)) + c; }},
        // Optical density, of 8 bits.
        {21, [](double x) { return std::log10(255 / std::max(x, 0.5)); }}};
    const auto found = functions.find(lines.number("cf").value_or(-1));
    if (found == functions.end()) {
        return {};
    }
    if (lines.value("zeroclip") == "true") {
        return [function = found->second](double x) { return std::max(function(x), 0.0); };
    }
    return found->second;
}

void convert_display_ranges(Annotations& annotations, ImagejLines& lines, const Calibration& convert) {
    if (lines.number("min") || lines.number("max")) {
        const double low = convert(lines.number("min").value_or(0)), high = convert(lines.number("max").value_or(0));
        lines.set("min", std::min(low, high));
        lines.set("max", std::max(low, high));
        if (!std::isfinite(low + high)) {
            lines.erase({"min", "max"});
        }
    }
    // Each channel has two doubles.
    const bool is_big_endian = annotations.tags_are_big_endian;
    edit_imagej_data(annotations, [&](std::string_view kind, std::string& ranges) {
        for (std::size_t at = 0; kind == "rang" && at + 16 <= ranges.size(); at += 16) {
            const double low = convert(std::bit_cast<double>(integer_at(ranges, at, 8, is_big_endian)));
            const double high = convert(std::bit_cast<double>(integer_at(ranges, at + 8, 8, is_big_endian)));
            if (!std::isfinite(low + high)) {
                return false;
            }
            ranges.replace(at, 16,
                           integer_bytes(std::bit_cast<std::uint64_t>(std::min(low, high)), 8, is_big_endian) +
                               integer_bytes(std::bit_cast<std::uint64_t>(std::max(low, high)), 8, is_big_endian));
        }
        return true;
    });
}

}  // namespace

void correct_imagej(Annotations& annotations, const Change& change) {
    const int tag = tag_of_description(annotations.tiff_tags, StackDescription::imagej);
    if (tag == 0) {
        return;
    }
    ImagejLines lines(annotations.tiff_tags.text(tag));
    const bool keeps_numbers = change.keeps_quantities() && annotations.origin.keeps_numbers();
    // The range is that of whichever channel was shown last.
    if (!keeps_numbers || (change.is_lone_page && lines.number("channels") > 1)) {
        lines.erase({"min", "max"});
    }
    if (!keeps_numbers) {
        lines.erase_calibration();
        lines.erase({"vunit"});
    }
    if (change.is_lone_page) {
        lines.erase({"images", "channels", "slices", "frames", "hyperstack", "mode", "loop"});
    }
    if (const Placement& place = change.placement; change.moves_pixels()) {
        // The origin is the position, in pixels, at which calibrated coordinates are 0.
        const auto [x, y] = place.moved(lines.number("xorigin").value_or(0), lines.number("yorigin").value_or(0));
        lines.erase({"xorigin", "yorigin"});
        if (x != 0 || y != 0) {
            lines.set("xorigin", x);
            lines.set("yorigin", y);
        }
    }
    annotations.tiff_tags.fields[tag] = lines.field();

    const bool keeps_channels = keeps_numbers && change.keeps_bands();
    edit_imagej_data(annotations, [&](std::string_view kind, const std::string& /*pieces*/) {
        const bool is_of_channels = kind == "rang" || kind == "luts", is_selection = kind == "roi " || kind == "over";
        const bool is_outdated = (change.is_lone_page && (is_of_channels || kind == "labl" || kind == "over")) ||
                                 (change.moves_pixels() && is_selection) || (!keeps_channels && is_of_channels);
        if (is_outdated && kind != "rang") {
            annotations.left_out.emplace_back(kind == "labl"   ? "ImageJ labels"
                                              : kind == "luts" ? "ImageJ display tables"
                                                               : "ImageJ selections");
        }
        return !is_outdated;
    });
}

/// Channels vary fastest, then slices, and then frames.
Volumes imagej_volumes(const std::string& description, int pages) {
    const ImagejLines lines(description);
    const double channels = lines.number("channels").value_or(1), frames = lines.number("frames").value_or(1);
    const double slices = lines.number("slices").value_or(pages / (channels * frames));
    const bool fits = std::ranges::all_of(std::array{channels, frames, slices},
                                          [](double n) { return n >= 1 && n == std::floor(n); });
    return fits && channels * slices * frames == pages
               ? regular_volumes(pages, static_cast<int>(slices), static_cast<int>(channels))
               : Volumes();
}

Calibration fit_imagej_to_type(Annotations& annotations, SampleType type) {
    const int tag = tag_of_description(annotations.tiff_tags, StackDescription::imagej);
    const SampleType read_type = annotations.origin.shape.type;
    if (tag == 0 || type == read_type) {
        return {};
    }
    const auto shift_of = [](SampleType of) { return of == SampleType::i16 ? 32768.0 : 0.0; };
    const double old_shift = shift_of(read_type), added_shift = shift_of(type) - old_shift;
    ImagejLines lines(annotations.tiff_tags.text(tag));
    const bool is_calibrated = lines.number("cf") && sample_bytes(read_type) <= 2;
    Calibration calibration;
    if (const Calibration function = is_calibrated ? imagej_function(lines) : nullptr; function && is_float(type)) {
        convert_display_ranges(annotations, lines, function);
        // ImageJ gives signed samples a function that only takes its own shift away again.
        if (lines.number("cf") != 0 || lines.number("c0") != -old_shift || lines.number("c1") != 1) {
            calibration = [function, old_shift](double sample) { return function(sample + old_shift); };
            annotations.notes.emplace_back("ImageJ does not calibrate floats, so they hold the calibrated values");
        }
        lines.erase_calibration();
    } else {
        if (added_shift != 0) {
            convert_display_ranges(annotations, lines, [=](double shown) { return shown + added_shift; });
        }
        if (!is_calibrated) {
            lines.erase_calibration();
        } else if (sample_bytes(type) > 2 || (added_shift != 0 && lines.number("cf") != 0)) {
            lines.erase_calibration();
            lines.erase({"vunit"});
            annotations.left_out.emplace_back("ImageJ calibration");
        } else if (added_shift != 0) {
            lines.set("c0", lines.number("c0").value_or(0) - added_shift * lines.number("c1").value_or(0));
        }
    }
    annotations.tiff_tags.fields[tag] = lines.field();
    return calibration;
}

}  // namespace halation::io

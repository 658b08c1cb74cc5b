#include "io/filtering/fitting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/names.h"
#include "core/types.h"
#include "core/views.h"
#include "io/numbers.h"
#include "io/samples.h"

namespace halation::io {
namespace {

/// Where only rounding and saturation are left to do. Both forms are written so that a compiler vectorises them.
template <typename To>
std::uint64_t narrow_row(const float* from, To* to, int count) {
    constexpr float past_white = white<To> + 0.5F;
    int clipped = 0;
    for (int index = 0; index < count; ++index) {
        const float value = from[index];
        clipped += static_cast<int>(!(value >= -0.5F)) + static_cast<int>(value >= past_white);
        // With a full half, the float just below 0.5 would round up.
        const float raised = value + (0.5F - 0x1p-25F);
        const float positive = raised > 0 ? raised : 0;
        to[index] = static_cast<To>(static_cast<int>(positive < past_white ? positive : past_white));
    }
    return clipped;
}

std::uint64_t narrow_row(const std::int16_t* from, std::uint8_t* to, int count) {
    int clipped = 0;
    for (int index = 0; index < count; ++index) {
        const std::int16_t value = from[index];
        const std::int16_t kept = std::min<std::int16_t>(std::max<std::int16_t>(value, 0), 255);
        clipped += static_cast<int>(kept != value);
        to[index] = static_cast<std::uint8_t>(kept);
    }
    return clipped;
}

/// Returns the number of samples that were clipped, without missing ones and the hidden colours of clear pixels.
template <typename From, typename To>
std::uint64_t fit_row(const Fitting& fitting, const From* from, To* to) {
    if constexpr (std::is_integral_v<To> && requires { narrow_row(from, to, 0); }) {
        if (fitting.nominal == fitting.to.type && fitting.from.channels == fitting.to.channels && !fitting.filler) {
            // With alpha, it takes the slower loop to tell which of the clipped samples are visible.
            const std::uint64_t clipped = narrow_row(from, to, fitting.from.width * fitting.from.channels);
            if (clipped == 0 || !fitting.from_has_alpha) {
                return clipped;
            }
        }
    }
    const int channels = fitting.from.channels, last = channels - 1;
    const bool drops_alpha = fitting.from_has_alpha && !fitting.to_has_alpha;
    const double full = white_of(fitting.maps_range ? fitting.nominal : fitting.to.type);
    const std::optional<double> filler = fitting.stored_filler();
    std::array<int, 4> sources{};
    for (int channel = 0; channel < fitting.to.channels; ++channel) {
        sources.at(channel) = fitting.to_has_alpha && channel == fitting.to.channels - 1 ? last
                              : channels >= 3                                            ? channel
                                                                                         : 0;
    }
    std::uint64_t clipped = 0;
    for (int x = 0; x < fitting.from.width; ++x, from += channels) {
        const double coverage = drops_alpha ? std::clamp(from[last] / full, 0.0, 1.0) : 1;
        const bool is_clear = fitting.from_has_alpha && from[last] * (white<To> / full) < 0.5;
        for (int channel = 0; channel < fitting.to.channels; ++channel) {
            const double sample = from[sources[channel]];
            double value = (sample * coverage + full * (1 - coverage)) * (white<To> / full);
            if constexpr (std::is_integral_v<To>) {
                value = std::floor(value + 0.5);
                if (!(value >= 0 && value <= white<To>)) {
                    if (filler && (std::isnan(value) || sample == fitting.filler)) {
                        *to++ = static_cast<To>(*filler);
                        continue;
                    }
                    clipped += !is_clear || sources[channel] == last ? 1 : 0;
                    value = value > 0 ? white<To> : 0;
                }
            }
            *to++ = static_cast<To>(value);
        }
    }
    return clipped;
}

}  // namespace

Fitting Fitting::choose(const Header& result, SampleType stored, bool maps_range, Format format,
                        std::string_view extension) {
    const FormatFacts& facts = facts_of(format);
    Fitting fitting{result.shape, result.shape, maps_range, result.has_alpha, result.has_alpha};
    fitting.to.type = stored;
    const int channels = result.shape.channels;
    if (facts.channels.empty()) {
        return fitting;
    }
    // An array's last channel may well be alpha, but a band beside a picture's colours is not.
    const bool has_further_bands = !result.has_alpha && result.colours == 3 && channels > 3;
    const bool ends_like_alpha = !has_further_bands && (channels == 2 || channels == 4);
    fitting.to_has_alpha = ends_like_alpha && facts.holds_channels(4);
    if (has_further_bands || (result.has_alpha && ends_like_alpha) || fitting.to_has_alpha || channels == 1 ||
        channels == 3) {
        const bool is_colour = channels >= 3 || extension == "ppm" || !facts.holds_channels(1);
        fitting.to.channels = (is_colour ? 3 : 1) + (fitting.to_has_alpha ? 1 : 0);
    }
    return fitting;
}

std::optional<double> Fitting::stored_filler() const {
    if (!filler || from == to) {
        return filler;
    }
    const double white = white_of(to.type), scaled = *filler * (maps_range ? white / white_of(nominal) : 1);
    return scaled > 0 ? std::min(std::floor(scaled + 0.5), white) : 0;
}

ConstImageView Fitting::apply(ConstImageView rows, Image& buffer, std::uint64_t& clipped) const {
    if (from == to) {
        return rows;
    }
    if (buffer.shape().height < rows.shape.height || buffer.shape().row_bytes() < to.row_bytes()) {
        buffer = Image({to.width, rows.shape.height, to.channels, to.type});
    }
    const ImageView fitted{buffer.data(), {to.width, rows.shape.height, to.channels, to.type}};
    with_sample_type(from.type, [&]<typename From>(From) {
        const auto fit = [&]<typename To>(To) {
            for (int y = 0; y < rows.shape.height; ++y) {
                clipped += fit_row(*this, reinterpret_cast<const From*>(row_of(rows, y)),
                                   reinterpret_cast<To*>(row_of(fitted, y)));
            }
        };
        // The formats that need fitting have no other types.
        to.type == SampleType::u8    ? fit(std::uint8_t{})
        : to.type == SampleType::u16 ? fit(std::uint16_t{})
                                     : fit(float{});
    });
    return fitted;
}

std::string Fitting::type_note(Format format) const {
    if (nominal == to.type) {
        return "";
    }
    const auto range = [](SampleType type) {
        return kind_of(type).letter == 'f' ? "0..1" : type == SampleType::u8 ? "0..255" : "0..65535";
    };
    return fmt::format("{} cannot hold {}, so {}", facts_of(format).name, name_of(nominal),
                       maps_range
                           ? fmt::format("{} was mapped to {} ({})", range(nominal), range(to.type), name_of(to.type))
                           : fmt::format("the numbers were stored as {}", name_of(to.type)));
}

std::string Fitting::channel_note(Format format) const {
    const char* const text =
        drops_bands()                     ? "{} has no place for bands beside RGB, so they were left out; if the "
                                            "fourth is alpha, give --alpha auto"
        : from_has_alpha && !to_has_alpha ? "{} has no alpha, so the image was composited over white"
        : !from_has_alpha && to_has_alpha ? "{} will show the last channel as alpha, though it was filtered as data"
                                          : "";
    return fmt::format(fmt::runtime(text), facts_of(format).name);
}

}  // namespace halation::io

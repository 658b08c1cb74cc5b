// A profile's tone curve may be a power, a formula or a table, so it is sampled, and the samples are fitted.
//
// For a given offset, log(light) is gamma times log((level + offset) / (1 + offset)), so gamma follows from a linear
// regression. The offset is found by ternary search on the levels above the highest knee. The knee is then the one that
// fits the dark levels best, with the slope that makes the curve continuous there. Errors are measured between the
// square roots of the light, which is roughly how the eye weighs them.
#include "io/formats/transfer_curve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "halation/error.h"
#include "io/formats/colour_space.h"

namespace halation::io {
namespace {

/// In 255ths, as the indices of `ToneSamples` are.
constexpr int highest_knee = 64;
constexpr int level_count = std::tuple_size_v<ToneSamples>;

/// As a fraction of white. It is infinite if a sample is not a number.
double largest_miss(const TransferCurve& curve, const ToneSamples& samples) {
    double largest = 0;
    for (int level = 0; level < level_count; ++level) {
        const double miss = std::abs(light_of(curve, level / 255.0) - samples.at(level));
        largest = std::isnan(miss) ? HUGE_VAL : std::max(largest, miss);
    }
    return largest;
}

double squared_misses(const TransferCurve& curve, const ToneSamples& samples, int first, int end) {
    double sum = 0;
    for (int level = first; level < end; ++level) {
        sum += std::pow(std::sqrt(light_of(curve, level / 255.0)) - std::sqrt(std::max(samples.at(level), 0.0)), 2);
    }
    return sum;
}

/// The best curve without a knee that has this offset. Weighing by the light turns errors of logarithms into errors of
/// square roots.
TransferCurve power_with(double offset, const ToneSamples& samples) {
    double products = 0, squares = 0;
    for (int level = highest_knee; level < level_count; ++level) {
        if (const double light = samples.at(level); light > 0) {
            const double base = std::log((level / 255.0 + offset) / (1 + offset));
            products += light * base * std::log(light);
            squares += light * base * base;
        }
    }
    return {products / squares, offset, 0};
}

TransferCurve fitted_curve(const ToneSamples& samples) {
    // A table of 16-bit numbers, with its interpolation, is this close to the power that it was made from.
    constexpr double table_rounding = 2e-4;
    for (const TransferCurve& plain : {TransferCurve{1, 0, 0}, power_with(0, samples)}) {
        if (largest_miss(plain, samples) < table_rounding) {
            return plain;
        }
    }
    const auto bright_misses = [&](double offset) {
        return squared_misses(power_with(offset, samples), samples, highest_knee, level_count);
    };
    double low = 0, high = 1;
    while (high - low > 1e-5) {
        const double third = (high - low) / 3;
        bright_misses(low + third) < bright_misses(high - third) ? high -= third : low += third;
    }
    const TransferCurve power = power_with(low, samples);
    TransferCurve best = power;
    double least = HUGE_VAL;
    for (int level = 1; level <= highest_knee; ++level) {
        const double knee = level / 255.0;
        const TransferCurve curve{power.gamma, power.offset, knee, light_of(power, knee) / knee};
        if (const double misses = squared_misses(curve, samples, 0, highest_knee); misses < least) {
            least = misses;
            best = curve;
        }
    }
    return best;
}

[[noreturn]] void refuse_curve(std::string_view cause) {
    throw Error(Error::Kind::data,
                fmt::format("--linear cannot decode {}; leave --linear out, or convert the file to sRGB first", cause));
}

}  // namespace

TransferCurve transfer_curve_of(const Annotations& annotations) {
    const ColourSpace space = ColourSpace::of(annotations);
    if (!space.unsupported.empty()) {
        refuse_curve(space.unsupported);
    }
    if (!space.profile) {
        return space.curve;
    }
    const std::vector<ToneSamples> channels = tone_curves_of(space.profile);
    ToneSamples mean{};
    for (const ToneSamples& channel : channels) {
        std::ranges::transform(mean, channel, mean.begin(), [&](double sum, double light) {
            return sum + light / static_cast<double>(channels.size());
        });
    }
    const TransferCurve curve = is_srgb_curve(mean) ? TransferCurve{} : fitted_curve(mean);
    constexpr double most_miss = 0.02;
    if (!(curve.gamma > 0) || largest_miss(curve, mean) > most_miss) {
        refuse_curve("this ICC profile, whose tone curve is not a power law");
    }
    if (std::ranges::any_of(channels, [&](const ToneSamples& own) { return largest_miss(curve, own) > most_miss; })) {
        refuse_curve("this ICC profile, whose red, green and blue have different tone curves");
    }
    return curve;
}

}  // namespace halation::io

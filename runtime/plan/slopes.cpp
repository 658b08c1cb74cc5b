#include "plan/slopes.h"

#include <fmt/format.h>

namespace halation {

Term luma_of(const std::function<Term(int)>& colour, double unit) {
    const auto part = [&](int channel, const char* name, double thousandths) {
        return colour(channel) * parameter(name, thousandths * unit / 1000);
    };
    return part(0, "red", 299) + part(1, "green", 587) + part(2, "blue", 114);
}

Brightness add_brightness(PlanBuilder& plan, Signal input, const BrightnessRequest& request) {
    const CommonFlags& flags = request.flags;
    Window window = flags.bordered(request.window);
    input.crop_by(window);
    if (!request.per_channel && input.channels() == 2 && !input.has_alpha) {
        throw Error(Error::Kind::usage,
                    "2 bands have no luma; give --per-channel to gradient, or --alpha auto if the second is alpha");
    }
    input.has_alpha = input.has_alpha && (flags.alpha != Alpha::separate || !request.per_channel);
    const bool weighted = input.has_alpha && flags.alpha != Alpha::keep && flags.alpha != Alpha::separate;
    // The fourth of four bands is passed over like alpha.
    const bool takes_luma = !request.per_channel && input.channels() >= 3;
    if (!request.per_channel && input.channels() > 4) {
        throw Error(
            Error::Kind::usage,
            fmt::format("{} channels have no luma; give --per-channel to gradient, or pick one", input.channels()));
    }
    input.largest = std::max(input.largest, std::abs(window.border_value));
    if (input.channels() == (request.per_channel ? input.colours() : 1) && !flags.linear) {
        return {input, window};
    }
    pad_constant_border(plan, input, window, request.type);

    const auto light = [&](int channel) {
        return flags.linear ? decoded(sample(input.value, channel), input) : sample(input.value, channel);
    };
    const double unit = takes_luma && input.is_bounded() ? 1000 : 1;
    std::vector<Term> channels;
    if (takes_luma) {
        channels.push_back(luma_of(light, unit));
    }
    for (int channel = 0; !takes_luma && channel < (request.per_channel ? input.colours() : 1); ++channel) {
        channels.push_back(light(channel));
    }
    for (Term& channel : channels) {
        channel = weighted ? channel * sample(input.value, input.colours()) : channel;
    }

    Signal output = input;
    output.value = plan.each_pixel(channels, request.type, takes_luma ? "Rec. 601 luma" : "brightness");
    output.ranges.resize(channels.size());
    output.has_alpha = false;
    const double scale = unit * (weighted ? input.white : 1);
    output.largest = (flags.linear ? largest_decoded(input) : input.largest) * unit * (weighted ? input.largest : 1);
    output.noise *= scale;
    return {output, window, scale};
}

Slopes slopes_of(const Operand& window, int channel, const Smoothing& smoothing, bool of_bytes) {
    const auto narrow = [&](const Term& term) { return of_bytes ? shortened(term) : term; };
    const auto at = [&](int dx, int dy) { return narrow(read(window, dx, dy, channel)); };
    const Term side = narrow(smoothing.side);
    const Term centre = narrow(smoothing.centre);
    const Term falling = at(2, 2) - at(0, 0);
    const Term rising = at(2, 0) - at(0, 2);
    return {(falling + rising) * side + (at(2, 1) - at(0, 1)) * centre,
            (falling - rising) * side + (at(1, 2) - at(1, 0)) * centre};
}

Slopes byte_slopes_by_rows(const Operand& window, int channel, const Smoothing& smoothing) {
    const auto at = [&](int dx, int dy) { return shortened(read(window, dx, dy, channel)); };
    const auto smoothed = [&](const Term& before, const Term& middle, const Term& after) {
        return (before + after) * shortened(smoothing.side) + middle * shortened(smoothing.centre);
    };
    const auto rise = [&](int dy) { return at(2, dy) - at(0, dy); };
    const auto level = [&](int dy) { return smoothed(at(0, dy), at(1, dy), at(2, dy)); };
    return {smoothed(rise(0), rise(1), rise(2)), level(2) - level(0)};
}

}  // namespace halation

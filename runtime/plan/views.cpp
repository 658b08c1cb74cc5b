// Ways to show signed or unbounded results in a file of limited range.
#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "core/names.h"
#include "plan/gaps.h"
#include "plan/rank.h"

namespace halation {
namespace {

/// One formula for all channels if they are alike, else one each.
template <typename Make>
int add_by_range(PlanBuilder& plan, const Signal& input, const Goal& goal, const Make& make) {
    const std::string description = fmt::format("view: {}", name_of(goal.view));
    if (std::ranges::count(input.ranges, input.ranges.front()) == input.channels()) {
        return plan.each_sample(make(sample(input.value), input.ranges.front(), 0), goal.real, description);
    }
    std::vector<Term> channels;
    channels.reserve(input.ranges.size());
    for (int channel = 0; channel < input.channels(); ++channel) {
        channels.push_back(make(sample(input.value, channel), input.ranges[channel], channel));
    }
    return plan.each_pixel(channels, goal.real, description);
}

int add_scaled(PlanBuilder& plan, const Signal& input, const Goal& goal) {
    const double white = white_of(goal.type);
    return add_by_range(plan, input, goal, [&](const Term& value, const ChannelRange& range, int /*channel*/) {
        const bool is_centred = range.is_signed && goal.view == View::scaled;
        const double span = range.reach * (is_centred ? 2 : 1);
        return (goal.view == View::abs ? abs(value) : value) * parameter("view_scale", white / span) +
               parameter("view_offset", is_centred ? white / 2 : 0);
    });
}

/// The least and the greatest finite colour sample of the visible pixels.
int add_range(PlanBuilder& plan, const Signal& input) {
    int colours = input.value;
    if (input.has_alpha) {
        const auto visible = [&](int channel) {
            return select(input.is_clear(sample(input.value, input.colours())), gap(), sample(input.value, channel));
        };
        colours = add_by_channel(plan, input.colours(), false, visible, SampleType::f32, "drop alpha");
    }
    colours = plan.convert(colours, SampleType::f32);
    constexpr int rows = PartialRanges::rows;
    const int partial =
        plan.add({PartialRanges{},
                  {{colours, whole_axis, {.size = rows, .stride = rows}, Border::clamp}},
                  {2 * PartialRanges::lanes, divide_up(plan.shape(colours).height, rows), 1, SampleType::f32},
                  fmt::format("find the extremes of every {} rows", rows),
                  {.has_fixed_width = true, .row_divisor = rows}});
    // They are all minima, so those of a volume are the least among its planes.
    const Window planes = Window::centred(1, 1, Border::crop).deepened(plan.step(partial).depth);
    const int least = planes.depth > 1 ? add_rank(plan, partial, {planes}, {.rank = 0}) : partial;
    return plan.add({SampleRange{},
                     {{least, whole_axis, whole_axis}},
                     {1, 1, 2, SampleType::f32},
                     "find the minimum and maximum",
                     {.has_fixed_width = true, .has_fixed_height = true}});
}

/// A flat image becomes 0, and so does one that only an approximation keeps from being flat.
int add_normalized(PlanBuilder& plan, const Signal& input, const Goal& goal) {
    const int range = add_range(plan, input);
    // Two floats can be further apart than a float can say, but their halves cannot.
    const Term least = statistic(range, 0) * 0.5;
    const Term span = statistic(range, 1) * 0.5 - least;
    const double white = white_of(goal.type);
    const auto stretched = [&](int channel) {
        const Term above = sample(input.value, channel) * 0.5 - least;
        return select(span > parameter("noise", input.noise), above / span, above * 0) * parameter("white", white);
    };
    if (!input.has_alpha) {
        return plan.each_sample(stretched(Read::own_channel), goal.real, "view: normalize");
    }
    std::vector<Term> channels;
    channels.reserve(input.channels());
    for (int channel = 0; channel < input.colours(); ++channel) {
        channels.push_back(stretched(channel));
    }
    channels.push_back(sample(input.value, input.colours()) * parameter("alpha_scale", white / input.white));
    return plan.each_pixel(channels, goal.real, "view: normalize");
}

/// From (magnitude, angle) to RGB. A slope that rises to the right is red, and the hue turns with the angle.
int add_colours(PlanBuilder& plan, const Signal& input, const Goal& goal) {
    if (input.ranges.size() != 2 || !input.ranges[1].is_angle) {
        throw Error(Error::Kind::usage, "--view color draws a gradient's angle, so gradient must be the last stage");
    }
    const Term brightness = min(1, sample(input.value, 0) * parameter("view_scale", 1 / input.ranges[0].reach)) *
                            parameter("white", white_of(goal.type));
    std::vector<Term> channels;
    for (const double own_hue : {0, 2, 4}) {
        // In sixths of a turn, from -3 to 3.
        const Term away = sample(input.value, 1) * (3 / std::numbers::pi) - own_hue;
        channels.push_back(min(1, max(0, 2 - abs(select(away < -3, away + 6, away)))) * brightness);
    }
    return plan.each_pixel(channels, goal.real, "view: color");
}

}  // namespace

Signal plan_view(PlanBuilder& plan, Signal input, const Goal& goal) {
    if (goal.view == View::raw) {
        return input;
    }
    const auto varies = [](const ChannelRange& range) { return std::isnan(range.reach); };
    if (goal.view != View::normalize && std::ranges::any_of(input.ranges, varies)) {
        throw Error(Error::Kind::usage,
                    fmt::format("--view {} needs a derivative's sigma as a constant; scale the result in a formula",
                                name_of(goal.view)));
    }
    int value = goal.view == View::normalize ? add_normalized(plan, input, goal)
                : goal.view == View::color   ? add_colours(plan, input, goal)
                                             : add_scaled(plan, input, goal);
    if (goal.view == View::color && input.missing.has_gaps) {
        value = keep_gaps_of_pixels(plan, value, input.value);
    }
    input.value = value;
    input.bands.assign(plan.shape(value).channels, -1);
    input.missing.keeps_marker = false;
    return input;
}

}  // namespace halation

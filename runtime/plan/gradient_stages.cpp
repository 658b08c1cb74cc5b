#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/limits.h"
#include "halation/error.h"
#include "plan/routes.h"

namespace halation {
namespace {

using Component = Gradient::Component;

/// The smoothing across the difference, by `Gradient::Operator`.
struct Smoothing {
    double side, centre;
};
constexpr std::array<Smoothing, 4> smoothings = {{{1, 2}, {3, 10}, {1, 1}, {0, 1}}};

/// What a gradient is taken of: samples without alpha that are `scale` times the brightness.
struct Brightness {
    int value;
    double scale;
    double border_value;  ///< Times `scale` too.
};

/// Luma is counted in thousandths, so that it is a whole number for whole samples. Colour is multiplied by alpha, so
/// that what is hidden under it makes no edge.
Brightness add_luma(PlanBuilder& plan, const Signal& input, int samples, double border_value, double alpha,
                    Element type) {
    Layout layout = plan.layout(samples);
    const bool is_colour = layout.channels >= 3;
    const bool is_wide = type == Element::wide;
    const double alpha_weight = alpha < 0 ? 0 : is_wide ? 1 : 1 / input.white;
    layout.channels = 1;
    layout.element = type;
    const int value = plan.add({"luma",
                                is_colour ? "Rec. 601 luma" : "grey without alpha",
                                {{samples}},
                                {{"red", is_colour ? 299 : 1},
                                 {"green", is_colour ? 587 : 0},
                                 {"blue", is_colour ? 114 : 0},
                                 {"alpha_weight", alpha_weight}}},
                               layout);
    const double scale = (is_colour ? 1000 : 1) * (alpha >= 0 && is_wide ? input.white : 1);
    return {value, scale, border_value * scale * (alpha < 0 ? 1 : alpha)};
}

/// Takes `channels` of the input's channels, or its luma if `channels` is 0.
Brightness add_brightness(PlanBuilder& plan, Signal input, const Stage& stage, int channels, Element type) {
    const Layout layout = plan.layout(input.value);
    input.has_alpha = input.has_alpha && stage.alpha != Alpha::separate;
    const bool weighted = input.has_alpha && stage.alpha != Alpha::keep;
    const double raw_border = stage.border == Border::constant ? stage.border_value : 0;
    const double border_value = decoded_border_value(raw_border, input.white, stage.linear);
    const double border_alpha = weighted ? std::max(0.0, raw_border / input.white) : -1;

    const bool to_luma = channels == 0 && layout.channels > 1;
    const bool premultiplies = weighted && !to_luma;
    int samples =
        type != Element::wide
            ? prepare_floats(plan, input, stage.linear, premultiplies)
            : plan.add({"prepare",
                        "widen",
                        {{input.value}},
                        {{"has_alpha", premultiplies ? 1 : 0}, {"alpha_weight", premultiplies ? 1 : 0}, {"scale", 1}}},
                       type);
    const bool stays_bytes =
        plan.layout(samples).element == Element::u8 && (to_luma || holds(Element::u8, border_value));
    samples = stays_bytes ? samples : plan.convert(samples, type);
    if (to_luma) {
        return add_luma(plan, input, samples, border_value, border_alpha, type);
    }
    if (channels != 0 && channels < layout.channels) {
        Layout colours = layout;
        colours.channels = channels;
        colours.element = type;
        samples = plan.add({"drop_alpha", "drop alpha", {{plan.convert(samples, type)}}}, colours);
    }
    const double scale = premultiplies && type == Element::wide ? input.white : 1;
    return {samples, scale, border_value * scale * (premultiplies ? border_alpha : 1)};
}

}  // namespace

Signal plan_gradient(PlanBuilder& plan, Signal input, const Stage& stage, const Goal& goal) {
    Gradient gradient = std::get<Gradient>(stage.filter);
    const Layout layout = plan.layout(input.value);
    const bool drops_alpha = input.has_alpha && stage.alpha != Alpha::separate;
    const int colours = layout.channels - (drops_alpha ? 1 : 0);
    const int channels = gradient.per_channel && colours > 1 ? colours : 0;
    if (goal.view == View::color) {
        if (channels != 0) {
            throw Error(Error::Kind::usage, "--view color draws one gradient; leave out --per-channel");
        }
        gradient.components = {Component::magnitude, Component::angle};
    }
    const auto count = static_cast<int>(gradient.components.size());
    if (channels * count > max_channels) {
        throw Error(Error::Kind::usage,
                    fmt::format("--per-channel with {} components of {} channels is past the limit of {} channels",
                                count, channels, max_channels));
    }

    // Luma and alpha bring fractions, which only the wide type rounds exactly.
    const bool is_x_or_y =
        std::ranges::all_of(gradient.components, [](Component c) { return c == Component::x || c == Component::y; });
    const bool is_exact = is_x_or_y && layout.element == Element::u8 && goal.is_integer() && !stage.linear &&
                          (drops_alpha || (channels == 0 && layout.channels >= 3)) &&
                          holds(Element::u8, stage.border_value);
    const Element type = is_exact ? Element::wide : Element::f32;
    const Brightness brightness = add_brightness(plan, input, stage, channels, type);

    const Smoothing smoothing = smoothings.at(static_cast<std::size_t>(gradient.op));
    Weights components(count);
    std::ranges::transform(gradient.components, components.begin(), [](Component c) { return static_cast<int>(c); });
    const bool as_list = count > 1 || is_exact;
    Signal output{.white = input.white};
    output.value = plan.add_windowed(
        {as_list ? "gradient_list" : "gradient",
         fmt::format("{} gradient", name_of(gradient.op)),
         {{as_list ? plan.convert(brightness.value, type) : brightness.value}},
         {{"side", smoothing.side},
          {"centre", smoothing.centre},
          {"scale", 1 / brightness.scale},
          {"component", components.front()},
          {"count", count}},
         {{"components", components}}},
        {3, 3, -1, -1, stage.border, std::round(brightness.border_value * 0x1p20) / 0x1p20}, type, count);
    for (int channel = 0; channel < std::max(1, channels); ++channel) {
        for (const Component component : gradient.components) {
            const double reach = input.ranges[channel].reach * (2 * smoothing.side + smoothing.centre);
            output.ranges.push_back(component == Component::angle
                                        ? ChannelRange{std::numbers::pi, true, true}
                                        : ChannelRange{reach, component != Component::magnitude});
        }
    }
    if (stage.linear) {
        output.value = encode_floats(plan, output);
    }
    return is_exact ? divide_exactly(plan, output, brightness.scale, goal) : output;
}

Signal plan_edges(PlanBuilder& plan, Signal input, const Stage& stage, bool input_is_u8) {
    const auto& edges = std::get<Edges>(stage.filter);
    const Brightness brightness = add_brightness(plan, std::move(input), stage, 0, Element::f32);
    Signal blurred{.value = brightness.value};
    if (edges.sigma > 0) {
        const Stage blur{GaussianBlur{edges.sigma}, stage.border, brightness.border_value};
        blurred.value = plan_in_floats(plan, blurred, {linear_filter_of(blur, input_is_u8)}, {});
    }
    const int thinned = plan.add_windowed({"thin_edges",
                                           "Sobel magnitude, thinned to its ridges",
                                           {{plan.convert(blurred.value, Element::f32)}},
                                           {{"scale", 1 / brightness.scale}}},
                                          {5, 5, -2, -2, stage.border, brightness.border_value}, Element::f32);
    Step classify{"classify_edges", "sort into weak and strong", {{thinned}}};
    if (edges.low && edges.high) {
        classify.scalars = {{"low", *edges.low}, {"high", *edges.high}};
    } else {
        const int thresholds =
            plan.add({"edge_thresholds", "choose thresholds from the histogram", {{thinned, std::nullopt}}},
                     Layout{2, 1, 1, Element::f32, false});
        classify.algorithm = "classify_edges_by_histogram";
        classify.inputs.push_back({thresholds, std::nullopt});
    }
    const int classes = plan.add(std::move(classify), Element::u8);
    const int joined =
        plan.add({"hysteresis", "keep weak edges that touch strong ones", {{classes, std::nullopt}}}, Element::u8);
    return {.value = joined, .white = 255, .ranges = {{255}}};
}

}  // namespace halation

#include <algorithm>

#include "halation/error.h"
#include "plan/routes.h"

namespace halation {
namespace {

int add_rescale(PlanBuilder& plan, int samples, const Signal& input, const Goal& goal) {
    Weights offsets(4);
    Weights scales(4);
    for (std::size_t channel = 0; channel < input.ranges.size(); ++channel) {
        const double reach = input.ranges[channel].reach * input.scale;
        const bool is_centred = input.ranges[channel].is_signed && goal.view == View::scaled;
        offsets[channel] = is_centred ? reach : 0;
        scales[channel] = white_of(goal.type) / (is_centred ? 2 * reach : reach);
    }
    return plan.add({"rescale",
                     "view: " + std::string(name_of(goal.view)),
                     {{samples}},
                     {{"absolute", goal.view == View::abs ? 1 : 0}},
                     {{"offsets", offsets}, {"scales", scales}}},
                    Element::f32);
}

int add_stretch(PlanBuilder& plan, int samples, const Signal& input, const Goal& goal) {
    const double colours = plan.layout(samples).channels - (input.has_alpha ? 1 : 0);
    const int range =
        plan.add({"sample_range", "find the minimum and maximum", {{samples, std::nullopt}}, {{"colours", colours}}},
                 Layout{2, 1, 1, Element::f32, false});
    const double white = white_of(goal.type);
    return plan.add({"stretch",
                     "view: normalize",
                     {{samples}, {range, std::nullopt}},
                     {{"colours", colours}, {"white", white}, {"alpha_scale", white / (input.white * input.scale)}}},
                    Element::f32);
}

int add_colours(PlanBuilder& plan, int samples, const Signal& input, const Goal& goal) {
    if (input.ranges.size() != 2 || !input.ranges[1].is_angle) {
        throw Error(Error::Kind::usage, "--view color draws a gradient's angle, so gradient must be the last stage");
    }
    Layout layout = plan.layout(samples);
    layout.channels = 3;
    return plan.add({"colorize",
                     "view: color",
                     {{samples}},
                     {{"scale", 1 / input.ranges[0].reach}, {"white", white_of(goal.type)}}},
                    layout);
}

}  // namespace

int plan_view(PlanBuilder& plan, const Signal& input, const Goal& goal) {
    if (goal.is_plain(plan.layout(input.value).element)) {
        return input.value;
    }
    int samples = plan.convert(input.value, Element::f32);
    if (goal.view == View::scaled || goal.view == View::abs) {
        samples = add_rescale(plan, samples, input, goal);
    } else if (goal.view == View::normalize) {
        samples = add_stretch(plan, samples, input, goal);
    } else if (goal.view == View::color) {
        samples = add_colours(plan, samples, input, goal);
    }
    return plan.convert(samples, goal.type);
}

}  // namespace halation

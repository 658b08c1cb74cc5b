#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "plan/routes.h"

namespace halation {
namespace {

template <typename Kind>
bool is(const Stage& stage) {
    return std::holds_alternative<Kind>(stage.filter);
}

/// The last stage that decides what the samples mean, or null.
const Stage* defining_stage(const Chain& chain) {
    const auto found = std::find_if(chain.rbegin(), chain.rend(), [](const Stage& stage) {
        return is<Gradient>(stage) || is<Edges>(stage) || is<Ramp>(stage);
    });
    return found == chain.rend() ? nullptr : &*found;
}

/// Whether RGB goes through linear filters and then becomes luma. The other way round is the same for a third of the
/// work.
bool can_take_luma_first(const Chain& chain, int channels) {
    const auto end = std::ranges::find_if_not(chain, [](const Stage& stage) {
        return !stage.linear && (is<Convolve>(stage) || is<GaussianBlur>(stage) || is<BoxBlur>(stage) ||
                                 (is<Sharpen>(stage) && std::get<Sharpen>(stage.filter).threshold == 0));
    });
    return channels == 3 && end != chain.begin() && end != chain.end() && !end->linear &&
           (is<Edges>(*end) || (is<Gradient>(*end) && !std::get<Gradient>(end->filter).per_channel));
}

Signal plan_luma(PlanBuilder& plan, double white) {
    Layout grey = plan.layout(0);
    const int colours = grey.element == Element::u8 ? 0 : plan.convert(0, Element::f32);
    grey.channels = 1;
    grey.element = Element::f32;
    const Step step{
        "luma", "Rec. 601 luma", {{colours}}, {{"red", 0.299}, {"green", 0.587}, {"blue", 0.114}, {"alpha_weight", 0}}};
    return {plan.add(step, grey), white, {{white}}};
}

Signal plan_ramp(PlanBuilder& plan, const Ramp& ramp, const Goal& goal) {
    Layout layout = plan.layout(0);
    layout.channels = 1;
    // Of the largest image, so that the plan is the same at every size.
    const double reach = std::abs(ramp.offset) + (std::abs(ramp.dx) + std::abs(ramp.dy)) * max_image_side;
    Signal output{.white = 255, .ranges = {{255}}};
    if (ramp.dx == 1 && ramp.dy == 1 && ramp.offset == 0) {
        layout.element = Element::i32;
        output.value = plan.add({"ramp", "x + y"}, layout);
        return output;
    }
    const bool is_exact = goal.is_integer() && goal.view == View::raw && reach < 0x1p50;
    // Decimal slopes are exact with a power of ten, so that their halves round up as they should.
    const double scale = is_exact ? std::pow(10.0, std::floor(std::log10(0x1p51 / (reach + 1)))) : 1;
    const auto number = [&](double value) { return is_exact ? std::round(value * scale) : value; };
    layout.element = is_exact ? Element::wide : Element::f32;
    output.value = plan.add({"sloped_ramp",
                             "offset + dx * x + dy * y",
                             {},
                             {{"offset", number(ramp.offset)}, {"dx", number(ramp.dx)}, {"dy", number(ramp.dy)}}},
                            layout);
    return is_exact ? divide_exactly(plan, output, scale, goal) : output;
}

}  // namespace

SampleType default_type(const Chain& chain, SampleType input) {
    const Stage* stage = defining_stage(chain);
    if (stage == nullptr) {
        return input;
    }
    return is<Gradient>(*stage) ? SampleType::f32 : is<Edges>(*stage) ? SampleType::u8 : SampleType::i32;
}

Plan make_plan(const Chain& chain, const Shape& input, std::optional<SampleType> type, View view) {
    check_chain(chain);
    check_shape(input);
    Goal last{element_of(type.value_or(default_type(chain, input.type))), view};
    if (view == View::automatic) {
        const Stage* stage = defining_stage(chain);
        const bool is_unsigned = last.type == Element::u8 || last.type == Element::u16;
        last.view = stage != nullptr && is<Gradient>(*stage) && is_unsigned ? View::scaled : View::raw;
    }

    PlanBuilder plan({input.width, input.height, input.channels, element_of(input.type)});
    const double white = white_of(element_of(input.type));
    Signal signal{0, white, std::vector<ChannelRange>(input.channels, {white}), input.channels % 2 == 0};
    if (can_take_luma_first(chain, input.channels)) {
        signal = plan_luma(plan, white);
    }
    for (const Stage& stage : chain) {
        const bool is_first = &stage == &chain.front();
        const bool input_is_u8 = is_first && input.type == SampleType::u8;
        const Goal goal = &stage == &chain.back() ? last : Goal{};
        if (!is_first) {
            signal.value = plan.convert(signal.value, Element::f32);
        }
        if (is<Ramp>(stage)) {
            signal = plan_ramp(plan, std::get<Ramp>(stage.filter), goal);
        } else if (is<Gradient>(stage)) {
            signal = plan_gradient(plan, signal, stage, goal);
        } else if (is<Edges>(stage)) {
            signal = plan_edges(plan, signal, stage, input_is_u8);
        } else {
            signal = plan_linear_stage(plan, signal, stage, input_is_u8, goal);
        }
    }
    plan_view(plan, signal, last);
    return plan.take();
}

}  // namespace halation

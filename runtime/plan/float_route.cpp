#include <cmath>

#include "plan/routes.h"

namespace halation {
namespace {

int add_dense(PlanBuilder& plan, int input, const Window& window, const Weights& weights, double bias) {
    const Layout layout = plan.layout(input);
    const bool fits = fits_local_memory(window, layout.channels, sizeof(float), 1);
    return plan.add_windowed({fits ? "dense" : "dense_large",
                              "dense " + window.size() + " in floats",
                              {{input}},
                              {{"bias", bias}},
                              {{"weights", weights}}},
                             window, layout.element);
}

int add_window_sums(PlanBuilder& plan, int input, const Window& window, double scale) {
    const auto pass = [&](int from, const Window& part, double factor) {
        return plan.add_windowed({"window_sums", "sums over " + part.size(), {{from}}, {{"scale", factor}}}, part,
                                 Element::f32);
    };
    // The first pass makes means, which cannot overflow where the samples did not.
    return pass(pass(input, window.column(), 1.0 / window.height), window.row(1), scale * window.height);
}

/// To f32, or to u16 where that is the input's type and `to_u16` allows it.
int add_convolution(PlanBuilder& plan, int input, const LinearStage& stage, double bias, bool to_u16) {
    const LinearFilter& filter = stage.filter;
    const Window& window = filter.window;
    const Layout layout = plan.layout(input);
    const bool reads_directly = holds(layout.element, window.border_value);
    const bool stays_u16 = reads_directly && to_u16 && layout.element == Element::u16;
    const bool in_two_passes = filter.prefers_two_passes();

    if (in_two_passes && fits_local_memory(window, layout.channels, sizeof(float), 2)) {
        const bool stays = stays_u16 || (reads_directly && layout.element == Element::u8);
        return plan.add_windowed(
            {"separable",
             "separable " + filter.window.size() + " in floats",
             {{stays ? input : plan.convert(input, Element::f32)}},
             {{"bias", bias}},
             {{"row_weights", filter.row}, {"column_weights", times(filter.column, 1 / filter.divisor)}}},
            window, stays_u16 ? Element::u16 : Element::f32);
    }
    if (stays_u16 && !in_two_passes && !prefers_spectral(filter, Element::f32) &&
        fits_local_memory(window, layout.channels, sizeof(float), 1)) {
        return add_dense(plan, input, window, times(filter.dense(), 1 / filter.divisor), bias);
    }

    const int samples = plan.convert(input, Element::f32);
    if (filter.is_box && filter.divisor > 16) {
        return add_window_sums(plan, samples, window, 1 / filter.divisor);
    }
    if (in_two_passes) {
        const Weights column = times(filter.column, 1 / filter.divisor);
        return add_dense(plan, add_dense(plan, samples, window.column(), column, 0), window.row(total(column)),
                         filter.row, bias);
    }
    // The transform's noise is small beside the largest sample, but not beside a sum of alpha near 0.
    if (stage.alpha == Alpha::weighted || !prefers_spectral(filter, Element::f32)) {
        return add_dense(plan, samples, window, times(filter.dense(), 1 / filter.divisor), bias);
    }
    const int convolved = plan_spectral(plan, samples, filter, bias);
    if (layout.element != Element::f32) {
        return convolved;
    }
    const int sums = add_window_sums(plan, samples, window, 1.0 / (window.width * window.height));
    return plan.add({"restore_nan", "put NaN where a window is not finite", {{convolved}, {sums}}}, Element::f32);
}

Step finishing_step(const Signal& input, const std::string& description) {
    return {"finish",
            description,
            {{input.value}},
            {{"has_alpha", 0},
             {"weighted", 0},
             {"alpha_scale", 1},
             {"alpha_weight", 1 / input.white},
             {"bias", 0},
             {"encoded_channels", 0},
             {"full", input.white}}};
}

}  // namespace

double decoded_border_value(double value, double white, bool linear) {
    const double level = std::abs(value) / white;
    const double decoded = level > 0.04045 ? std::pow((level + 0.055) / 1.055, 2.4) : level / 12.92;
    return linear ? std::copysign(decoded * white, value) : value;
}

int prepare_floats(PlanBuilder& plan, const Signal& input, bool linear, bool weighted) {
    if (!linear && !weighted) {
        return input.value;
    }
    const bool is_bytes = plan.layout(input.value).element == Element::u8;
    return plan.add({"prepare",
                     std::string(linear ? "decode sRGB" : "") + (linear && weighted ? " and " : "") +
                         (weighted ? "multiply colour by alpha" : ""),
                     {{is_bytes ? input.value : plan.convert(input.value, Element::f32)}},
                     {{"has_alpha", input.has_alpha ? 1 : 0},
                      {"linear", linear ? 1 : 0},
                      {"full", input.white},
                      {"alpha_weight", weighted ? 1 / input.white : 0},
                      {"scale", 1}}},
                    Element::f32);
}

int encode_floats(PlanBuilder& plan, const Signal& input) {
    Step step = finishing_step(input, "encode sRGB");
    for (std::size_t channel = 0; channel < input.ranges.size(); ++channel) {
        step.scalars["encoded_channels"] += input.ranges[channel].is_angle ? 0 : 1 << channel;
    }
    return plan.add(std::move(step), Element::f32);
}

int plan_in_floats(PlanBuilder& plan, const Signal& input, const LinearStage& any_stage, const Goal& goal) {
    LinearStage stage = any_stage;
    LinearFilter& filter = stage.filter;
    filter.window.border_value = decoded_border_value(filter.window.border_value, input.white, stage.linear);
    const bool weighted = stage.alpha == Alpha::weighted;
    const bool needs_finish = weighted || stage.linear;
    const bool needs_original = filter.sharpen || stage.alpha == Alpha::keep;

    Signal signal = input;
    signal.has_alpha = stage.alpha != Alpha::separate;
    int samples = prepare_floats(plan, signal, stage.linear, weighted);
    samples = needs_original ? plan.convert(samples, Element::f32) : samples;
    signal.value = add_convolution(plan, samples, stage, needs_finish ? 0 : filter.bias, goal.is_plain(Element::u16));
    if (filter.sharpen) {
        signal.value = plan.add_with_original({"unsharp",
                                               "add the detail",
                                               {{signal.value}},
                                               {{"blur_scale", 1},
                                                {"sample_scale", 1},
                                                {"amount", filter.sharpen->amount},
                                                {"threshold", filter.sharpen->threshold}}},
                                              samples, filter.window);
    }
    if (stage.alpha == Alpha::keep) {
        signal.value = plan.add_with_original({"keep_alpha", "copy alpha", {{signal.value}}, {{"scale", 1}}}, samples,
                                              filter.window);
    }
    if (!needs_finish) {
        return signal.value;
    }
    Step step =
        finishing_step(signal, std::string(weighted ? "divide by alpha" : "") +
                                   (stage.linear && weighted ? " and " : "") + (stage.linear ? "encode sRGB" : ""));
    step.scalars["has_alpha"] = signal.has_alpha ? 1 : 0;
    step.scalars["weighted"] = weighted ? 1 : 0;
    step.scalars["alpha_scale"] = weighted ? 1 / filter.sum() : 1;
    step.scalars["bias"] = filter.bias;
    step.scalars["encoded_channels"] = stage.linear ? 0b1111 : 0;
    return plan.add(std::move(step), Element::f32);
}

}  // namespace halation

#include <algorithm>
#include <cmath>

#include "plan/routes.h"

namespace halation {
namespace {

/// Sums stay below this, which leaves room for the rounding offset within the 53 bits of a double.
constexpr double room = 0x1p51;
/// Fraction bits of an unsharp mask's amount.
constexpr double fine = 0x1p16;

double power_of_two_below(double limit) {
    return std::exp2(std::floor(std::log2(limit)));
}

bool is_needed(Element element, const LinearStage& stage) {
    const LinearFilter& filter = stage.filter;
    const double gain = filter.gain() * (filter.sharpen ? 1 + 2 * std::abs(filter.sharpen->amount) : 1);
    if (element == Element::i32) {
        return filter.has_whole_numbers() && stage.alpha != Alpha::weighted && !filter.sharpen;
    }
    if (element == Element::u8 && (filter.is_small() || filter.is_box)) {
        return true;
    }
    // Floats are good to a few parts in 10^7 of the largest sum.
    return (element == Element::u8 || element == Element::u16) && gain * white_of(element) > 0x1p19;
}

/// Colour weighted by alpha is floor((colour sum * gain + alpha sum * offset) / (alpha sum * divisor)).
struct Quotient {
    double gain = 2;
    double offset = 1;
    double divisor = 2;
};

/// For whole weights and a whole divisor.
Quotient weighted_quotient(const LinearFilter& filter) {
    if (filter.bias == 0 && std::abs(filter.sum() - 1) < 1e-9) {
        return {};
    }
    const bool is_exact = is_whole(2 * filter.bias * filter.divisor);
    const double divisor = is_exact ? 2 * filter.divisor : 0x1p12;
    return {std::round(filter.sum() * divisor), std::round((filter.bias + 0.5) * divisor), divisor};
}

/// Whole weights whose sums are `scale` times the filter's. With `row` empty, `column` is the whole kernel.
struct WholeWeights {
    Weights column, row;
    double scale = 1;

    [[nodiscard]] double sum() const { return total(column) * (row.empty() ? 1 : total(row)); }
};

/// `limit` bounds the sum of the weights' sizes.
std::optional<WholeWeights> whole_weights(const LinearFilter& filter, double limit, bool may_round) {
    const double largest_scale = limit / std::max({filter.gain(), 1.0, std::abs(filter.bias) / 128});
    if (filter.has_whole_numbers() && filter.divisor <= largest_scale) {
        return filter.is_box ? WholeWeights{filter.column, filter.row, filter.divisor}
                             : WholeWeights{filter.dense(), {}, filter.divisor};
    }
    if (!may_round || largest_scale < 0x1p16) {
        return std::nullopt;
    }
    // Only blurs come without cells, and their factors each sum to 1.
    if (filter.cells.empty() && !filter.is_box) {
        const double each = power_of_two_below(std::sqrt(largest_scale));
        return WholeWeights{quantize(filter.column, each), quantize(filter.row, each), each * each};
    }
    const double scale = power_of_two_below(largest_scale);
    return WholeWeights{quantize(filter.dense(), scale / filter.divisor), {}, scale};
}

int add_sums(PlanBuilder& plan, int input, const LinearFilter& filter, const WholeWeights& weights, double bias) {
    const auto pass = [&](int from, const Window& window, const Weights& taps, double added) {
        const bool is_plain_sum = filter.is_box && !weights.row.empty() && taps.size() > 16;
        return plan.add_windowed({is_plain_sum ? "window_sums" : "dense_large",
                                  "exact sums over " + window.size(),
                                  {{from}},
                                  {{"bias", added}, {"scale", 1}},
                                  {{"weights", taps}}},
                                 window, Element::wide);
    };
    if (weights.row.empty()) {
        return pass(input, filter.window, weights.column, bias);
    }
    const int columns = pass(input, filter.window.column(), weights.column, 0);
    return pass(columns, filter.window.row(total(weights.column)), weights.row, bias);
}

int add_quotient(PlanBuilder& plan, int sums, const Quotient& quotient, double total_weight, Element type) {
    return plan.add({"finish_exactly",
                     total_weight != 0 ? "divide by alpha and round" : "divide and round",
                     {{sums}},
                     {{"gain", quotient.gain},
                      {"offset", quotient.offset},
                      {"divisor", quotient.divisor},
                      {"weighted", total_weight != 0 ? 1 : 0},
                      {"total_weight", total_weight}}},
                    type);
}

}  // namespace

Signal divide_exactly(PlanBuilder& plan, Signal sums, double divisor, const Goal& goal) {
    const bool is_raw = goal.view == View::raw;
    // A view needs fraction bits, as far as an i32 has room for them.
    const double reach = std::ranges::max(sums.ranges, {}, &ChannelRange::reach).reach;
    sums.scale = is_raw ? 1 : std::clamp(power_of_two_below(0x1p24 / reach), 1.0, 256.0);
    const bool divides = is_whole(divisor / sums.scale);
    const double reduced = divides ? divisor / sums.scale : divisor;
    sums.value = add_quotient(plan, sums.value, {divides ? 1 : sums.scale, std::floor(reduced / 2), reduced}, 0,
                              is_raw ? goal.type : Element::i32);
    return sums;
}

std::optional<Signal> plan_exactly(PlanBuilder& plan, Signal input, const LinearStage& stage, const Goal& goal) {
    LinearFilter filter = stage.filter;
    const Element element = plan.layout(input.value).element;
    const bool weighted = stage.alpha == Alpha::weighted;
    if (!goal.is_integer() || stage.linear || !is_needed(element, stage) || (weighted && filter.sharpen)) {
        return std::nullopt;
    }

    // Samples are counted in 256ths where a constant border has a fraction.
    const double unit = is_whole(filter.window.border_value) || element == Element::i32 ? 1 : 256;
    filter.window.border_value = std::round(filter.window.border_value * unit);
    const Quotient quotient = weighted_quotient(filter);
    const double white = white_of(element);
    double largest = std::max(white * unit, std::abs(filter.window.border_value));
    if (weighted) {
        largest *= white * std::abs(quotient.gain) / 2 + std::abs(quotient.offset);
    } else if (filter.sharpen) {
        largest *= fine * (1 + std::abs(filter.sharpen->amount));
    }
    // Dividing by a small sum of alpha would magnify a rounded weight's error.
    const std::optional<WholeWeights> weights = whole_weights(filter, room / largest, !weighted);
    if (!weights) {
        return std::nullopt;
    }

    const int samples =
        element == Element::i32
            ? plan.convert(input.value, Element::wide)
            : plan.add({"prepare",
                        weighted ? "multiply colour by alpha" : "widen",
                        {{input.value}},
                        {{"has_alpha", weighted ? 1 : 0}, {"alpha_weight", weighted ? 1 : 0}, {"scale", unit}}},
                       Element::wide);
    double divisor = weights->scale * unit;
    // With the half divisor that rounding adds, this makes floor(divisor * (bias + 1/2)), so any bias is exact.
    const double bias = weighted ? 0 : std::floor(divisor * (filter.bias + 0.5)) - std::floor(divisor / 2);
    input.value = add_sums(plan, samples, filter, *weights, bias);
    if (weighted) {
        input.value = add_quotient(plan, input.value, quotient, weights->sum(),
                                   goal.view == View::raw ? goal.type : Element::i32);
        return input;
    }
    if (filter.sharpen) {
        input.value =
            plan.add_with_original({"unsharp",
                                    "add the detail",
                                    {{input.value}},
                                    {{"blur_scale", weights->scale},
                                     {"sample_scale", weights->scale * fine},
                                     {"amount", std::round(filter.sharpen->amount * fine)},
                                     {"threshold", std::min(room, std::ceil(filter.sharpen->threshold * divisor))}}},
                                   samples, filter.window);
        divisor *= fine;
    }
    if (stage.alpha == Alpha::keep) {
        input.value = plan.add_with_original({"keep_alpha", "copy alpha", {{input.value}}, {{"scale", divisor / unit}}},
                                             samples, filter.window);
    }
    return divide_exactly(plan, input, divisor, goal);
}

}  // namespace halation

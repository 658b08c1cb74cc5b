#include "plan/gaps.h"

#include "plan/methods.h"
#include "plan/rank.h"
#include "plan/snapping.h"

namespace halation {
namespace {

/// Whether any channel of a value's pixel is a gap.
Term has_gap(int value, int channels) {
    Term found = is_gap(sample(value, 0));
    for (int channel = 1; channel < channels; ++channel) {
        found = found || is_gap(sample(value, channel));
    }
    return found;
}

/// `blurred` has a result for the gaps too, which they get with `--fill`.
int add_detail(PlanBuilder& plan, const Signal& input, const Operand& own, int blurred, const LinearStage& stage) {
    const CommonFlags& flags = stage.flags;
    const int colours = colours_of(input, flags);
    const auto term = [&](int channel) {
        const Term centre = read(own, 0, 0, channel), around = sample(blurred, channel);
        const UnsharpMask sharpen = stage.sharpen.value_or(UnsharpMask{});
        const Term result = channel == colours && flags.alpha != Alpha::weighted ? centre
                            : channel < colours && flags.linear
                                ? encoded(sharpened(decoded(centre, input), decoded(around, input), sharpen), input)
                                : sharpened(centre, around, sharpen);
        return select(is_gap(centre), flags.fills ? around : centre, result);
    };
    return add_by_channel(plan, input.channels(), colours == input.channels(), term, plan.type(blurred),
                          "add the detail");
}

}  // namespace

int keep_gaps(PlanBuilder& plan, int value, const Operand& own) {
    return plan.each_sample(select(is_gap(read(own, 0, 0)), gap(), sample(value)), plan.type(value),
                            "keep missing samples missing");
}

int keep_gaps_of_pixels(PlanBuilder& plan, int value, int own) {
    const auto term = [&](int channel) { return select(is_gap(sample(own, 0)), gap(), sample(value, channel)); };
    return add_by_channel(plan, plan.shape(value).channels, false, term, plan.type(value),
                          "keep missing samples missing");
}

Signal unbounded(Signal signal) {
    signal.largest = HUGE_VAL;
    return signal;
}

Goal in_floats(const Goal& goal) {
    return {.type = goal.real, .view = goal.view, .real = goal.real};
}

Signal spoiled(PlanBuilder& plan, Signal result, const Signal& input, const Window& window, bool mixes_channels) {
    const int marks = mixes_channels
                          ? plan.each_pixel({has_gap(input.value, input.channels())}, SampleType::f32, "find the gaps")
                          : plan.each_sample(is_gap(sample(input.value)), SampleType::f32, "find the gaps");
    Window on_marks = window;
    on_marks.border_value = std::isnan(window.border_value) ? 1 : 0;
    const int reached = add_rank(plan, plan.convert(marks, SampleType::u8), {on_marks}, {.percentile = 100});
    // A filter may make several channels of each colour.
    const int channels = plan.shape(reached).channels;
    const int made_of_each = channels == result.channels() ? 1 : result.channels() / input.colours();
    const auto term = [&](int channel) {
        const Term is_reached = sample(reached, channel < 0 ? channel : mixes_channels ? 0 : channel / made_of_each);
        return result.has_alpha && channel == result.colours()
                   ? sample(result.value, channel)
                   : select(is_reached, gap(), sample(result.value, channel));
    };
    result.value = add_by_channel(plan, result.channels(), channels == result.channels() && !result.has_alpha, term,
                                  exact_real(plan.type(result.value)), "spread the gaps");
    return result;
}

int add_mean_of_present(PlanBuilder& plan, const Signal& input, const MeanOfPresent& mean) {
    const int colours = colours_of(input, mean.flags);
    const bool weighs = weighs_by_alpha(input, mean.flags);
    const auto add = [&](const std::function<Term(int)>& term, SampleType type, const char* description) {
        return add_by_channel(plan, input.channels(), colours == input.channels(), term, type, description);
    };
    const auto if_present = [&](int channel, const Term& term) {
        return select(is_gap(sample(input.value, channel)), 0, term);
    };
    const auto weight = [&](int channel) {
        return if_present(channel, weighs && channel < colours ? if_present(colours, sample(input.value, colours)) : 1);
    };
    const auto weighted = [&](int channel) {
        const Term own = sample(input.value, channel);
        const Term light = mean.flags.linear && channel < colours ? decoded(own, input) : own;
        return if_present(channel, weighs ? light * weight(channel) : light);
    };
    const int sums = mean.add_sums(add(weighted, plan.type(input.value), "leave the gaps out"));
    const int weights = mean.add_sums(add(weight, plan.type(input.value), "weigh what is present"));

    const auto quotient = [&](int channel) {
        const Term left = sample(weights, channel);
        const bool is_colour = channel < colours;
        const Term divisor = left * parameter("divisor", is_colour ? mean.divisor : 1);
        Term sum = sample(sums, channel);
        sum = is_colour ? sum * parameter("total", mean.total) + divisor * parameter("bias", mean.bias) : sum;
        Term result = mean.flags.linear && is_colour ? encoded(sum / divisor, input)
                      : mean.rounds                  ? rounded_quotient(sum, divisor)
                                                     : sum / divisor;
        if (mean.own) {
            // A difference of up to 32 units in the last place is scaled to half of one, and vanishes in the sum.
            const Term own = read(*mean.own, 0, 0, channel);
            result = select(equal((result - own) * 0x1p-6 + own, own), own, result);
        }
        const auto is_enough = [&](const Term& part, const Term& whole) {
            return mean.least_share > 0 ? part > 0 && part >= whole * parameter("least_share", mean.least_share)
                                        : part > 0;
        };
        if (!weighs) {
            return select(is_enough(left, 1), result, gap());
        }
        // Where all is transparent, the colour is 0. Negative weights can take alpha below that.
        const Term alpha = sample(sums, colours);
        const Term visible =
            is_colour ? select(alpha > 0, select(is_enough(left, alpha), result, gap()), 0) : max(0, result);
        return select(is_enough(sample(weights, colours), 1), visible, gap());
    };
    return add(quotient, plan.type(sums), "divide by the weight that is left");
}

Signal plan_linear_stage_with_gaps(PlanBuilder& plan, Signal input, LinearStage stage, const Goal& goal) {
    const CommonFlags flags = stage.flags;
    LinearFilter filter = stage.filter;
    filter.window = flags.bordered(filter.window);
    if (filter.negative_gain() > 0 || filter.sum() == 0) {
        Signal result = plan_linear_stage(plan, unbounded(input), std::move(stage), in_floats(goal));
        result.has_alpha = result.has_alpha && flags.alpha != Alpha::separate;
        result = spoiled(plan, result, input, filter.window, false);
        result.has_alpha = input.has_alpha;
        return result;
    }

    input.crop_by(filter.window);
    input.admit(filter.window.border_value);
    if (filter.window.border == Border::constant) {
        input.value = plan.pad(input.value, filter.window);
    }
    const Operand own = filter.window.anchor_on(input.value);
    const bool is_whole_sum = filter.has_whole_numbers() && input.is_bounded();
    MeanOfPresent mean{.flags = flags,
                       .add_sums = {},
                       .total = filter.sum(),
                       .bias = filter.tuned_bias(),
                       .rounds = goal.rounds() && !stage.sharpen};
    if (!goal.rounds() && is_mean(filter.sum(), 0) && filter.bias == 0) {
        mean.own = own;
    }
    if (is_whole_sum && std::abs(mean.total - 1) > 1e-12) {
        mean.divisor = filter.divisor;
        mean.total = std::round(mean.total * filter.divisor);
    }
    filter.divisor = is_whole_sum ? 1 : filter.divisor;
    filter.bias = 0;
    filter.bias_rule = {};
    const bool is_exact = is_whole_sum && input.came_as_bytes && goal.rounds() && !flags.linear;
    mean.add_sums = [&](int value) {
        return plan_sums(plan, {.input = value,
                                .filter = filter.with_small_weights_kept(),
                                .largest = input.largest * (weighs_by_alpha(input, flags) ? input.largest : 1) *
                                           std::max(1.0, mean.total),
                                .real = plan.type(value),
                                .is_exact = is_exact,
                                .is_repeatable = goal.is_bit_exact && filter.is_small(),
                                .is_local = true,
                                .is_rounded_later = goal.rounds()})
            .value;
    };
    input.value = add_mean_of_present(plan, input, mean);
    if (stage.sharpen) {
        input.value = add_detail(plan, input, own, input.value, stage);
        return input;
    }
    input.value = flags.fills ? input.value : keep_gaps(plan, input.value, own);
    input.value = input.has_alpha && flags.alpha == Alpha::keep ? with_alpha_of(plan, input.value, own) : input.value;
    for (ChannelRange& range : std::span(input.ranges).first(colours_of(input, flags))) {
        range.reach *= mean.total / mean.divisor;
    }
    return input;
}

}  // namespace halation

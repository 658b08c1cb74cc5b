#include "plan/linear_stage.h"

#include <algorithm>
#include <cmath>

#include "plan/channels.h"
#include "plan/methods.h"

namespace halation {
namespace {

/// The steepest slope of the sRGB curve, by which encoding magnifies an error.
constexpr double srgb_slope = 12.92;

/// What a stage does with the last channel.
struct AlphaRole {
    /// Colour is multiplied by it before the sums, and divided by its sum after them.
    bool weighs = false;
    /// The result has the input's alpha.
    bool is_copied = false;
    /// A clear pixel counts with the colour of the pixel that is being made. For that, the sums are of the visible
    /// colours and of a last channel that is 1 where a pixel is clear.
    bool replaces_hidden = false;

    [[nodiscard]] bool is_apart() const { return weighs || is_copied; }
};

AlphaRole alpha_role(const Signal& input, const LinearStage& stage) {
    const LinearFilter& filter = stage.filter;
    const Alpha alpha = input.has_alpha ? stage.flags.alpha : Alpha::separate;
    const bool sums_to_zero = std::abs(filter.sum()) <= 1e-12 * filter.gain();
    if (alpha == Alpha::weighted && sums_to_zero) {
        throw Error(Error::Kind::usage, "--alpha weighted divides by the kernel's sum, which is 0; use --alpha keep");
    }
    if (alpha == Alpha::weighted && filter.has_tuned_taps() && filter.negative_gain() > 0) {
        throw Error(Error::Kind::usage, "--alpha weighted needs a derivative's sigma as a constant; use --alpha keep");
    }
    if (alpha == Alpha::automatic) {
        const bool weighs = filter.negative_gain() == 0 && !sums_to_zero;
        return {.weighs = weighs, .is_copied = !weighs || stage.sharpen, .replaces_hidden = !weighs};
    }
    return {.weighs = alpha == Alpha::weighted, .is_copied = alpha == Alpha::keep};
}

class StagePlanner {
public:
    StagePlanner(PlanBuilder& plan, Signal input, LinearStage stage, const Goal& goal)
        : plan_(plan),
          input_(std::move(input)),
          stage_(std::move(stage)),
          goal_(goal),
          alpha_(alpha_role(input_, stage_)) {}

    Signal plan() {
        LinearFilter& filter = stage_.filter;
        filter.window = stage_.flags.bordered(filter.window);
        input_.crop_by(filter.window);
        const bool has_whole_samples = !is_float(plan_.type(input_.value)) && is_whole(filter.window.border_value);
        input_.largest = std::max(input_.largest, std::abs(filter.window.border_value));
        input_.may_be_negative = input_.may_be_negative || filter.window.border_value < 0;
        const bool promises_truth =
            input_.came_as_bytes ? filter.is_small() || filter.is_box : sample_bytes(plan_.type(input_.value)) == 4;
        const bool wants_truth = promises_truth && !is_float(plan_.type(input_.value)) && !is_float(goal_.type) &&
                                 filter.has_whole_numbers() && !stage_.flags.linear && !stage_.sharpen;
        if (alpha_.weighs || alpha_.replaces_hidden || stage_.flags.linear) {
            pad_constant_border(plan_, input_, filter.window, wants_truth ? SampleType::f64 : goal_.real);
        }

        SumRequest request = request_for_sums();
        if (const std::optional<int> whole = wants_truth ? std::nullopt : add_in_one_step(request)) {
            Signal output = described_output({});
            output.value = *whole;
            return output;
        }
        if (wants_truth) {
            // f32 is exact only for whole samples, and only if the division by alpha brings no further product.
            const bool stays_small = !alpha_.weighs || (std::abs(filter.sum() - 1) < 1e-12 && filter.bias == 0);
            request.is_exact = true;
            // Exact sums never hold the bias, but their type must have room for it.
            request.filter.bias = alpha_.weighs ? 0 : filter.bias;
            request.real = has_whole_samples && stays_small ? request.real : SampleType::f64;
        }
        const Sums sums = filter.bias_rule.empty() ? plan_sums(plan_, request) : sums_for_tuned_bias(request);
        Signal output = described_output(sums);
        output.value = finished(sums, has_whole_samples);
        return output;
    }

private:
    [[nodiscard]] int colours() const { return input_.channels() - (alpha_.is_apart() ? 1 : 0); }
    [[nodiscard]] double detail_gain() const { return stage_.sharpen ? std::abs(stage_.sharpen->amount.value) : 1; }
    /// What the stage makes of samples up to 1.
    [[nodiscard]] double gain() const { return stage_.sharpen ? 1 + 2 * detail_gain() : stage_.filter.gain(); }

    /// As a share of the gain times the largest sample.
    [[nodiscard]] double tolerance() const {
        const double usual = goal_.real == SampleType::f64 ? 1e-14 : float_tolerance;
        if (goal_.tolerance == 0 || !input_.is_bounded()) {
            return usual;
        }
        const double magnified =
            detail_gain() * (stage_.flags.linear ? srgb_slope : 1) * (alpha_.weighs || alpha_.replaces_hidden ? 2 : 1);
        const double reach = input_.largest * stage_.filter.gain() + std::abs(stage_.filter.bias) / 64;
        const double share = goal_.tolerance / (magnified * std::max(reach, 1e-30));
        // Stages before the last are promised to be as good as f32, and no better.
        return is_float(goal_.type) ? std::max(share, usual) : share;
    }

    /// Two common stages from bytes to bytes have a step that also does what is wrapped around their sums.
    std::optional<int> add_in_one_step(SumRequest request) {
        if (stage_.flags.linear || goal_.type != SampleType::u8 || !goal_.rounds() || goal_.is_unrounded ||
            stage_.filter.has_given_taps() || (stage_.sharpen && stage_.sharpen->amount.image >= 0)) {
            return std::nullopt;
        }
        if (stage_.sharpen && stage_.sharpen->threshold.value == 0 && !alpha_.is_apart()) {
            return add_unsharp_mask(plan_, request, stage_.sharpen->amount);
        }
        request.load = {};
        request.largest = input_.largest;
        request.filter.bias = stage_.filter.bias;
        return alpha_.weighs && input_.white == white_of(SampleType::u8) ? add_alpha_blur(plan_, request)
                                                                         : std::nullopt;
    }

    /// Only a kernel in fixed point adds a bias that varies. After any other, a formula does.
    Sums sums_for_tuned_bias(SumRequest request) {
        if (const std::optional<Sums> bytes = by_fixed_point_kernel(plan_, request)) {
            return *bytes;
        }
        lacks_bias_ = true;
        request.rounded_type = {};
        request.filter.bias = request.is_exact ? request.filter.bias : 0;
        request.filter.bias_rule = {};
        return plan_sums(plan_, request);
    }

    SumRequest request_for_sums() {
        const LinearFilter& filter = stage_.filter;
        const bool linear = stage_.flags.linear;
        const bool has_threshold = stage_.sharpen && stage_.sharpen->threshold.value > 0;
        SumRequest request{.input = input_.value,
                           .filter = filter,
                           .largest = linear ? largest_decoded(input_) : input_.largest,
                           .is_signed = input_.may_be_negative,
                           .tolerance = tolerance(),
                           .real = goal_.real};
        request.is_repeatable = stage_.is_decided_on || (goal_.is_bit_exact && filter.is_small() && !linear);
        // A plain power has no bound on its slope near black.
        request.is_local = stage_.is_decided_on || (linear && input_.curve != TransferCurve{});
        request.is_rounded_later = goal_.rounds() || goal_.tolerance > 0;
        request.is_inner = stage_.sharpen.has_value();
        if (goal_.rounds() && !goal_.is_unrounded && !stage_.sharpen) {
            request.rounded_type = goal_.type;
        }
        if (has_threshold) {
            // The difference decides between two results, so it must be right to a thousandth of a level.
            request.tolerance = std::min(request.tolerance, input_.is_bounded() ? 1e-3 / input_.largest : 1);
        }
        if (alpha_.replaces_hidden) {
            request.load = [this](SampleType type) { return add_visible_light(type); };
            request.filter.bias = 0;
        } else if (linear || alpha_.weighs) {
            request.load = [this](SampleType type) {
                return add_light(plan_, input_, colours(), stage_.flags.linear, alpha_.weighs, type);
            };
            request.filter.bias = alpha_.weighs ? 0 : filter.bias;
        }
        if (alpha_.weighs) {
            request.filter = request.filter.with_small_weights_kept();
            request.largest *= input_.largest;
            // Colour is promised wherever alpha rounds to 1, so an error is magnified by up to twice white.
            request.distant_tolerance = request.tolerance / input_.largest;
            request.is_local = request.is_local || !goal_.rounds() || stage_.sharpen;
        }
        return request;
    }

    [[nodiscard]] Term visible_light(const Term& colour, const Term& alpha) const {
        return select(input_.is_clear(alpha), 0, stage_.flags.linear ? decoded(colour, input_) : colour);
    }

    int add_visible_light(SampleType type) {
        const Term alpha = sample(input_.value, colours());
        const auto term = [&](int channel) {
            return channel < colours() ? visible_light(sample(input_.value, channel), alpha) : input_.is_clear(alpha);
        };
        return add_by_channel(plan_, input_.channels(), false, term, type, "leave out hidden colour");
    }

    [[nodiscard]] Signal described_output(const Sums& sums) const {
        const LinearFilter& filter = stage_.filter;
        Signal output = input_;
        const double reach = std::max(filter.positive_gain(), filter.negative_gain());
        for (ChannelRange& range : std::span(output.ranges).first(colours())) {
            range.reach *= filter.has_tuned_taps() && filter.negative_gain() > 0 ? NAN : reach > 0 ? reach : 1;
            range.is_signed = range.is_signed || filter.negative_gain() > 0;
        }
        // A sum of alpha near 0 can make any colour, unless all that it sums is positive.
        const bool has_negative = input_.may_be_negative || filter.negative_gain() > 0;
        output.largest = alpha_.weighs && has_negative
                             ? HUGE_VAL
                             : input_.largest * std::max(gain(), alpha_.is_apart() || stage_.flags.linear ? 1 : 1e-30) +
                                   std::abs(filter.bias);
        output.largest = output.largest < 1e30 ? output.largest : HUGE_VAL;
        output.may_be_negative = has_negative || filter.bias < 0 || !filter.bias_rule.empty() || stage_.sharpen;
        output.noise = input_.noise * gain() + (alpha_.weighs ? 0 : sums.noise * detail_gain());
        output.came_as_bytes = false;
        output.hides_colour = input_.hides_colour && (stage_.sharpen || !(alpha_.weighs || alpha_.replaces_hidden));
        return output;
    }

    [[nodiscard]] Term original(int channel) const {
        return read(stage_.filter.window.anchor_on(input_.value), 0, 0, channel);
    }

    /// Rounded at once where that is the next thing to happen to it. A plain division is not the same on every backend,
    /// so where that matters it is rounded to a fraction of a level.
    [[nodiscard]] Term quotient(const Term& numerator, const Term& positive_denominator) const {
        if (goal_.rounds() && !stage_.flags.linear && !stage_.sharpen) {
            return rounded_quotient(numerator, positive_denominator);
        }
        constexpr double fine = 1024;
        return goal_.is_bit_exact && stage_.sharpen && !stage_.flags.linear
                   ? rounded_quotient(numerator * fine, positive_denominator) * (1 / fine)
                   : numerator / positive_denominator;
    }

    /// The filtered colour of a pixel with weighted alpha. It is 0 where nothing visible is in the window.
    [[nodiscard]] Term unweighted(const Sums& sums, int channel) const {
        const LinearFilter& filter = stage_.filter;
        const Term alpha = sample(sums.value, colours());
        const Term is_clear = abs(alpha) <= parameter("noise", sums.noise / input_.largest);
        Term colour = sample(sums.value, channel);
        if (std::abs(filter.sum() - 1) < 1e-12 && filter.bias == 0 && !input_.may_be_negative &&
            filter.negative_gain() == 0) {
            return select(is_clear, 0, quotient(colour, alpha));
        }
        const double divisor = sums.is_exact ? filter.divisor : 1;
        const double total = sums.is_exact ? std::round(filter.sum() * divisor) : filter.sum();
        colour = colour * parameter("total", total) + alpha * parameter("bias", filter.tuned_bias() * divisor);
        return select(is_clear, 0,
                      quotient(select(alpha < 0, 0 - colour, colour), abs(alpha) * parameter("divisor", divisor)));
    }

    [[nodiscard]] Term filtered(const Sums& sums, int channel, bool has_whole_sums) const {
        Term sum = sample(sums.value, channel);
        if (alpha_.replaces_hidden) {
            const Term hidden = sample(sums.value, colours());
            sum = sum + select(hidden, hidden * visible_light(original(channel), original(colours())), 0);
        }
        const Tuned bias = stage_.filter.tuned_bias();
        if (!sums.is_exact) {
            sum = sums.scale == 1 ? sum : sum * parameter("unit", 1 / sums.scale);
            return lacks_bias_ ? sum + parameter("bias", bias) : sum;
        }
        if (!goal_.rounds() || (sums.scale == 1 && bias.value == 0)) {
            return sums.scale == 1 && bias.value == 0
                       ? sum
                       : sum * parameter("unit", 1 / sums.scale) + parameter("bias", bias);
        }
        // Only the whole part of the bias and the rounding's half can change the quotient of a whole sum.
        const Tuned offset =
            has_whole_sums ? rounded_down(sums.scale * (bias + 0.5)) - sums.scale / 2 : sums.scale * bias;
        return exact_quotient(sum, offset, sums.scale);
    }

    [[nodiscard]] Term colour(const Sums& sums, int channel, bool has_whole_sums) const {
        Term result = alpha_.weighs ? unweighted(sums, channel) : filtered(sums, channel, has_whole_sums);
        if (stage_.sharpen) {
            const Term own = original(channel);
            result = sharpened(stage_.flags.linear ? decoded(own, input_) : own, result, *stage_.sharpen);
        }
        return stage_.flags.linear ? encoded(result, input_) : result;
    }

    [[nodiscard]] Term alpha(const Sums& sums) const {
        if (alpha_.is_copied) {
            return original(colours());
        }
        const double total = stage_.filter.sum() * sums.scale;
        const Term sum = sample(sums.value, colours());
        const double weight = sums.is_exact ? std::round(total) : total;
        const Term mean = std::abs(weight - 1) < 1e-12 ? sum
                                                       : quotient(sum * parameter("sign", total < 0 ? -1 : 1),
                                                                  parameter("weight", std::abs(weight)));
        return stage_.sharpen ? sharpened(original(colours()), mean, *stage_.sharpen) : mean;
    }

    int finished(const Sums& sums, bool has_whole_sums) {
        const SampleType type = plan_.type(sums.value) == SampleType::f64 ? SampleType::f64 : goal_.real;
        const std::string description = stage_.sharpen        ? "add the detail"
                                        : alpha_.weighs       ? "divide by alpha"
                                        : stage_.flags.linear ? "encode light"
                                        : alpha_.is_copied    ? "copy alpha"
                                                              : "divide";
        if (!alpha_.is_apart()) {
            const Term result = colour(sums, Read::own_channel, has_whole_sums);
            return result.part().node.op == Op::read ? sums.value : plan_.each_sample(result, type, description);
        }
        std::vector<Term> channels;
        channels.reserve(input_.channels());
        for (int channel = 0; channel < colours(); ++channel) {
            channels.push_back(colour(sums, channel, has_whole_sums));
        }
        channels.push_back(alpha(sums));
        return plan_.each_pixel(channels, type, description);
    }

    PlanBuilder& plan_;
    Signal input_;
    LinearStage stage_;
    Goal goal_;
    AlphaRole alpha_;
    /// Sums that are not exact usually hold the bias.
    bool lacks_bias_ = alpha_.replaces_hidden;
};

}  // namespace

Term sharpened(const Term& own, const Term& blurred, const UnsharpMask& sharpen) {
    const Term detail = own - blurred;
    const Term added = detail * parameter("amount", sharpen.amount);
    return own + select(abs(detail) < parameter("threshold", sharpen.threshold), 0, added);
}

void pad_constant_border(PlanBuilder& plan, Signal& input, Window& window, SampleType real) {
    if (window.border_value != 0) {
        const SampleType type = plan.type(input.value);
        const bool stays = holds(type, window.border_value) && (type == SampleType::u8 || is_float(type));
        input.value = plan.pad(
            stays ? input.value : plan.convert(input.value, sample_bytes(type) == 4 ? SampleType::f64 : real), window);
    }
}

Signal plan_linear_stage(PlanBuilder& plan, Signal input, LinearStage stage, const Goal& goal) {
    return StagePlanner(plan, std::move(input), std::move(stage), goal).plan();
}

}  // namespace halation

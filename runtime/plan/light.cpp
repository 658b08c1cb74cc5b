// Linear light and premultiplied alpha, as stages prepare them for their windows.
#include <functional>

#include "plan/signal.h"

namespace halation {
namespace {

/// Halide's vectorised curves take only finite arguments, and past these bounds any float is 0 or infinite.
Term power(const Term& base, const Term& exponent) {
    return apply(Op::exp, {min(max(apply(Op::log, {base}) * exponent, -1000), 1000)});
}

/// Extends a curve on the levels from 0 up to all samples. NaN and infinities stay what they are.
Term on_samples(const Term& sample, double white, const std::function<Term(const Term&)>& curve) {
    const Term size = curve(abs(sample) * parameter("per_white", 1 / white)) * parameter("white", white);
    return select(abs(sample) < 3e38, select(sample < 0, 0 - size, size), sample);
}

Term by_srgb(Op op, const Term& sample, double white) {
    return apply(op, {sample * parameter("per_white", 1 / white)}) * parameter("white", white);
}

}  // namespace

Term decoded(const Term& sample, const Signal& signal) {
    const TransferCurve& curve = signal.curve;
    if (curve == TransferCurve{}) {
        return by_srgb(Op::decode_srgb, sample, signal.white);
    }
    return on_samples(sample, signal.white, [&](const Term& level) {
        const Term raised = (level + parameter("offset", curve.offset)) * parameter("scale", 1 / (1 + curve.offset));
        return select(level <= parameter("knee", curve.knee), level * parameter("slope", curve.slope),
                      power(raised, parameter("gamma", curve.gamma)));
    });
}

Term encoded(const Term& light, const Signal& signal) {
    const TransferCurve& curve = signal.curve;
    if (curve == TransferCurve{}) {
        return by_srgb(Op::encode_srgb, light, signal.white);
    }
    return on_samples(light, signal.white, [&](const Term& level) {
        const Term raised = power(level, parameter("per_gamma", 1 / curve.gamma));
        return select(level <= parameter("lit_knee", curve.knee * curve.slope),
                      level * parameter("per_slope", curve.slope > 0 ? 1 / curve.slope : 0),
                      raised * parameter("span", 1 + curve.offset) - parameter("offset", curve.offset));
    });
}

double decoded(double sample, const Signal& signal) {
    const auto [gamma, offset, knee, slope] = signal.curve;
    const double level = std::abs(sample) / signal.white;
    const double light = level <= knee ? level * slope : std::pow((level + offset) / (1 + offset), gamma);
    return std::copysign(light * signal.white, sample);
}

double largest_decoded(const Signal& signal) {
    return std::max(signal.largest, decoded(signal.largest, signal));
}

int add_light(PlanBuilder& plan, const Signal& input, int colours, bool linear, bool weighted, SampleType type) {
    if (!linear && !weighted) {
        return plan.convert(input.value, type);
    }
    if (colours == input.channels()) {
        return plan.each_sample(decoded(sample(input.value), input), type, "decode light");
    }
    const Term alpha = sample(input.value, colours);
    std::vector<Term> channels;
    for (int channel = 0; channel < colours; ++channel) {
        const Term colour = linear ? decoded(sample(input.value, channel), input) : sample(input.value, channel);
        channels.push_back(weighted ? colour * alpha : colour);
    }
    channels.push_back(alpha);
    return plan.each_pixel(channels, type,
                           !weighted ? "decode light"
                           : linear  ? "decode light and multiply colour by alpha"
                                     : "multiply colour by alpha");
}

}  // namespace halation

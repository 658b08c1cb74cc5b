// Linear light and premultiplied alpha, as stages prepare them for their windows.
#include "plan/signal.h"

namespace halation {

Term decoded(const Term& sample, double white) {
    return apply(Op::decode_srgb, {sample * parameter("per_white", 1 / white)}) * parameter("white", white);
}

Term encoded(const Term& sample, double white) {
    return apply(Op::encode_srgb, {sample * parameter("per_white", 1 / white)}) * parameter("white", white);
}

double largest_decoded(double largest, double white) {
    return largest * std::pow(std::max(1.0, largest / white), 1.4);
}

int add_light(PlanBuilder& plan, const Signal& input, int colours, bool linear, bool weighted, SampleType type) {
    if (!linear && !weighted) {
        return plan.convert(input.value, type);
    }
    if (colours == input.channels()) {
        return plan.each_sample(decoded(sample(input.value), input.white), type, "decode sRGB");
    }
    const Term alpha = sample(input.value, colours);
    std::vector<Term> channels;
    for (int channel = 0; channel < colours; ++channel) {
        const Term colour = linear ? decoded(sample(input.value, channel), input.white) : sample(input.value, channel);
        channels.push_back(weighted ? colour * alpha : colour);
    }
    channels.push_back(alpha);
    return plan.each_pixel(channels, type,
                           !weighted ? "decode sRGB"
                           : linear  ? "decode sRGB and multiply colour by alpha"
                                     : "multiply colour by alpha");
}

}  // namespace halation

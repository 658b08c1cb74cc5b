#include "plan/channels.h"

namespace halation {

SampleType exact_real(SampleType type, SampleType real) {
    return type == SampleType::f32 || sample_bytes(type) < 4 ? real : SampleType::f64;
}

int add_by_channel(PlanBuilder& plan, int channels, bool are_alike, const std::function<Term(int)>& term,
                   SampleType type, std::string description) {
    if (are_alike) {
        return plan.each_sample(term(Read::own_channel), type, std::move(description));
    }
    std::vector<Term> terms;
    terms.reserve(channels);
    for (int channel = 0; channel < channels; ++channel) {
        terms.push_back(term(channel));
    }
    return plan.each_pixel(terms, type, std::move(description));
}

int with_alpha_of(PlanBuilder& plan, int colours, const Operand& source) {
    const int last = plan.shape(source.value).channels - 1;
    const auto term = [&](int channel) { return channel < last ? sample(colours, channel) : read(source, 0, 0, last); };
    return add_by_channel(plan, last + 1, false, term, exact_real(plan.type(colours)), "copy alpha");
}

int add_colours_alone(PlanBuilder& plan, const Signal& input, int colours, const CommonFlags& flags, SampleType type) {
    if (colours == input.channels()) {
        return add_light(plan, input, colours, flags.linear, false, type);
    }
    const auto term = [&](int channel) {
        return flags.linear ? decoded(sample(input.value, channel), input) : sample(input.value, channel);
    };
    return add_by_channel(plan, colours, false, term, type, flags.linear ? "decode light" : "drop alpha");
}

int add_encoded(PlanBuilder& plan, int value, int colours, const Signal& signal) {
    const auto term = [&](int channel) {
        return channel < colours ? encoded(sample(value, channel), signal) : sample(value, channel);
    };
    const int channels = plan.shape(value).channels;
    return add_by_channel(plan, channels, colours == channels, term, plan.type(value), "encode light");
}

int add_visible(PlanBuilder& plan, const Signal& input, double stand_in, SampleType type) {
    const Term alpha = sample(input.value, input.colours());
    const auto term = [&](int channel) {
        return channel < input.colours()
                   ? select(input.is_clear(alpha), parameter("stand_in", stand_in), sample(input.value, channel))
                   : alpha;
    };
    return add_by_channel(plan, input.channels(), false, term, type, "leave out hidden colour");
}

}  // namespace halation

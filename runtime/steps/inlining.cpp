#include "steps/inlining.h"

namespace halation {

int taps_of(const Step& step) {
    if (const auto* filter = std::get_if<Polyphase>(&step.kind)) {
        return filter->x.taps * filter->y.taps;
    }
    const auto& sample = std::get<Sample>(step.kind);
    return (sample.has_x ? sample.taps : 1) * (sample.has_y ? sample.taps : 1) * (sample.has_c ? 2 : 1);
}

double reads_of_each_sample(const Plan& plan, const Step& step, const Operand& operand) {
    const bool is_source = step.gathers_from(operand);
    // A formula for each channel, and a step that reads a whole pixel at one address, read an operand once a pixel.
    const bool is_by_pixel = step.is<Formula>() ? !std::get<Formula>(step.kind).treats_channels_alike
                                                : !is_source && step.shape.channels <= Sample::least_wide_channels;
    const double channels = is_by_pixel ? 1 : 1.0 * step.shape.channels / plan[operand.value].shape.channels;
    return channels * (is_source ? taps_of(step) : 1) / (operand.x.scale() * operand.y.scale());
}

bool is_worth_repeating(const Step& step, double times) {
    // About the operations that a large GPU does in the time of a sample's store and load.
    constexpr int operations_of_a_trip = 64, for_a_tap = 8;
    const auto* formula = std::get_if<Formula>(&step.kind);
    const double operations = formula != nullptr ? static_cast<double>(formula->nodes.size())
                              : step.gathers()   ? for_a_tap * taps_of(step)
                                                 : 1;
    return (times - 1) * operations <= operations_of_a_trip;
}

}  // namespace halation

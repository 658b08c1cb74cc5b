// Colour that is weighted by alpha may come from a kernel's smallest weight alone, which whole weights would round
// away. Floats keep every weight's digits, and these steps round them alike on every backend.
#include "plan/routes.h"

namespace halation {

int plan_repeatably(PlanBuilder& plan, int input, const LinearFilter& filter) {
    const auto pass = [&](int from, const Window& window, const Weights& weights) {
        const double sizes = positive_part(weights, 1) + positive_part(weights, -1);
        return plan.add_windowed({"dense_repeatable",
                                  "sums over " + window.size() + " in a fixed order",
                                  {{from}},
                                  {},
                                  {{"weights", times(weights, 1 / sizes)}}},
                                 window, Element::f32);
    };
    const Window& window = filter.window;
    // `prepare_floats` would also divide by white, and backends may round that differently.
    const int samples = plan.add({"prepare",
                                  "multiply colour by alpha",
                                  {{input}},
                                  {{"has_alpha", 1}, {"linear", 0}, {"full", 255}, {"alpha_weight", 1}, {"scale", 1}}},
                                 Element::f32);
    const int sums = filter.prefers_two_passes()
                         ? pass(pass(samples, window.column(), filter.column), window.row(1), filter.row)
                         : pass(samples, window, filter.dense());
    return plan.add(
        {"finish_repeatable",
         "divide by alpha and round",
         {{sums}},
         {{"gain", filter.sum()}, {"offset", filter.bias + 0.5}, {"total_weight", filter.sum() / filter.gain()}}},
        Element::f32);
}

}  // namespace halation

#include "plan/snapping.h"

#include <algorithm>
#include <cmath>

namespace halation {

bool is_mean(double positive_gain, double negative_gain) {
    // Weights that were normalised in f32 count too.
    return negative_gain == 0 && std::abs(positive_gain - 1) <= 1e-6;
}

Snap snap_for(std::span<const double> weights, int width, double terms, SampleType type) {
    const auto count = static_cast<int>(weights.size());
    const auto heaviest = static_cast<int>(
        std::ranges::max_element(weights, {}, [](double weight) { return std::abs(weight); }) - weights.begin());
    // The other cell lies at most one row lower, so that both are read from nearly the same rows of the cache.
    int other = std::min(count, (heaviest / width + 2) * width) - 1;
    while (weights[other] == 0) {
        --other;
    }
    if (other == heaviest) {
        other = static_cast<int>(std::ranges::find_if(weights, [](double weight) { return weight != 0; }) -
                                 weights.begin());
    }
    // Each addition is off by up to half an ulp. The weights and the products add an ulp each, in each of two passes.
    const int ulps = static_cast<int>(terms / 2) + 4;
    return {.ulps = type == SampleType::f32 ? std::min(ulps, most_snapped_f32_ulps) : ulps,
            .column = heaviest % width,
            .row = heaviest / width,
            .other_column = other % width,
            .other_row = other / width};
}

}  // namespace halation

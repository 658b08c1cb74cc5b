#include "plan/gaussian.h"

#include <algorithm>
#include <cmath>

#include "driver/weights.h"
#include "plan/weights.h"

namespace halation {

Tuned Gaussian::radius_at(const Tuned& at) const {
    return given_radius ? if_positive(at, *given_radius) : rounded_up(at * reach);
}

Numbers Gaussian::taps_at(double at) const {
    Numbers made(count());
    halation_gaussian(made.data(), count(), at, static_cast<int>(radius_at(at).value), order);
    halation_raise_smallest(made.data(), count(), least_share);
    return made;
}

Numbers Gaussian::taps() const {
    const auto gain = [](const Numbers& weights) {
        return std::max(positive_part(weights, 1), positive_part(weights, -1));
    };
    Numbers widest = taps_at(sigma.most);
    if (order == 0 || !sigma.varies()) {
        return widest;
    }
    // Twice as much covers what lies between the samples.
    const double factor = 2 * gain(std::ranges::max(samples(), {}, gain)) / gain(widest);
    return times(std::move(widest), factor);
}

std::string Gaussian::rule() const {
    const Tuned plain(
        0, rule_of_call(sigma.varies(), "halation_gaussian", {new_table(count()), count(), sigma, radius(), order}));
    return least_share == 0 ? plain.rule
                            : rule_of_call(sigma.varies(), "halation_raise_smallest", {plain, count(), least_share});
}

std::vector<Numbers> Gaussian::samples() const {
    constexpr int steps = 24;
    std::vector<Numbers> all = {taps_at(sigma.least)};
    const double start = std::max(sigma.least, least_derivative_sigma);
    for (int step = 0; step <= steps && sigma.varies(); ++step) {
        const double at = start * std::pow(sigma.most / start, 1.0 * step / steps),
                     edge = std::ceil(at * reach) / reach;
        for (const double each : {at, edge * (1 - 1e-9), edge * (1 + 1e-9)}) {
            all.push_back(taps_at(std::clamp(each, sigma.least, sigma.most)));
        }
    }
    return all;
}

}  // namespace halation

#include "plan/gathers.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "plan/channels.h"

namespace halation {
namespace {

/// Keys' kernel with a = -0.5.
double cubic_weight(double distance) {
    return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                        : ((2.5 - 0.5 * distance) * distance - 4) * distance + 2;
}

/// For each phase, its pixels and their weights.
using Taps = std::vector<std::vector<std::pair<int, double>>>;

/// A phase of fewer taps than the others gets more by halving its first weight, which changes no sum, and unlike a
/// weight of 0 on another pixel passes no NaN on.
Taps taps_of(const AxisWeights& axis) {
    Taps taps(axis.phases);
    for (const auto& [place, weight] : axis.weights) {
        taps[place.first].emplace_back(place.second, weight);
    }
    const auto count = static_cast<std::size_t>(axis.taps());
    for (auto& own : taps) {
        while (own.size() < count) {
            own.front().second /= 2;
            own.insert(own.begin(), own.front());
        }
    }
    return taps;
}

/// Up to `most` of each phase's taps, from `first` on.
std::pair<Polyphase::Axis, Reach> part_of(const Taps& taps, int stride, int first, int most) {
    const int count = std::min(most, static_cast<int>(taps.front().size()) - first);
    Polyphase::Axis axis{static_cast<int>(taps.size()), stride, count, {}, {}};
    for (const auto& own : taps) {
        for (const auto& [pixel, weight] : std::span(own).subspan(first, count)) {
            axis.cells.push_back(pixel);
            axis.weights.push_back(weight);
        }
    }
    const auto [least, greatest] = std::ranges::minmax(axis.cells);
    std::ranges::for_each(axis.cells, [start = least](double& cell) { cell -= start; });
    const Reach reach{.first = static_cast<int>(least),
                      .size = static_cast<int>(greatest - least) + 1,
                      .group = axis.phases,
                      .stride = stride,
                      .is_stepped = true};
    return {axis, reach};
}

}  // namespace

Frame frame_of(const PlanBuilder& plan, int value) {
    return {plan.shape(value).width, plan.shape(value).height, plan.step(value).size_rule};
}

AxisWeights AxisWeights::at(const Numbers& addresses, int stride, int taps) {
    AxisWeights axis{static_cast<int>(addresses.size()), stride};
    for (int phase = 0; phase < axis.phases; ++phase) {
        const double address = taps == 1 ? std::floor(addresses[phase] + 0.5) : addresses[phase];
        const int below = static_cast<int>(std::floor(address)), reach = is_whole(address) ? 0 : taps / 2;
        for (int pixel = below - std::max(reach - 1, 0); pixel <= below + reach; ++pixel) {
            const double distance = std::abs(pixel - address);
            axis.weights[{phase, pixel}] = taps == 4 ? cubic_weight(distance) : 1 - distance;
        }
    }
    return axis;
}

void AxisWeights::add(const AxisWeights& more, double factor) {
    phases = more.phases;
    stride = more.stride;
    for (const auto& [place, weight] : more.weights) {
        weights[place] += factor * weight;
    }
}

int AxisWeights::taps() const {
    std::vector<int> counts(phases);
    std::ranges::for_each(weights, [&](const auto& each) { ++counts[each.first.first]; });
    return std::ranges::max(counts);
}

double AxisWeights::start() const {
    const double step = 1.0 * stride / phases;
    double moment = 0, total = 0;
    for (const auto& [place, weight] : weights) {
        moment += std::abs(weight) * (place.second - step * place.first);
        total += std::abs(weight);
    }
    return (total > 0 ? moment / total : 0) + 0.5 - step / 2;
}

int add_polyphase(PlanBuilder& plan, const Bordered& source, const std::vector<PlaneWeights>& filters,
                  const Frame& frame, SampleType real) {
    const int value =
        holds(plan.type(source.value), source.border_value) ? source.value : plan.convert(source.value, real);
    int sum = -1;
    for (const auto& [x, y] : filters) {
        const Taps columns = taps_of(x), rows = taps_of(y);
        const int most_rows = std::min(y.taps(), std::max(16, Polyphase::most_taps / x.taps())),
                  most_columns = Polyphase::most_taps / most_rows;
        for (int row = 0; row < y.taps(); row += most_rows) {
            for (int column = 0; column < x.taps(); column += most_columns) {
                const auto [across, x_reach] = part_of(columns, x.stride, column, most_columns);
                const auto [down, y_reach] = part_of(rows, y.stride, row, most_rows);
                const int part =
                    plan.add({.kind = Polyphase{across, down},
                              .operands = {{value, x_reach, y_reach, source.border, source.border_value}},
                              .shape = {frame.width, frame.height, plan.shape(value).channels, real},
                              .description = fmt::format("read {}x{} taps, in steps of {}/{} and {}/{}", across.taps,
                                                         down.taps, x.stride, x.phases, y.stride, y.phases),
                              .size_rule = frame.size_rule});
                sum = sum < 0 ? part : plan.each_sample(sample(sum) + sample(part), real, "add the parts");
            }
        }
    }
    return sum;
}

int add_sample(PlanBuilder& plan, const Bordered& source, const std::array<Reach, 2>& reach,
               const std::vector<int>& addresses, Sample sample, SampleType real) {
    Step step{.kind = {}, .operands = {{source.value}}, .shape = plan.shape(addresses.front())};
    if (sample.has_x) {
        step.operands = {{.value = source.value,
                          .x = reach[0],
                          .y = reach[1],
                          .border = source.border,
                          .border_value = source.border_value,
                          .is_sampled = true}};
    }
    sample.has_channels = plan.shape(source.value).channels > 1;
    sample.channels = sample.has_c ? 1 : plan.shape(source.value).channels;
    for (const int address : addresses) {
        step.operands.push_back({address});
        sample.channels = std::max(sample.channels, plan.shape(address).channels);
        sample.has_address_channels = sample.has_address_channels || plan.shape(address).channels > 1;
    }
    sample.shares_address =
        std::ranges::any_of(addresses, [&](int address) { return plan.shape(address).channels < sample.channels; });
    step.kind = sample;
    step.shape.channels = sample.channels;
    step.shape.type = real;
    step.description = !sample.has_x ? "read a channel" : !sample.has_y ? "read a table" : "read at the addresses";
    return plan.add(std::move(step));
}

int add_weighted_by_alpha(PlanBuilder& plan, const Signal& image, const Bordered& source, bool has_own_addresses,
                          const std::function<int(const Bordered&)>& gather) {
    const int colours = image.colours();
    const SampleType real = plan.type(source.value);
    // With this scale, a constant border's colour times its alpha is the border's value again.
    const double scale = source.border_value != 0 ? 1 / source.border_value : 1;
    const Term own_alpha = sample(source.value, colours);
    const auto weighted = [&](int channel) {
        return channel == colours ? own_alpha
                                  : select(image.is_clear(own_alpha), 0,
                                           sample(source.value, channel) * own_alpha * parameter("scale", scale));
    };
    const auto gathered = [&](int channels, const std::function<Term(int)>& term) {
        return gather({add_by_channel(plan, channels, false, term, real, "multiply colour by alpha"), source.border,
                       source.border_value});
    };
    const int sums = gathered(has_own_addresses ? colours : colours + 1, weighted);
    const int alphas = has_own_addresses ? gathered(1, [&](int /*channel*/) { return weighted(colours); }) : sums;
    const int results = has_own_addresses ? plan.shape(sums).channels : colours;
    const auto alpha_of = [&](int channel) { return sample(alphas, has_own_addresses ? channel : colours); };
    const auto divided = [&](int channel) {
        if (channel < results) {
            return select(alpha_of(channel) <= 0, 0,
                          sample(sums, channel) / (alpha_of(channel) * parameter("scale", scale)));
        }
        Term greatest = alpha_of(0);
        for (int other = 1; has_own_addresses && other < results; ++other) {
            greatest = max(greatest, alpha_of(other));
        }
        return greatest;
    };
    return add_by_channel(plan, results + 1, false, divided, real, "divide by alpha");
}

}  // namespace halation

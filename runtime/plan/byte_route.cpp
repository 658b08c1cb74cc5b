#include <algorithm>
#include <cmath>

#include "plan/routes.h"

namespace halation {
namespace {

/// Floats hold whole numbers exactly up to here, which lets a GPU sum in them.
constexpr double exact_in_float = 1 << 24;
constexpr double largest_i16 = 32767;
/// The most, in levels, that rounding the weights may change a result. Below 1 the rounded result is within 1.
constexpr double error_budget = 0.9;

/// A float `r` for which trunc(n * r) is n / divisor for every n from 0 until the result saturates.
std::optional<float> exact_reciprocal(double divisor) {
    auto candidate = static_cast<float>(1 / divisor);
    for (int attempt = 0; attempt < 2; ++attempt, candidate = std::nextafter(candidate, 2.0F)) {
        bool exact = true;
        for (int level = 1; level <= 255 && level * divisor <= exact_in_float; ++level) {
            const auto step = static_cast<float>(level * divisor);
            exact = exact && step * candidate >= static_cast<float>(level) &&
                    (step - 1) * candidate < static_cast<float>(level);
        }
        if (exact) {
            return candidate;
        }
    }
    return std::nullopt;
}

/// The most that weights which are off by these amounts can change a sum of bytes, in units of one weight.
double worst_error(const Weights& whole, const Weights& wanted) {
    double over = 0;
    double under = 0;
    for (std::size_t cell = 0; cell < whole.size(); ++cell) {
        (whole[cell] > wanted[cell] ? over : under) += std::abs(whole[cell] - wanted[cell]);
    }
    return 255 * std::max(over, under);
}

std::optional<int> plan_dense(PlanBuilder& plan, int input, const LinearFilter& filter) {
    if (!fits_local_memory(filter.window, plan.layout(input).channels, sizeof(float), 1)) {
        return std::nullopt;
    }
    Weights weights = filter.dense();
    const double peak = std::abs(std::ranges::max(weights, {}, [](double w) { return std::abs(w); })) / filter.divisor;
    const double reach = 255 * std::max(filter.positive_gain(), filter.negative_gain()) + std::abs(filter.bias) + 1;
    const double largest_scale = std::min(exact_in_float / reach, largest_i16 / peak);

    double scale = filter.divisor;
    if (!filter.has_whole_numbers()) {
        scale = std::exp2(std::floor(std::log2(0.99 * largest_scale)));
        const Weights wanted = times(weights, scale / filter.divisor);
        weights = quantize(wanted, 1);
        if (scale < 1 || worst_error(weights, wanted) > error_budget * scale) {
            return std::nullopt;
        }
    }
    const std::optional<float> reciprocal = scale <= largest_scale ? exact_reciprocal(scale) : std::nullopt;
    if (!reciprocal) {
        return std::nullopt;
    }
    return plan.add_windowed({"dense_fixed",
                              "dense " + filter.window.size() + " in fixed point",
                              {{input}},
                              {{"offset", std::floor(scale * (filter.bias + 0.5))}, {"scale", *reciprocal}},
                              {{"weights", weights}}},
                             filter.window, Element::u8);
}

/// The first half of symmetric taps that are not negative, scaled to sum to 1, as `separable_fixed` takes them.
std::optional<Weights> folded_taps(const Weights& any_taps) {
    const Weights taps = times(any_taps, 1 / total(any_taps));
    const auto close = [](double a, double b) { return a >= 0 && std::abs(a - b) < 1e-7; };
    if (taps.size() % 2 == 0 || !std::equal(taps.begin(), taps.end(), taps.rbegin(), close)) {
        return std::nullopt;
    }
    Weights half(taps.begin(), taps.begin() + std::ssize(taps) / 2 + 1);
    half.back() /= 2;
    return quantize(half, 1 << 15);
}

/// Each of at most 32 products is rounded by up to 1/128 of a level, and the weights add at most 0.25.
std::optional<int> plan_separable(PlanBuilder& plan, int input, const LinearFilter& filter) {
    const Window& window = filter.window;
    if (filter.bias != 0 || std::abs(filter.sum() - 1) > 1e-6 || std::max(window.width, window.height) > 31) {
        return std::nullopt;
    }
    const std::optional<Weights> row = folded_taps(filter.row);
    const std::optional<Weights> column = folded_taps(filter.column);
    if (!row || !column) {
        return std::nullopt;
    }
    return plan.add_windowed({"separable_fixed",
                              "separable " + filter.window.size() + " in fixed point",
                              {{input}},
                              {},
                              {{"row_weights", *row}, {"column_weights", *column}}},
                             window, Element::u8);
}

int plan_box(PlanBuilder& plan, int input, const LinearFilter& filter) {
    // Low by more than the three roundings on the way to the estimate, and by far less than one level.
    const double reciprocal = (1 - 0x1p-20) / filter.divisor;
    return plan.add_windowed(
        {"box", "box " + filter.window.size() + " by running sums", {{input}}, {{"reciprocal", reciprocal}}},
        filter.window, Element::u8);
}

}  // namespace

std::optional<int> plan_in_bytes(PlanBuilder& plan, int input, const LinearFilter& filter) {
    if (filter.sharpen || !holds(Element::u8, filter.window.border_value)) {
        return std::nullopt;
    }
    const int taps = filter.window.width * filter.window.height;
    if (filter.is_box) {
        const std::optional<int> dense = taps <= 49 ? plan_dense(plan, input, filter) : std::nullopt;
        return dense ? dense : plan_box(plan, input, filter);
    }
    if (filter.is_separable() && !(filter.has_whole_numbers() && filter.is_small())) {
        if (const std::optional<int> result = plan_separable(plan, input, filter)) {
            return result;
        }
        if (!filter.is_small()) {
            return plan_wide_blur(plan, input, filter);
        }
    }
    if (prefers_spectral(filter, Element::u8)) {
        return plan_spectral(plan, input, filter, filter.bias);
    }
    return plan_dense(plan, input, filter);
}

}  // namespace halation

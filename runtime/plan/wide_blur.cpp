// A tall, smooth kernel hardly changes from row to row. So the image is shrunk to one row in `factor` with a spline,
// convolved there, and expanded again. The coarse column is fitted by least squares, and the factor is lowered until
// the three together are provably close to the kernel as written, with its cut-off ends.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/geometry.h"
#include "plan/routes.h"

namespace halation {
namespace {

/// The most, in levels, by which any image's result may be off before it is rounded.
constexpr double error_budget = 0.6;

/// A quadratic B-spline over three coarse rows. Weights `factor` apart sum to 1.
Weights spline_for(int factor) {
    Weights spline(spline_taps * factor);
    for (std::size_t index = 0; index < spline.size(); ++index) {
        const double distance = std::abs((static_cast<double>(index) + 0.5) / factor - 1.5);
        spline[index] = distance < 0.5 ? 0.75 - distance * distance : 0.5 * (1.5 - distance) * (1.5 - distance);
    }
    return spline;
}

struct Fit {
    int factor;
    Weights spline;
    Weights coarse;
    int top;  ///< From an output row that is a multiple of `factor` to the first input row that reaches it.
    double error = 0;
};

Fit fit_column(const Weights& column, int top, int factor) {
    const int taps = static_cast<int>(column.size() - 1) / factor + 3;
    const int span = (taps + 2 * spline_taps - 2) * factor;
    Fit fit{factor, spline_for(factor), Weights(taps), top - (span - static_cast<int>(column.size()) - factor + 1) / 2};

    // For a few places of an output row between two coarse rows: what one coarse tap makes of the input rows, and
    // what is still missing of the kernel.
    const int phases = std::min(factor, 9);
    std::vector<Weights> responses(phases, Weights((2 * spline_taps - 1) * factor));
    std::vector<Weights> missing(phases, Weights(span));
    for (int index = 0; index < phases; ++index) {
        const int phase = index * (factor - 1) / (phases - 1);
        for (int part = 0; part < spline_taps; ++part) {
            for (int row = 0; row < spline_taps * factor; ++row) {
                responses[index][part * factor + row] +=
                    fit.spline[(spline_taps - 1 - part) * factor + phase] * fit.spline[row];
            }
        }
        std::ranges::copy(column, missing[index].begin() + (top + phase - fit.top));
    }
    const auto add_to_tap = [&](int tap, double amount) {
        fit.coarse[tap] += amount;
        for (int index = 0; index < phases; ++index) {
            for (std::size_t row = 0; row < responses[index].size(); ++row) {
                missing[index][tap * factor + row] -= amount * responses[index][row];
            }
        }
    };
    for (int sweep = 0; sweep < 40 * taps; ++sweep) {
        const int tap = sweep % taps;
        double overlap = 0;
        double energy = 0;
        for (int index = 0; index < phases; ++index) {
            const Weights& response = responses[index];
            overlap += std::inner_product(response.begin(), response.end(), missing[index].begin() + tap * factor, 0.0);
            energy += std::inner_product(response.begin(), response.end(), response.begin(), 0.0);
        }
        add_to_tap(tap, overlap / energy);
    }
    const double shortfall = total(column) / (factor * total(fit.coarse)) - 1;
    for (int tap = 0; tap < taps; ++tap) {
        add_to_tap(tap, fit.coarse[tap] * shortfall);
    }
    for (const Weights& rest : missing) {
        fit.error = std::max(fit.error, 255 * positive_part(rest, 1));
    }
    return fit;
}

int add_steps(PlanBuilder& plan, int input, const LinearFilter& filter, const Weights& row, const Fit& fit) {
    const Window& window = filter.window;
    const bool crops = window.border == Border::crop;
    const int height = plan.layout(input).height - (crops ? window.height - 1 : 0);
    const int top = fit.top - (crops ? window.top : 0);
    const auto taps = static_cast<int>(fit.coarse.size());

    Layout layout = plan.layout(input);
    layout.element = Element::f32;
    layout.height = (height - 1) / fit.factor + spline_taps + taps - 1;
    layout.follows_input = false;
    int value = plan.add({"shrink_rows",
                          fmt::format("shrink to one row in {}", fit.factor),
                          {{input, RowWindow{top, spline_taps * fit.factor, window.border, 1, fit.factor}}},
                          {{"factor", fit.factor},
                           {"top", top},
                           {"border", static_cast<int>(window.border)},
                           {"border_value", window.border_value}},
                          {{"spline", fit.spline}}},
                         layout);
    const auto convolve = [&](const Window& part, const Weights& weights, double bias) {
        value = plan.add_windowed({"dense_large",
                                   "dense " + part.size() + " on those rows",
                                   {{value}},
                                   {{"bias", bias}},
                                   {{"weights", weights}}},
                                  part, Element::f32);
    };
    convolve({1, taps, 0, 0, Border::crop}, fit.coarse, 0);
    convolve(window.row(fit.factor * total(fit.coarse)), row, filter.bias);

    layout = {plan.layout(value).width, height, layout.channels, Element::u8};
    return plan.add({"expand_rows",
                     "expand to every row",
                     {{value, RowWindow{0, spline_taps, Border::crop, fit.factor, 1}}},
                     {{"factor", fit.factor}},
                     {{"spline", fit.spline}}},
                    layout);
}

}  // namespace

std::optional<int> plan_wide_blur(PlanBuilder& plan, int input, const LinearFilter& filter) {
    const bool leaves_pixels =
        filter.window.border != Border::crop || filter.window.height <= plan.layout(input).height;
    if (filter.negative_gain() > 0 || !leaves_pixels) {
        return std::nullopt;
    }
    const Weights row = times(filter.row, 1 / total(filter.row));
    const Weights column = times(filter.column, total(filter.row) / filter.divisor);
    for (int factor = filter.window.height / 9; factor >= 2; factor = factor * 7 / 8) {
        if (const Fit fit = fit_column(column, filter.window.top, factor); fit.error <= error_budget) {
            return add_steps(plan, input, filter, row, fit);
        }
    }
    return std::nullopt;
}

}  // namespace halation

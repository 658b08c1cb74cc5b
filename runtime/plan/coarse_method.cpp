// A tall, smooth kernel hardly changes from row to row. So the image is shrunk to one row in `factor` with a spline,
// convolved there, and expanded again. The coarse column is fitted by least squares, and the factor is lowered until
// the three together are provably close to the kernel as written, with its cut-off ends.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "driver/weights.h"
#include "plan/methods.h"

namespace halation {
namespace {

constexpr int spline_taps = RowSpline::taps;
/// A shorter row is applied faster than it is transposed.
constexpr int least_coarse_side = 40;

struct Fit {
    int factor;
    Numbers spline;
    Numbers coarse;
    int top;           ///< From an output row that is a multiple of `factor` to the first input row that reaches it.
    double error = 0;  ///< For samples from 0 to 1.
};

/// `error` is that of this one column.
Fit fit_column(const Numbers& column, int top, int factor) {
    const auto count = static_cast<int>(column.size());
    const int taps = (count - 1) / factor + 3, span = (taps + 2 * spline_taps - 2) * factor;
    Fit fit{factor, Numbers(spline_taps * factor), Numbers(taps), top - (span - count - factor + 1) / 2};
    std::ranges::generate(fit.spline, [&, index = 0]() mutable { return halation_spline(index++, factor); });
    halation_fit_coarse(fit.coarse.data(), taps, column.data(), count, top - fit.top, factor);

    // What is still missing of the kernel, for each place of an output row that the fit was made for.
    for (int index = 0; index < halation_fitted_phases(factor); ++index) {
        const int phase = halation_fitted_phase(index, factor);
        Numbers missing(span);
        std::ranges::copy(column, missing.begin() + (top + phase - fit.top));
        for (int coarse_row = 0; coarse_row < taps + spline_taps - 1; ++coarse_row) {
            double weight = 0;
            for (int part = std::max(0, coarse_row - taps + 1); part <= std::min(coarse_row, spline_taps - 1); ++part) {
                weight += fit.coarse[coarse_row - part] * fit.spline[(spline_taps - 1 - part) * factor + phase];
            }
            for (int row = 0; row < spline_taps * factor; ++row) {
                missing[coarse_row * factor + row] -= weight * fit.spline[row];
            }
        }
        fit.error = std::max(fit.error, positive_part(missing, 1));
    }
    return fit;
}

/// The largest factor whose fits of all the columns are within the tolerance. Files of a batch ask for the same one, so
/// the last few are kept.
std::optional<Fit> best_fit(const std::vector<Numbers>& columns, int top, double tolerance) {
    static std::mutex mutex;
    static std::map<std::tuple<std::vector<Numbers>, int, double>, std::optional<Fit>> known;
    constexpr std::size_t most_known = 8;
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find({columns, top, tolerance}); found != known.end()) {
        return found->second;
    }
    std::optional<Fit> best;
    for (int factor = static_cast<int>(columns.front().size()) / 9; factor >= 2 && !best;) {
        Fit fit = fit_column(columns.front(), top, factor);
        for (std::size_t index = 1; index < columns.size() && fit.error <= tolerance; ++index) {
            // Several are samples of a range, between which the error may be a little larger.
            fit.error = std::max(fit.error, 1.03 * fit_column(columns[index], top, factor).error);
        }
        // The error falls with the cube of the factor at first, and in the end, where the cut-off ends are all that is
        // left of it, with the factor itself.
        const double shrink = std::clamp(std::pow(tolerance / fit.error, 0.4), 0.4, 0.875);
        factor = static_cast<int>(factor * shrink);
        best = fit.error <= tolerance ? std::optional(std::move(fit)) : std::nullopt;
    }
    if (known.size() == most_known) {
        known.clear();
    }
    return known[{columns, top, tolerance}] = best;
}

/// For the coarse weights of a sigma that varies. `first` is where its window starts.
std::string rule_of(const Fit& fit, const std::optional<Gaussian>& taps, int first) {
    return !taps ? ""
                 : rule_of_call(true, "halation_fit_coarse",
                                {new_table(fit.coarse.size()),
                                 static_cast<double>(fit.coarse.size()),
                                 {0, taps->rule()},
                                 taps->count(),
                                 first - fit.top,
                                 fit.factor});
}

/// The rows of a coarse image, through coarse columns.
int add_coarse_row(PlanBuilder& plan, int input, const Window& window, const Fit& fit, double gain) {
    const bool crops = window.border == Border::crop;
    const auto count = static_cast<int>(fit.coarse.size());
    Step step = plan.step(input);
    step.shape.width -= crops ? window.width - 1 : 0;
    const Reach columns{fit.top - (crops ? window.left : 0) - fit.factor + 1,
                        (count + 2 * spline_taps - 1) * fit.factor - 1};
    return plan.add({CoarseRow{{fit.factor, fit.spline}, count, times(fit.coarse, gain)},
                     {{input, columns, {}, crops ? Border::clamp : window.border, window.border_value}},
                     step.shape,
                     fmt::format("blur those rows at one pixel in {}", fit.factor),
                     step.sizing});
}

int add_steps(PlanBuilder& plan, int input, const LinearFilter& filter, const Fit& fit,
              const std::optional<Fit>& across, SampleType row_type) {
    const Window& window = filter.window;
    const bool crops = window.border == Border::crop;
    Shape shape = plan.shape(input);
    const int height = shape.height - (crops ? window.height - 1 : 0);
    const auto taps = static_cast<int>(fit.coarse.size());

    // The fit reaches past the kernel's ends with weights near 0, so even a window that crops needs some border.
    const Reach rows{
        .first = fit.top - (crops ? window.top : 0), .size = spline_taps * fit.factor, .stride = fit.factor};
    shape.height = (height - 1) / fit.factor + spline_taps + taps - 1;
    int value = plan.add({ShrinkRows{{fit.factor, fit.spline}},
                          {{input, {}, rows, crops ? Border::clamp : window.border, window.border_value}},
                          shape,
                          fmt::format("shrink to one row in {}", fit.factor),
                          {.row_divisor = fit.factor}});
    // Tiles would repeat much of a tall coarse window, or hold many rows of an input that is computed. But where the
    // coarse rows are many, they are better off in the cache.
    const Step& source = plan.step(plan.step(input).is<Convert>() ? plan.step(input).operands.front().value : input);
    const bool stays_in_tiles = fit.factor < 12 && taps <= 32 && source.is<Input>();
    const auto keep = [&] {
        if (!stays_in_tiles) {
            plan.store_whole(value);
        }
    };
    keep();
    const auto convolve = [&](const Window& part, const Numbers& weights, double bias, SampleType type) {
        value = plan.add(Dense{weights, type == SampleType::f64, bias}, {part.on(plan.convert(value, type))}, type,
                         "dense " + part.size() + " on those rows");
    };
    convolve({1, taps, 0, 0, Border::crop}, fit.coarse, 0, row_type);
    plan.tune(value, "weights", rule_of(fit, filter.tuned_column, window.top));
    keep();
    const Window row = window.row(fit.factor * total(fit.coarse));
    if (across) {
        value = add_coarse_row(plan, value, row, *across, filter.gain());
    } else {
        convolve(row, times(filter.row, filter.gain() / total(filter.row)), filter.bias, row_type);
    }
    plan.tune(value, "weights", across ? rule_of(*across, filter.tuned_row, window.left) : rule_of(filter.tuned_row));
    value = plan.convert(value, SampleType::f32);
    keep();
    shape = {plan.shape(value).width, height, shape.channels, SampleType::f32};
    return plan.add({ExpandRows{{fit.factor, fit.spline}},
                     {{value, {}, {.size = spline_taps, .group = fit.factor}}},
                     shape,
                     "expand to every row"});
}

}  // namespace

std::optional<Sums> by_coarse_rows(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    const bool leaves_pixels = window.border != Border::crop || window.height <= plan.shape(request.input).height;
    // The fit reaches past the kernel's ends and has negative lobes there, which a float result would show.
    if (request.has_float_result() || filter.is_small() || !filter.is_separable() || filter.negative_gain() > 0 ||
        !leaves_pixels || !std::isfinite(request.largest) || request.is_exact || request.is_local ||
        request.real != SampleType::f32) {
        return std::nullopt;
    }
    // Rounding needs a small share of a wide tolerance, and the rest goes to the fit. Signed samples span twice their
    // largest.
    const double tolerance = std::min(request.tolerance, request.distant_tolerance);
    const double for_rounding = std::clamp(2e-5, tolerance / 20, tolerance / 3);
    const double for_fit = (tolerance - for_rounding) / (request.is_signed ? 2 : 1);
    const auto fit_of = [&](const Numbers& taps, const std::optional<Gaussian>& tuned, int first, double error) {
        return tolerance < 1e-6
                   ? std::nullopt
                   : best_fit(tuned ? tuned->samples() : std::vector<Numbers>{times(taps, 1 / total(taps))}, first,
                              error);
    };
    // Rows that are wide and smooth too get a third of that, since only the coarse ones are filtered.
    const bool is_wide = window.width >= least_coarse_side && filter.bias == 0 &&
                         (window.border != Border::crop || window.width <= plan.shape(request.input).width);
    std::optional<Fit> across =
        is_wide ? fit_of(filter.row, filter.tuned_row, window.left, for_fit * 0.35) : std::nullopt;
    std::optional<Fit> fit =
        across ? fit_of(filter.column, filter.tuned_column, window.top, for_fit - across->error) : std::nullopt;
    if (!fit) {
        across.reset();
        fit = fit_of(filter.column, filter.tuned_column, window.top, for_fit);
    }
    if (!fit || error_of_f32_sum(fit->factor + 8) > for_rounding) {
        return std::nullopt;
    }
    const double terms =
        fit->factor + 8.0 + static_cast<double>(fit->coarse.size()) +
        (across ? spline_taps * across->factor + static_cast<double>(across->coarse.size()) : window.width);
    const SampleType row_type = error_of_f32_sum(terms) <= for_rounding ? SampleType::f32 : SampleType::f64;
    return Sums{.value = add_steps(plan, request.loaded(plan, SampleType::f32), filter, *fit, across, row_type),
                .noise = error_of_f32_sum(8) * filter.gain() * request.largest};
}

}  // namespace halation

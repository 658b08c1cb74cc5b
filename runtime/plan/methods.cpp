#include "plan/methods.h"

#include <algorithm>
#include <array>

namespace halation {
namespace {

/// Floats hold whole numbers and their halves up to here.
constexpr double exact_in_f32 = 0x1p23;

/// f32 if that is exact enough for a sum of this many terms.
SampleType type_for(const SumRequest& request, double terms) {
    const LinearFilter& filter = request.filter;
    const double reach =
        (request.largest * std::max(filter.positive_gain(), filter.negative_gain()) + std::abs(filter.bias) + 1) *
        filter.divisor;
    const bool suffices = request.is_exact ? reach < exact_in_f32 : error_of_f32_sum(terms) <= request.tolerance;
    return suffices ? request.real : SampleType::f64;
}

/// Exact sums keep their divisor and their bias for later.
Sums sums_of(const SumRequest& request, int value) {
    return {value, request.is_exact ? request.filter.divisor : 1, request.is_exact};
}

/// An f64 sum is always in a fixed order. An exact one is the same in any.
bool in_fixed_order(const SumRequest& request, SampleType type) {
    return type == SampleType::f64 || (request.is_repeatable && !request.is_exact);
}

std::optional<Sums> by_window_sums(PlanBuilder& plan, const SumRequest& request) {
    const Window& window = request.filter.window;
    if (!request.filter.is_box || window.width + window.height < 48) {
        return std::nullopt;
    }
    const int input = request.loaded(plan, type_for(request, 32 + (window.width + window.height) / 16.0));
    return sums_of(request, add_box_sums(plan, input, window, request.is_exact ? 1 : 1 / request.filter.divisor));
}

std::optional<Sums> by_two_passes(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    const bool has_whole_factors =
        std::ranges::all_of(filter.row, is_whole) && std::ranges::all_of(filter.column, is_whole);
    if (window.cells() <= window.width + window.height + 3 || (request.is_exact && !has_whole_factors) ||
        !filter.has_factors_within(request.is_exact ? 0 : request.tolerance / 4)) {
        return std::nullopt;
    }
    const SampleType type = type_for(request, window.width + window.height);
    // The first pass gets a gain of 1, so that it overflows no sooner than the result.
    const double first_gain = request.is_exact ? 1 : positive_part(filter.column, 1) + positive_part(filter.column, -1);
    const Separable passes{times(filter.column, 1 / first_gain),
                           times(filter.row, request.is_exact ? 1 : first_gain / filter.divisor),
                           in_fixed_order(request, type), request.is_exact ? 0 : filter.bias};
    return sums_of(request,
                   plan.add(passes, {window.on(request.loaded(plan, type))}, type, "separable " + window.size()));
}

Sums by_every_weight(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Numbers weights = times(filter.dense(), request.is_exact ? 1 : 1 / filter.divisor);
    const SampleType type =
        type_for(request, static_cast<double>(std::ssize(weights) - std::ranges::count(weights, 0)));
    const Dense dense{weights, in_fixed_order(request, type), request.is_exact ? 0 : filter.bias};
    return sums_of(request, plan.add(dense, {filter.window.on(request.loaded(plan, type))}, type,
                                     "dense " + filter.window.size()));
}

}  // namespace

int add_box_sums(PlanBuilder& plan, int input, const Window& window, double scale) {
    const SampleType type = plan.type(input);
    const auto pass = [&](int from, const Window& part, double factor) {
        const Kind kind = part.cells() >= WindowSums::least_cells ? Kind(WindowSums{part.height > 1, factor})
                                                                  : Dense{Numbers(part.cells(), factor), true};
        return plan.add(kind, {part.on(from)}, type, "sums over " + part.size());
    };
    // Plain sums stay exact. Means are taken in each pass, so that neither overflows.
    const double first_gain = scale == 1 ? window.height : 1;
    return pass(pass(input, window.column(), first_gain / window.height), window.row(first_gain),
                scale * window.height / first_gain);
}

Sums plan_sums(PlanBuilder& plan, const SumRequest& request) {
    // By cost for each sample: constant; constant or two sides; a fraction of one side; two sides; one side and a
    // logarithm; the area.
    constexpr std::array methods = {by_running_sums, by_window_sums,        by_fixed_point_passes,
                                    by_coarse_rows,  by_fixed_point_kernel, by_two_passes,
                                    by_spectrum};
    for (const auto method : methods) {
        if (const std::optional<Sums> sums = method(plan, request)) {
            return *sums;
        }
    }
    return by_every_weight(plan, request);
}

}  // namespace halation

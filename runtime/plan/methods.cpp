#include "plan/methods.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "plan/snapping.h"

namespace halation {
namespace {

/// Floats hold whole numbers and their halves up to here.
constexpr double exact_in_f32 = 0x1p23;

/// A sum in f64 that ends up as an f32 needs no snap, since rounding it gives the sample back.
bool needs_snap(const SumRequest& request, SampleType type) {
    return request.keeps_flat() && type == request.real && request.filter.window.cells() > 1;
}

/// Exact sums keep their divisor and their bias for later.
Sums sums_of(const SumRequest& request, int value) {
    return {value, request.is_exact ? request.filter.divisor : 1, request.is_exact};
}

/// An f64 sum is always in a fixed order. An exact one is the same in any.
bool in_fixed_order(const SumRequest& request, SampleType type) {
    return type == SampleType::f64 || (request.is_repeatable && !request.is_exact);
}

bool is_box_of_floats(const PlanBuilder& plan, const SumRequest& request) {
    const Window& window = request.filter.window;
    return request.filter.is_box && window.depth == 1 && window.width >= 4 && window.height >= 3 &&
           window.width + window.height <= 96 && !request.load && plan.type(request.input) == SampleType::f32 &&
           needs_snap(request, SampleType::f32) && type_for(request, window.width + window.height) == SampleType::f32;
}

std::optional<Sums> by_window_sums(PlanBuilder& plan, const SumRequest& request) {
    const Window& window = request.filter.window;
    const int sides = window.width + window.height + window.depth - 1;
    if (!request.filter.is_box || sides < 48 || is_box_of_floats(plan, request)) {
        return std::nullopt;
    }
    const SampleType type = type_for(request, 32 + sides / 16.0);
    return sums_of(request, add_box_sums(plan, request.loaded(plan, type), window,
                                         request.is_exact ? 1 : 1 / request.filter.divisor, needs_snap(request, type)));
}

std::optional<Sums> by_two_passes(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    const bool has_whole_factors =
        std::ranges::all_of(filter.row, is_whole) && std::ranges::all_of(filter.column, is_whole);
    const bool is_tuned = filter.has_tuned_taps();
    if ((window.cells() <= window.width + window.height + 3 && !is_tuned) || (request.is_exact && !has_whole_factors) ||
        !filter.has_factors_within(request.is_exact ? 0 : request.tolerance / 4) ||
        (request.has_float_result() && !filter.factors_keep_zeros())) {
        return std::nullopt;
    }
    const SampleType type = type_for(request, window.width + window.height);
    // The first pass gets a gain of 1, so that it overflows no sooner than the result.
    const double first_gain =
        request.is_exact || is_tuned ? 1 : positive_part(filter.column, 1) + positive_part(filter.column, -1);
    Separable passes{times(filter.column, 1 / first_gain),
                     times(filter.row, request.is_exact ? 1 : first_gain / filter.divisor),
                     in_fixed_order(request, type), request.is_exact ? 0 : filter.bias};
    if (needs_snap(request, type)) {
        const Snap down = snap_for(passes.column, 1, 0, type);
        passes.snap = snap_for(passes.row, window.width, window.width + window.height, type);
        passes.snap.row = down.row;
        passes.snap.other_row = down.other_row;
        passes.is_box = is_box_of_floats(plan, request);
        if (is_tuned) {
            // Only the centre's neighbours are sure to have a weight.
            passes.snap.other_column = std::min(passes.snap.column + 1, window.width - 1);
            passes.snap.other_row = std::min(passes.snap.row + 1, window.height - 1);
        }
    }
    passes.skips = filter.has_tuned_window() && !std::isfinite(request.largest);
    const int value = plan.add(passes, {window.on(request.loaded(plan, type))}, type, "separable " + window.size());
    plan.tune(value, "column_weights", rule_of(filter.tuned_column));
    plan.tune(value, "row_weights", rule_of(filter.tuned_row));
    const auto skipped = [&](const std::optional<Gaussian>& factor) {
        return factor && passes.skips ? (factor->radius().value - factor->radius()).rule : "";
    };
    plan.tune(value, "skipped_rows", skipped(filter.tuned_column));
    plan.tune(value, "skipped_columns", skipped(filter.tuned_row));
    return sums_of(request, value);
}

Sums by_every_weight(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Numbers weights = times(filter.dense(), request.is_exact ? 1 : 1 / filter.divisor);
    const auto terms = static_cast<double>(std::ssize(weights) - std::ranges::count(weights, 0));
    const SampleType type = type_for(request, terms);
    Dense dense{weights, in_fixed_order(request, type), request.is_exact ? 0 : filter.bias};
    // A snap is a large part of the work of a small kernel in f32, so there it is kept for plain means and blurs.
    const bool is_too_dear =
        type == SampleType::f32 && filter.window.cells() <= 49 && !filter.is_separable() && !filter.has_equal_weights();
    if (needs_snap(request, type) && !is_too_dear) {
        dense.snap = snap_for(weights, filter.window.width, terms, type);
    }
    return sums_of(request, plan.add(dense, {filter.window.on(request.loaded(plan, type))}, type,
                                     "dense " + filter.window.size()));
}

/// One load for each cell, wherever it lies.
Sums by_listed_cells(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Numbers weights = times(filter.dense(), request.is_exact ? 1 : 1 / filter.divisor);
    const bool skips_zeros = request.skips_zeros || (std::isfinite(request.largest) && filter.gain() > 0);
    Listed list = listed(filter.window, weights, [&](double weight) { return weight != 0 || !skips_zeros; });
    const SampleType type = type_for(request, list.count);
    if (needs_snap(request, type)) {
        // To `snap_for` the list is one row, so its columns are places in the list.
        const Snap snap = snap_for(list.values, list.count, list.count, type);
        list.snap = {.ulps = snap.ulps,
                     .column = static_cast<int>(list.columns[snap.column]),
                     .row = static_cast<int>(list.rows[snap.column]),
                     .other_column = static_cast<int>(list.columns[snap.other_column]),
                     .other_row = static_cast<int>(list.rows[snap.other_column])};
    }
    int value = plan.add(list, {filter.window.on(request.loaded(plan, type))}, type,
                         fmt::format("{} cells of {}", list.count, filter.window.size()));
    if (!request.is_exact && filter.bias != 0) {
        value = plan.each_sample(sample(value) + parameter("bias", filter.bias), type, "add the bias");
    }
    return sums_of(request, value);
}

}  // namespace

Listed listed(const Window& window, const Numbers& cells, const std::function<bool(double)>& is_kept) {
    Listed list;
    for (int index = 0; index < window.cells(); ++index) {
        if (is_kept(cells[index])) {
            list.columns.push_back(window.cell(index).x);
            list.rows.push_back(window.cell(index).y);
            list.values.push_back(cells[index]);
            ++list.count;
        }
    }
    return list;
}

SampleType type_for(const SumRequest& request, double terms) {
    const LinearFilter& filter = request.filter;
    const double reach =
        (request.largest * std::max(filter.positive_gain(), filter.negative_gain()) + std::abs(filter.bias) + 1) *
        filter.divisor;
    const bool suffices = request.is_exact ? reach < exact_in_f32 : error_of_f32_sum(terms) <= request.tolerance;
    const bool drifts = terms > most_equal_f32_terms && request.keeps_flat() && filter.has_equal_weights();
    return suffices && !drifts ? request.real : SampleType::f64;
}

bool SumRequest::keeps_flat() const {
    // A snap may use up most of the usual tolerance of an f32.
    const bool has_room = real == SampleType::f64 || tolerance >= float_tolerance;
    return has_float_result() && has_room && !is_inner && !is_repeatable && filter.bias == 0 &&
           is_mean(filter.positive_gain(), filter.negative_gain());
}

int add_box_sums(PlanBuilder& plan, int input, const Window& window, double scale, bool snaps) {
    const SampleType type = plan.type(input);
    const auto pass = [&](int from, const Window& part, double factor) {
        const Numbers weights(part.cells(), factor);
        const Snap snap =
            snaps && part.cells() > 1 ? snap_for(weights, part.width, 32 + part.cells() / 16.0, type) : Snap{};
        const Kind kind = part.cells() >= WindowSums::least_cells
                              ? Kind(WindowSums{part.width == 1, factor, snap})
                              : Dense{weights, type == SampleType::f64 || !snap.is_on(), 0, snap};
        return plan.add(kind, {part.on(from)}, type, "sums over " + part.size());
    };
    if (window.depth > 1) {
        return pass(input, window, scale);
    }
    // Plain sums stay exact. Means are taken in each pass, so that neither overflows.
    const double first_gain = scale == 1 ? window.height : 1;
    return pass(pass(input, window.column(), first_gain / window.height), window.row(first_gain),
                scale * window.height / first_gain);
}

Sums plan_sums(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    if (filter.has_given_taps()) {
        return by_given_taps(plan, request);
    }
    // The other methods multiply by every cell, and rearrange the weights as finite numbers allow.
    if ((request.skips_zeros && std::ranges::count(filter.cells, 0) > 0) || !std::isfinite(total(filter.cells))) {
        return by_listed_cells(plan, request);
    }
    if (filter.window.depth > 1) {
        const bool is_line = filter.window.is_pillar();
        std::optional<Sums> sums = is_line ? by_window_sums(plan, request) : by_pass_along_z(plan, request);
        sums = sums || is_line ? sums : by_spectrum(plan, request);
        sums = sums || is_line ? sums : by_sum_of_planes(plan, request);
        return sums ? *sums : is_line ? by_every_weight(plan, request) : by_listed_cells(plan, request);
    }
    // By cost for each sample: constant; constant or two sides; a fraction of one side; two sides; one side and a
    // logarithm; the area. Taps that vary get no further than the two passes.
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

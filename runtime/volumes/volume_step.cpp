#include "volumes/volume_step.h"

#include <fmt/format.h>

#include <cmath>

#include "plan/methods.h"
#include "plan/rank.h"
#include "plan/snapping.h"

namespace halation::volumes {
namespace {

/// The cells that are kept, with their places.
template <typename Predicate>
Listed listed(const VolumeStep& step, const FlatWindow& flat, const Predicate& is_kept) {
    Listed list;
    for (std::size_t cell = 0; cell < step.cells.size(); ++cell) {
        if (is_kept(step.cells[cell])) {
            list.columns.push_back(flat.columns[cell]);
            list.rows.push_back(flat.rows[cell]);
            list.values.push_back(step.cells[cell]);
        }
    }
    list.count = static_cast<int>(list.values.size());
    return list;
}

int add_listed(PlanBuilder& plan, const Window& window, const Listed& list, SampleType type) {
    return plan.add(list, {window.on(plan.convert(0, type))}, type, fmt::format("{} cells", list.count));
}

int add_listed_sum(PlanBuilder& plan, const VolumeStep& step, const Window& window, Listed list) {
    if (step.is_rounded_later || !is_mean(positive_part(list.values, 1), positive_part(list.values, -1)) ||
        std::isnan(total(list.values))) {
        return add_listed(plan, window, list, step.real);
    }
    const SampleType type = list.count > most_equal_f32_terms ? SampleType::f64 : step.real;
    // To `snap_for` the list is one row, so its columns are places in the list.
    const Snap snap = snap_for(list.values, list.count, list.count, type);
    list.snap = {.ulps = snap.ulps,
                 .column = static_cast<int>(list.columns[snap.column]),
                 .row = static_cast<int>(list.rows[snap.column]),
                 .other_column = static_cast<int>(list.columns[snap.other_column]),
                 .other_row = static_cast<int>(list.rows[snap.other_column])};
    return add_listed(plan, window, list, type);
}

int add_weighted_sum(PlanBuilder& plan, const VolumeStep& step, const FlatWindow& flat) {
    const Window& window = flat.window;
    const bool skips_zeros = step.action == Action::weigh_sparsely && std::ranges::count(step.cells, 0) > 0;
    const bool is_finite = std::ranges::all_of(step.cells, [](double cell) { return std::isfinite(cell); });
    if (1.0 * window.width * window.height > static_cast<double>(step.cells.size()) || skips_zeros || !is_finite) {
        return add_listed_sum(plan, step, window,
                              listed(step, flat, [&](double cell) { return !skips_zeros || cell != 0; }));
    }
    SumRequest request{.input = plan.convert(0, step.real),
                       .filter = LinearFilter::of_cells(window, step.cells, 1, 0),
                       .tolerance = step.real == SampleType::f64 ? 1e-14 : float_tolerance,
                       .real = step.real,
                       .is_rounded_later = step.is_rounded_later};
    // An approximation would depend on where the tile starts, and so on how Dask cuts an array.
    request.is_local = window.width == 1 || window.height == 1;
    return plan_sums(plan, request).value;
}

int add_extreme_sum(PlanBuilder& plan, const VolumeStep& step, const FlatWindow& flat) {
    Listed list = listed(step, flat, [](double cell) { return !std::isnan(cell); });
    list.takes_maximum = true;
    list.sign = step.action == Action::least_sum ? -1 : 1;
    list.values = times(list.values, list.sign);
    return add_listed(plan, flat.window, list, step.real);
}

int add_ranking(PlanBuilder& plan, const VolumeStep& step, const FlatWindow& flat) {
    Footprint footprint{flat.window};
    for (std::size_t cell = 0; cell < step.cells.size(); ++cell) {
        if (step.cells[cell] != 0) {
            footprint.cells.push_back({static_cast<int>(flat.columns[cell]), static_cast<int>(flat.rows[cell])});
        }
    }
    if (footprint.is_full()) {
        footprint.cells.clear();
    }
    return add_rank(plan, 0, footprint,
                    step.action == Action::rank ? Ranking{.rank = static_cast<int>(step.number)}
                                                : Ranking{.percentile = step.number, .skips_nan = true});
}

/// `sums / weights` rounds both, so beside missing samples a mean of equal ones needs a snap of its own. Where none is
/// missing, the weights are exactly 1 and the sums have been snapped.
Term mean_of_present(const VolumeStep& step, const Term& sums, const Term& own, const Term& weights) {
    const Term mean = sums / weights;
    if (step.is_rounded_later || std::abs(step.number - 1) > (step.real == SampleType::f64 ? 1e-14 : 1e-7)) {
        return mean * parameter("number", step.number);
    }
    // A difference that is scaled to less than half an ulp vanishes in the sum.
    const Term is_near = equal((mean - own) * (0.5 / most_snapped_f32_ulps) + own, own);
    return select(weights < 1 && is_near, own, mean);
}

Term formula_of(const VolumeStep& step, const std::vector<Term>& operands) {
    const Term& a = operands.front();
    const Term number = parameter("number", step.number);
    const auto masked = [&](const Term& value) {
        return select(apply(Op::is_nan, {operands.at(1)}) || equal(operands.at(2), 0), std::nan(""), value);
    };
    const auto total = [&](const auto& of) {
        Term sum = of(a);
        for (const Term& operand : std::span(operands).subspan(1)) {
            sum = sum + of(operand);
        }
        return sum;
    };
    switch (step.action) {
        case Action::difference:
            return a - operands.at(1);
        case Action::magnitude:
            return apply(Op::sqrt, {total([](const Term& each) { return each * each; })});
        case Action::rounded_mean:
            return exact_quotient(a, 0, step.number);
        case Action::fill_missing:
            return select(apply(Op::is_nan, {a}), number, a);
        case Action::presence:
            return select(apply(Op::is_nan, {a}), 0, 1);
        case Action::mask_missing:
            return masked(a);
        case Action::reweigh:
            return masked(mean_of_present(step, a, operands.at(1), operands.at(2)));
        default:
            return total([](const Term& each) { return each; });
    }
}

int add_step(PlanBuilder& plan, const VolumeStep& step, const FlatWindow& flat) {
    switch (step.action) {
        case Action::weigh:
        case Action::weigh_sparsely:
            return add_weighted_sum(plan, step, flat);
        case Action::rank:
        case Action::rank_of_numbers:
            return add_ranking(plan, step, flat);
        case Action::least_sum:
        case Action::greatest_sum:
            return add_extreme_sum(plan, step, flat);
        case Action::copy:
            return 0;
        default:
            break;
    }
    std::vector<Term> operands;
    operands.reserve(step.operands.size());
    for (int input = 0; input < std::ssize(step.operands); ++input) {
        operands.push_back(sample(plan.convert(input, step.real)));
    }
    return plan.each_sample(formula_of(step, operands), step.real, "combine");
}

}  // namespace

Plan plan_on_images(const VolumeStep& step, const std::vector<Shape>& inputs, const FlatWindow& flat) {
    PlanBuilder plan;
    for (const Shape& shape : inputs) {
        plan.add_input(shape);
    }
    return plan.finish(plan.convert(add_step(plan, step, flat), step.type));
}

}  // namespace halation::volumes

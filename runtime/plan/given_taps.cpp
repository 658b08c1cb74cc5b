// A sigma that lies in a device's memory never reaches the host, so the plan itself makes the taps. They are those of
// `halation_gaussian`.
#include "plan/methods.h"
#include "plan/snapping.h"
#include "plan/totals.h"

namespace halation {
namespace {

/// An image of one row.
int add_taps(PlanBuilder& plan, const Gaussian& gaussian, SampleType type) {
    const Term sigma = parameter("sigma", gaussian.sigma);
    const Term offset = apply(Op::x) - parameter("centre", gaussian.count() / 2), t = offset / sigma;
    const Term radius = gaussian.given_radius ? select(sigma > 0, parameter("radius", *gaussian.given_radius), 0)
                                              : 0 - floor(sigma * parameter("reach", -gaussian.reach));
    Step bells = formula_step(
        {select(equal(offset, 0), 1, select(abs(offset) <= radius, apply(Op::exp, {max(t * t * -0.5, -1000)}), 0))},
        false);
    bells.shape = {gaussian.count(), 1, 1, type};
    bells.description = "Gaussian";
    bells.size_rule = plan.add_size(gaussian.count(), 1);
    const int bell = plan.add(std::move(bells));
    const int sum = plan.convert(add_total(plan, {bell}, Total::sum), type);

    const int order = gaussian.order;
    Term tap = sample(bell) / statistic(sum, 0);
    tap = order == 0 ? tap : tap * (order == 1 ? t : order == 2 ? t * t - 1 : t * (t * t - 3));
    for (int power = 0; power < order; ++power) {
        tap = tap / sigma;
    }
    // The float nearest to an end of the range counts as that end.
    const auto [least, most] = gaussian.sigma.ends();
    const Term is_within = sigma >= parameter("least", std::min<double>(least, static_cast<float>(least))) &&
                           sigma <= parameter("most", std::max<double>(most, static_cast<float>(most)));
    return plan.each_sample(select(is_within, tap, NAN), type, "taps");
}

}  // namespace

Sums by_given_taps(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    const SampleType type = type_for(request, window.width + window.height);
    const Gaussian &across = filter.tuned_row.value(), &down = filter.tuned_column.value();
    const int column = add_taps(plan, down, type);
    const bool are_equal = across.sigma.image == down.sigma.image && across.order == down.order;
    const int row = are_equal ? column : add_taps(plan, across, type);

    Separable passes{.column = {}, .row = {}, .is_repeatable = type == SampleType::f64, .reads_taps = true};
    if (request.keeps_flat() && type == request.real) {
        // Only the centre's neighbours are sure to have a weight.
        passes.snap = {.ulps = snap_for(filter.row, window.width, window.width + window.height, type).ulps,
                       .column = window.width / 2,
                       .row = window.height / 2,
                       .other_column = std::min(window.width / 2 + 1, window.width - 1),
                       .other_row = std::min(window.height / 2 + 1, window.height - 1)};
    }
    const auto whole = [](int value) { return Operand{.value = value, .x = whole_axis, .y = whole_axis}; };
    return {plan.add(passes, {window.on(request.loaded(plan, type)), whole(column), whole(row)}, type,
                     "separable " + window.size())};
}

}  // namespace halation

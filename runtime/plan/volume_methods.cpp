// Linear filters whose windows span the planes of a volume. Both methods hand the work in x and y back to `plan_sums`,
// and so have all its methods for that.
#include <algorithm>

#include "plan/methods.h"

namespace halation {
namespace {

/// The same request for a part of the filter, on floats that have been loaded.
SumRequest part_of(const SumRequest& whole, const PlanBuilder& plan, int input, LinearFilter filter) {
    SumRequest part = whole;
    part.input = input;
    part.load = {};
    part.filter = std::move(filter);
    part.real = plan.type(input);
    part.is_rounded_later = whole.is_rounded_later || whole.rounded_type;
    part.rounded_type = {};
    // Only the parts of a mean are means.
    part.is_inner = !whole.keeps_flat();
    return part;
}

}  // namespace

/// The pass along z comes first. It then reads the input where it lies, and no later step needs a margin of planes.
std::optional<Sums> by_pass_along_z(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    if (!filter.has_factors_within(request.is_exact ? 0 : request.tolerance / 4) || !filter.factors_keep_zeros() ||
        (request.is_exact && !std::ranges::all_of(filter.pillar, is_whole))) {
        return std::nullopt;
    }
    // Unless it must stay exact, the first pass gets a gain of 1, so that it overflows no sooner than the result.
    const double gain = positive_part(filter.pillar, 1) + positive_part(filter.pillar, -1);
    const double first_divisor = request.is_exact ? 1 : gain;
    const int input = request.loaded(plan, type_for(request, window.width + window.height + window.depth));
    const Sums along_z = plan_sums(
        plan, part_of(request, plan, input, LinearFilter::of_cells(window.pillar(), filter.pillar, first_divisor, 0)));

    SumRequest second = part_of(request, plan, along_z.value,
                                {.window = window.plane(total(filter.pillar) / first_divisor),
                                 .row = filter.row,
                                 .column = filter.column,
                                 .divisor = filter.divisor / first_divisor,
                                 .bias = filter.bias,
                                 .is_box = filter.is_box});
    second.largest *= gain / first_divisor;
    // The type was chosen for the rounding of all three passes, which leaves no room for an approximation.
    second.is_local = true;
    return plan_sums(plan, second);
}

/// A plane's kernel keeps sums in registers and shares its loads among them, or works in the frequency domain. From
/// 49 cells on, that makes up for a copy and an addition for each plane.
std::optional<Sums> by_sum_of_planes(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    const int cells = window.width * window.height;
    // This sum has no snap, so a mean of equal samples is exact only once it has been rounded from f64 to f32.
    if (cells < 49 || (request.keeps_flat() && request.real == SampleType::f64)) {
        return std::nullopt;
    }
    const SampleType type = request.keeps_flat() ? SampleType::f64 : type_for(request, 2.0 * window.depth);
    const int input = request.loaded(plan, type);
    const Numbers weights = filter.dense();
    Sums all{.scale = request.is_exact ? filter.divisor : 1, .is_exact = request.is_exact};
    std::vector<int> terms;
    for (int plane = 0; plane < window.depth; ++plane) {
        const auto first = weights.begin() + static_cast<std::ptrdiff_t>(plane) * cells;
        LinearFilter own = LinearFilter::of_cells(window.plane(1), {first, first + cells},
                                                  request.is_exact ? 1 : filter.divisor, plane == 0 ? filter.bias : 0);
        SumRequest part = part_of(request, plan, plan.shift_planes(input, window, plane), std::move(own));
        part.tolerance /= 2;
        part.is_inner = true;
        const Sums sums = plan_sums(plan, part);
        all.noise += sums.noise;
        terms.push_back(plan.convert(sums.value, type));
        if (std::ssize(terms) == Interpreted::most_operands || plane + 1 == window.depth) {
            Term sum = sample(terms.front());
            for (const int term : std::span(terms).subspan(1)) {
                sum = sum + sample(term);
            }
            all.value = plan.each_sample(sum, type, "add the planes");
            terms = {all.value};
        }
    }
    return all;
}

}  // namespace halation

// Plans a large dense kernel in the frequency domain of the columns. A transform spreads every sample's rounding error
// over its whole group of rows, and a NaN too. So floats of unknown range are transformed in f64, and those that would
// spoil even that are left out and put back into their own windows afterwards. A float result would also show the
// error as noise around 0. From whole samples, a result that is within that noise of a whole number is moved onto it.
// For others, the signs of each window's samples are found apart, and the result is held to them.
#include <cmath>

#include "core/limits.h"
#include "plan/methods.h"
#include "plan/rank.h"
#include "plan/snapping.h"
#include "plan/transforms.h"

namespace halation {
namespace {

/// Returns the `RestoreOutliers::Class` of each sample.
int add_classes(PlanBuilder& plan, int input, double least_huge = HUGE_VAL) {
    const Term own = sample(input);
    const Term by_sign = select(own < 0, +RestoreOutliers::negative,
                                select(own > 0, +RestoreOutliers::positive, +RestoreOutliers::zero));
    const Term by_size = select(abs(own) < HUGE_VAL, +RestoreOutliers::huge, +RestoreOutliers::not_finite);
    return plan.convert(plan.each_sample(select(abs(own) < parameter("least_huge", least_huge), by_sign, by_size),
                                         plan.type(input), "classify the samples"),
                        SampleType::u8);
}

/// Returns the greatest class under the footprint, whose border value is a sample and counts by its sign.
int add_greatest_class(PlanBuilder& plan, int classes, Footprint footprint) {
    double& border = footprint.window.border_value;
    border = border < 0 ? RestoreOutliers::negative : border > 0 ? RestoreOutliers::positive : RestoreOutliers::zero;
    return add_rank(plan, classes, footprint, {.percentile = 100});
}

/// The transform, with exactly the bias for a window of zeros, and no less than that where no term is negative. Cells
/// of weight 0 do not count. `worst` is the greatest class in the whole window, if that is known.
int add_transform_with_signs(PlanBuilder& plan, int input, int classes, const LinearFilter& filter,
                             std::optional<int> worst = {}) {
    const Footprint footprint = Footprint::of(filter.window, filter.dense());
    const Term signs = sample(worst && footprint.is_full() ? *worst : add_greatest_class(plan, classes, footprint));
    const Term sum = sample(add_transform(plan, input, filter));
    const Term bias = parameter("bias", filter.bias);
    const Term has_no_negative_term =
        signs <= parameter("signs_without_negative_terms",
                           filter.negative_gain() == 0 ? RestoreOutliers::positive : RestoreOutliers::zero);
    return plan.each_sample(
        select(equal(signs, +RestoreOutliers::zero) || (has_no_negative_term && sum < bias), bias, sum),
        plan.type(input), "keep zeros and signs");
}

/// Whether whole samples allow results within `noise` of a whole number to be moved onto it. Either no true result
/// lies so close, or the move is within the tolerance even of an image whose largest sample is 1. Noise that nears a
/// half could end on the wrong whole number.
bool may_snap_to_whole(const PlanBuilder& plan, const SumRequest& request, double noise) {
    const LinearFilter& filter = request.filter;
    const bool has_whole_samples =
        !request.load && !is_float(plan.type(request.input)) && is_whole(filter.window.border_value);
    return has_whole_samples && noise <= 0.25 &&
           ((filter.has_whole_numbers() && 4 * noise * filter.divisor <= 1) ||
            2 * noise <= request.tolerance * filter.gain());
}

/// The transform of whole samples. This gives zeros, signs and flat means without a look at the window.
int add_snapped_transform(PlanBuilder& plan, int input, const LinearFilter& filter, double noise) {
    LinearFilter unbiased = filter;
    unbiased.bias = 0;
    const Term sum = sample(add_transform(plan, input, unbiased));
    const Term whole = floor(sum + 0.5);
    const Term snapped = select(abs(sum - whole) <= parameter("noise", noise), whole, sum);
    return plan.each_sample(snapped + parameter("bias", filter.bias), plan.type(input), "snap to whole numbers");
}

/// Beside a sample of this size, the noise of an f64 transform is still below the last digit of an f32 near 1.
constexpr double largest_transformed = 0x1p26;

int add_mended_transform(PlanBuilder& plan, int input, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    Window window = filter.window;
    if (std::abs(window.border_value) >= largest_transformed || std::isnan(window.border_value)) {
        input = plan.pad(input, window);
    }
    const int classes = add_classes(plan, input, largest_transformed);
    const int worst = add_greatest_class(plan, classes, {window});

    LinearFilter bordered = filter;
    bordered.window = window;
    const int tame = plan.each_sample(select(abs(sample(input)) < largest_transformed, sample(input), 0),
                                      SampleType::f64, "leave out huge samples and NaN");
    const int transformed = request.has_float_result() ? add_transform_with_signs(plan, tame, classes, bordered, worst)
                                                       : add_transform(plan, tame, bordered);
    const Numbers weights = times(filter.dense(), 1 / filter.divisor);
    RestoreOutliers mend{plan.shared(weights, [&] { return Numbers(weights); }), filter.bias, window.depth,
                         window.height, window.on(input).plane_pitch};
    if (request.keeps_flat()) {
        mend.snap = snap_for(weights, window.width, window.cells(), SampleType::f64);
        for (int* row : {&mend.snap.row, &mend.snap.other_row}) {
            *row = window.cell(*row * window.width).y;
        }
    }
    return plan.add(mend, {window.on(input), {transformed}, {worst}}, SampleType::f64,
                    "put them back into their windows");
}

}  // namespace

std::optional<Sums> by_spectrum(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    const double tolerance = std::min(request.tolerance, request.distant_tolerance);
    const bool is_flat = window.depth == 1;
    const double f32_error = (8 + window.width / 3.0 + 2 * (window.depth - 1)) * 0x1p-24;
    const double f64_error = f32_error * 0x1p-29;
    // The direct method is faster up to here, which `scripts/benchmark scaling` shows.
    const bool is_faster = is_flat ? !filter.is_small() && window.width * (window.height - 4) > 240
                                   : window.cells() >= 1000 && window.width * window.height >= 25;
    // The samples of a volume become pairs.
    const bool has_room = is_flat || 2 * plan.shape(request.input).channels <= max_channels;
    if (!is_faster || !has_room || request.is_exact || request.is_repeatable || request.is_local ||
        f64_error > tolerance) {
        return std::nullopt;
    }
    if (!std::isfinite(request.largest)) {
        return Sums{.value = add_mended_transform(plan, request.loaded(plan, request.real), request)};
    }
    const auto noise_in = [&](SampleType type) {
        return (type == SampleType::f32 ? f32_error : f64_error) * filter.gain() * request.largest;
    };
    const auto snaps_in = [&](SampleType type) {
        return request.has_float_result() && may_snap_to_whole(plan, request, noise_in(type));
    };
    // Without a snap, a mean of equal samples is exact once it has been rounded from f64 to f32.
    const bool in_f32 = is_flat && request.real == SampleType::f32 && f32_error <= tolerance &&
                        (snaps_in(SampleType::f32) || !request.keeps_flat());
    const SampleType type = in_f32 ? SampleType::f32 : SampleType::f64;
    const int input = request.loaded(plan, type);
    const double noise = noise_in(type);
    if (snaps_in(type)) {
        return {{.value = add_snapped_transform(plan, input, filter, noise), .noise = noise}};
    }
    if (request.real == SampleType::f64 && request.keeps_flat()) {
        return {{.value = add_mended_transform(plan, input, request), .noise = noise}};
    }
    return {{.value = request.has_float_result()
                          ? add_transform_with_signs(plan, input, add_classes(plan, input), filter)
                          : add_transform(plan, input, filter),
             .noise = noise}};
}

}  // namespace halation

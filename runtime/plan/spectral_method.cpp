// Plans a large dense kernel in the frequency domain of the columns. A transform spreads every sample's rounding error
// over its whole group of rows, and a NaN too. So floats of unknown range are transformed in f64, and those that would
// spoil even that are left out and put back into their own windows afterwards. A float result would also show the
// error as noise around 0. From whole samples, a result that is within that noise of a whole number is moved onto it.
// For others, the signs of each window's samples are found apart, and the result is held to them.
#include <fmt/format.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "plan/methods.h"
#include "plan/rank.h"
#include "plan/snapping.h"

namespace halation {
namespace {

/// A transform of `outer * inner` rows, both multiples of 4.
struct Transform {
    int outer = 4;
    int inner = 4;

    [[nodiscard]] int rows() const { return outer * inner; }
};

/// The one with the fewest multiply-adds for the whole image. The constant stands for the passes through memory.
Transform cheapest_transform(const Window& window, int image_height) {
    Transform best;
    double least = HUGE_VAL;
    for (Transform each; each.rows() <= 2304; (each.inner > each.outer ? each.outer : each.inner) += 4) {
        const int useful = each.rows() - window.height + 1;
        const double cost = useful < 1 ? HUGE_VAL
                                       : std::ceil(image_height / (2.0 * useful)) * each.rows() *
                                             (2 * (each.outer + each.inner) + window.width + 40);
        if (cost < least) {
            least = cost;
            best = each;
        }
    }
    return best;
}

void append(Numbers& table, std::complex<double> value) {
    table.insert(table.end(), {value.real(), value.imag()});
}

/// For each frequency, one row of complex weights. It carries the 1 / rows that the inverse transform leaves out.
Numbers spectrum_of(const LinearFilter& filter, const std::vector<std::complex<double>>& roots) {
    const std::size_t rows = roots.size();
    const std::size_t width = filter.window.width;
    const Numbers cells = times(filter.dense(), 1 / (filter.divisor * static_cast<double>(rows)));
    Numbers spectrum(2 * rows * width);
    for (std::size_t frequency = 0; frequency <= rows / 2; ++frequency) {
        double* const weights = &spectrum[2 * frequency * width];
        for (std::size_t j = 0; j < cells.size() / width; ++j) {
            const std::complex<double> root = roots[frequency * j % rows];
            for (std::size_t i = 0; i < width; ++i) {
                weights[2 * i] += cells[j * width + i] * root.real();
                weights[2 * i + 1] -= cells[j * width + i] * root.imag();
            }
        }
        for (std::size_t index = 0; frequency % (rows / 2) != 0 && index < 2 * width; ++index) {
            spectrum[2 * (rows - frequency) * width + index] = index % 2 == 0 ? weights[index] : -weights[index];
        }
    }
    return spectrum;
}

int add_transform(PlanBuilder& plan, int input, const LinearFilter& filter) {
    const Window& window = filter.window;
    const Transform transform = cheapest_transform(window, plan.shape(input).height);
    const int rows = transform.rows();
    const int useful = rows - window.height + 1;

    std::vector<std::complex<double>> roots(rows);
    for (int index = 0; index < rows; ++index) {
        roots[index] = std::polar(1.0, -2 * std::numbers::pi * index / rows);
    }
    Numbers outer_roots;
    Numbers inner_roots;
    for (int within = 0; within < transform.inner; ++within) {
        for (int index = 0; index < transform.outer * transform.outer; ++index) {
            const int row = index / transform.outer * transform.inner + within;
            append(outer_roots, roots[row * (index % transform.outer) % rows]);
        }
        for (int frequency = 0; frequency < transform.inner; ++frequency) {
            append(inner_roots, roots[within * frequency * transform.outer % rows]);
        }
    }
    const Spectral spectral{transform.outer / 4, transform.inner / 4,       useful, filter.bias, outer_roots,
                            inner_roots,         spectrum_of(filter, roots)};
    const int value =
        plan.add(spectral, {window.on(input)}, plan.type(input),
                 fmt::format("dense {} through a {}-point transform of the columns", window.size(), rows));
    plan.read_in_groups(value, 2 * useful);
    return value;
}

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
/// of weight 0 do not count.
int add_transform_with_signs(PlanBuilder& plan, int input, int classes, const LinearFilter& filter) {
    const Term signs = sample(add_greatest_class(plan, classes, Footprint::of(filter.window, filter.dense())));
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
    const int transformed = request.has_float_result() ? add_transform_with_signs(plan, tame, classes, bordered)
                                                       : add_transform(plan, tame, bordered);
    RestoreOutliers mend{times(filter.dense(), 1 / filter.divisor), filter.bias};
    if (request.keeps_flat()) {
        mend.snap = snap_for(mend.weights, window.width, window.cells(), SampleType::f64);
    }
    return plan.add(mend, {window.on(input), {transformed}, {worst}}, SampleType::f64,
                    "put them back into their windows");
}

}  // namespace

std::optional<Sums> by_spectrum(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    const double tolerance = std::min(request.tolerance, request.distant_tolerance);
    const double f32_error = (8 + window.width / 3.0) * 0x1p-24;
    const double f64_error = f32_error * 0x1p-29;
    // The direct method is faster up to here, which `scripts/benchmark scaling` shows.
    if (filter.is_small() || window.width * (window.height - 4) <= 240 || request.is_exact || request.is_local ||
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
    const bool in_f32 = request.real == SampleType::f32 && f32_error <= tolerance &&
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

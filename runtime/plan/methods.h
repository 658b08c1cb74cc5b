#pragma once

#include <functional>
#include <optional>

#include "plan/linear_filter.h"

/// The ways to compute a linear filter on plain channels. `plan_sums` tries them from the fastest to the most exact,
/// and each declines unless it applies and its error bound is within the tolerance.
namespace halation {

/// The share of gain times the largest sample by which an f32 result may be off.
inline constexpr double float_tolerance = 1e-5;

struct Sums {
    int value = 0;
    /// The samples are this many times the result.
    double scale = 1;
    /// They are whole numbers without any error, and the bias has not been added.
    bool is_exact = false;
    /// By how much the results for a flat image may differ from one another.
    double noise = 0;
};

struct SumRequest {
    int input = 0;
    /// Makes the input in a float type. Empty where that is a plain conversion, so that bytes may be read as they are.
    std::function<int(SampleType)> load = {};
    LinearFilter filter;
    /// A bound on the size of the samples, the border included, or infinity.
    double largest = HUGE_VAL;
    bool is_signed = true;
    /// The largest error, as a share of the gain times the largest sample.
    double tolerance = float_tolerance;
    /// The least type to compute in.
    SampleType real = SampleType::f32;
    /// The integer type to which the result may be rounded at once.
    std::optional<SampleType> rounded_type = {};
    /// The result must be exact. The samples and weights are then whole numbers.
    bool is_exact = false;
    /// All backends must agree bit for bit.
    bool is_repeatable = false;
    /// The error must be small beside the window's own samples, and not only beside the image's largest.
    bool is_local = false;
    /// Approximations, which err beside the image's largest sample, must keep to this tolerance too.
    double distant_tolerance = 1;
    /// The result ends up as an integer, though not at once.
    bool is_rounded_later = false;
    /// The sums are only a term of the stage's result, which is no mean even where they are.
    bool is_inner = false;
    /// Cells of weight 0 are left out, so that no NaN passes through them.
    bool skips_zeros = false;

    /// Whether the last digits of a float will be seen. A window of zeros must then give exactly 0, and samples and
    /// weights that are not negative nothing below it.
    [[nodiscard]] bool has_float_result() const {
        return !rounded_type && !is_rounded_later && !is_exact && tolerance <= float_tolerance;
    }
    /// Whether this is a mean that must give equal samples back exactly.
    [[nodiscard]] bool keeps_flat() const;
    [[nodiscard]] bool allows_bytes() const { return rounded_type == SampleType::u8; }
    [[nodiscard]] int loaded(PlanBuilder& plan, SampleType type) const {
        return load ? load(type) : plan.convert(input, type);
    }
    /// The tolerance in levels.
    [[nodiscard]] double levels() const { return tolerance * filter.gain() * largest; }
};

[[nodiscard]] Sums plan_sums(PlanBuilder& plan, const SumRequest& request);

/// Bytes in integer arithmetic, the same on every backend.
[[nodiscard]] std::optional<Sums> by_running_sums(PlanBuilder& plan, const SumRequest& request);
[[nodiscard]] std::optional<Sums> by_fixed_point_passes(PlanBuilder& plan, const SumRequest& request);
[[nodiscard]] std::optional<Sums> by_fixed_point_kernel(PlanBuilder& plan, const SumRequest& request);
/// The whole of a blur that weighs RGBA bytes by alpha, where `by_fixed_point_passes` would take it without that.
[[nodiscard]] std::optional<int> add_alpha_blur(PlanBuilder& plan, const SumRequest& request);
/// The same for an unsharp mask from bytes to bytes, without a threshold. The request is that for its blur.
[[nodiscard]] std::optional<int> add_unsharp_mask(PlanBuilder& plan, SumRequest request, const Tuned& amount);
/// Approximations for large kernels.
[[nodiscard]] std::optional<Sums> by_coarse_rows(PlanBuilder& plan, const SumRequest& request);
[[nodiscard]] std::optional<Sums> by_spectrum(PlanBuilder& plan, const SumRequest& request);

/// For Gaussians whose sigma comes as an image: steps that work out the taps, and two passes. A sigma outside its range
/// gives NaN.
[[nodiscard]] Sums by_given_taps(PlanBuilder& plan, const SumRequest& request);

/// For windows of several planes: a pass along z and then the best method in x and y, or the best method for each
/// plane.
[[nodiscard]] std::optional<Sums> by_pass_along_z(PlanBuilder& plan, const SumRequest& request);
[[nodiscard]] std::optional<Sums> by_sum_of_planes(PlanBuilder& plan, const SumRequest& request);

/// The request's own type if that is exact enough for a sum of this many terms, and else f64.
[[nodiscard]] SampleType type_for(const SumRequest& request, double terms);

/// The error of a sum of `terms` f32 products, as a share of the gain times the largest sample. Each addition rounds by
/// up to 2^-24 of the running sum, which on average is half the total; on a flat image they can all go the same way.
[[nodiscard]] inline double error_of_f32_sum(double terms) {
    return (2 + terms * 2 / 3) * 0x1p-24;
}

/// Those of a window's cells that are kept, with their places.
[[nodiscard]] Listed listed(const Window& window, const Numbers& cells, const std::function<bool(double)>& is_kept);

/// `scale` times the plain sum of a window of floats, in their own type. With `snaps`, that is their mean. The window
/// lies in one plane, or along z.
int add_box_sums(PlanBuilder& plan, int input, const Window& window, double scale, bool snaps = false);

}  // namespace halation

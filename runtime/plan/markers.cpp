#include "plan/markers.h"

#include <limits>
#include <utility>

namespace halation {
namespace {

constexpr double largest_f32 = std::numeric_limits<float>::max();
/// A sum of this size or more is infinite in f32.
constexpr double overflow_f32 = largest_f32 * (1 + 0x1p-25);
/// GDAL takes a float for the marker if it is within this share of it, in f64 too.
constexpr double marker_tolerance = 0x1p-21;
/// A valid float moves by this share of the marker, which even a tag of six digits can tell.
constexpr double marker_distance = 1.2e-5;

/// The sample that a file of this type holds for a number.
double as_stored(double number, SampleType type) {
    return type != SampleType::f32            ? number
           : std::abs(number) >= overflow_f32 ? number * HUGE_VAL
                                              : static_cast<float>(std::clamp(number, -largest_f32, largest_f32));
}

struct Interval {
    double low, high;
};

/// The samples that count as the marker. GDAL's tolerance is a share of the sum of sample and marker, so where that
/// sum overflows, all are within it. That is how the tag -3.4e38 finds the lowest f32.
Interval marked_by(double marker, SampleType type) {
    const double size = std::abs(as_stored(marker, type));
    Interval sizes{size, size};
    if (is_float(type)) {
        sizes = {size * (1 - marker_tolerance), size * (1 + marker_tolerance)};
    }
    if (type == SampleType::f32 && std::isfinite(size) && 2 * size >= overflow_f32) {
        sizes = {overflow_f32 - size, largest_f32};
    }
    return marker < 0 ? Interval{-sizes.high, -sizes.low} : sizes;
}

Term is_within(const Term& sample, const Interval& interval, SampleType type) {
    return sample >= parameter("marker_low", as_stored(interval.low, type)) &&
           sample <= parameter("marker_high", as_stored(interval.high, type));
}

int fill_gaps(PlanBuilder& plan, int value, const Term& valid, double filler) {
    const SampleType type = plan.type(value);
    return plan.each_sample(select(is_gap(sample(value)), parameter("nodata", as_stored(filler, type)), valid), type,
                            "mark the missing samples");
}

/// A sample of `value`, moved to its own side of the marker if a file of type `stored` would take it for that.
Term beside_marker(const PlanBuilder& plan, int value, double marker, SampleType stored) {
    Interval taken = marked_by(marker, stored);
    const double distance =
        is_float(stored) ? std::max<double>(std::abs(marker) * marker_distance, std::numeric_limits<float>::min()) : 1;
    Interval moved{taken.low - distance, taken.high + distance};
    const auto fits = [&](double number) { return holds(stored, number) && std::isfinite(as_stored(number, stored)); };
    if (!is_float(stored)) {
        // All that is rounded or saturated to the marker.
        taken = {fits(moved.low) ? moved.low : -HUGE_VAL, fits(moved.high) ? moved.high : HUGE_VAL};
    }
    const SampleType type = plan.type(value);
    const Term own = sample(value);
    const Term below = parameter("below_marker", as_stored(fits(moved.low) ? moved.low : moved.high, type));
    const Term above = parameter("above_marker", as_stored(fits(moved.high) ? moved.high : moved.low, type));
    return select(is_within(own, taken, type), select(own < parameter("nodata", marker), below, above), own);
}

}  // namespace

bool is_marker(double number, double marker) {
    if (holds(SampleType::i32, marker) || holds(SampleType::u32, marker)) {
        return number == marker;
    }
    const Interval marked = marked_by(marker, SampleType::f32);
    const double stored = as_stored(number, SampleType::f32);
    return stored >= marked.low && stored <= marked.high;
}

Signal with_marker(PlanBuilder& plan, Signal input, std::optional<double> marker) {
    Missing& missing = input.missing;
    const bool has_marked_gaps = missing.has_gaps && missing.marker && !missing.is_marked;
    if (!marker && has_marked_gaps) {
        input.value = fill_gaps(plan, input.value, sample(input.value), *missing.marker);
        missing = {};
    } else if (!marker) {
        missing = {.has_gaps = missing.has_gaps};
    } else if (!has_marked_gaps || marker != missing.marker || missing.is_computed) {
        missing = {.marker = marker, .is_marked = true, .has_gaps = missing.has_gaps, .keeps_marker = true};
    }
    return input;
}

Signal open_gaps(PlanBuilder& plan, Signal input, SampleType real) {
    const SampleType type = plan.type(input.value);
    const double marker = input.missing.marker.value_or(NAN);
    if (!std::exchange(input.missing.is_marked, false) || !holds(type, marker)) {
        return input;
    }
    real = exact_real(type, real);
    const Term own = sample(input.value);
    input.value = std::isnan(marker)
                      ? plan.convert(input.value, real)
                      : plan.each_sample(select(is_within(own, marked_by(marker, type), real), gap(), own), real,
                                         "find the missing samples");
    input.missing.has_gaps = true;
    return input;
}

ClosedGaps close_gaps(PlanBuilder& plan, const Signal& input, const Goal& goal) {
    const Missing& missing = input.missing;
    if (!missing.has_gaps) {
        return {input.value};
    }
    const double marker = as_stored(missing.marker.value_or(NAN), goal.type);
    const bool keeps_marker = missing.keeps_marker && !std::isnan(marker) && holds(goal.type, marker);
    if (goal.is_unrounded || (is_float(goal.type) && !keeps_marker)) {
        return {input.value, NAN};
    }
    const int value = plan.convert(
        input.value, is_float(goal.type) ? goal.type : exact_real(goal.type, exact_real(plan.type(input.value))));
    if (keeps_marker) {
        return {fill_gaps(plan, value, beside_marker(plan, value, marker, goal.type), marker), marker};
    }
    return {fill_gaps(plan, value, sample(value), filler_of(missing, goal.type))};
}

double filler_of(const Missing& missing, SampleType type) {
    const double marker = missing.marker.value_or(0);
    return holds(type, marker) ? marker : 0;
}

}  // namespace halation

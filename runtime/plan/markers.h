#pragma once

#include "plan/gaps.h"

/// The two ends of missing data: from a marker to gaps, and from gaps to what the output holds.
namespace halation {

/// Whether a number in a program's text is the marker. One that is no integer may be written with fewer digits.
[[nodiscard]] bool is_marker(double number, double marker);

/// Follows a stage's `--nodata`, whose value is unset for `none`.
[[nodiscard]] Signal with_marker(PlanBuilder& plan, Signal input, std::optional<double> marker);

/// Makes gaps of the marked samples, in floats that are at least `real`. Adds nothing if the type cannot hold the
/// marker.
[[nodiscard]] Signal open_gaps(PlanBuilder& plan, Signal input, SampleType real);

struct ClosedGaps {
    int value = 0;
    /// As in `OutputMeaning`.
    std::optional<double> nodata = {};
};

/// Gives the gaps the numbers that they have in the output. A picture keeps its marker, and valid samples make way for
/// it. Other results have NaN if they are floats, and else `filler_of` their type.
[[nodiscard]] ClosedGaps close_gaps(PlanBuilder& plan, const Signal& input, const Goal& goal);

/// The marker if the type holds it, and else 0. Valid samples may be equal to it.
[[nodiscard]] double filler_of(const Missing& missing, SampleType type);

}  // namespace halation

#pragma once

#include "plan/signal.h"

/// Steps that add up a whole image, channel by channel.
namespace halation {

enum class Total { sum, mean, minimum, maximum, percentile };

/// The samples that count.
struct Counted {
    int value = 0;
    /// Those that are NaN are left out.
    bool has_gaps = false;
};

/// Of a signal whose gaps are open: its first `colours` channels, without the pixels that alpha hides.
[[nodiscard]] Counted counted_samples(PlanBuilder& plan, const Signal& input, int colours, SampleType real);

/// A statistic in f64. NaN that is not left out spreads, or for a percentile sorts last. Without any sample it is NaN,
/// but a sum is 0.
int add_total(PlanBuilder& plan, const Counted& samples, Total total, double percentile = 0);

/// A row of `bins` pixels of f64: how many samples have each whole number. Any other sample is not counted.
int add_histogram(PlanBuilder& plan, int value, int bins);

/// For floats.
int add_scan(PlanBuilder& plan, int value, const Scan& scan);

/// For an image that does not lie on the input.
inline constexpr Placement nowhere{0, 0, 0, 0};

}  // namespace halation

#pragma once

#include <vector>

#include "core/types.h"
#include "halation/halation.h"

/// The manual's formulas in float64, one sample at a time. It shares no code with the planner or the generators.
namespace halation::testing {

struct Samples {
    int width = 0;
    int height = 0;
    int channels = 1;
    std::vector<double> values = std::vector<double>(static_cast<std::size_t>(width) * height * channels);

    [[nodiscard]] double& at(int x, int y, int channel) { return values[(y * width + x) * channels + channel]; }
    [[nodiscard]] double at(int x, int y, int channel) const { return values[(y * width + x) * channels + channel]; }
};

[[nodiscard]] Samples samples_of(const ConstImageView& image);
/// Half up and saturated. Leaves floats alone.
[[nodiscard]] double rounded(double value, SampleType type);

/// Unrounded. Takes every stage but `Edges` and `Ramp`.
[[nodiscard]] Samples reference(const Chain& chain, const ConstImageView& input);

}  // namespace halation::testing

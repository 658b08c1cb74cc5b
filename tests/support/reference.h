#pragma once

#include <string_view>
#include <vector>

#include "core/types.h"
#include "halation/halation.h"

/// The manual's formulas in float64, one sample at a time. It shares only the reading of flags and
/// kernels with the product.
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

/// The unrounded result of a chain of any filters. It knows no views and no missing samples, and only `convolve`,
/// `blur`, `sharpen` and `gradient` know alpha and linear light.
[[nodiscard]] Samples reference(std::string_view chain, const ConstImageView& input);

}  // namespace halation::testing

#pragma once

#include <optional>
#include <string>

#include "support/reference.h"

/// The manual's formulas as functions of whole images, in float64 and one sample at a time. A missing sample is NaN.
namespace halation::testing {

struct Edge {
    Border border = Border::reflect101;
    double value = 0;

    /// As a stage's flags.
    [[nodiscard]] std::string flags() const;
    [[nodiscard]] double at(const Samples& image, int x, int y, int channel) const;
};

/// Every border, the constant one with this value.
[[nodiscard]] std::vector<Edge> every_edge(double value);

/// Weights, or a footprint, around the cell (width / 2, height / 2).
struct Cells {
    int width = 1;
    int height = 1;
    std::vector<double> weights = std::vector<double>(static_cast<std::size_t>(width) * height, 1);
    /// Turned by half a turn about that cell.
    bool is_mirrored = false;

    [[nodiscard]] static Cells disk(double radius);
    [[nodiscard]] static Cells outer(const std::vector<double>& row, const std::vector<double>& column);
    [[nodiscard]] Cells mirrored() const { return {width, height, weights, true}; }
    /// As `--kernel` takes it.
    [[nodiscard]] std::string text() const;
};

/// With `skips_gaps`, NaN is left out and the result is NaN only where nothing is left.
[[nodiscard]] Samples percentile_of(const Samples& image, const Cells& footprint, double percentile, const Edge& edge,
                                    bool skips_gaps = false);
[[nodiscard]] Samples correlated(const Samples& image, const Cells& kernel, const Edge& edge, bool skips_gaps = false);
/// Out to `radius`, by differentiating the Gaussian's polynomial factor as SciPy does.
[[nodiscard]] std::vector<double> gaussian_derivative(double sigma, int order, int radius);
[[nodiscard]] Samples derivative_of(const Samples& image, double sigma, int across, int down, const Edge& edge);
/// With `weighs`, the last channel is alpha.
[[nodiscard]] Samples bilateral_of(const Samples& image, double sigma, double range, int radius, const Edge& edge,
                                   bool weighs = false);
[[nodiscard]] Samples resized(const Samples& image, int width, int height, const std::string& filter);
[[nodiscard]] Samples deconvolved(const Samples& image, Cells psf, int iterations, const Edge& edge,
                                  bool skips_gaps = false);
/// Canny's edges, from the x and y slopes as two channels. The margin serves only as neighbours, and is cut off.
[[nodiscard]] Samples canny(const Samples& slopes, double low, double high, int margin = 0);
/// A rectangle, which may pass the edges.
[[nodiscard]] Samples area_of(const Samples& image, int left, int top, int width, int height, const Edge& edge = {});

/// An image of `value(x, y, channel)`.
template <typename Value>
[[nodiscard]] Samples tabulated(int width, int height, int channels, const Value& value) {
    Samples made{width, height, channels};
    for (int index = 0; index < std::ssize(made.values); ++index) {
        made.values[index] = value(index / channels % width, index / channels / width, index % channels);
    }
    return made;
}

template <typename Value>
[[nodiscard]] Samples tabulated_like(const Samples& like, const Value& value) {
    return tabulated(like.width, like.height, like.channels, value);
}

}  // namespace halation::testing

#pragma once

#include <map>

#include "plan/signal.h"

/// Steps that read an image at other places than a sliding window does.
namespace halation {

/// The pixels that a step makes.
struct Frame {
    int width = 1;
    int height = 1;
    int size_rule = 0;
};

[[nodiscard]] Frame frame_of(const PlanBuilder& plan, int value);

/// A value with what lies past its edges.
struct Bordered {
    int value = 0;
    Border border = Border::clamp;
    double border_value = 0;
};

/// The fixed weights of one axis, as in `Polyphase`.
struct AxisWeights {
    int phases = 1;
    int stride = 1;
    /// By the phase, and by the pixel that is read for the first group of phases.
    std::map<std::pair<int, int>, double> weights = {};

    /// Those that interpolate at an address for each phase, with `taps` as in `Sample`. None is 0.
    [[nodiscard]] static AxisWeights at(const Numbers& addresses, int stride, int taps);
    void add(const AxisWeights& more, double factor);
    /// The most taps of a phase.
    [[nodiscard]] int taps() const;
    /// Where the result's first pixel starts on the source, by the mean of the weights.
    [[nodiscard]] double start() const;
};

/// A separable filter.
struct PlaneWeights {
    AxisWeights x, y;
};

/// The sum of the filters, in floats of type `real`.
int add_polyphase(PlanBuilder& plan, const Bordered& source, const std::vector<PlaneWeights>& filters,
                  const Frame& frame, SampleType real);

/// `sample` says which addresses these are, and the rest of it is filled in. A source's reach may be `whole_axis`.
int add_sample(PlanBuilder& plan, const Bordered& source, const std::array<Reach, 2>& reach,
               const std::vector<int>& addresses, Sample sample, SampleType real);

/// Runs `gather` on colours that are multiplied by their alpha, and divides by the alpha that comes out. With
/// `has_own_addresses` each colour has its own alpha, and the result gets the greatest.
int add_weighted_by_alpha(PlanBuilder& plan, const Signal& image, const Bordered& source, bool has_own_addresses,
                          const std::function<int(const Bordered&)>& gather);

}  // namespace halation

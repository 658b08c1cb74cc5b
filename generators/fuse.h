#pragma once

#include "grouping.h"
#include "parts/border.h"

/// Turns a run of steps into one scheduled pipeline. Prebuilt and compiled pipelines both come from here.
namespace halation::generators {

struct Fusion {
    const Segment& segment;
    Target target;
    Binding& binding;
    Grouping grouping;
    /// One for each of the segment's inputs.
    std::vector<Image> inputs;
    /// The size of a value that the pipeline makes, without its samples.
    std::function<Image(int)> size_of;
    /// The pipeline makes whole images of any size, with borders, on Halide's threads. Otherwise it makes the region
    /// at `first_column` and `first_row`, and on a CPU its caller provides the borders.
    bool is_complete = false;
    std::function<Expr()> first_column, first_row;
    /// The channels are part of the code.
    bool has_fixed_channels = true;
    /// Hysteresis becomes the extern stage `int <hysteresis>(halide_buffer_t* classes, halide_buffer_t* edges)`.
    std::string hysteresis = {};
    /// Lets a complete pipeline make a band: the first row, and the most rows, to make of a value that it stores whole.
    std::function<Range(int)> band_of = {};
    /// The size of the region, in a pipeline that is not complete.
    std::function<Expr()> columns = {}, rows = {};
};

/// OpenCL has doubles only where a program asks for them, and not on every device.
[[nodiscard]] Target with_needed_features(const Target& target, const Segment& segment);

/// The output's buffer starts at (0, 0).
[[nodiscard]] Func fuse(const Fusion& fusion);

}  // namespace halation::generators

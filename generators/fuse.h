#pragma once

#include <optional>
#include <string>

#include "Halide.h"
#include "halation/filter.h"

namespace halation::generators {

/// A whole chain as one scheduled pipeline, with its weights as constants and the image size left open.
struct FusedChain {
    /// One output: rows of `width * output_channels` samples from (0, 0), `shrink_x` pixels narrower and `shrink_y`
    /// shorter than the input. On the CPU it runs on Halide's thread pool.
    Halide::Pipeline pipeline;
    /// Rows of `width * channels` samples from (0, 0). Undefined for a chain that starts with a ramp.
    Halide::ImageParam input;
    SampleType output_type = SampleType::u8;
    int output_channels = 1;
    int shrink_x = 0;  ///< Not 0 only with `--border crop`.
    int shrink_y = 0;
    /// The pipeline has an extern stage that the library must define:
    /// `int <name>_hysteresis(halide_buffer_t* classes, halide_buffer_t* edges)`, on host memory, whose bounds query
    /// asks for the same region as the output.
    bool calls_hysteresis = false;
};

struct FuseRequest {
    std::string name;
    Chain chain;
    SampleType input_type = SampleType::u8;
    int channels = 3;
    std::optional<SampleType> output_type = {};
    View view = View::automatic;
};

/// Throws `Error` for a chain that cannot be planned.
[[nodiscard]] FusedChain fuse(const FuseRequest& request, const Halide::Target& target);

}  // namespace halation::generators

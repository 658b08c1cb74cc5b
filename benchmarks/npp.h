#pragma once

#include <functional>
#include <vector>

#include "halation/image.h"

/// NVIDIA's NPP, loaded when the benchmark runs, so that building it needs no CUDA.
namespace halation::npp {

enum class Call { dense, gaussian_5, gaussian, box, sobel };

struct Timing {
    double filter_ms;
    double copy_ms;  ///< A device copy of the input.
    Image output;    ///< i16 for `sobel`.
};

[[nodiscard]] bool is_installed();

/// With a replicated border. `weights` are `side * side` for `dense`, and `side` for `gaussian`.
[[nodiscard]] Timing time(Call which, const Image& input, int side, const std::vector<float>& weights);

}  // namespace halation::npp

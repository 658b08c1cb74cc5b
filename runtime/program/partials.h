#pragma once

#include <functional>
#include <map>

#include "program/graph.h"

namespace halation::program {

/// The chain rule within one expression. From `gradient`, that of `root`, it gives the gradient of each read that
/// `is_wanted`, as an expression. A read whose share is always 0 is left out. Throws for a read at an address that a
/// gradient would have to pass.
[[nodiscard]] std::map<int, int> gradients_of_reads(Graph& graph, int root, int gradient,
                                                    const std::function<bool(int image)>& is_wanted);

/// With each read at a constant offset between pixels as the weighted sum of its `taps` along each axis.
[[nodiscard]] int with_whole_offsets(Graph& graph, int root, int taps);

}  // namespace halation::program

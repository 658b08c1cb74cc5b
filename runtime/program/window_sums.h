#pragma once

#include <map>
#include <vector>

#include "program/graph.h"
#include "steps/geometry.h"

namespace halation::program {

/// A sum of one image's samples, each times a number, over all the cells of a window. The steps for convolution run
/// that many times faster than the interpreter, and compile in a time that does not grow with the window.
struct WindowSum {
    int definition = 0;
    /// In offsets.
    Region window;
    /// Row by row.
    Numbers weights;
};

/// The largest such sums within an expression, by the expression that each one is.
[[nodiscard]] std::map<int, WindowSum> window_sums_in(const Graph& graph, int root);

}  // namespace halation::program

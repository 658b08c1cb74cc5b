#pragma once

#include <optional>
#include <span>

#include "program/graph.h"

namespace halation::program {

/// What is missing in an image or an expression.
struct Gaps {
    /// It may be NaN for a missing sample.
    bool are_possible = false;
    /// The number that `==` finds them by. Truth values have none.
    std::optional<double> marker = {};
};

[[nodiscard]] inline Gaps joined(const Gaps& a, const Gaps& b) {
    return {a.are_possible || b.are_possible, a.marker ? a.marker : b.marker};
}

struct Guarded {
    int root = 0;
    Gaps gaps;
};

/// Rewrites an expression so that whatever is computed from a missing sample is missing. `images` answers for each
/// image that it reads. An expression that reads no gaps stays as it is.
[[nodiscard]] Guarded guarded(Graph& graph, int root, const std::function<Gaps(int)>& images);

}  // namespace halation::program

#pragma once

#include <vector>

#include "stages/code_request.h"

namespace halation::compile {

/// The plan for a part of the params' ranges.
struct Piece {
    /// Of the params that were cut.
    Ranges ranges;
    Planned planned;
};

/// One plan serves all values of most params. But a wide blur works on coarse rows, whose distance must suit its sigma,
/// so the range of that is cut into pieces.
[[nodiscard]] std::vector<Piece> pieces_of(const CodeRequest& wanted);

}  // namespace halation::compile

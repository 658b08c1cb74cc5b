#pragma once

#include "parts/site.h"

namespace halation::generators {

/// What sets apart the boxes of integers and of floats.
struct BlockArithmetic {
    /// A term of a column's sum from a sample, and of a row's from that sum. The second has 32 bits.
    Lookup down, across;
    /// The result from a window's sum, in 32 bits, and then as it is stored.
    Lookup mean, stored;
};

/// A CPU's box whose sides are both `least_block_side` or more.
[[nodiscard]] StepFuncs box_in_blocks(const Site& site, const BlockArithmetic& arithmetic);

}  // namespace halation::generators

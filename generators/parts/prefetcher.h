#pragma once

#include "parts/border.h"

namespace halation::generators {

/// Chooses what a CPU's kernel asks the cache to fetch while it stores its results.
class Prefetcher {
public:
    /// `inputs` may be filled later. `ahead_bytes` is as in `GeneratedPlan::Kernel`.
    Prefetcher(const Segment& segment, const Machine& machine, Binding& binding, const std::vector<ValueFunc>& inputs,
               int ahead_bytes)
        : segment_(segment), machine_(machine), binding_(binding), inputs_(inputs), ahead_bytes_(ahead_bytes) {}

    /// Only in a CPU kernel that makes a sample for each one that it reads.
    [[nodiscard]] bool is_worthwhile() const;
    /// `value`. Where it is stored, the cache fetches this sample of the first input, which need not be in memory.
    [[nodiscard]] Expr fetching_input(const Expr& value, const Expr& column, const Expr& row) const;
    /// The output's value in a row of the image. The last kernel of several also fetches what the first will read next,
    /// which would otherwise wait for memory while no other work goes on.
    [[nodiscard]] Expr as_output(const Expr& result, const Expr& row, bool is_along_row) const;

private:
    /// Whether it is the first to read an input, in the short rows of the tiles of a filter that shrinks or enlarges.
    [[nodiscard]] bool starts_narrow_tiles() const;

    const Segment& segment_;
    const Machine& machine_;
    Binding& binding_;
    const std::vector<ValueFunc>& inputs_;
    int ahead_bytes_;
};

}  // namespace halation::generators

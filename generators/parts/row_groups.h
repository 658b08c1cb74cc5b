#pragma once

#include "lowering/lowering.h"
#include "parts/loops.h"

namespace halation::generators {

/// For a step that makes its rows in groups, as `Tiling::group_rows` lays them out.
class RowGroups {
public:
    RowGroups(const Site& site, Expr rows)
        : source_(site.source()), rows_(std::move(rows)), first_row_(site.first_row()) {}

    [[nodiscard]] const Expr& rows() const { return rows_; }
    [[nodiscard]] Expr group_of(const Expr& y) const { return (y - first_row_) / rows_; }
    [[nodiscard]] Expr line_of(const Expr& y) const {
        return Internal::is_const(rows_) ? (y - first_row_) % rows_
                                         : unsafe_promise_clamped(y - top_of(group_of(y)), 0, rows_ - 1);
    }
    [[nodiscard]] Expr top_of(const Expr& group) const { return first_row_ + group * rows_; }
    /// A row of the operand. The last group may reach past what is in memory, for outputs that nobody takes.
    [[nodiscard]] Expr row(const Expr& group, const Expr& line) const { return source_.held_row(top_of(group) + line); }

private:
    OperandFunc source_;
    Expr rows_, first_row_;
};

/// `value`, while a CPU fetches a sample of the operand that it will soon need.
inline Expr reading_ahead(const Site& site, const Expr& value, const Expr& x, const Expr& y) {
    return site.is_gpu() ? value : prefetching(value, site.source().samples(x, site.source().held_row(y)));
}

/// Gives a GPU's stage of (x, y) a kernel of its own.
inline void store_on_device(Loops loops, const Func& stage) {
    loops.uses_global_memory = true;
    loops.tile_rows = gpu_tile_rows / 2;
    loops.share(stage, {}, {});
}

}  // namespace halation::generators

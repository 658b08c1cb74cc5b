#pragma once

#include "parts/site.h"

namespace halation::generators {

/// `count` windows of `length` cells, each one cell after the last, where `length` is at least `count - 1`. They all
/// hold the cells from `count - 1` to `length - 1`, whose result is `core`. Each adds a run that ends before those and
/// one that starts after them, and the runs are built one from another, so a window takes about three operations.
inline std::vector<Expr> shared_windows(int count, const Expr& length, const Lookup& cell, const Expr& core,
                                        const std::function<Expr(Expr, Expr)>& join) {
    std::vector<Expr> windows(count, core);
    for (int first = count - 2; first >= 0; --first) {
        windows[first] = join(windows[first + 1], cell(first));
    }
    Expr after;
    for (int first = 1; first < count; ++first) {
        after = first == 1 ? cell(length) : join(after, cell(length + first - 1));
        windows[first] = join(windows[first], after);
    }
    return windows;
}

}  // namespace halation::generators

#pragma once

#include "step.h"

namespace halation::generators {

/// How fast brightness rises to the right, and downwards.
struct Slopes {
    Expr x, y;
};

/// Of the 3x3 window that starts at `corner`: a central difference, smoothed across by `side, centre, side`.
inline Slopes slopes_at(const Func& window, const std::vector<Expr>& corner, const Expr& channels, const Expr& side,
                        const Expr& centre) {
    const auto at = [&](int i, int j) {
        std::vector<Expr> cell = corner;
        cell[0] += i * channels;
        cell[1] += j;
        return window(cell);
    };
    const Expr falling = at(2, 2) - at(0, 0), rising = at(2, 0) - at(0, 2);
    return {(falling + rising) * side + (at(2, 1) - at(0, 1)) * centre,
            (falling - rising) * side + (at(1, 2) - at(1, 0)) * centre};
}

inline Expr magnitude_of(const Slopes& slopes) {
    if (slopes.x.type().is_int()) {
        return sqrt(f32(i32(slopes.x) * slopes.x + i32(slopes.y) * slopes.y));
    }
    return sqrt(slopes.x * slopes.x + slopes.y * slopes.y);
}

}  // namespace halation::generators

#pragma once

#include "steps/fields.h"

namespace halation {

/// Makes a mean of equal samples exactly that sample, which a sum of rounded products is not.
///
/// Where two chosen cells of the window hold the same number, and the mean is no further from it than rounding can
/// explain, that number is the result. Without the second cell, faint noise on a large offset would pass unfiltered.
struct Snap {
    /// The distance that rounding can explain, in units of the sample's last place. With 0, nothing is snapped.
    int ulps = 0;
    /// From the window's top left. Neither cell has a weight of 0.
    int column = 0;
    int row = 0;
    int other_column = 0;
    int other_row = 0;

    [[nodiscard]] bool is_on() const { return ulps != 0; }
    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("snap_ulps", ulps)
            .number("snap_column", column)
            .number("snap_row", row)
            .number("snap_other_column", other_column)
            .number("snap_other_row", other_row);
    }
};

}  // namespace halation

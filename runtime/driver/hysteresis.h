#pragma once

#include "geometry.h"

/* Canny's last step, in place. A flood fill is no work for Halide, so the driver does it. */

/* Bytes that are 0, 1 for a weak edge and 2 for a strong one. */
struct halation_edges {
    uint8_t* top;
    ptrdiff_t stride;
    int width, height;
};

/* Makes strong every weak edge that is joined to a strong one through a pixel of the rows from `first` to `end - 1`.
 * It looks no further than `edges`, so threads may each take a band. */
HALATION_DRIVER void halation_join_edges(struct halation_edges edges, int first, int end);

/* Turns strong edges into 255, and the rest into 0. */
HALATION_DRIVER void halation_keep_strong_edges(struct halation_edges edges);

#pragma once

#include "geometry.h"

/* Weights that follow from a sigma. The planner calls these, and so does a compiled filter that gets its sigma at run
 * time. Each fills its first argument, or changes it in place, and returns it. */

/* An odd `count` of taps, which are 0 past `radius` from the centre. Of order 0 they are a Gaussian that sums to 1, and
 * of the orders 1 to 3 its derivatives as they lie on the image. A sigma of 0 gives the identity. */
HALATION_DRIVER double* halation_gaussian(double* taps, int count, double sigma, int radius, int order);

HALATION_DRIVER double* halation_times(double* weights, int count, double factor);

/* Raises the weights that are not 0 to at least `share` of the largest. */
HALATION_DRIVER double* halation_raise_smallest(double* weights, int count, double share);

/* Scales symmetric taps to sum to `total`, and halves the centre. Only the first `count / 2 + 1` are then of use. */
HALATION_DRIVER double* halation_fold_taps(double* taps, int count, double total);

/* Rounds each weight so that the sum is rounded too. Those that rounding moved furthest take up the difference. */
HALATION_DRIVER double* halation_quantize(double* whole, const double* weights, int count);

/* Number `index` of a quadratic B-spline over three times `factor` rows. Numbers `factor` apart sum to 1. */
HALATION_DRIVER double halation_spline(int index, int factor);

/* The `taps` weights that come closest to `column`, by least squares, where they are applied to one row in `factor`
 * between a shrinking and an expansion by that spline. For an output row that is a multiple of `factor`, the column
 * starts `offset` rows after the first that reaches it. */
HALATION_DRIVER double* halation_fit_coarse(double* coarse, int taps, const double* column, int count, int offset,
                                            int factor);

/* The fit is made for this many places of an output row between two coarse rows, and this is one of them. */
static inline int halation_fitted_phases(int factor) {
    return halation_min(factor, 9);
}

static inline int halation_fitted_phase(int index, int factor) {
    return index * (factor - 1) / (halation_fitted_phases(factor) - 1);
}

/* For the cells of a disk of `most_radius`, row by row: their columns and rows in turn, and the binary logarithms of a
 * Gaussian. A cell past `radius` has no weight and is moved to the centre, where no NaN from further off gets in. */
HALATION_DRIVER double* halation_disk_cells(double* cells, int most_radius, int radius);
HALATION_DRIVER double* halation_disk_exponents(double* exponents, int most_radius, int radius, double sigma);

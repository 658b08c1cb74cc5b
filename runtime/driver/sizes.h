#pragma once

#include "geometry.h"

/* How the sizes of a plan's values follow its input's, for code that is compiled before that is known. */

/* The length of one axis after a resize or a crop: the least of the limits that are not 0, and at least 1. */
struct halation_length_rule {
    int64_t own_limit;
    /* On the other axis. This one keeps the proportions. */
    int64_t other_limit;
    /* The length times a fraction. */
    int64_t numerator, denominator;
};

/* Quotients are rounded half up. */
HALATION_DRIVER int halation_length_by(const struct halation_length_rule* rule, int own, int other);

/* The length of a value along an axis is `(length of its origin + offset) / divisor`, or with a divisor of 0 the
 * offset. */
struct halation_size_rule {
    /* An earlier value: the first input, or what a resize or a crop makes. -1 for the first input. */
    int origin;
    int offset[2], divisor[2];
    /* It is a resize or a crop of an image of that length. */
    int is_origin;
    struct halation_length_rule lengths[2];
    /* Below this, that length would leave no pixel, or a crop would pass the edge. */
    int least[2];
    /* An earlier origin whose values meet this one's in a step, and which must be larger by `difference`. Else -1. */
    int partner, difference[2];
};

/* Fills in a size for each rule. Returns 0 if the input is too small, if a value has more than `longest` pixels a side,
 * or if values that meet do not fit. */
HALATION_DRIVER int halation_find_sizes(const struct halation_size_rule* rules, int count, int width, int height,
                                        int longest, struct halation_size* sizes);

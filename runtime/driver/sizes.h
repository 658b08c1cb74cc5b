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

/* The length of an image along an axis is `(length of its origin + offset) / divisor`, or with a divisor of 0 the
 * offset. */
struct halation_size_rule {
    /* An earlier rule that is an origin. From -1 down, these count the sizes that the caller gives. */
    int origin;
    int offset[2], divisor[2];
    /* It is given, or has a formula, or is a resize or a crop of an image of that length. */
    int is_origin;
    struct halation_length_rule lengths[2];
    /* Below this, that length would leave no pixel, or a crop would pass the edge. */
    int least[2];
    /* An earlier origin whose values meet this one's in a step, and which must be larger by `difference`. Else -1. */
    int partner, difference[2];
    /* Unless this is null, it takes the place of the origin, and works out both sides from the earlier sizes. */
    void (*formula)(const struct halation_size* sizes, double* sides);
    /* It depends on a size that is given after the first. */
    int follows_further_input;
};

/* Fills in a size for each rule. Returns 0 if an input is too small, if an image has more than `longest` pixels a side,
 * if a formula gives no whole number, or if images that meet do not fit. With only the first size given, those that
 * follow another are 0. */
HALATION_DRIVER int halation_find_sizes(const struct halation_size_rule* rules, int count,
                                        const struct halation_size* given, int given_count, int longest,
                                        struct halation_size* sizes);

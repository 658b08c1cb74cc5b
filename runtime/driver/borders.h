#pragma once

#include "table.h"

/* Fills `to` with the pixels of `from`, or those that stand in for them past the edges of an image of this size. Pixels
 * that `from` does not hold reach only output that is thrown away, and get the nearest that it does. `from` may be a
 * part of `to`, and then only the rest is written. */
HALATION_DRIVER void halation_copy_with_border(const struct halation_view* from, const struct halation_view* to,
                                               const struct halation_size* size, const struct halation_operand* operand,
                                               int sample_bytes);

/* Fills a view of working memory with zeros, and the gaps between its rows too. */
HALATION_DRIVER void halation_zero(const struct halation_view* view);

/* Fills `to` from a view that holds all of it. */
HALATION_DRIVER void halation_copy_box(const struct halation_view* from, const struct halation_view* to);

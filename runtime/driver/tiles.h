#pragma once

#include "calls.h"

/* Adds what `output` is made from to the boxes of the call's operands. Both arrays have a box for each value: the
 * pixels of the image that are needed, and those with the border that is read around them. `rooms` may be null. */
HALATION_DRIVER void halation_add_needs(const struct halation_job* job, const struct halation_kernel_call* call,
                                        const struct halation_box* output, struct halation_box* needed,
                                        struct halation_box* rooms);

/* What a tile of several calls takes briefly, to keep track of its values. */
HALATION_DRIVER size_t halation_tile_bytes(const struct halation_table* table);

/* Makes one tile of a pass. `kept` has an entry for each value, and holds the kept ones. */
HALATION_DRIVER int halation_run_tile(const struct halation_job* job, const struct halation_pass* pass,
                                      const struct halation_stored* kept, struct halation_box tile, void* context);

#pragma once

#include "geometry.h"

/* Working memory that is kept between tiles and calls, since fresh pages cost more than a small filter. */

/* The idle blocks of one thread at a time, the most recently used first: at most 96 MiB. */
struct halation_shelf {
    /* These give and take back blocks that are aligned for any vector. */
    void* (*allocate)(void* shelf, size_t bytes);
    void (*release)(void* shelf, void* block);
    struct halation_block* blocks;
    size_t bytes;
    int count;
};

/* Aligned for any vector, and readable a vector past either end, as Halide asks. Null when memory runs out.
 *
 * A kernel computes whole vectors, so its last lanes read memory that it has not written. Those results are thrown
 * away, but integers or pointers left there are denormal floats, which make an Intel processor several times slower.
 * So a block holds only zeros, and what its `owner` left in it. */
HALATION_DRIVER void* halation_take_scratch(struct halation_shelf* shelf, size_t bytes, const void* owner);
HALATION_DRIVER void halation_return_scratch(struct halation_shelf* shelf, void* memory);
/* Frees the blocks that have been idle for longest, until no more than so many bytes and blocks are left. */
HALATION_DRIVER void halation_trim_scratch(struct halation_shelf* shelf, size_t most_bytes, int most_blocks);

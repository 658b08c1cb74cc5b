#pragma once

#include "table.h"

/* Runs a table on a CPU. The library, `--jit` and compiled libraries all come here. Working memory is that of
 * `halide_malloc`, as the kernels' is. */

typedef int (*halation_task)(void* context, int index, uint8_t* work);  // NOLINT(modernize-use-using): this is C.

/* What the driver asks of the program that it runs in. */
struct halation_host {
    /* How many threads it may use. */
    int (*threads)(void* context);
    /* Runs the tasks from 0 to `count - 1`, on up to `threads` threads, each with a context of its own. Returns the
     * code of one that failed, or 0. */
    int (*parallel_for)(void* context, halation_task task, int count, int threads, uint8_t* work);
};

/* Fills the outputs, of which a lone one may be any box of its value. Each input holds what they are made from, and
 * none overlaps them. Returns 0 or one of Halide's error codes. */
HALATION_DRIVER int halation_run(struct halation_job job, const struct halation_host* host,
                                 const struct halation_view* inputs, const struct halation_view* outputs,
                                 void* context);

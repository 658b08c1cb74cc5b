#pragma once

#include "table.h"

/* Runs a table on a CPU. The library, `--jit` and compiled libraries all come here. */

typedef int (*halation_task)(void* context, int index, uint8_t* work);  // NOLINT(modernize-use-using): this is C.

/* What the driver asks of the program that it runs in. */
struct halation_host {
    /* How many threads it may use. */
    int (*threads)(void* context);
    /* Runs the tasks of a pass from 0 to `count - 1`, on up to `threads` threads, each with a context of its own.
     * Returns the code of one that failed, or 0. */
    int (*parallel_for)(void* context, int pass, halation_task task, int count, int threads, uint8_t* work);
};

/* Fills the outputs, which may be any boxes of their values. Each input holds what they are made from, and none
 * overlaps them. Returns 0 or one of Halide's error codes. */
HALATION_DRIVER int halation_run(struct halation_job job, const struct halation_host* host,
                                 const struct halation_view* inputs, const struct halation_view* outputs,
                                 void* context);

/* What a run takes briefly, to keep track of its values. */
HALATION_DRIVER size_t halation_run_bytes(const struct halation_table* table);

/* The call that makes the value of a pass. */
HALATION_DRIVER const struct halation_kernel_call* halation_last_call(const struct halation_table* table, int pass);

/* A pass with the taller tiles and strips that a narrow value gets. */
HALATION_DRIVER struct halation_pass halation_fitted(const struct halation_job* job, int pass);

/* For how many threads a box of its value has work, up to `most`. */
HALATION_DRIVER int halation_threads_for(const struct halation_pass* pass, const struct halation_box* box, int most);

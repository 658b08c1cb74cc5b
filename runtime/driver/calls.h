#pragma once

#include "table.h"

/* The pixels of a value that have been made. The memory around them may have room for their border. */
struct halation_stored {
    struct halation_view view;
    struct halation_box room;
};

/* Binds a kernel's arguments and calls it, for one plane. `context` is Halide's user context. Like every function of
 * the driver that can fail, it returns 0 or one of Halide's error codes. */
HALATION_DRIVER int halation_invoke(const struct halation_job* job, const struct halation_kernel_call* call,
                                    const struct halation_view* inputs, const struct halation_view* output,
                                    void* context);

/* What `output` reads of an operand, past the image's edges too. */
HALATION_DRIVER struct halation_box halation_wanted_of(const struct halation_job* job,
                                                       const struct halation_kernel_call* call,
                                                       const struct halation_operand* operand,
                                                       const struct halation_box* output);

/* Fills any box of a call's value on a CPU, with the borders. `operands` has an entry for each of the call's. */
HALATION_DRIVER int halation_make(const struct halation_job* job, const struct halation_kernel_call* call,
                                  const struct halation_stored* const* operands, const struct halation_view* output,
                                  void* context);

/* Working memory for `box`, with room for `rows` rows in each plane. Column `aligned` starts a cache line. Returns the
 * block for `halide_free`, or null. */
HALATION_DRIVER void* halation_allocate(const struct halation_value* value, struct halation_box box, int rows,
                                        int aligned, struct halation_view* view, void* context);

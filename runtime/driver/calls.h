#pragma once

#include "arguments.h"
#include "memory.h"

/* The pixels of a value that have been made. The memory around them may have room for their border. */
struct halation_stored {
    struct halation_view view;
    struct halation_box room;
};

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
 * block for `halation_give_back`, or null. */
HALATION_DRIVER void* halation_allocate(const struct halation_value* value, struct halation_box box, int rows,
                                        int aligned, struct halation_view* view, int holder, void* context);

/* What that takes for so many pixels, with the rows of all planes. */
HALATION_DRIVER uint64_t halation_block_bytes(const struct halation_value* value, int columns, int64_t rows);

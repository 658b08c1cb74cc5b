#pragma once

#include "driver/memory.h"
#include "filter.h"

/* A workspace is cut into rooms whose sizes are known before anything is written: one for each array of a kernel, one
 * for each rack of values, and last a stack for what is taken briefly. The kept values have one such set, without
 * kernels, and each thread has another for the pass at hand. */

enum { halation_room_alignment = 64 };

/* The context of `halation_take`, and of kernels. */
struct halation_worker {
    struct halation_room* rooms;
    /* Those that follow the kernels'. The `bytes` of a rack are those of one block. */
    struct halation_room* racks;
    const struct halation_storage* storage;
};

/* What `halation_take` needs of a room, for a block of so many bytes. */
HALATION_DRIVER uint64_t halation_taken_bytes(uint64_t bytes);

/* Of all the worker's rooms, which have been measured. */
HALATION_DRIVER uint64_t halation_worker_bytes(const struct halation_worker* worker);

/* Gives the rooms their places in `memory`, which is aligned. */
HALATION_DRIVER void halation_move_in(const struct halation_worker* worker, char* memory);

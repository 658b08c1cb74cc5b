#pragma once

#include "filter.h"
#include "opencl_session.h"

/* The context of a kernel's code on the host. */
struct halation_launching {
    struct halation_session* session;
    void* queue;
    /* The queue may run its commands in any order, so a barrier follows each. */
    int needs_barriers;
    const struct halation_job* job;
    int tuned_words;
    /* The program of the kernel that is being called, and the buffers that it has asked for. */
    const char* source;
    void** borrowed;
    int borrowed_count;
};

/* Notes the code of a command that has been put into the queue. */
HALATION_DRIVER int halation_enqueued(const struct halation_launching* launching, int code);

/* Enqueues all the calls, with each value whole in a buffer. `images` has the inputs and the outputs. */
HALATION_DRIVER void halation_launch_all(struct halation_launching* launching, const struct halation_view* images,
                                         const char* hysteresis);

/* A kernel's code calls these in place of Halide's runtime, with the same arguments. */
HALATION_SHARED int halation_shared_choose_program(void* context, void* state, const char* source, int bytes);
HALATION_SHARED int halation_shared_provide(void* context, struct halide_buffer_t* buffer);
HALATION_SHARED int halation_shared_launch(void* context, void* state, const char* name, int groups_x, int groups_y,
                                           int groups_z, int items_x, int items_y, int items_z, int local_bytes,
                                           const size_t* sizes, void* const* values, const int8_t* is_buffer);

#pragma once

#include "opencl_api.h"

/* What compiled filters keep for a device of a context from call to call: kernels, buffers and tables. */
struct halation_session {
    const struct halation_opencl_api* cl;
    void *context, *device;
    /* Of the session for images in the host's memory, and else null. */
    void* own_queue;
    /* It ends the last call, whose buffers the next may take over on another queue. */
    void* last_event;
    struct halation_kept_kernel* kernels;
    struct halation_kept_buffer* buffers;
    /* How many calls it has served. */
    unsigned calls;
    /* The first of OpenCL's errors in this call, or 0. */
    int failure;
    struct halation_session* next;
};

/* For a caller's queue, or with null for the chosen device. Null if it cannot be made. */
HALATION_DRIVER struct halation_session* halation_session_for(const struct halation_opencl_api* cl, void* queue);

/* Notes one of OpenCL's codes. Returns whether all is well so far. */
HALATION_DRIVER int halation_note(struct halation_session* session, int code);

/* The next three return null after a failure. A source is known by its address. */
HALATION_DRIVER void* halation_kernel_of(struct halation_session* session, const char* source, const char* name);
HALATION_DRIVER void* halation_take_buffer(struct halation_session* session, size_t bytes);
/* A table that may change is known by its numbers, and any other by its address. */
HALATION_DRIVER void* halation_table_of(struct halation_session* session, const void* numbers, size_t bytes,
                                        int may_change);

/* Does nothing with a buffer that is not the session's. */
HALATION_DRIVER void halation_return_buffer(struct halation_session* session, const void* buffer);

/* Takes all buffers back, and frees those that have long been idle. Returns the call's code. */
HALATION_DRIVER int halation_end_call(struct halation_session* session);

HALATION_DRIVER void halation_close_sessions(void);

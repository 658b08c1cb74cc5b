#pragma once

#include <stddef.h>

#ifndef HALATION_CALL_DEFINED
#define HALATION_CALL_DEFINED
/* How a call is to run. A member that is 0 has its default. */
typedef struct halation_call {
    /* With one, the call allocates nothing. It may hold anything, and serves one call at a time. */
    void* workspace;
    size_t workspace_bytes;
    /* 0: the default. 1: only the caller's. */
    int threads;
    /* Runs task(job, 0) to task(job, count - 1), in any order or at once, and returns when all are done.
     * count <= threads. */
    void (*parallel_for)(void* user, int count, void (*task)(void* job, int index), void* job);
    void* user;
    /* The part to make, from its real neighbours, where the outputs have one size. All 0: the whole. */
    int x, y, width, height;
} halation_call;
#endif

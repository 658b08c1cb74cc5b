#pragma once

#include "table.h"

/* Binds a kernel's arguments and calls it, for one plane. `context` is Halide's user context. Like every function of
 * the driver that can fail, it returns 0 or one of Halide's error codes. */
HALATION_DRIVER int halation_invoke(const struct halation_job* job, const struct halation_kernel_call* call,
                                    const struct halation_view* inputs, const struct halation_view* output,
                                    void* context);

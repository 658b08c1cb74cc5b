#pragma once

#include "calls.h"

/* Whether `halation_make_narrow` can make this box, and saves work on it. */
HALATION_DRIVER int halation_is_narrow(const struct halation_kernel_call* call, const struct halation_box* output);

/* As `halation_make`. */
HALATION_DRIVER int halation_make_narrow(const struct halation_job* job, const struct halation_kernel_call* call,
                                         const struct halation_stored* const* operands,
                                         const struct halation_view* output, void* context);

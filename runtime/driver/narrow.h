#pragma once

#include "calls.h"

/* Whether `halation_make_narrow` can make all of this box, and saves work on it. */
HALATION_DRIVER int halation_is_narrow(const struct halation_kernel_call* call, const struct halation_box* output);

/* Makes two runs of the columns of `output`, of which one may be empty, for a call that may be packed. */
HALATION_DRIVER int halation_make_narrow(const struct halation_job* job, const struct halation_kernel_call* call,
                                         const struct halation_stored* const* operands,
                                         const struct halation_view* output, const struct halation_span* sides,
                                         void* context);

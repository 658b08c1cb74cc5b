#pragma once

#include "calls.h"

/* As `make`, which is `halation_make`, for a call that asks for its first operand's opacity. */
HALATION_DRIVER int halation_make_by_opacity(const struct halation_job* job, const struct halation_kernel_call* call,
                                             const struct halation_stored* const* operands,
                                             const struct halation_view* output, void* context, halation_maker* make);

#pragma once

#include "workspace.h"

/* How large the rooms of a workspace must be. The sizes hold for any region, tile and params, and for any samples. */

/* For one thread of a pass. */
HALATION_DRIVER void halation_measure_pass(const struct halation_job* job, int pass,
                                           const struct halation_worker* worker);

HALATION_DRIVER void halation_measure_kept(const struct halation_job* job, const struct halation_worker* worker);

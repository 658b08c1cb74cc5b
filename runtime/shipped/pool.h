#pragma once

#include "filter.h"

/* The threads of the filters that are not freestanding. */

/* Those that this process may use. */
HALATION_DRIVER int halation_processors(void);

/* As in `halation_system`. */
HALATION_DRIVER void halation_run_on_pool(void* user, int count, void (*task)(void* job, int index), void* job);

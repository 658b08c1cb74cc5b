#pragma once

#include "geometry.h"

/* The driver's working memory. The library takes it from a shelf (`scratch.h`), and a compiled filter from its
 * workspace. */

/* As a holder: blocks that are given back together, and before any that was taken earlier. */
enum { halation_briefly = -1 };

/* Aligned for any vector, and readable a vector past either end. Null when memory runs out. The `holder` of a kept
 * value is the index of its pass, and that of any other the place of its call in the pass. */
HALATION_DRIVER void* halation_take(void* context, int holder, size_t bytes);
HALATION_DRIVER void halation_give_back(void* context, void* block);

#include "driver/hysteresis.h"
#include "driver/opacity.h"
#include "filter.h"

HALATION_SHARED_DEFINITION const struct halation_rarities halation_shared_rarities = {
    halation_make_by_opacity, halation_join_edges, halation_keep_strong_edges};

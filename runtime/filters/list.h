#pragma once

#include "filters/operation.h"

/// Every filter, in the order of the help. `NAME_filter()` is defined in the filter's own file.
// clang-format off
#define HALATION_FILTERS(EACH) \
    EACH(convolve)             \
    EACH(blur)                 \
    EACH(sharpen)              \
    EACH(gradient)             \
    EACH(derivative)           \
    EACH(edges)                \
    EACH(median)               \
    EACH(erode)                \
    EACH(dilate)               \
    EACH(open)                 \
    EACH(close)                \
    EACH(bilateral)            \
    EACH(deconvolve)           \
    EACH(histogram)            \
    EACH(scan)                 \
    EACH(resize)               \
    EACH(crop)                 \
    EACH(pad)                  \
    EACH(ramp)
// clang-format on

namespace halation {

#define HALATION_DECLARE_FILTER(name) FilterKind name##_filter();
HALATION_FILTERS(HALATION_DECLARE_FILTER)
#undef HALATION_DECLARE_FILTER

}  // namespace halation

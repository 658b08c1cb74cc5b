#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): this is C.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

/* Which pixels a kernel reads, and where they lie in memory. The driver is C, because compiled libraries carry it.
 * There HALATION_DRIVER is `static`. It includes no header of the C library, which a target may lack. */
#ifdef __cplusplus
#define HALATION_DRIVER extern "C"
#elif !defined(HALATION_DRIVER)
#define HALATION_DRIVER
#endif

/* Columns, rows and planes. An image has one plane. */
enum { halation_x, halation_y, halation_z, halation_axes };

/* In the order of `halation::Border`. */
enum { halation_clamp, halation_reflect101, halation_symmetric, halation_wrap, halation_constant, halation_crop };

struct halation_span {
    int first, count;
};

struct halation_box {
    struct halation_span axis[halation_axes];
};

struct halation_size {
    int length[halation_axes];
};

/* A box of pixels in memory. */
struct halation_view {
    /* The box's first pixel on the host, or a handle of a device's buffer. */
    char* data;
    uint64_t device;
    /* In bytes. Along x it is the size of a pixel. */
    ptrdiff_t stride[halation_axes];
    struct halation_box box;
};

/* Along one axis, output pixel i is made from the `size` input pixels that start at `i / group * stride + first`. */
struct halation_reach {
    int first, size, group, stride;
    /* Every output pixel needs the whole axis, and the numbers above do not apply. */
    int is_whole;
    /* The axis is resized. The window lies around the output's centre, and is cut off at the edges. `size` is the
     * filter's support, which widens when the axis shrinks. */
    int is_scaled;
    /* The kernel works out where each window lies, so it does not count as sliding even where it does. */
    int is_stepped;
};

/* The pixels under the filter of a resize from `from` pixels to `to`. */
HALATION_DRIVER int halation_scaled_size(int support, int from, int to);

/* What `output` is made from, where an axis of `from` pixels gives one of `to`. It may pass the image's edges. */
HALATION_DRIVER struct halation_span halation_wanted(const struct halation_reach* reach, struct halation_span output,
                                                     int from, int to);

/* After how many pixels a border repeats itself. */
HALATION_DRIVER int halation_period(int length, int border);

/* The pixel that stands in for the one at `at`, or -1 where a constant border does. */
HALATION_DRIVER int halation_stand_in(int at, int length, int border);

/* The pixels of the image that hold `wanted` or stand in for it. */
HALATION_DRIVER struct halation_span halation_held(struct halation_span wanted, int length, int border);

/* The least span that holds both. An empty span adds nothing. */
HALATION_DRIVER struct halation_span halation_hull(struct halation_span a, struct halation_span b);

HALATION_DRIVER int halation_contains(const struct halation_box* outer, const struct halation_box* inner);

/* The same memory, seen as another box. */
HALATION_DRIVER struct halation_view halation_part(const struct halation_view* whole, struct halation_box box);

static inline int halation_end(struct halation_span span) {
    return span.first + span.count;
}

static inline int halation_min(int a, int b) {
    return a < b ? a : b;
}

static inline int halation_max(int a, int b) {
    return a < b ? b : a;
}

static inline int halation_clamped(int number, int least, int most) {
    return halation_min(halation_max(number, least), most);
}

/* Whether the window moves by one pixel for each output pixel. */
static inline int halation_slides(const struct halation_reach* reach) {
    return (reach->is_whole | reach->is_scaled | reach->is_stepped | (reach->group ^ 1) | (reach->stride ^ 1)) == 0;
}

static inline int halation_divide_up(int count, int divisor) {
    return (count + divisor - 1) / divisor;
}

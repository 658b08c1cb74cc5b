#include "geometry.h"

int halation_scaled_size(int support, int from, int to) {
    const int64_t widened = from == to ? 1 : from < to ? support : ((int64_t)support * from + to - 1) / to;
    return (int)(widened < 1 ? 1 : widened < 2 * (int64_t)from ? widened : 2 * (int64_t)from);
}

/* The input pixel under the centre of an output pixel. Those past the end are like the last. */
static int halation_centre(int at, int from, int to) {
    return (int)((2 * (int64_t)halation_min(at, to - 1) + 1) * from / (2 * (int64_t)to));
}

struct halation_span halation_wanted(const struct halation_reach* reach, struct halation_span output, int from,
                                     int to) {
    const int last = halation_end(output) - 1;
    if (halation_slides(reach)) {
        return (struct halation_span){output.first + reach->first, output.count + reach->size - 1};
    }
    if (reach->is_whole) {
        return (struct halation_span){0, from};
    }
    if (reach->is_scaled) {
        const int radius = halation_scaled_size(reach->size, from, to) / 2 + 1;
        const int start = halation_max(0, halation_centre(output.first, from, to) - radius);
        return (struct halation_span){start, halation_min(from, halation_centre(last, from, to) + radius + 1) - start};
    }
    const int start = output.first / reach->group * reach->stride;
    return (struct halation_span){start + reach->first, last / reach->group * reach->stride - start + reach->size};
}

int halation_period(int length, int border) {
    return border == halation_wrap         ? length
           : border == halation_symmetric  ? 2 * length
           : border == halation_reflect101 ? halation_max(1, 2 * length - 2)
                                           : 1;
}

int halation_stand_in(int at, int length, int border) {
    if (at >= 0 && at < length) {
        return at;
    }
    if (border == halation_constant) {
        return -1;
    }
    const int period = halation_period(length, border);
    if (period == 1) {
        return at < 0 ? 0 : length - 1;
    }

    const int rest = at >= -period && at < period ? at : at % period, phase = rest + (rest < 0 ? period : 0);
    return phase < length ? phase : period - phase - (border == halation_symmetric);
}

struct halation_span halation_held(struct halation_span wanted, int length, int border) {
    int first = wanted.first;
    int last = halation_end(wanted) - 1;
    if (border == halation_wrap && (first < 0 || last >= length)) {
        return (struct halation_span){0, length};
    }
    if (border == halation_reflect101 || border == halation_symmetric) {
        first = halation_min(first, 2 * length - 2 - last);
        last = halation_max(last, -wanted.first);
    }
    first = halation_clamped(first, 0, length - 1);
    return (struct halation_span){first, halation_clamped(last, first, length - 1) - first + 1};
}

struct halation_span halation_hull(struct halation_span a, struct halation_span b) {
    const int first = halation_min(a.first, b.first);
    const struct halation_span both = {first, halation_max(halation_end(a), halation_end(b)) - first};
    return a.count == 0 ? b : b.count == 0 ? a : both;
}

int halation_contains(const struct halation_box* outer, const struct halation_box* inner) {
    int contains = 1;
    for (int axis = 0; axis < halation_axes; ++axis) {
        contains &= inner->axis[axis].first >= outer->axis[axis].first &&
                    halation_end(inner->axis[axis]) <= halation_end(outer->axis[axis]);
    }
    return contains;
}

struct halation_view halation_part(const struct halation_view* whole, struct halation_box box) {
    struct halation_view part = *whole;
    for (int axis = 0; axis < halation_axes; ++axis) {
        part.data += (box.axis[axis].first - whole->box.axis[axis].first) * whole->stride[axis];
    }
    part.box = box;
    return part;
}

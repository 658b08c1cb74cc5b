#include "borders.h"

#include <string.h>

/* The offset within `from` of the pixel that stands in for `at` along an axis, in pixels, or -1 for a constant. */
static int halation_source(const struct halation_view* from, const struct halation_size* size, int border, int axis,
                           int at) {
    const struct halation_span held = from->box.axis[axis];
    const int source = halation_stand_in(at, size->length[axis], border);
    return source < 0 ? source : halation_clamped(source - held.first, 0, held.count - 1);
}

/* `count` copies of `bytes` each, the strides apart. The compiler makes plain moves of each size that it knows. */
static void halation_move(char* to, ptrdiff_t to_stride, const char* from, ptrdiff_t from_stride, int count,
                          size_t bytes) {
#define HALATION_MOVE(size)                                               \
    for (int index = 0; index < count; ++index) {                         \
        memcpy(to + index * to_stride, from + index * from_stride, size); \
    }                                                                     \
    return
    switch (bytes) {
        case 1:
            HALATION_MOVE(1);
        case 2:
            HALATION_MOVE(2);
        case 3:
            HALATION_MOVE(3);
        case 4:
            HALATION_MOVE(4);
        case 8:
            HALATION_MOVE(8);
        case 12:
            HALATION_MOVE(12);
        case 16:
            HALATION_MOVE(16);
        default:
            break;
    }
    if (bytes < 16 || bytes > 256) {
        HALATION_MOVE(bytes);
    }
    /* For a short row, a call of `memcpy` would cost more than its moves. */
    for (int index = 0; index < count; ++index, to += to_stride, from += from_stride) {
        for (size_t at = 0; at + 16 < bytes; at += 16) {
            memcpy(to + at, from + at, 16);
        }
        memcpy(to + bytes - 16, from + bytes - 16, 16);
    }
#undef HALATION_MOVE
}

static void halation_fill(char* to, ptrdiff_t bytes, const struct halation_operand* operand, int sample_bytes) {
    /* Halide has no big-endian target, so the sample is the first bytes of `blank`. */
    halation_move(to, sample_bytes, (const char*)&operand->blank, 0, (int)(bytes / sample_bytes), (size_t)sample_bytes);
}

/* Rows that follow one another in both images. The columns that `from` has are copied row by row, and the others
 * column by column, so that each stand-in is worked out once. */
static void halation_copy_rows(const struct halation_view* from, const char* source, const struct halation_view* to,
                               char* target, int rows, const struct halation_size* size,
                               const struct halation_operand* operand, int sample_bytes) {
    const ptrdiff_t pixel = to->stride[halation_x], source_stride = from->stride[halation_y];
    const ptrdiff_t target_stride = to->stride[halation_y];
    const struct halation_span held = from->box.axis[halation_x], columns = to->box.axis[halation_x];
    const int first = halation_clamped(held.first, columns.first, halation_end(columns));
    const int end = halation_clamped(halation_end(held), first, halation_end(columns));
    if (end > first && source + (first - held.first) * pixel != target + (first - columns.first) * pixel) {
        halation_move(target + (first - columns.first) * pixel, target_stride, source + (first - held.first) * pixel,
                      source_stride, rows, (size_t)((end - first) * pixel));
    }
    for (int x = columns.first == first ? end : columns.first; x < halation_end(columns);
         x = x + 1 == first ? end : x + 1) {
        const int column = halation_source(from, size, operand->border, halation_x, x);
        char* const place = target + (x - columns.first) * pixel;
        if (column >= 0) {
            halation_move(place, target_stride, source + column * pixel, source_stride, rows, (size_t)pixel);
        } else {
            halation_fill(place, pixel, operand, sample_bytes);
            halation_move(place + target_stride, target_stride, place, 0, rows - 1, (size_t)pixel);
        }
    }
}

void halation_copy_with_border(const struct halation_view* from, const struct halation_view* to,
                               const struct halation_size* size, const struct halation_operand* operand,
                               int sample_bytes) {
    /* So few rows stay in the nearest cache from one of their columns to the next. */
    const int most_rows = to->stride[halation_y] <= 512 ? 32 : 8;
    const struct halation_span rows = to->box.axis[halation_y], planes = to->box.axis[halation_z];
    const struct halation_span held = from->box.axis[halation_y];
    for (int z = 0; z < planes.count; ++z) {
        const int plane = halation_source(from, size, operand->border, halation_z, planes.first + z);
        for (int y = rows.first, run = 1; y < halation_end(rows); y += run) {
            const int row = halation_source(from, size, operand->border, halation_y, y);
            char* const target = to->data + z * to->stride[halation_z] + (y - rows.first) * to->stride[halation_y];
            if (plane < 0 || row < 0) {
                run = 1;
                halation_fill(target, to->box.axis[halation_x].count * to->stride[halation_x], operand, sample_bytes);
                continue;
            }
            const int left = halation_min(halation_end(rows), halation_end(held)) - y;
            run = y < held.first ? 1 : halation_clamped(left, 1, most_rows);
            halation_copy_rows(from, from->data + plane * from->stride[halation_z] + row * from->stride[halation_y], to,
                               target, run, size, operand, sample_bytes);
        }
    }
}

void halation_zero(const struct halation_view* view) {
    const ptrdiff_t bytes = (view->box.axis[halation_y].count - 1) * view->stride[halation_y] +
                            view->box.axis[halation_x].count * view->stride[halation_x];
    for (int z = 0; z < view->box.axis[halation_z].count; ++z) {
        memset(view->data + z * view->stride[halation_z], 0, (size_t)bytes);
    }
}

#include "borders.h"

/* The offset within `from` of the pixel that stands in for `at` along an axis, in pixels, or -1 for a constant. */
static int halation_source(const struct halation_view* from, const struct halation_size* size, int border, int axis,
                           int at) {
    const struct halation_span held = from->box.axis[axis];
    const int source = halation_stand_in(at, size->length[axis], border);
    return source < 0 ? source : halation_clamped(source - held.first, 0, held.count - 1);
}

/* `count` copies of `bytes` each, the strides apart. For a short one a call of `memcpy` would cost more than its
 * moves, so it is made of one or two of a size that the compiler knows. */
static void halation_move(char* to, ptrdiff_t to_stride, const char* from, ptrdiff_t from_stride, int count,
                          size_t bytes) {
#define HALATION_MOVE(size, has_second)                                                        \
    _Pragma("GCC unroll 2") for (; count > 0; --count, to += to_stride, from += from_stride) { \
        __builtin_memcpy(to, from, size);                                                      \
        if (has_second) {                                                                      \
            __builtin_memcpy(to + bytes - (size), from + bytes - (size), size);                \
        }                                                                                      \
    }                                                                                          \
    return
    switch (bytes) {
        case 1:
            HALATION_MOVE(1, 0);
        case 2:
            HALATION_MOVE(2, 0);
        case 3:
            HALATION_MOVE(2, 1);
        case 4:
            HALATION_MOVE(4, 0);
        default:
            break;
    }
    if (bytes <= 8) {
        HALATION_MOVE(4, 1);
    }
    if (bytes <= 16) {
        HALATION_MOVE(8, 1);
    }
    if (bytes > 256) {
        HALATION_MOVE(bytes, 0);
    }
    for (; count > 0; --count, to += to_stride, from += from_stride) {
        for (size_t at = 0; at + 16 < bytes; at += 16) {
            __builtin_memcpy(to + at, from + at, 16);
        }
        __builtin_memcpy(to + bytes - 16, from + bytes - 16, 16);
    }
#undef HALATION_MOVE
}

static void halation_fill(char* to, ptrdiff_t bytes, const struct halation_operand* operand, int sample_bytes) {
    /* Halide has no big-endian target, so the sample is the first bytes of `blank`. */
    halation_move(to, sample_bytes, (const char*)&operand->blank, 0, (int)(bytes / sample_bytes), (size_t)sample_bytes);
}

/* Pixels next to those from `first` to `end - 1` are often their mirror image. Returns how many are, before them or
 * after them and within `wanted`, and the pixel that stands in for the nearest. */
static int halation_mirrored(int first, int end, struct halation_span wanted, int length, int border, int is_before,
                             int* source) {
    const int repeats_edge = border == halation_symmetric, low = halation_max(first, 0),
              high = halation_min(end, length);
    *source = is_before ? 1 - repeats_edge - first : 2 * length - 2 + repeats_edge - end;
    if ((border != halation_reflect101 && !repeats_edge) || *source < low || *source >= high ||
        (is_before ? first > 0 : end < length)) {
        return 0;
    }
    return is_before ? halation_min(first - wanted.first, high - *source)
                     : halation_min(halation_end(wanted) - end, *source - low + 1);
}

/* Copies `count` bytes of each row in reverse order, four at a time. `count` is at least 4. */
static void halation_reverse(char* to, ptrdiff_t to_stride, const char* from, ptrdiff_t from_stride, int rows,
                             int count) {
    for (int done = 0; done < count; done += 4) {
        const int at = halation_min(done, count - 4);
        for (int row = 0; row < rows; ++row) {
            uint32_t word = 0;
            __builtin_memcpy(&word, from + row * from_stride + count - 4 - at, 4);
            word = __builtin_bswap32(word);
            __builtin_memcpy(to + row * to_stride + at, &word, 4);
        }
    }
}

/* Rows that follow one another in both images. The columns that `from` has are copied first, and the border then grows
 * outwards from them. Each of its columns is made for all the rows at once. Every border repeats itself, so where
 * enough of it is there, a whole run of columns is copied. */
static void halation_copy_rows(const struct halation_view* from, const char* source, const struct halation_view* to,
                               char* target, int rows, const struct halation_size* size,
                               const struct halation_operand* operand, int sample_bytes) {
    const ptrdiff_t pixel = to->stride[halation_x], source_stride = from->stride[halation_y];
    const ptrdiff_t stride = to->stride[halation_y];
    const struct halation_span held = from->box.axis[halation_x], columns = to->box.axis[halation_x];
    const int length = size->length[halation_x], period = halation_period(length, operand->border);
    int first = halation_clamped(held.first, columns.first, halation_end(columns));
    int end = halation_clamped(halation_end(held), first, halation_end(columns));
    if (end > first && source + (first - held.first) * pixel != target + (first - columns.first) * pixel) {
        halation_move(target + (first - columns.first) * pixel, stride, source + (first - held.first) * pixel,
                      source_stride, rows, (size_t)((end - first) * pixel));
    }
    for (int outwards = -1, same = 0; outwards <= 1; outwards += 2) {
        int count = halation_mirrored(first, end, columns, length, operand->border, outwards < 0, &same);
        if (pixel == 1 && count >= 4) {
            const int x = outwards < 0 ? first - count : end, leftmost = outwards < 0 ? same : same - count + 1;
            halation_reverse(target + (x - columns.first), stride, source + (leftmost - held.first), source_stride,
                             rows, count);
            first -= outwards < 0 ? count : 0;
            end += outwards < 0 ? 0 : count;
            continue;
        }
        for (; count > 0; --count, same -= outwards) {
            const int x = outwards < 0 ? --first : end++;
            halation_move(target + (x - columns.first) * pixel, stride, target + (same - columns.first) * pixel, stride,
                          rows, (size_t)pixel);
        }
    }
    while (end - first < columns.count) {
        const int is_left = first > columns.first;
        /* A border of one pixel repeats only itself, and any other the image too. */
        const int repeating = period > 1 ? end - first
                              : is_left  ? halation_min(end, 0) - first
                                         : end - halation_max(first, length);
        const int distance = repeating < period ? 0 : repeating - repeating % period;
        const int count = halation_clamped(distance, 1, is_left ? first - columns.first : halation_end(columns) - end);
        const int x = is_left ? first - count : end;
        const int column = distance > 0 ? 0 : halation_source(from, size, operand->border, halation_x, x);
        const int same = distance == 0 ? held.first + column : is_left ? x + distance : x - distance;
        char* const place = target + (x - columns.first) * pixel;
        if (column < 0) {
            halation_fill(place, pixel, operand, sample_bytes);
            halation_move(place + stride, stride, place, 0, rows - 1, (size_t)pixel);
        } else if (same >= first && same < end) {
            halation_move(place, stride, place + (same - x) * pixel, stride, rows, (size_t)(count * pixel));
        } else {
            halation_move(place, stride, source + column * pixel, source_stride, rows, (size_t)pixel);
        }
        first -= is_left ? count : 0;
        end += is_left ? 0 : count;
    }
}

/* The rows that `from` holds come first. Each row past the edges is then a copy of a finished one, where it can be. */
void halation_copy_with_border(const struct halation_view* from, const struct halation_view* to,
                               const struct halation_size* size, const struct halation_operand* operand,
                               int sample_bytes) {
    /* So few rows stay in the nearest cache from one of their columns to the next. */
    const ptrdiff_t row_bytes = to->box.axis[halation_x].count * to->stride[halation_x];
    const int most_rows = row_bytes <= 64 ? 128 : row_bytes <= 512 ? 32 : 8;
    const struct halation_span rows = to->box.axis[halation_y], planes = to->box.axis[halation_z];
    const struct halation_span held = from->box.axis[halation_y];
    const ptrdiff_t source_stride = from->stride[halation_y], stride = to->stride[halation_y];
    for (int z = 0; z < planes.count; ++z) {
        const int plane = halation_source(from, size, operand->border, halation_z, planes.first + z);
        const char* const source = from->data + halation_max(plane, 0) * from->stride[halation_z];
        char* const top = to->data + z * to->stride[halation_z];
        int first = halation_max(rows.first, held.first);
        int end = plane < 0 ? first : halation_min(halation_end(rows), halation_end(held));
        for (int y = first; y < end; y += most_rows) {
            halation_copy_rows(from, source + (y - held.first) * source_stride, to, top + (y - rows.first) * stride,
                               halation_min(most_rows, end - y), size, operand, sample_bytes);
        }
        for (int outwards = -1, same = 0; outwards <= 1; outwards += 2) {
            const int count =
                halation_mirrored(first, end, rows, size->length[halation_y], operand->border, outwards < 0, &same);
            if (count > 0) {
                halation_move(top + ((outwards < 0 ? first - 1 : end) - rows.first) * stride, outwards * stride,
                              top + (same - rows.first) * stride, -outwards * stride, count, (size_t)row_bytes);
                first -= outwards < 0 ? count : 0;
                end += outwards < 0 ? 0 : count;
            }
        }
        for (int y = rows.first; y < halation_end(rows); ++y) {
            if (y >= first && y < end) {
                y = end - 1;
                continue;
            }
            const int row = halation_source(from, size, operand->border, halation_y, y);
            char* const target = top + (y - rows.first) * stride;
            if (plane < 0 || row < 0) {
                halation_fill(target, row_bytes, operand, sample_bytes);
            } else if (held.first + row >= first && held.first + row < end) {
                halation_move(target, 0, target + (held.first + row - y) * stride, 0, 1, (size_t)row_bytes);
            } else {
                halation_copy_rows(from, source + row * source_stride, to, target, 1, size, operand, sample_bytes);
            }
        }
    }
}

void halation_copy_box(const struct halation_view* from, const struct halation_view* to) {
    const struct halation_view same = halation_part(from, to->box);
    for (int z = 0; z < to->box.axis[halation_z].count; ++z) {
        halation_move(to->data + z * to->stride[halation_z], to->stride[halation_y],
                      same.data + z * same.stride[halation_z], same.stride[halation_y], to->box.axis[halation_y].count,
                      (size_t)(to->box.axis[halation_x].count * to->stride[halation_x]));
    }
}

void halation_zero(const struct halation_view* view) {
    const ptrdiff_t bytes = (view->box.axis[halation_y].count - 1) * view->stride[halation_y] +
                            view->box.axis[halation_x].count * view->stride[halation_x];
    for (int z = 0; z < view->box.axis[halation_z].count; ++z) {
        __builtin_memset(view->data + z * view->stride[halation_z], 0, (size_t)bytes);
    }
}

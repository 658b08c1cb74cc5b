/* Copies whole rows from the planes of one packed buffer to those of another, where `pitch` counts the rows from one
   plane to the next. Rows and planes outside the source's `height` and `depth` get what its border puts there. */

/* In the order of `halation::Border`. */
enum { border_clamp, border_reflect101, border_symmetric, border_wrap, border_constant };

/* The row or plane that stands in for the one at `at`, or -1 where a constant border does. */
int stand_in(int at, int length, int border) {
    if (at >= 0 && at < length) {
        return at;
    }
    const int period = border == border_wrap ? length : max(1, 2 * length - (border == border_reflect101 ? 2 : 0));
    const int phase = (at % period + period) % period;
    const int mirrored = min(phase, period - phase - (border == border_symmetric ? 1 : 0));
    return border == border_constant                                   ? -1
           : border == border_wrap                                     ? phase
           : border == border_reflect101 || border == border_symmetric ? mirrored
                                                                       : clamp(at, 0, length - 1);
}

enum { rows_of_item = 8 };

/* The source holds `planes_held` planes from `first_held` on. Any other reaches only results that are thrown away. */
#define COPY_PLANES(Sample)                                                                                            \
    __kernel void copy_planes_##Sample(__global const Sample *restrict from, __global Sample *restrict to, ulong blank,\
                                       int border, int samples, int height, int depth, int first_held,                 \
                                       int planes_held, int from_row, int from_plane, int to_row, int to_pitch,        \
                                       int rows) {                                                                     \
        const int x = get_global_id(0), z = get_global_id(2), plane = stand_in(from_plane + z, depth, border);         \
        const int top = clamp(plane - first_held, 0, planes_held - 1) * height;                                        \
        for (int line = 0; line < rows_of_item && x < samples; ++line) {                                               \
            const int y = min((int)get_global_id(1) * rows_of_item + line, rows - 1);                                  \
            const int row = stand_in(from_row + y, height, border);                                                    \
            to[(to_row + z * to_pitch + y) * samples + x] =                                                            \
                row < 0 || plane < 0 ? (Sample)blank : from[(top + row) * samples + x];                                \
        }                                                                                                              \
    }

COPY_PLANES(uchar)
COPY_PLANES(ushort)
COPY_PLANES(uint)
COPY_PLANES(ulong)

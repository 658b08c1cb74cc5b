#include "hysteresis.h"

enum { halation_weak = 1, halation_strong = 2, halation_most_open_pixels = 2048 };

typedef struct {
    int x, y;
} halation_pixel;

/* At an edge of the image, the pixel's own row or column stands in for the missing one. */
static int halation_touches_strong(struct halation_edges edges, int x, int y) {
    const uint8_t* const row = edges.top + y * edges.stride;
    const uint8_t* const above = y > 0 ? row - edges.stride : row;
    const uint8_t* const below = y + 1 < edges.height ? row + edges.stride : row;
    const int left = x > 0 ? x - 1 : x;
    const int right = x + 1 < edges.width ? x + 1 : x;
    return (above[left] | above[x] | above[right] | row[left] | row[right] | below[left] | below[x] | below[right]) &
           halation_strong;
}

/* `open` holds the pixels whose neighbours are still to be looked at. Returns whether it had no room for some. */
static int halation_flood(struct halation_edges edges, halation_pixel at, halation_pixel* open) {
    int count = 0, has_dropped = 0;
    edges.top[at.y * edges.stride + at.x] = halation_strong;
    for (;;) {
        for (int y = at.y > 0 ? at.y - 1 : 0; y <= at.y + 1 && y < edges.height; ++y) {
            uint8_t* const row = edges.top + y * edges.stride;
            for (int x = at.x > 0 ? at.x - 1 : 0; x <= at.x + 1 && x < edges.width; ++x) {
                /* Without a branch, which the processor could not predict. */
                const int is_weak = row[x] & halation_weak;
                row[x] = (uint8_t)(row[x] + is_weak);
                open[count] = (halation_pixel){x, y};
                count += is_weak;
            }
        }
        if (count == 0) {
            return has_dropped;
        }
        at = open[--count];
        has_dropped |= count > halation_most_open_pixels;
        count = halation_min(count, halation_most_open_pixels);
    }
}

/* The first weak edge from `x` on, or else `width`. Most rows have few, so they are skipped by whole words. */
static int halation_next_weak(const uint8_t* row, int x, int width) {
    const uint64_t weak_bits = 0x0101010101010101;
    uint64_t word = 0;
    for (; x + 8 <= width; x += 8) {
        __builtin_memcpy(&word, row + x, 8);
        if ((word & weak_bits) != 0) {
            return x + __builtin_ctzll(word & weak_bits) / 8;
        }
    }
    while (x < width && row[x] != halation_weak) {
        ++x;
    }
    return x;
}

/* A flood that has dropped pixels may have stopped short anywhere, so all rows are then gone through again. */
void halation_join_edges(struct halation_edges edges, int first, int end) {
    halation_pixel open[halation_most_open_pixels + 9];
    for (int has_dropped = 1; has_dropped; first = 0, end = edges.height) {
        has_dropped = 0;
        for (int y = first; y < end; ++y) {
            const uint8_t* const row = edges.top + y * edges.stride;
            for (int x = 0; (x = halation_next_weak(row, x, edges.width)) < edges.width; ++x) {
                has_dropped |=
                    halation_touches_strong(edges, x, y) && halation_flood(edges, (halation_pixel){x, y}, open);
            }
        }
    }
}

void halation_keep_strong_edges(struct halation_edges edges) {
    for (int y = 0; y < edges.height; ++y) {
        uint8_t* const row = edges.top + y * edges.stride;
        for (int x = 0; x < edges.width; ++x) {
            row[x] = row[x] == halation_strong ? 255 : 0;
        }
    }
}

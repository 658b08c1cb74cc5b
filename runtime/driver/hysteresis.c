#include "hysteresis.h"

#include <stdlib.h>
#include <string.h>

enum { halation_weak = 1, halation_strong = 2 };

typedef struct {
    int x, y;
} halation_pixel;

typedef struct {
    halation_pixel* pixels;
    size_t count, capacity;
} halation_stack;

/* Makes room for a pixel and its eight neighbours. */
static int halation_reserve(halation_stack* stack) {
    if (stack->count + 9 > stack->capacity) {
        const size_t capacity = 2 * stack->capacity + 1024;
        halation_pixel* const grown = (halation_pixel*)realloc(stack->pixels, capacity * sizeof(halation_pixel));
        if (grown == NULL) {
            return 1;
        }
        stack->pixels = grown;
        stack->capacity = capacity;
    }
    return 0;
}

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

static int halation_flood(struct halation_edges edges, halation_pixel at, halation_stack* open) {
    edges.top[at.y * edges.stride + at.x] = halation_strong;
    while (halation_reserve(open) == 0) {
        for (int y = at.y > 0 ? at.y - 1 : 0; y <= at.y + 1 && y < edges.height; ++y) {
            uint8_t* const row = edges.top + y * edges.stride;
            for (int x = at.x > 0 ? at.x - 1 : 0; x <= at.x + 1 && x < edges.width; ++x) {
                /* Without a branch, which the processor could not predict. */
                const int is_weak = row[x] & halation_weak;
                row[x] = (uint8_t)(row[x] + is_weak);
                open->pixels[open->count].x = x;
                open->pixels[open->count].y = y;
                open->count += (size_t)is_weak;
            }
        }
        if (open->count == 0) {
            return 0;
        }
        at = open->pixels[--open->count];
    }
    return 1;
}

int halation_join_edges(struct halation_edges edges, int first, int end) {
    halation_stack open = {NULL, 0, 0};
    int failed = 0;
    for (int y = first; y < end && !failed; ++y) {
        const uint8_t* const row = edges.top + y * edges.stride;
        const uint8_t* weak = row;
        while (!failed &&
               (weak = (const uint8_t*)memchr(weak, halation_weak, (size_t)(row + edges.width - weak))) != NULL) {
            const halation_pixel at = {(int)(weak++ - row), y};
            failed = halation_touches_strong(edges, at.x, at.y) && halation_flood(edges, at, &open);
        }
    }
    free(open.pixels);
    return failed;
}

void halation_keep_strong_edges(struct halation_edges edges) {
    for (int y = 0; y < edges.height; ++y) {
        uint8_t* const row = edges.top + y * edges.stride;
        for (int x = 0; x < edges.width; ++x) {
            row[x] = row[x] == halation_strong ? 255 : 0;
        }
    }
}

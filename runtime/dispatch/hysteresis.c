#include "hysteresis.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int x, y;
} Pixel;

typedef struct {
    Pixel* pixels;
    size_t count, capacity;
} Stack;

static int push(Stack* stack, int x, int y) {
    if (stack->count == stack->capacity) {
        const size_t capacity = 2 * stack->capacity + 1024;
        Pixel* const grown = (Pixel*)realloc(stack->pixels, capacity * sizeof(Pixel));
        if (grown == NULL) {
            return 1;
        }
        stack->pixels = grown;
        stack->capacity = capacity;
    }
    stack->pixels[stack->count].x = x;
    stack->pixels[stack->count++].y = y;
    return 0;
}

int halation_hysteresis(const uint8_t* classes, ptrdiff_t classes_stride, uint8_t* edges, ptrdiff_t edges_stride,
                        int width, int height) {
    for (int y = 0; y < height; ++y) {
        memset(edges + y * edges_stride, 0, (size_t)width);
    }
    Stack open = {NULL, 0, 0};
    int failed = 0;
    for (int y = 0; y < height && !failed; ++y) {
        const uint8_t* const row = classes + y * classes_stride;
        for (const uint8_t* strong = row;
             !failed && (strong = (const uint8_t*)memchr(strong, 2, (size_t)(row + width - strong))) != NULL;
             ++strong) {
            uint8_t* const seed = edges + y * edges_stride + (strong - row);
            failed = *seed == 0 && push(&open, (int)(strong - row), y);
            *seed = 255;
            while (open.count > 0 && !failed) {
                const Pixel at = open.pixels[--open.count];
                for (int j = at.y > 0 ? at.y - 1 : 0; j <= at.y + 1 && j < height; ++j) {
                    for (int i = at.x > 0 ? at.x - 1 : 0; i <= at.x + 1 && i < width; ++i) {
                        if (classes[j * classes_stride + i] != 0 && edges[j * edges_stride + i] == 0) {
                            edges[j * edges_stride + i] = 255;
                            failed |= push(&open, i, j);
                        }
                    }
                }
            }
        }
    }
    free(open.pixels);
    return failed;
}

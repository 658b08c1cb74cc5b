// Draws a bright square, and prints the places where Harris's response peaks.
#include <stdio.h>

#include "corners.h"

enum { width = 96, height = 64 };
static uint8_t picture[height][width];
static float response[height][width];

static int is_peak(int x, int y) {
    for (int j = -1; j <= 1; ++j) {
        for (int i = -1; i <= 1; ++i) {
            if (response[y + j][x + i] > response[y][x]) {
                return 0;
            }
        }
    }
    return response[y][x] > 1e8F;
}

int main(void) {
    for (int y = 20; y < 44; ++y) {
        for (int x = 30; x < 60; ++x) {
            picture[y][x] = 200;
        }
    }
    const float k = 0.04F;
    const int status = corners(picture[0], sizeof picture[0], response[0], sizeof response[0], width, height, k);
    if (status != 0) {
        puts(corners_error_message(status));
        return 1;
    }
    for (int y = 1; y < height - 1; ++y) {
        for (int x = 1; x < width - 1; ++x) {
            if (is_peak(x, y)) {
                printf("%d,%d\n", x, y);
            }
        }
    }
    return 0;
}

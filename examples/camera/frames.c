// A camera's loop that allocates nothing and starts no thread. As the light fades, the frames get noisier, so the sigma
// of the denoising rises. For each frame it prints the strongest corner of a square that moves.
#include <stdio.h>

#include "camera.h"

enum { width = 320, height = 240, side = 60 };
static uint8_t frame[height][width], clean[height][width], half[height / 2][width / 2];
static int16_t slopes[height][width];
static float corners[height][width];
// `camera_workspace_bytes` says how much of it is needed.
static uint8_t workspace[3 << 20];

// Stands in for the sensor. The square is brightest at its top left.
static void capture(int left, int top, unsigned noise) {
    static uint32_t random = 1;
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
            const int is_inside = x >= left && x < left + side && y >= top && y < top + side;
            random = random * 1664525 + 1013904223;
            frame[y][x] = (uint8_t)((is_inside ? 220 - (x - left) - (y - top) : 30) + (random >> 16) % noise);
        }
    }
}

int main(void) {
    const halation_call call = {.workspace = workspace, .workspace_bytes = sizeof workspace, .threads = 1};
    if (camera_workspace_bytes(width, height, call.threads) > sizeof workspace) {
        puts("the workspace is too small");
        return 1;
    }
    for (int index = 0; index < 4; ++index) {
        capture(40 + 50 * index, 30 + 30 * index, 4 + 8 * (unsigned)index);
        const float sigma = 0.5F + 0.5F * (float)index;
        const int status =
            camera_with(&call, frame[0], sizeof frame[0], clean[0], sizeof clean[0], half[0], sizeof half[0], slopes[0],
                        sizeof slopes[0], corners[0], sizeof corners[0], width, height, sigma);
        if (status != 0) {
            puts(camera_error_message(status));
            return 1;
        }
        int best_x = 0, best_y = 0;
        for (int y = 0; y < height; ++y) {
            for (int x = 0; x < width; ++x) {
                if (corners[y][x] > corners[best_y][best_x]) {
                    best_x = x;
                    best_y = y;
                }
            }
        }
        printf("frame %d, sigma %.1f: a corner at %d, %d\n", index, sigma, best_x, best_y);
    }
    return 0;
}

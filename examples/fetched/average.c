#include <stdio.h>

#include "box3.h"

int main(void) {
    const uint8_t in[2][4] = {{0, 90, 0, 0}, {0, 0, 0, 180}};
    uint8_t out[2][4];
    const int code = box3(&in[0][0], sizeof in[0], &out[0][0], sizeof out[0], 4, 2);
    if (code != 0) {
        fprintf(stderr, "%s\n", box3_error_message(code));
        return 1;
    }
    printf("%d %d %d %d\n", out[0][0], out[0][1], out[0][2], out[0][3]);
    return 0;
}

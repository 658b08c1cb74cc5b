// Two compiled filters and libhalation in one program, each on a picture of one bright dot.
#include <halation/halation.h>

#include <cstdio>
#include <vector>

#include "smooth.h"
#include "soft_edges.h"

int main() {
    constexpr int side = 33;
    constexpr int centre = side * side / 2;
    std::vector<uint8_t> dot(side * side);
    dot[centre] = 240;

    std::vector<uint8_t> smoothed(dot.size());
    if (const int code = smooth(dot.data(), side, smoothed.data(), side, side, side); code != 0) {
        std::fprintf(stderr, "%s\n", smooth_error_message(code));
        return 1;
    }
    std::printf("smooth: %d\n", smoothed[centre]);

    std::vector<float> slopes(dot.size());
    for (const auto filter : {soft_edges, soft_edges_opencl}) {
        if (const int code = filter(dot.data(), side, slopes.data(), side * sizeof(float), side, side); code != 0) {
            std::fprintf(stderr, "%s\n", soft_edges_error_message(code));
            return 1;
        }
        std::printf("compiled: %.2f\n", slopes[centre + 2]);
    }

    halation::apply_chain(halation::parse_chain("blur --sigma 2 | gradient"), {dot.data(), {side, side}},
                          {slopes.data(), {side, side, 1, halation::SampleType::f32}});
    std::printf("prebuilt: %.2f\n", slopes[centre + 2]);
}

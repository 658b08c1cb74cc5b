#include <cstdio>

#include "HalideBuffer.h"
#include "brighten_cpu.h"
#include "brighten_opencl.h"

int main() {
    for (const auto brighten : {brighten_cpu, brighten_opencl}) {
        Halide::Runtime::Buffer<uint8_t> input(50, 20), output(50, 20);
        input.fill(100);
        if (brighten(input, 23, output) != 0) {
            return 1;
        }
        const char* place = output.device_dirty() ? "device" : "host";
        output.copy_to_host();
        std::printf("%d on the %s\n", output(49, 19), place);
    }
}

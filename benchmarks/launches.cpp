// Times launches of an empty kernel. Run it alone and under `halation trace`: the difference is what tracing costs.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

int main() {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    const char* source = "kernel void empty(global int* p, int a, int b, int c, int d, int e, int f, int g) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, nullptr, nullptr);

    // As in Halide's runtime, each launch makes its kernel and sets all its arguments.
    const auto launch = [&] {
        cl_kernel kernel = clCreateKernel(program, "empty", nullptr);
        clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer));
        for (cl_uint index = 1; index < 8; ++index) {
            clSetKernelArg(kernel, index, sizeof index, &index);
        }
        const std::size_t one = 1;
        const cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr);
        clReleaseKernel(kernel);
        return status == CL_SUCCESS;
    };
    constexpr int launches = 2000;
    for (const bool waits : {false, true}) {
        std::array<double, 9> microseconds = {};
        for (double& each : microseconds) {
            const auto start = std::chrono::steady_clock::now();
            for (int index = 0; index < launches; ++index) {
                if (!launch() || (waits && clFinish(queue) != CL_SUCCESS)) {
                    std::fputs("A launch failed.\n", stderr);
                    return 1;
                }
            }
            clFinish(queue);
            each =
                std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / launches;
        }
        std::ranges::sort(microseconds);
        std::printf("%s: %.1f microseconds a launch\n", waits ? "waiting for each" : "queued",
                    microseconds[microseconds.size() / 2]);
    }
}

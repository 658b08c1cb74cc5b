// Someone's program that calls OpenCL itself. Its argument names what it does; it prints the sum of its results.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t count = 1024;
constexpr std::size_t bytes = count * sizeof(int);
using Numbers = std::array<int, count>;

void check(cl_int status) {
    if (status != CL_SUCCESS) {
        std::fprintf(stderr, "client: error %d\n", status);
        std::exit(9);
    }
}

long sum_of(const Numbers& numbers) {
    return std::accumulate(numbers.begin(), numbers.end(), 0L);
}

/// A context with one queue, and the kernel `add`.
struct Session {
    cl_device_id device = nullptr;
    cl_context context = nullptr;
    cl_command_queue queue = nullptr;
    cl_kernel kernel = nullptr;

    Session() {
        cl_platform_id platform = nullptr;
        cl_int status = CL_SUCCESS;
        check(clGetPlatformIDs(1, &platform, nullptr));
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
        queue = clCreateCommandQueue(context, device, 0, &status);
        const char* source =
            "kernel void add(global int* numbers, int step) { numbers[get_global_id(0)] += step * TWO; }";
        cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
        check(clBuildProgram(program, 0, nullptr, "-DTWO=2", nullptr, nullptr));
        kernel = clCreateKernel(program, "add", &status);
        check(status);
    }

    /// Holds 0, 1, 2 and so on.
    [[nodiscard]] cl_mem counting_buffer() const {
        Numbers numbers;
        std::iota(numbers.begin(), numbers.end(), 0);
        return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, numbers.data(), nullptr);
    }
    void add(cl_mem buffer, int step, std::size_t items = count) const {
        check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer)));
        check(clSetKernelArg(kernel, 1, sizeof step, &step));
        check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr));
    }
    [[nodiscard]] long sum(cl_mem buffer) const {
        Numbers numbers;
        check(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, bytes, numbers.data(), 0, nullptr, nullptr));
        check(clFinish(queue));
        return sum_of(numbers);
    }
};

long plain() {
    const Session session;
    cl_mem buffer = session.counting_buffer();
    session.add(buffer, 1);
    return session.sum(buffer);
}

long mapped() {
    const Session session;
    cl_mem buffer = clCreateBuffer(session.context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, nullptr);
    const auto while_mapped = [&](cl_map_flags flags, const std::function<void(Numbers&)>& work) {
        void* host = clEnqueueMapBuffer(session.queue, buffer, CL_TRUE, flags, 0, bytes, 0, nullptr, nullptr, nullptr);
        work(*static_cast<Numbers*>(host));
        check(clEnqueueUnmapMemObject(session.queue, buffer, host, 0, nullptr, nullptr));
    };
    long sum = 0;
    while_mapped(CL_MAP_WRITE_INVALIDATE_REGION, [](Numbers& numbers) { numbers.fill(7); });
    session.add(buffer, 1);
    while_mapped(CL_MAP_READ | CL_MAP_WRITE, [](Numbers& numbers) { numbers[5] += 100; });
    session.add(buffer, 2);
    while_mapped(CL_MAP_READ, [&](Numbers& numbers) { sum = sum_of(numbers); });
    return sum;
}

/// A sub-buffer, a fill, a copy and a rectangle.
long parts() {
    const Session session;
    cl_mem whole = session.counting_buffer();
    const cl_buffer_region second_half = {bytes / 2, bytes / 2};
    session.add(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &second_half, nullptr), 5, count / 2);
    cl_mem other = session.counting_buffer();
    const int pattern = -3;
    check(clEnqueueFillBuffer(session.queue, other, &pattern, sizeof pattern, 0, 64, 0, nullptr, nullptr));
    check(clEnqueueCopyBuffer(session.queue, other, whole, 32, 128, 256, 0, nullptr, nullptr));
    const std::array<int, 6> patch = {1, 2, 3, 4, 5, 6};
    const std::array<std::size_t, 3> origin = {8, 9, 0};
    const std::array<std::size_t, 3> host_origin = {4, 0, 0};
    const std::array<std::size_t, 3> size = {8, 2, 1};
    check(clEnqueueWriteBufferRect(session.queue, whole, CL_TRUE, origin.data(), host_origin.data(), size.data(), 128,
                                   0, 12, 0, patch.data(), 0, nullptr, nullptr));
    return session.sum(whole);
}

/// Four threads, each with a context and two queues.
long threads() {
    std::vector<Session> sessions(4);
    std::vector<long> sums(sessions.size());
    std::vector<std::jthread> workers;
    workers.reserve(sessions.size());
    for (std::size_t index = 0; index < sessions.size(); ++index) {
        workers.emplace_back([&, index] {
            Session& session = sessions[index];
            cl_mem buffer = session.counting_buffer();
            for (int launch = 0; launch < 50; ++launch) {
                session.add(buffer, static_cast<int>(index));
            }
            check(clFinish(session.queue));
            session.queue = clCreateCommandQueue(session.context, session.device, 0, nullptr);
            sums[index] = session.sum(buffer);
        });
    }
    workers.clear();
    return std::accumulate(sums.begin(), sums.end(), 0L);
}

long image() {
    const Session session;
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc description = {};
    description.image_type = CL_MEM_OBJECT_IMAGE2D;
    description.image_width = description.image_height = 4;
    cl_int status = CL_SUCCESS;
    clCreateImage(session.context, 0, &format, &description, nullptr, &status);
    check(status);
    return plain();
}

/// Moves 1.2 MiB in all.
long long_run() {
    const Session session;
    cl_mem buffer = session.counting_buffer();
    long sum = 0;
    for (int launch = 0; launch < 300; ++launch) {
        session.add(buffer, 1);
        sum = session.sum(buffer);
    }
    return sum;
}

}  // namespace

int main(int /*count*/, char** words) {
    const std::map<std::string, long (*)()> modes = {{"plain", plain},     {"mapped", mapped}, {"parts", parts},
                                                     {"threads", threads}, {"image", image},   {"long", long_run}};
    std::printf("%ld\n", modes.at(words[1])());
}

#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>

/// OpenCL 1.2, loaded on first use, so that a program starts without it and a CPU run never loads a driver.
namespace halation::opencl {

// clang-format off
#define HALATION_OPENCL_FUNCTIONS(EACH)                                                                              \
    EACH(clBuildProgram) EACH(clCreateBuffer) EACH(clCreateCommandQueue) EACH(clCreateContext) EACH(clCreateKernel)  \
    EACH(clCreateKernelsInProgram) EACH(clCreateProgramWithBinary) EACH(clCreateProgramWithSource)                   \
    EACH(clEnqueueCopyBuffer) EACH(clEnqueueMapBuffer) EACH(clEnqueueNDRangeKernel) EACH(clEnqueueReadBuffer)        \
    EACH(clEnqueueReadBufferRect) EACH(clEnqueueUnmapMemObject) EACH(clEnqueueWriteBuffer)                           \
    EACH(clEnqueueWriteBufferRect) EACH(clFinish) EACH(clFlush) EACH(clGetCommandQueueInfo) EACH(clGetDeviceIDs)     \
    EACH(clGetDeviceInfo) EACH(clGetEventProfilingInfo) EACH(clGetKernelArgInfo) EACH(clGetKernelInfo)               \
    EACH(clGetKernelWorkGroupInfo) EACH(clGetMemObjectInfo) EACH(clGetPlatformIDs) EACH(clGetPlatformInfo)           \
    EACH(clGetProgramBuildInfo) EACH(clGetProgramInfo) EACH(clReleaseCommandQueue) EACH(clReleaseContext)            \
    EACH(clReleaseEvent) EACH(clReleaseKernel) EACH(clReleaseMemObject) EACH(clReleaseProgram)                       \
    EACH(clRetainCommandQueue) EACH(clRetainContext) EACH(clRetainMemObject) EACH(clSetKernelArg)               \
    EACH(clCreateSubBuffer) EACH(clEnqueueCopyBufferRect) EACH(clEnqueueFillBuffer)
// clang-format on

struct Api {
#define HALATION_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
    HALATION_OPENCL_FUNCTIONS(HALATION_MEMBER)
#undef HALATION_MEMBER
};

/// Null where no OpenCL loader is installed. Fault tests replace its functions.
[[nodiscard]] Api* loaded_api();
/// Whether this process was forked from one that had loaded OpenCL. A driver's threads are not copied, so that any call
/// of it may wait for ever. Destructors must then leave the driver alone.
[[nodiscard]] bool is_lost_to_fork();
/// Throws where there is none, or where it is lost.
[[nodiscard]] const Api& cl();

/// Throws a device error that says what was being done.
void check(cl_int status, std::string_view doing);

class Release {
public:
    template <typename Handle>
    void operator()(Handle handle) const {
        if (!is_lost_to_fork()) {
            release(handle);
        }
    }

private:
    static void release(cl_context context) { cl().clReleaseContext(context); }
    static void release(cl_command_queue queue) { cl().clReleaseCommandQueue(queue); }
    static void release(cl_program program) { cl().clReleaseProgram(program); }
    static void release(cl_kernel kernel) { cl().clReleaseKernel(kernel); }
    static void release(cl_mem memory) { cl().clReleaseMemObject(memory); }
    static void release(cl_event event) { cl().clReleaseEvent(event); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a `clCreate...` function, whose last argument is the status.
template <typename Function, typename... Arguments>
[[nodiscard]] auto create(std::string_view doing, Function function, Arguments... arguments) {
    cl_int status = CL_SUCCESS;
    Owned<decltype(function(arguments..., &status))> made(function(arguments..., &status));
    check(status, doing);
    return made;
}

/// Calls a `clGet...Info` function, whose last three arguments receive the answer.
template <typename Value, typename Function, typename... Arguments>
[[nodiscard]] Value query(Function function, Arguments... arguments) {
    Value value{};
    if constexpr (std::is_same_v<Value, std::string>) {
        std::size_t size = 0;
        check(function(arguments..., 0, nullptr, &size), "asking the driver");
        value.resize(size + 1);
        check(function(arguments..., size + 1, value.data(), nullptr), "asking the driver");
        value.resize(value.find('\0'));
    } else {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles.
        check(function(arguments..., sizeof(Value), &value, nullptr), "asking the driver");
    }
    return value;
}

}  // namespace halation::opencl

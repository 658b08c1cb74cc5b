#include "opencl/driver.h"

#include <fmt/core.h>

#include "core/views.h"
#include "opencl/programs.h"

namespace halation::opencl {
namespace {

struct Program final : gpu::Program {
    Owned<cl_program> handle;
    std::map<std::string, Owned<cl_kernel>, std::less<>> kernels;
};

/// Calls the plain or the rectangular form of a read or a write.
template <typename Plain, typename Rectangular, typename View>
cl_event enqueue_copy(Plain plain, Rectangular rectangular, cl_command_queue queue, cl_mem buffer,
                      std::size_t device_stride, const View& host) {
    const std::size_t row_bytes = host.shape.row_bytes();
    const auto host_stride = static_cast<std::size_t>(stride_of(host));
    const std::array<std::size_t, 3> origin = {};
    // NVIDIA refuses a rectangle whose last row lacks its gap, as it may in a caller's buffer. So that row goes by
    // itself.
    const int rows = host.shape.height - (device_stride != row_bytes && host.shape.height > 1 ? 1 : 0);
    if (rows < host.shape.height) {
        check(plain(queue, buffer, CL_FALSE, rows * device_stride, row_bytes, row_of(host, rows), 0, nullptr, nullptr),
              "copying an image");
    }
    const std::array<std::size_t, 3> region = {row_bytes, static_cast<std::size_t>(rows), 1};
    cl_event event = nullptr;
    check((host_stride == row_bytes && device_stride == row_bytes) || rows == 1
              ? plain(queue, buffer, CL_FALSE, 0, rows * row_bytes, host.data, 0, nullptr, &event)
              : rectangular(queue, buffer, CL_FALSE, origin.data(), origin.data(), region.data(), device_stride, 0,
                            host_stride, 0, host.data, 0, nullptr, &event),
          "copying an image");
    return event;
}

class Queue final : public gpu::Queue {
public:
    Queue(Context& context, Owned<cl_command_queue> queue)
        : gpu::Queue(context), device_(context.device()), queue_(std::move(queue)) {}

private:
    static Timer timer_of(cl_event event) {
        return [kept = std::shared_ptr<_cl_event>(Owned<cl_event>(event))] { return milliseconds_of(kept.get()); };
    }

    Timer copy(bool to_device, gpu::Buffer buffer, std::size_t device_stride, const ImageView& host) override {
        if (to_device) {
            return timer_of(enqueue_copy(cl().clEnqueueWriteBuffer, cl().clEnqueueWriteBufferRect, queue_.get(),
                                         memory_of(buffer), device_stride, host));
        }
        Timer timer = timer_of(enqueue_copy(cl().clEnqueueReadBuffer, cl().clEnqueueReadBufferRect, queue_.get(),
                                            memory_of(buffer), device_stride, host));
        cl().clFlush(queue_.get());
        return timer;
    }

    cl_kernel kernel_of(Program& program, const gpu::Launch& launch) const {
        Owned<cl_kernel>& kernel = program.kernels[launch.kernel];
        if (!kernel) {
            kernel = create(fmt::format("looking for {} in {}.cl", launch.kernel, program.name), cl().clCreateKernel,
                            program.handle.get(), launch.kernel.c_str());
        }
        const auto most_items =
            query<std::size_t>(cl().clGetKernelWorkGroupInfo, kernel.get(), device_, CL_KERNEL_WORK_GROUP_SIZE);
        const auto most_bytes = query<cl_ulong>(cl().clGetDeviceInfo, device_, CL_DEVICE_LOCAL_MEM_SIZE);
        const std::size_t items = launch.local_size[0] * launch.local_size[1] * launch.local_size[2];
        if (items > most_items || launch.local_bytes > most_bytes) {
            throw Error(
                Error::Kind::device,
                fmt::format("{} needs work-groups of {} items and {} bytes of local memory, but the OpenCL device {} "
                            "allows {} and {}; use a CPU backend",
                            program.name, items, launch.local_bytes, context().info().name, most_items, most_bytes));
        }
        return kernel.get();
    }

    Timer start(gpu::Program& program, const gpu::Launch& sizes, std::span<const Argument> arguments,
                bool is_timed) override {
        cl_kernel kernel = kernel_of(static_cast<Program&>(program), sizes);
        cl_uint index = 0;
        for (const Argument& argument : arguments) {
            const void* value = argument.buffer != nullptr ? &argument.buffer->handle : argument.value;
            check(cl().clSetKernelArg(kernel, index++, argument.size, value), "setting a kernel's arguments");
        }
        if (sizes.local_bytes != 0) {
            check(cl().clSetKernelArg(kernel, index, sizes.local_bytes, nullptr), "setting a kernel's arguments");
        }
        cl_event event = nullptr;
        check(cl().clEnqueueNDRangeKernel(queue_.get(), kernel, 3, nullptr, sizes.global_size.data(),
                                          sizes.local_size.data(), 0, nullptr, is_timed ? &event : nullptr),
              "launching a kernel");
        return is_timed ? timer_of(event) : Timer();
    }

    void wait() override { check(cl().clFinish(queue_.get()), "running the kernels"); }

    cl_device_id device_;
    Owned<cl_command_queue> queue_;
};

cl_device_id device_of(cl_command_queue queue) {
    return query<cl_device_id>(cl().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
}

}  // namespace

double milliseconds_of(cl_event event) {
    cl_ulong start = 0;
    cl_ulong end = 0;
    cl().clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
    cl().clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
    return static_cast<double>(end - start) / 1e6;
}

Context::Context(cl_device_id device, std::shared_ptr<gpu::Observer> observer)
    : gpu::Context(Backend::opencl, info_of(device), std::move(observer)),
      device_(device),
      context_(create("opening the device", cl().clCreateContext, nullptr, 1, &device, nullptr, nullptr)) {
    for (int queue = 0; queue < own_queues(); ++queue) {
        add(create("creating a queue", cl().clCreateCommandQueue, handle(), device, CL_QUEUE_PROFILING_ENABLE));
    }
}

Context::Context(cl_command_queue callers_queue)
    : gpu::Context(Backend::opencl, info_of(device_of(callers_queue)), nullptr), device_(device_of(callers_queue)) {
    const auto properties =
        query<cl_command_queue_properties>(cl().clGetCommandQueueInfo, callers_queue, CL_QUEUE_PROPERTIES);
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
        throw Error(Error::Kind::usage, "the OpenCL queue to wrap must run its commands in order");
    }
    context_.reset(query<cl_context>(cl().clGetCommandQueueInfo, callers_queue, CL_QUEUE_CONTEXT));
    cl().clRetainContext(handle());
    cl().clRetainCommandQueue(callers_queue);
    add(Owned<cl_command_queue>(callers_queue));
}

void Context::add(Owned<cl_command_queue> queue) {
    first_queue_ = first_queue_ != nullptr ? first_queue_ : queue.get();
    add_queue(std::make_unique<Queue>(*this, std::move(queue)));
}

std::size_t Context::largest_buffer() const {
    return query<cl_ulong>(cl().clGetDeviceInfo, device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

gpu::OwnedBuffer Context::wrap(cl_mem memory, std::size_t bytes, const std::string& use) const {
    if (memory == nullptr || query<cl_context>(cl().clGetMemObjectInfo, memory, CL_MEM_CONTEXT) != handle()) {
        throw Error(Error::Kind::usage,
                    "the OpenCL buffer to wrap must belong to the device's context; see Device::wrap");
    }
    if (const auto size = query<std::size_t>(cl().clGetMemObjectInfo, memory, CL_MEM_SIZE); bytes > size) {
        throw Error(Error::Kind::usage, fmt::format("an OpenCL buffer of {} bytes cannot hold {}", size, use));
    }
    cl().clRetainMemObject(memory);
    return gpu::owning_buffer(Owned<cl_mem>(memory));
}

std::unique_ptr<gpu::Program> Context::build(const std::string& name, const std::string& source,
                                             bool /*is_for_batch*/) {
    auto program = std::make_unique<Program>();
    program->handle = build_cached(handle(), device_, name, source);
    return program;
}

std::string Context::options() const {
    return build_options(device_);
}

gpu::OwnedBuffer Context::allocate(std::size_t bytes) {
    return gpu::owning_buffer(
        create("allocating device memory", cl().clCreateBuffer, handle(), CL_MEM_READ_WRITE, bytes, nullptr));
}

std::shared_ptr<void> Context::allocate_pinned(std::size_t bytes) {
    const std::shared_ptr<_cl_mem> memory =
        create("allocating pinned memory", cl().clCreateBuffer, handle(), CL_MEM_ALLOC_HOST_PTR, bytes, nullptr);
    cl_int status = CL_SUCCESS;
    void* mapped = cl().clEnqueueMapBuffer(first_queue_, memory.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                           nullptr, nullptr, &status);
    check(status, "mapping pinned memory");
    cl().clRetainCommandQueue(first_queue_);
    // The deleter's own members would live as long as any weak pointer does.
    return {mapped,
            [memory = std::shared_ptr<_cl_mem>(memory),
             queue = std::shared_ptr<_cl_command_queue>(Owned<cl_command_queue>(first_queue_))](void* start) mutable {
                if (!is_lost_to_fork()) {
                    cl().clEnqueueUnmapMemObject(queue.get(), memory.get(), start, 0, nullptr, nullptr);
                    cl().clFinish(queue.get());
                }
                memory.reset();
            }};
}

double Context::write(gpu::Buffer to, std::span<const std::byte> bytes) {
    cl_event event = nullptr;
    check(cl().clEnqueueWriteBuffer(first_queue_, memory_of(to), CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr,
                                    &event),
          "uploading a table");
    const Owned<cl_event> done(event);
    // A blocking write may return before the data has arrived, and another queue may be the next to read it.
    check(cl().clFinish(first_queue_), "uploading a table");
    return milliseconds_of(event);
}

}  // namespace halation::opencl

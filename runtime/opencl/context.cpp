#include "opencl/context.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/stopwatch.h"
#include "opencl/programs.h"
#include "opencl/queue.h"

namespace halation::opencl {

PinnedMemory::PinnedMemory(cl_context context, cl_command_queue queue, std::size_t bytes)
    : memory_(create("allocating pinned memory", cl().clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr)) {
    cl_int status = CL_SUCCESS;
    void* mapped = cl().clEnqueueMapBuffer(queue, memory_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                           nullptr, nullptr, &status);
    check(status, "mapping pinned memory");
    bytes_ = {static_cast<std::byte*>(mapped), bytes};
    cl().clRetainCommandQueue(queue);
    queue_.reset(queue);
}

PinnedMemory::~PinnedMemory() {
    if (is_lost_to_fork()) {
        return;
    }
    cl().clEnqueueUnmapMemObject(queue_.get(), memory_.get(), bytes_.data(), 0, nullptr, nullptr);
    cl().clFinish(queue_.get());
}

Context::Context(cl_device_id device, std::shared_ptr<Observer> observer)
    : device_(device),
      info_(info_of(device)),
      context_(create("opening the device", cl().clCreateContext, nullptr, 1, &device, nullptr, nullptr)),
      observer_(std::move(observer)) {
    // An observed run is one sequence of calls, which a replay can repeat. Otherwise one queue can upload
    // while the second computes and the third downloads.
    for (int queue = 0; queue < (observer_ ? 1 : 3); ++queue) {
        queues_.push_back(std::make_unique<Queue>(
            *this, create("creating a queue", cl().clCreateCommandQueue, handle(), device, CL_QUEUE_PROFILING_ENABLE)));
    }
}

Context::Context(cl_command_queue callers_queue)
    : device_(query<cl_device_id>(cl().clGetCommandQueueInfo, callers_queue, CL_QUEUE_DEVICE)),
      info_(info_of(device_)) {
    const auto properties =
        query<cl_command_queue_properties>(cl().clGetCommandQueueInfo, callers_queue, CL_QUEUE_PROPERTIES);
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
        throw Error(Error::Kind::usage, "the OpenCL queue to wrap must run its commands in order");
    }
    context_.reset(query<cl_context>(cl().clGetCommandQueueInfo, callers_queue, CL_QUEUE_CONTEXT));
    cl().clRetainContext(handle());
    cl().clRetainCommandQueue(callers_queue);
    queues_.push_back(std::make_unique<Queue>(*this, Owned<cl_command_queue>(callers_queue)));
}

Context::~Context() = default;

Program& Context::program(std::string_view name, std::string_view source) {
    if (const auto found = programs_.find(name); found != programs_.end()) {
        return found->second;
    }
    Program program{std::string(name), nullptr};
    const std::string text = observer_ ? observer_->source_to_build(program.name, source) : std::string(source);
    const Stopwatch stopwatch;
    program.handle = build_cached(handle(), device_, program.name, text);
    if (observer_) {
        observer_->built(program.name, build_options(device_), stopwatch.milliseconds());
    }
    return programs_.emplace(name, std::move(program)).first->second;
}

std::size_t Context::largest_buffer() const {
    return query<cl_ulong>(cl().clGetDeviceInfo, device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

void Context::check_fits(std::size_t bytes) const {
    if (const std::size_t limit = largest_buffer(); bytes > limit) {
        throw Error(
            Error::Kind::device,
            fmt::format("a buffer of {} MiB is past the limit of {} MiB on the OpenCL device {}; use a CPU backend",
                        bytes >> 20U, limit >> 20U, info_.name));
    }
}

Owned<cl_mem> Context::create_buffer(std::size_t bytes) {
    check_fits(bytes);
    Owned<cl_mem> buffer =
        create("allocating device memory", cl().clCreateBuffer, handle(), CL_MEM_READ_WRITE, bytes, nullptr);
    if (observer_) {
        observer_->created(buffer_numbers_[buffer.get()] = buffers_created_++, bytes);
    }
    return buffer;
}

cl_mem Context::constant(Queue& queue, std::span<const std::byte> bytes) {
    Owned<cl_mem>& buffer = constants_[bytes.data()];
    if (!buffer) {
        buffer = queue.upload_table(bytes, "embedded table");
    }
    return buffer.get();
}

std::shared_ptr<PinnedMemory> Context::pin(std::size_t bytes) {
    check_fits(bytes);
    std::erase_if(pinned_, [](const std::weak_ptr<PinnedMemory>& memory) { return memory.expired(); });
    auto memory = std::make_shared<PinnedMemory>(handle(), queues_.front()->handle(), bytes);
    pinned_.push_back(memory);
    return memory;
}

bool Context::is_pinned(const void* address) const {
    return std::ranges::any_of(pinned_, [&](const std::weak_ptr<PinnedMemory>& each) {
        const std::shared_ptr<PinnedMemory> memory = each.lock();
        return memory && !std::less<const void*>()(address, memory->bytes().data()) &&
               std::less<const void*>()(address, memory->bytes().data() + memory->bytes().size());
    });
}

}  // namespace halation::opencl

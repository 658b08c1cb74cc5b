#include "opencl/queue.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/stopwatch.h"
#include "core/threads.h"
#include "core/views.h"
#include "halation/error.h"

namespace halation::opencl {
namespace {

constexpr int most_idle_calls = 8;

/// One core copies more slowly than PCIe does.
void copy_in_parallel(const ConstImageView& from, const ImageView& to) {
    const int height = from.shape.height;
    const int parts = std::clamp(static_cast<int>(from.shape.row_bytes() * height >> 20U), 1, std::min(height, 8));
    parallel_for(parts, parts == 1 ? 1 : usable_processors(), [&](int part) {
        const Rows rows{height * part / parts, height * (part + 1) / parts - height * part / parts};
        copy_rows(rows_of(from, rows), rows_of(to, rows));
    });
}

std::span<const std::byte> bytes_of(const ConstImageView& packed) {
    return {row_of(packed, 0), packed.shape.row_bytes() * packed.shape.height};
}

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

cl_kernel kernel_of(Program& program, const Launch& launch, const Context& context) {
    Owned<cl_kernel>& kernel = program.kernels[launch.kernel];
    if (!kernel) {
        kernel = create(fmt::format("looking for {} in {}.cl", launch.kernel, program.name), cl().clCreateKernel,
                        program.handle.get(), launch.kernel.c_str());
    }
    const auto most_items =
        query<std::size_t>(cl().clGetKernelWorkGroupInfo, kernel.get(), context.device(), CL_KERNEL_WORK_GROUP_SIZE);
    const auto most_bytes = query<cl_ulong>(cl().clGetDeviceInfo, context.device(), CL_DEVICE_LOCAL_MEM_SIZE);
    const std::size_t items = launch.local_size[0] * launch.local_size[1] * launch.local_size[2];
    if (items > most_items || launch.local_bytes > most_bytes) {
        throw Error(
            Error::Kind::device,
            fmt::format("{} needs work-groups of {} items and {} bytes of local memory, but the OpenCL device {} "
                        "allows {} and {}; use a CPU backend",
                        program.name, items, launch.local_bytes, context.info().name, most_items, most_bytes));
    }
    return kernel.get();
}

}  // namespace

double milliseconds_of(cl_event event) {
    cl_ulong start = 0;
    cl_ulong end = 0;
    cl().clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
    cl().clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
    return static_cast<double>(end - start) / 1e6;
}

Queue::Queue(Context& context, Owned<cl_command_queue> queue) : context_(context), queue_(std::move(queue)) {}

Program& Queue::program(std::string_view name, std::string_view source) {
    const Stopwatch stopwatch;
    Program& built = context_.program(name, source);
    build_ms_ += stopwatch.milliseconds();
    return built;
}

cl_mem Queue::take_buffer(std::size_t bytes) {
    for (PooledBuffer& buffer : pool_) {
        if (!buffer.in_use && buffer.bytes >= bytes && buffer.bytes / 2 <= bytes) {
            buffer.in_use = true;
            buffer.idle_calls = 0;
            return buffer.memory.get();
        }
    }
    return pool_.emplace_back(PooledBuffer{context_.create_buffer(bytes), bytes, true, 0}).memory.get();
}

void Queue::give_back(cl_mem buffer) {
    for (PooledBuffer& pooled : pool_) {
        pooled.in_use = pooled.in_use && pooled.memory.get() != buffer;
    }
}

void Queue::end_call() {
    times_kernels_ = true;
    std::erase_if(pool_, [](PooledBuffer& buffer) { return ++buffer.idle_calls > most_idle_calls; });
}

Owned<cl_mem> Queue::upload_table(std::span<const std::byte> bytes, const std::string& what) {
    Owned<cl_mem> buffer = context_.create_buffer(bytes.size());
    cl_event event = nullptr;
    check(cl().clEnqueueWriteBuffer(handle(), buffer.get(), CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr, &event),
          "uploading a table");
    const Owned<cl_event> done(event);
    // A blocking write may return before the data has arrived, and another queue may be the next to read it.
    check(cl().clFinish(handle()), "uploading a table");
    if (Observer* observer = context_.observer()) {
        observer->transferred({true, context_.number_of(buffer.get()), what, bytes, milliseconds_of(event)});
    }
    return buffer;
}

bool Queue::needs_staging(const ConstImageView& view) const {
    // A driver takes neither rows that run backwards, nor those that overlap.
    return context_.observer() != nullptr || std::cmp_less(stride_of(view), view.shape.row_bytes()) ||
           (context_.info().is_gpu && !context_.is_pinned(view.data));
}

ImageView Queue::staging_for(std::shared_ptr<PinnedMemory>& memory, const Shape& shape) {
    const std::size_t bytes = shape.row_bytes() * shape.height;
    if (!memory || memory->bytes().size() < bytes) {
        context_.check_fits(bytes);
        memory.reset();
        // An eighth to spare, since the bands of one image differ a little in height.
        memory = std::make_shared<PinnedMemory>(context_.handle(), handle(),
                                                std::min(bytes + bytes / 8, context_.largest_buffer()));
    }
    return {memory->bytes().data(), shape};
}

double Queue::enqueued(cl_event event, double Report::*total) {
    timed_.push_back({Owned<cl_event>(event), total});
    if (context_.observer() == nullptr) {
        return 0;
    }
    check(cl().clFinish(handle()), "waiting for the device");
    return milliseconds_of(event);
}

void Queue::upload(ConstImageView from, cl_mem to, std::size_t device_stride) {
    if (needs_staging(from)) {
        const ImageView staged = staging_for(upload_staging_, from.shape);
        copy_in_parallel(from, staged);
        from = staged;
    }
    const double time = enqueued(
        enqueue_copy(cl().clEnqueueWriteBuffer, cl().clEnqueueWriteBufferRect, handle(), to, device_stride, from),
        &Report::upload_ms);
    if (Observer* observer = context_.observer()) {
        observer->transferred({true, context_.number_of(to), describe(from.shape), bytes_of(from), time});
    }
}

void Queue::download(cl_mem from, std::size_t device_stride, ImageView to) {
    if (needs_staging(to)) {
        undelivered_ = {staging_for(download_staging_, to.shape), to};
        to = undelivered_->first;
    }
    const double time = enqueued(
        enqueue_copy(cl().clEnqueueReadBuffer, cl().clEnqueueReadBufferRect, handle(), from, device_stride, to),
        &Report::download_ms);
    cl().clFlush(handle());
    if (Observer* observer = context_.observer()) {
        observer->transferred({false, context_.number_of(from), describe(to.shape), bytes_of(to), time});
    }
}

std::vector<Launch::Argument> recorded(std::span<const Queue::Argument> arguments,
                                       const std::function<int(cl_mem)>& number_of) {
    std::vector<Launch::Argument> copies;
    for (const auto& [value, size, buffer] : arguments) {
        const auto* bytes = static_cast<const std::byte*>(value);
        copies.push_back(buffer != nullptr ? Launch::Argument{number_of(buffer), {}}
                                           : Launch::Argument{std::nullopt, {bytes, bytes + size}});
    }
    return copies;
}

void Queue::launch(Program& program, Launch sizes, std::span<const Argument> arguments) {
    if (Observer* observer = context_.observer()) {
        observer->launching(program.name, sizes.kernel);
    }
    cl_kernel kernel = kernel_of(program, sizes, context_);
    cl_uint index = 0;
    for (const Argument& argument : arguments) {
        const void* value = argument.buffer != nullptr ? &argument.buffer : argument.value;
        check(cl().clSetKernelArg(kernel, index++, argument.size, value), "setting a kernel's arguments");
    }
    if (sizes.local_bytes != 0) {
        check(cl().clSetKernelArg(kernel, index, sizes.local_bytes, nullptr), "setting a kernel's arguments");
    }
    cl_event event = nullptr;
    check(cl().clEnqueueNDRangeKernel(handle(), kernel, 3, nullptr, sizes.global_size.data(), sizes.local_size.data(),
                                      0, nullptr, times_kernels_ ? &event : nullptr),
          "launching a kernel");
    if (!times_kernels_) {
        return;
    }
    sizes.milliseconds = enqueued(event, &Report::kernel_ms);

    if (Observer* observer = context_.observer()) {
        sizes.arguments = recorded(arguments, [&](cl_mem buffer) { return context_.number_of(buffer); });
        sizes.program = program.name;
        observer->launched(sizes);
    }
}

void Queue::finish(Report& report) {
    report.build_ms += std::exchange(build_ms_, 0);
    if (timed_.empty() && times_kernels_) {
        return;
    }
    check(cl().clFinish(handle()), "running the kernels");
    for (const Timed& timed : std::exchange(timed_, {})) {
        report.*timed.total += milliseconds_of(timed.event.get());
    }
    if (const auto rows = std::exchange(undelivered_, std::nullopt)) {
        copy_in_parallel(rows->first, rows->second);
    }
}

void Queue::abandon() noexcept {
    if (!is_lost_to_fork()) {
        cl().clFinish(handle());
    }
    timed_.clear();
    build_ms_ = 0;
    times_kernels_ = true;
    undelivered_.reset();
    pool_.clear();
}

}  // namespace halation::opencl

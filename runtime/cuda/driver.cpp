#include "cuda/driver.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/stopwatch.h"
#include "core/views.h"
#include "cuda/compiler.h"
#include "cuda/translation.h"
#include "halation/error.h"

namespace halation::cuda {
namespace {

/// It has two forms, each built when it is first needed. The plain one is as fast as OpenCL's.
class Program final : public gpu::Program {
public:
    Program(Card& card, std::string source) : card_(card), source_(std::move(source)) {}

    Handle function(const std::string& kernel, bool is_for_batch) {
        const std::scoped_lock lock(mutex_);
        Handle& function = functions_.at(is_for_batch ? 1 : 0)[kernel];
        if (function == nullptr) {
            Handle module = card_.module(name, source_, is_for_batch);
            const Card::Use use(card_);
            check(cu().cuModuleGetFunction(&function, module, kernel.c_str()),
                  fmt::format("looking for {} in {}.cl", kernel, name));
        }
        return function;
    }

private:
    Card& card_;
    std::string source_;
    std::mutex mutex_;
    std::array<std::map<std::string, Handle>, 2> functions_;
};

using Groups = std::array<std::uint32_t, 3>;

class Queue final : public gpu::Queue {
public:
    Queue(Context& context, std::shared_ptr<CUstream_st> stream, Allocator allocator = {})
        : gpu::Queue(context, std::move(allocator)), card_(context.card()), stream_(std::move(stream)) {}

    /// A dump holds only what OpenCL can repeat.
    [[nodiscard]] bool takes_batches() const override { return context().observer() == nullptr; }
    void leave_running(const std::shared_ptr<const void>& used) override { card_.leave_running(stream_.get(), used); }

private:
    /// CUDA's grid has at most 65535 groups along y and z, and `Batch` divides only numbers below this.
    static constexpr std::uint32_t most_groups = 1U << 15U;

    [[nodiscard]] std::shared_ptr<void> event_now() const {
        Handle handle = nullptr;
        check(cu().cuEventCreate(&handle, 0), "creating an event");
        std::shared_ptr<void> event(
            handle, [&card = card_](Handle own) { card.while_freeing([&] { cu().cuEventDestroy_v2(own); }); });
        check(cu().cuEventRecord(handle, stream_.get()), "recording an event");
        return event;
    }

    [[nodiscard]] Timer timer_since(std::shared_ptr<void> start) const {
        return [&card = card_, start = std::move(start), end = event_now()] {
            const Card::Use use(card);
            float milliseconds = 0;
            cu().cuEventElapsedTime(&milliseconds, start.get(), end.get());
            return milliseconds;
        };
    }

    Timer copy(bool to_device, gpu::Buffer buffer, std::size_t device_stride, const ImageView& host) override {
        const Card::Use use(card_);
        const std::size_t row_bytes = host.shape.row_bytes(), rows = host.shape.height;
        const RowCopy::Side here{.address = host.data, .stride = static_cast<std::size_t>(stride_of(host))};
        const RowCopy::Side there{.address = buffer->handle, .stride = device_stride};
        const RowCopy all{to_device ? here : there, to_device ? there : here, row_bytes, rows};
        std::shared_ptr<void> start = event_now();
        check(rows == 1 || (here.stride == row_bytes && there.stride == row_bytes)
                  ? cu().cuMemcpyAsync(const_cast<void*>(all.to.address), all.from.address, rows * row_bytes,
                                       stream_.get())
                  : cu().cuMemcpy2DAsync_v2(&all, stream_.get()),
              "copying an image");
        return timer_since(std::move(start));
    }

    Timer start(gpu::Program& program, const gpu::Launch& sizes, std::span<const Argument> arguments,
                bool is_timed) override {
        Groups groups = {};
        std::ranges::transform(sizes.global_size, sizes.local_size, groups.begin(), std::divides());
        const bool is_batch = pages != gpu::Pages{1, 1} || std::max(groups[1], groups[2]) > 2 * most_groups - 1;
        Handle function = static_cast<Program&>(program).function(sizes.kernel, is_batch);
        std::vector<void*> values;
        values.reserve(arguments.size() + 1);
        for (const Argument& argument : arguments) {
            values.push_back(argument.buffer != nullptr ? &argument.buffer->handle : const_cast<void*>(argument.value));
        }
        const Card::Use use(card_);
        std::shared_ptr<void> start = is_timed ? event_now() : nullptr;
        is_batch ? launch_batch(function, groups, sizes, arguments, values)
                 : launch_grid(function, groups, sizes, values);
        return is_timed ? timer_since(std::move(start)) : Timer();
    }

    void launch_grid(Handle function, const Groups& groups, const gpu::Launch& sizes, std::vector<void*>& values) {
        const auto [x, y, z] = sizes.local_size;
        check(cu().cuLaunchKernel(function, groups[0], groups[1], groups[2], x, y, z, sizes.local_bytes, stream_.get(),
                                  values.data(), nullptr),
              "launching a kernel");
    }

    /// That is one launch, unless the grid is too large.
    void launch_batch(Handle function, const Groups& groups, const gpu::Launch& sizes,
                      std::span<const Argument> arguments, std::vector<void*>& values) {
        // Groups along y and z, inner pages and outer pages.
        const std::array<std::uint32_t, 4> all = {groups[1], groups[2], static_cast<std::uint32_t>(pages[1]),
                                                  static_cast<std::uint32_t>(pages[0])};
        std::array<std::uint32_t, 4> part = {std::min(all[0], most_groups)}, first = {};
        for (std::uint32_t axis = 1, room = most_groups; axis < all.size(); room /= part.at(axis++)) {
            part.at(axis) = std::min(all.at(axis), room);
        }
        constexpr std::size_t header = sizeof(Batch) / sizeof(std::int64_t);
        std::vector<std::int64_t> batch(header + 2 * (arguments.size() + 1));
        std::vector<char*> addresses(arguments.size());
        values.push_back(batch.data());
        for (std::size_t carried = 0; carried < all.size();) {
            std::array<std::uint32_t, 4> count = {};
            for (std::size_t axis = 0; axis < all.size(); ++axis) {
                count.at(axis) = std::min(part.at(axis), all.at(axis) - first.at(axis));
            }
            const auto reciprocal = [](std::uint32_t divisor) { return (1U << 31U) / divisor + 1; };
            const Batch own{{first[0], first[1]}, {all[0], all[1]}, count[1],
                            reciprocal(count[1]), count[2],         reciprocal(count[2])};
            std::memcpy(batch.data(), &own, sizeof own);
            for (std::size_t index = 0, next = header; index < arguments.size(); ++index) {
                if (const gpu::Memory* memory = arguments[index].buffer) {
                    const auto [outer, inner] = memory->page_strides;
                    batch[next++] = outer;
                    batch[next++] = inner;
                    addresses[index] = static_cast<char*>(memory->handle) + first[3] * outer + first[2] * inner;
                    values[index] = &addresses[index];
                }
            }
            launch_grid(function, {groups[0], count[0], count[1] * count[2] * count[3]}, sizes, values);
            for (carried = 0; carried < all.size() && (first.at(carried) += part.at(carried)) >= all.at(carried);
                 ++carried) {
                first.at(carried) = 0;
            }
        }
    }

    void wait() override {
        const Card::Use use(card_);
        check(cu().cuStreamSynchronize(stream_.get()), "running the kernels");
    }

    Card& card_;
    std::shared_ptr<CUstream_st> stream_;
};

std::shared_ptr<CUstream_st> borrowed(Stream stream) {
    return {std::shared_ptr<void>(), stream};
}

DeviceInfo info_of(int device) {
    std::array<char, 256> name = {};
    std::size_t bytes = 0;
    int version = 0;
    check(cu().cuDeviceGetName(name.data(), name.size(), device), "asking the driver");
    cu().cuDeviceTotalMem_v2(&bytes, device);
    cu().cuDriverGetVersion(&version);
    return {name.data(), "CUDA", fmt::format("{}.{}", version / 1000, version % 1000 / 10), true, bytes};
}

/// A default stream is that of the current context. Before there is one, it is the first device's.
int device_of(Stream stream) {
    int device = find_device("");
    if (Handle context = nullptr; cu().cuStreamGetCtx(stream, &context) == 0) {
        check(cu().cuCtxPushCurrent_v2(context), "asking about the stream");
        cu().cuCtxGetDevice(&device);
        cu().cuCtxPopCurrent_v2(&context);
        if (context != Card::of(device).context()) {
            throw Error(Error::Kind::usage, "the CUDA stream to wrap must belong to its device's primary context");
        }
    }
    return device;
}

}  // namespace

Context::Context(int device, std::shared_ptr<gpu::Observer> observer)
    : gpu::Context(Backend::cuda, info_of(device), std::move(observer)), device_(device), card_(Card::of(device)) {
    const Card::Use use(card_);
    for (int queue = 0; queue < own_queues(); ++queue) {
        const auto destroy = [&card = card_](Stream own) { card.while_freeing([&] { cu().cuStreamDestroy_v2(own); }); };
        add_queue(std::make_unique<Queue>(*this, std::shared_ptr<CUstream_st>(new_stream(), destroy)));
    }
}

Context::Context(Stream callers_stream)
    : gpu::Context(Backend::cuda, info_of(device_of(callers_stream)), nullptr),
      device_(device_of(callers_stream)),
      card_(Card::of(device_)),
      leaves_work_running_(true) {
    add_queue(queue_for(callers_stream, std::bind_front(&Card::allocate_in, &card_, callers_stream)));
}

std::unique_ptr<gpu::Queue> Context::queue_for(Stream stream, gpu::Queue::Allocator allocator) {
    return std::make_unique<Queue>(*this, borrowed(stream), std::move(allocator));
}

gpu::OwnedBuffer Context::wrap(void* address, std::size_t bytes, const std::string& use) const {
    constexpr int type_of_memory = 2, device_ordinal = 9, range_start = 11, range_size = 12;
    const Card::Use in_use(card_);
    int device = -1;
    char* start = nullptr;
    std::size_t size = 0;
    unsigned memory_type = 0;
    std::array names = {type_of_memory, device_ordinal, range_start, range_size};
    std::array<void*, 4> values = {&memory_type, &device, static_cast<void*>(&start), &size};
    // An address that CUDA does not know is no error, and has the type 0.
    if (cu().cuPointerGetAttributes(names.size(), names.data(), values.data(), address) != 0 || memory_type == 0 ||
        device != device_) {
        throw Error(Error::Kind::usage, "the pointer to wrap must lie in the memory of the CUDA device " + info().name);
    }
    if (start != nullptr && bytes > (size -= static_cast<char*>(address) - start)) {
        throw Error(Error::Kind::usage, fmt::format("the {} bytes at the pointer cannot hold {}", size, use));
    }
    return std::make_shared<gpu::Memory>(gpu::Memory{address});
}

std::unique_ptr<gpu::Program> Context::build(const std::string& name, const std::string& source, bool is_for_batch) {
    std::ignore = card_.module(name, source, is_for_batch);
    return std::make_unique<Program>(card_, source);
}

std::string Context::options() const {
    return build_options(card_.capability());
}

gpu::OwnedBuffer Context::allocate(std::size_t bytes) {
    return gpu::owning_buffer(card_.allocate(bytes));
}

std::shared_ptr<void> Context::allocate_pinned(std::size_t bytes) {
    const Card::Use use(card_);
    void* address = nullptr;
    check(cu().cuMemHostAlloc(&address, bytes, 0), "allocating pinned memory");
    return {address, [&card = card_](void* own) { card.while_freeing([&] { cu().cuMemFreeHost(own); }); }};
}

double Context::write(gpu::Buffer to, std::span<const std::byte> bytes) {
    const Stopwatch stopwatch;
    card_.write(to->handle, bytes);
    return stopwatch.milliseconds();
}

std::vector<DeviceInfo> list_devices() {
    int count = 0;
    if (why_no_driver().empty()) {
        cu().cuDeviceGetCount(&count);
    }
    std::vector<DeviceInfo> infos;
    while (std::ssize(infos) < count) {
        infos.push_back(info_of(static_cast<int>(infos.size())));
    }
    return infos;
}

std::string why_unavailable() {
    const std::string why = why_no_driver();
    return why.empty() ? why_no_compiler() : why;
}

int find_device(std::string_view selector) {
    if (const std::string why = why_unavailable(); !why.empty()) {
        throw Error(Error::Kind::device, fmt::format("CUDA cannot be used: {}, or use another backend", why));
    }
    return static_cast<int>(gpu::chosen_among(list_devices(), selector, "CUDA"));
}

}  // namespace halation::cuda

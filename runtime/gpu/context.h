#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/observer.h"
#include "halation/filter.h"

/// What runs a table on a GPU. The folders `opencl` and `cuda` each derive a context, a queue and a program.
namespace halation::gpu {

class Queue;

/// A batch has pages along two axes, such as images and their planes. The second varies faster.
using Pages = std::array<int, 2>;

/// Memory on a device.
struct Memory {
    /// A `cl_mem`, or an address on a CUDA device.
    void* handle = nullptr;
    /// The bytes from one page of a batch to the next. They are 0 for what all pages share.
    std::array<std::int64_t, 2> page_strides = {};
};
using Buffer = Memory*;
using OwnedBuffer = std::shared_ptr<Memory>;

/// For a handle or an address that is freed with its last owner.
[[nodiscard]] inline OwnedBuffer owning_buffer(const std::shared_ptr<void>& handle) {
    const auto both = std::make_shared<std::pair<Memory, std::shared_ptr<void>>>(Memory{handle.get()}, handle);
    return {both, &both->first};
}

/// Kernels take a buffer to start at a multiple of this, where they load or store several samples at once.
inline constexpr int buffer_alignment = 16;

struct Program {
    Program() = default;
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    virtual ~Program() = default;

    std::string name;
};

/// All that belongs to one open device. Hold `mutex` while using its queues, its buffers' numbers or its pinned memory.
class Context {
public:
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    virtual ~Context();

    [[nodiscard]] Backend backend() const { return backend_; }
    [[nodiscard]] const DeviceInfo& info() const { return info_; }
    [[nodiscard]] Observer* observer() const { return observer_.get(); }
    [[nodiscard]] const std::vector<std::unique_ptr<Queue>>& queues() const { return queues_; }
    /// Whether work on a device image is left in the caller's stream, and not waited for.
    [[nodiscard]] virtual bool leaves_work_running() const { return false; }

    /// In bytes. It holds for pinned memory too.
    [[nodiscard]] virtual std::size_t largest_buffer() const = 0;
    /// Throws an error that names the limit when `bytes` is past it.
    void check_fits(std::size_t bytes) const;

    /// Builds it on first use. No two programs have one name.
    Program& program(std::string_view name, std::string_view source, bool is_for_batch);
    [[nodiscard]] OwnedBuffer create_buffer(std::size_t bytes);
    /// Complete when it returns.
    [[nodiscard]] OwnedBuffer upload_table(std::span<const std::byte> bytes, const std::string& what);
    /// The number under which the observer knows a buffer.
    [[nodiscard]] int number_of(Buffer buffer) const { return buffer_numbers_.at(buffer); }
    /// A pipeline's embedded table, uploaded on first use.
    Buffer constant(std::span<const std::byte> bytes);

    /// Page-locked host memory.
    [[nodiscard]] std::shared_ptr<void> pin(std::size_t bytes);
    [[nodiscard]] bool is_pinned(const void* address) const;

    std::mutex mutex;

protected:
    Context(Backend backend, DeviceInfo info, std::shared_ptr<Observer> observer);

    /// An observed run is one sequence of calls, which a replay can repeat. Otherwise one queue can upload while the
    /// second computes and the third downloads.
    [[nodiscard]] int own_queues() const { return observer_ ? 1 : 3; }
    void add_queue(std::unique_ptr<Queue> queue);

private:
    /// Throws, with the whole log, when the source does not build.
    virtual std::unique_ptr<Program> build(const std::string& name, const std::string& source, bool is_for_batch) = 0;
    /// As OpenCL takes them.
    [[nodiscard]] virtual std::string options() const = 0;
    virtual OwnedBuffer allocate(std::size_t bytes) = 0;
    virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) = 0;
    /// Waits for the copy, and returns its milliseconds.
    virtual double write(Buffer to, std::span<const std::byte> bytes) = 0;

    Backend backend_;
    DeviceInfo info_;
    std::shared_ptr<Observer> observer_;
    /// For the next two, which work in a caller's stream uses without `mutex`.
    std::mutex cache_mutex_;
    std::map<std::string, std::unique_ptr<Program>, std::less<>> programs_;
    std::map<const void*, OwnedBuffer> constants_;
    std::map<Buffer, int> buffer_numbers_;
    int buffers_created_ = 0;
    std::vector<std::pair<std::weak_ptr<void>, std::size_t>> pinned_;
    std::vector<std::unique_ptr<Queue>> queues_;
};

/// The device that a selector means, as `Device::open` has it. Throws if there is none.
[[nodiscard]] std::size_t chosen_among(const std::vector<DeviceInfo>& devices, std::string_view selector,
                                       std::string_view api);

/// As `halation_safe_ptx` has it.
[[nodiscard]] std::string without_negated_extremes(const std::string& ptx);

/// The insides of the public classes, for this library and its command line.
struct Access {
    static Device device_for(std::shared_ptr<Context> context) { return Device(std::move(context)); }
    static const std::shared_ptr<Context>& context(const Device& device) { return device.context_; }
    static const std::shared_ptr<Context>& context(const DeviceImage& image) { return image.device_.context_; }
    static Buffer memory(const DeviceImage& image) { return image.memory_.get(); }
    static std::size_t row_stride(const DeviceImage& image) { return image.row_stride_; }
};

}  // namespace halation::gpu

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "halation/device.h"
#include "opencl/api.h"
#include "opencl/observer.h"

namespace halation::opencl {

class Queue;

/// Page-locked host memory.
class PinnedMemory {
public:
    PinnedMemory(cl_context context, cl_command_queue queue, std::size_t bytes);
    PinnedMemory(const PinnedMemory&) = delete;
    PinnedMemory& operator=(const PinnedMemory&) = delete;
    ~PinnedMemory();

    [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

private:
    Owned<cl_command_queue> queue_;
    Owned<cl_mem> memory_;
    std::span<std::byte> bytes_;
};

struct Program {
    std::string name;
    Owned<cl_program> handle;
    std::map<std::string, Owned<cl_kernel>, std::less<>> kernels = {};
};

/// All that belongs to one open device. Hold `mutex` while calling anything but the const functions.
class Context {
public:
    /// Makes a context and its queues, so that the copies of some bands overlap the kernels of another.
    Context(cl_device_id device, std::shared_ptr<Observer> observer);
    explicit Context(cl_command_queue callers_queue);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    [[nodiscard]] cl_context handle() const { return context_.get(); }
    [[nodiscard]] cl_device_id device() const { return device_; }
    [[nodiscard]] const DeviceInfo& info() const { return info_; }
    [[nodiscard]] Observer* observer() const { return observer_.get(); }
    [[nodiscard]] const std::vector<std::unique_ptr<Queue>>& queues() const { return queues_; }

    /// In bytes. It holds for pinned memory too.
    [[nodiscard]] std::size_t largest_buffer() const;
    /// Throws an error that names the limit when `bytes` is past it.
    void check_fits(std::size_t bytes) const;

    /// Builds it on first use. No two programs have one name.
    Program& program(std::string_view name, std::string_view source);
    [[nodiscard]] Owned<cl_mem> create_buffer(std::size_t bytes);
    /// The number under which the observer knows a buffer.
    [[nodiscard]] int number_of(cl_mem buffer) const { return buffer_numbers_.at(buffer); }
    /// A pipeline's embedded table, uploaded on first use.
    cl_mem constant(Queue& queue, std::span<const std::byte> bytes);

    [[nodiscard]] std::shared_ptr<PinnedMemory> pin(std::size_t bytes);
    [[nodiscard]] bool is_pinned(const void* address) const;

    std::mutex mutex;

private:
    cl_device_id device_;
    DeviceInfo info_;
    Owned<cl_context> context_;
    std::shared_ptr<Observer> observer_;
    std::map<std::string, Program, std::less<>> programs_;
    std::map<const void*, Owned<cl_mem>> constants_;
    std::map<cl_mem, int> buffer_numbers_;
    int buffers_created_ = 0;
    std::vector<std::weak_ptr<PinnedMemory>> pinned_;
    std::vector<std::unique_ptr<Queue>> queues_;
};

[[nodiscard]] DeviceInfo info_of(cl_device_id device);
/// For when `Device::list()` is empty: the cause and the remedy.
[[nodiscard]] std::string why_no_device();
/// As `Device::open` chooses.
[[nodiscard]] cl_device_id find_device(std::string_view selector);

/// The insides of the public classes, for this library and its command line.
struct Access {
    static Device device_for(std::shared_ptr<Context> context) { return Device(std::move(context)); }
    static const std::shared_ptr<Context>& context(const Device& device) { return device.context_; }
    static const std::shared_ptr<Context>& context(const DeviceImage& image) { return image.device_.context_; }
    static cl_mem memory(const DeviceImage& image) { return image.memory_.get(); }
    static std::size_t row_stride(const DeviceImage& image) { return image.row_stride_; }
};

}  // namespace halation::opencl

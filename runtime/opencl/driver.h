#pragma once

#include "gpu/queue.h"
#include "opencl/api.h"

namespace halation::opencl {

class Context final : public gpu::Context {
public:
    /// Makes a context and its queues.
    Context(cl_device_id device, std::shared_ptr<gpu::Observer> observer);
    explicit Context(cl_command_queue callers_queue);

    [[nodiscard]] cl_context handle() const { return context_.get(); }
    [[nodiscard]] cl_device_id device() const { return device_; }
    [[nodiscard]] cl_command_queue first_queue() const { return first_queue_; }
    [[nodiscard]] std::size_t largest_buffer() const override;

    /// Retains a caller's buffer, which must be of this context and have at least these bytes.
    [[nodiscard]] gpu::OwnedBuffer wrap(cl_mem memory, std::size_t bytes, const std::string& use) const;

private:
    std::unique_ptr<gpu::Program> build(const std::string& name, const std::string& source, bool is_for_batch) override;
    [[nodiscard]] std::string options() const override;
    gpu::OwnedBuffer allocate(std::size_t bytes) override;
    std::shared_ptr<void> allocate_pinned(std::size_t bytes) override;
    double write(gpu::Buffer to, std::span<const std::byte> bytes) override;
    void add(Owned<cl_command_queue> queue);

    cl_device_id device_;
    Owned<cl_context> context_;
    cl_command_queue first_queue_ = nullptr;
};

[[nodiscard]] inline cl_mem memory_of(gpu::Buffer buffer) {
    return static_cast<cl_mem>(buffer->handle);
}

/// Of a command that has finished. 0 on a caller's queue that has no profiling.
[[nodiscard]] double milliseconds_of(cl_event event);

/// Of all platforms. None where OpenCL is not installed.
[[nodiscard]] std::vector<DeviceInfo> list_devices();
[[nodiscard]] DeviceInfo info_of(cl_device_id device);
/// For when there are none: the cause and the remedy.
[[nodiscard]] std::string why_no_device();
/// As `Device::open` chooses.
[[nodiscard]] cl_device_id find_device(std::string_view selector);

}  // namespace halation::opencl

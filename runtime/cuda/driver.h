#pragma once

#include "cuda/card.h"
#include "gpu/queue.h"

namespace halation::cuda {

class Context final : public gpu::Context {
public:
    /// With streams of its own.
    Context(int device, std::shared_ptr<gpu::Observer> observer);
    explicit Context(Stream callers_stream);

    [[nodiscard]] Card& card() const { return card_; }
    [[nodiscard]] bool leaves_work_running() const override { return leaves_work_running_; }
    [[nodiscard]] std::size_t largest_buffer() const override { return info().memory_bytes; }

    /// For one call in a caller's stream, which needs no lock.
    [[nodiscard]] std::unique_ptr<gpu::Queue> queue_for(Stream stream, gpu::Queue::Allocator allocator);
    /// A caller's memory, which must be on this device and have at least these bytes.
    [[nodiscard]] gpu::OwnedBuffer wrap(void* address, std::size_t bytes, const std::string& use) const;

private:
    std::unique_ptr<gpu::Program> build(const std::string& name, const std::string& source, bool is_for_batch) override;
    [[nodiscard]] std::string options() const override;
    gpu::OwnedBuffer allocate(std::size_t bytes) override;
    std::shared_ptr<void> allocate_pinned(std::size_t bytes) override;
    double write(gpu::Buffer to, std::span<const std::byte> bytes) override;

    int device_;
    Card& card_;
    bool leaves_work_running_ = false;
};

/// By their numbers in CUDA. None without a driver.
[[nodiscard]] std::vector<DeviceInfo> list_devices();
/// The cause and the remedy, or "" if there are both a device and NVRTC.
[[nodiscard]] std::string why_unavailable();
/// As `Device::open_cuda` chooses.
[[nodiscard]] int find_device(std::string_view selector);

}  // namespace halation::cuda

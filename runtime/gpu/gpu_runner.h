#pragma once

#include "dispatch/runner.h"
#include "gpu/queue.h"

namespace halation::gpu {

class DeviceRunner : public Runner {
public:
    [[nodiscard]] virtual Context& context() const = 0;
    /// Whether it takes its images as volumes, whose planes must be packed. Their pages lie along one axis.
    [[nodiscard]] virtual bool has_planes() const = 0;
    /// Whether an input or an output must start at a multiple of `buffer_alignment`, in each page.
    [[nodiscard]] virtual bool needs_alignment(int value) const = 0;
    /// Launches the kernels for all the queue's pages, on whole images that lie on the device. It waits for nothing.
    virtual void enqueue(Queue& queue, std::span<const halation_view> inputs,
                         std::span<const halation_view> outputs) const = 0;
};

[[nodiscard]] std::unique_ptr<DeviceRunner> make_runner(Calls calls, const Device& device);

}  // namespace halation::gpu

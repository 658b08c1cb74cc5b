#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "halation/image.h"

// What cl_command_queue, cl_mem and cudaStream_t point to, so that only those who use them need their headers.
struct _cl_command_queue;  // NOLINT(readability-identifier-naming)
struct _cl_mem;            // NOLINT(readability-identifier-naming)
struct CUstream_st;        // NOLINT(readability-identifier-naming)

namespace halation {

namespace gpu {
class Context;
struct Memory;
struct Access;
}  // namespace gpu

struct DeviceInfo {
    std::string name;
    std::string platform;
    std::string driver_version;
    bool is_gpu = false;
    std::uint64_t memory_bytes = 0;
};

/// An OpenCL or a CUDA device with its context, queues and built programs. Copies share them, and take turns.
class Device {
public:
    /// The devices of all platforms; none where OpenCL is not installed.
    [[nodiscard]] static std::vector<DeviceInfo> list();
    /// `selector` is an index into `list()`, or part of a device's or platform's name. Without one, a GPU on any
    /// platform is preferred to a CPU. A device stays open until the process ends.
    [[nodiscard]] static Device open(std::string_view selector = {});
    /// Works in the caller's in-order `cl_command_queue`, with its context and device, and retains them.
    [[nodiscard]] static Device wrap(_cl_command_queue* queue);

    /// The same three for the backend `cuda`. The list is empty without NVIDIA's driver.
    [[nodiscard]] static std::vector<DeviceInfo> list_cuda();
    [[nodiscard]] static Device open_cuda(std::string_view selector = {});
    /// Works in the caller's stream, which must outlive its use. Null is the default stream of the current device. A
    /// filter's run on device images then returns without waiting, and can be captured in a CUDA graph.
    [[nodiscard]] static Device wrap_cuda(CUstream_st* stream);

    [[nodiscard]] const DeviceInfo& info() const;
    /// A host image in page-locked memory, which this device copies to and from at full speed.
    [[nodiscard]] Image pinned_image(const Shape& shape) const;

private:
    friend struct gpu::Access;
    explicit Device(std::shared_ptr<gpu::Context> context) : context_(std::move(context)) {}

    std::shared_ptr<gpu::Context> context_;
};

/// Pixels in a device's memory. Copies refer to the same pixels.
class DeviceImage {
public:
    /// Packed rows whose samples start out undefined.
    DeviceImage(const Device& device, const Shape& shape);
    /// Retains the caller's `cl_mem`, a buffer of the device's context. A `row_stride` of 0 means packed rows.
    [[nodiscard]] static DeviceImage wrap(const Device& device, _cl_mem* memory, const Shape& shape,
                                          std::size_t row_stride = 0);
    /// The same for the caller's memory on a CUDA device, which the caller keeps until the work on it is complete.
    [[nodiscard]] static DeviceImage wrap_cuda(const Device& device, void* pointer, const Shape& shape,
                                               std::size_t row_stride = 0);

    [[nodiscard]] const Shape& shape() const { return shape_; }
    /// Both return when the copy is complete.
    void upload(ConstImageView from);
    void download(ImageView to) const;

private:
    friend struct gpu::Access;
    DeviceImage(Device device, std::shared_ptr<gpu::Memory> memory, const Shape& shape, std::size_t row_stride)
        : device_(std::move(device)), memory_(std::move(memory)), shape_(shape), row_stride_(row_stride) {}

    Device device_;
    std::shared_ptr<gpu::Memory> memory_;
    Shape shape_;
    std::size_t row_stride_;
};

}  // namespace halation

#include "halation/device.h"

#include <fmt/format.h>

#include "core/limits.h"
#include "core/views.h"
#include "cuda/driver.h"
#include "filters/flags.h"
#include "opencl/driver.h"

namespace halation {
namespace {

using gpu::Access;

/// Runs one copy on the first queue and waits for it.
void copy_now(gpu::Context& context, const std::function<void(gpu::Queue&)>& copy) {
    const std::scoped_lock lock(context.mutex);
    gpu::Queue& queue = *context.queues().front();
    try {
        Report unused;
        copy(queue);
        queue.finish(unused);
    } catch (...) {
        queue.abandon();
        throw;
    }
}

template <typename Context, typename Handle>
Device opened_once(Handle device) {
    static std::mutex mutex;
    // Never destroyed: some drivers crash when they are called from an exit handler.
    static auto* const opened = new std::map<Handle, std::shared_ptr<Context>>;
    const std::scoped_lock lock(mutex);
    std::shared_ptr<Context>& context = (*opened)[device];
    if (!context) {
        context = std::make_shared<Context>(device, nullptr);
    }
    return Access::device_for(context);
}

/// For rows that lie `stride` bytes apart.
template <typename Context, typename Handle>
gpu::OwnedBuffer wrapped(const Device& device, Handle memory, const Shape& shape, std::size_t stride) {
    check_shape(shape);
    const auto* context = dynamic_cast<const Context*>(Access::context(device).get());
    require(context != nullptr, "DeviceImage::wrap is for an OpenCL device, and wrap_cuda for a CUDA device");
    const std::string use = fmt::format("{} with a row stride of {}", describe(shape), stride);
    require(
        stride >= shape.row_bytes() && stride % sample_bytes(shape.type) == 0 && stride <= SIZE_MAX / max_image_side,
        "a buffer cannot hold " + use);
    return context->wrap(memory, stride * (shape.height - 1) + shape.row_bytes(), use);
}

}  // namespace

std::vector<DeviceInfo> Device::list() {
    return opencl::list_devices();
}

std::vector<DeviceInfo> Device::list_cuda() {
    return cuda::list_devices();
}

Device Device::open(std::string_view selector) {
    return opened_once<opencl::Context>(opencl::find_device(selector));
}

Device Device::open_cuda(std::string_view selector) {
    return opened_once<cuda::Context>(cuda::find_device(selector));
}

Device Device::wrap(_cl_command_queue* queue) {
    require(queue != nullptr, "the OpenCL queue to wrap is null");
    return Device(std::make_shared<opencl::Context>(queue));
}

Device Device::wrap_cuda(CUstream_st* stream) {
    return Device(std::make_shared<cuda::Context>(stream));
}

const DeviceInfo& Device::info() const {
    return context_->info();
}

Image Device::pinned_image(const Shape& shape) const {
    check_shape(shape);
    const std::scoped_lock lock(context_->mutex);
    return {shape, context_->pin(bytes_of(shape))};
}

DeviceImage::DeviceImage(const Device& device, const Shape& shape)
    : DeviceImage(device, nullptr, shape, shape.row_bytes()) {
    check_shape(shape);
    gpu::Context& context = *Access::context(device);
    const std::scoped_lock lock(context.mutex);
    memory_ = context.create_buffer(bytes_of(shape));
}

DeviceImage DeviceImage::wrap(const Device& device, _cl_mem* memory, const Shape& shape, std::size_t row_stride) {
    const std::size_t stride = row_stride != 0 ? row_stride : shape.row_bytes();
    return {device, wrapped<opencl::Context>(device, memory, shape, stride), shape, stride};
}

DeviceImage DeviceImage::wrap_cuda(const Device& device, void* pointer, const Shape& shape, std::size_t row_stride) {
    const std::size_t stride = row_stride != 0 ? row_stride : shape.row_bytes();
    gpu::OwnedBuffer memory = wrapped<cuda::Context>(device, pointer, shape, stride);
    require(reinterpret_cast<std::uintptr_t>(pointer) % sample_bytes(shape.type) == 0,
            "the pointer to wrap must be a multiple of the sample's size");
    return {device, std::move(memory), shape, stride};
}

void DeviceImage::upload(ConstImageView from) {
    check_view(from, shape_, "image to upload");
    copy_now(*Access::context(device_), [&](gpu::Queue& queue) { queue.upload(from, memory_.get(), row_stride_); });
}

void DeviceImage::download(ImageView to) const {
    check_view(to, shape_, "image to download into");
    copy_now(*Access::context(device_), [&](gpu::Queue& queue) { queue.download(memory_.get(), row_stride_, to); });
}

}  // namespace halation

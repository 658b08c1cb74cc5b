#include "halation/device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "core/limits.h"
#include "core/views.h"
#include "halation/error.h"
#include "opencl/queue.h"

namespace halation {
namespace opencl {
namespace {

std::vector<cl_platform_id> find_platforms() {
    cl_uint count = 0;
    if (loaded_api() == nullptr || cl().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
        return {};
    }
    std::vector<cl_platform_id> platforms(count);
    check(cl().clGetPlatformIDs(count, platforms.data(), nullptr), "listing platforms");
    return platforms;
}

std::vector<cl_device_id> find_all_devices() {
    std::vector<cl_device_id> devices;
    for (cl_platform_id platform : find_platforms()) {
        cl_uint count = 0;
        if (cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_SUCCESS && count > 0) {
            devices.resize(devices.size() + count);
            check(cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, &devices[devices.size() - count], nullptr),
                  "listing devices");
        }
    }
    return devices;
}

/// Once, since some drivers' start-up is not safe from several threads.
const std::vector<cl_device_id>& all_devices() {
    static const std::vector<cl_device_id> devices = find_all_devices();
    return devices;
}

bool contains(std::string_view text, std::string_view part) {
    return strcasestr(std::string(text).c_str(), std::string(part).c_str()) != nullptr;
}

/// Runs one copy on the first queue and waits for it.
void copy_now(Context& context, const std::function<void(Queue&)>& copy) {
    const std::scoped_lock lock(context.mutex);
    Queue& queue = *context.queues().front();
    try {
        Report unused;
        copy(queue);
        queue.finish(unused);
    } catch (...) {
        queue.abandon();
        throw;
    }
}

}  // namespace

DeviceInfo info_of(cl_device_id device) {
    const auto ask = cl().clGetDeviceInfo;
    return {query<std::string>(ask, device, CL_DEVICE_NAME),
            query<std::string>(cl().clGetPlatformInfo, query<cl_platform_id>(ask, device, CL_DEVICE_PLATFORM),
                               CL_PLATFORM_NAME),
            query<std::string>(ask, device, CL_DRIVER_VERSION),
            (query<cl_device_type>(ask, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
            query<cl_ulong>(ask, device, CL_DEVICE_GLOBAL_MEM_SIZE)};
}

std::string why_no_device() {
    std::vector<std::string> names;
    for (cl_platform_id platform : find_platforms()) {
        names.push_back(query<std::string>(cl().clGetPlatformInfo, platform, CL_PLATFORM_NAME));
    }
    if (names.empty()) {
        return "install a GPU driver or PoCL (pocl-opencl-icd)";
    }
    const bool has_rusticl =
        std::ranges::any_of(names, [](const std::string& name) { return contains(name, "rusticl"); });
    return fmt::format("the installed drivers ({}) list none; {}", fmt::join(names, ", "),
                       has_rusticl ? "Rusticl needs RUSTICL_ENABLE set to radeonsi, iris, nouveau or llvmpipe"
                                   : "check that you may open the GPU's files in /dev");
}

cl_device_id find_device(std::string_view selector) {
    const std::vector<DeviceInfo> devices = Device::list();
    if (devices.empty()) {
        throw Error(Error::Kind::device,
                    fmt::format("no OpenCL device was found; {}, or use a CPU backend", why_no_device()));
    }
    const bool is_index =
        !selector.empty() && selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string_view::npos;
    std::optional<std::size_t> best;
    for (std::size_t index = 0; index < devices.size(); ++index) {
        const DeviceInfo& device = devices[index];
        const bool matches =
            is_index ? selector == std::to_string(index)
                     : selector.empty() || contains(device.name, selector) || contains(device.platform, selector);
        if (matches && (!best || (device.is_gpu && !devices[*best].is_gpu))) {
            best = index;
        }
    }
    if (!best) {
        throw Error(
            Error::Kind::device,
            fmt::format("--device {}: there is no such OpenCL device; `halation devices` lists them", selector));
    }
    return all_devices()[*best];
}

}  // namespace opencl

using opencl::Access;

std::vector<DeviceInfo> Device::list() {
    std::vector<DeviceInfo> infos;
    if (!opencl::is_lost_to_fork()) {
        std::ranges::transform(opencl::all_devices(), std::back_inserter(infos), opencl::info_of);
    }
    return infos;
}

Device Device::open(std::string_view selector) {
    static std::mutex mutex;
    // Never destroyed: some drivers crash when they are called from an exit handler.
    static auto* const opened = new std::map<cl_device_id, std::shared_ptr<opencl::Context>>;
    cl_device_id device = opencl::find_device(selector);
    const std::scoped_lock lock(mutex);
    std::shared_ptr<opencl::Context>& context = (*opened)[device];
    if (!context) {
        context = std::make_shared<opencl::Context>(device, nullptr);
    }
    return Device(context);
}

Device Device::wrap(_cl_command_queue* queue) {
    if (queue == nullptr) {
        throw Error(Error::Kind::usage, "the OpenCL queue to wrap is null");
    }
    return Device(std::make_shared<opencl::Context>(queue));
}

const DeviceInfo& Device::info() const {
    return context_->info();
}

Image Device::pinned_image(const Shape& shape) const {
    check_shape(shape);
    const std::scoped_lock lock(context_->mutex);
    const std::shared_ptr<opencl::PinnedMemory> memory = context_->pin(shape.row_bytes() * shape.height);
    return {shape, std::shared_ptr<void>(memory, memory->bytes().data())};
}

DeviceImage::DeviceImage(const Device& device, const Shape& shape)
    : DeviceImage(device, nullptr, shape, shape.row_bytes()) {
    check_shape(shape);
    opencl::Context& context = *Access::context(device);
    const std::scoped_lock lock(context.mutex);
    memory_ = context.create_buffer(shape.row_bytes() * shape.height);
}

DeviceImage DeviceImage::wrap(const Device& device, _cl_mem* memory, const Shape& shape, std::size_t row_stride) {
    using opencl::cl;
    check_shape(shape);
    const std::size_t stride = row_stride != 0 ? row_stride : shape.row_bytes();
    if (memory == nullptr || opencl::query<cl_context>(cl().clGetMemObjectInfo, memory, CL_MEM_CONTEXT) !=
                                 Access::context(device)->handle()) {
        throw Error(Error::Kind::usage,
                    "the OpenCL buffer to wrap must belong to the device's context; see Device::wrap");
    }
    const auto size = opencl::query<std::size_t>(cl().clGetMemObjectInfo, memory, CL_MEM_SIZE);
    if (stride < shape.row_bytes() || stride % sample_bytes(shape.type) != 0 || stride > size ||
        stride * (shape.height - 1) + shape.row_bytes() > size) {
        throw Error(Error::Kind::usage,
                    fmt::format("an OpenCL buffer of {} bytes with a row stride of {} cannot hold {}", size, stride,
                                describe(shape)));
    }
    cl().clRetainMemObject(memory);
    return {device, opencl::Owned<cl_mem>(memory), shape, stride};
}

void DeviceImage::upload(ConstImageView from) {
    check_view(from, shape_, "image to upload");
    opencl::copy_now(*Access::context(device_),
                     [&](opencl::Queue& queue) { queue.upload(from, memory_.get(), row_stride_); });
}

void DeviceImage::download(ImageView to) const {
    check_view(to, shape_, "image to download into");
    opencl::copy_now(*Access::context(device_),
                     [&](opencl::Queue& queue) { queue.download(memory_.get(), row_stride_, to); });
}

}  // namespace halation

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/words.h"
#include "halation/error.h"
#include "opencl/driver.h"

namespace halation::opencl {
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

std::vector<DeviceInfo> list_devices() {
    std::vector<DeviceInfo> infos;
    if (!is_lost_to_fork()) {
        std::ranges::transform(all_devices(), std::back_inserter(infos), info_of);
    }
    return infos;
}

std::string why_no_device() {
    std::vector<std::string> names;
    for (cl_platform_id platform : find_platforms()) {
        names.push_back(query<std::string>(cl().clGetPlatformInfo, platform, CL_PLATFORM_NAME));
    }
    if (names.empty()) {
        return "install a GPU driver or PoCL (pocl-opencl-icd)";
    }
    const bool has_rusticl = std::ranges::any_of(
        names, [](const std::string& name) { return lower_case(name).find("rusticl") != std::string::npos; });
    return fmt::format("the installed drivers ({}) list none; {}", fmt::join(names, ", "),
                       has_rusticl ? "Rusticl needs RUSTICL_ENABLE set to radeonsi, iris, nouveau or llvmpipe"
                                   : "check that you may open the GPU's files in /dev");
}

cl_device_id find_device(std::string_view selector) {
    const std::vector<DeviceInfo> devices = list_devices();
    if (devices.empty()) {
        throw Error(Error::Kind::device,
                    fmt::format("no OpenCL device was found; {}, or use a CPU backend", why_no_device()));
    }
    return all_devices()[gpu::chosen_among(devices, selector, "OpenCL")];
}

}  // namespace halation::opencl

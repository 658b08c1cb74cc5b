#include <fmt/core.h>

#include "commands.h"
#include "core/names.h"
#include "core/threads.h"
#include "cuda/driver.h"
#include "json.h"
#include "opencl/driver.h"

namespace halation {
namespace {

/// Also adds a line for each to `text`.
Json listed(const std::vector<DeviceInfo>& devices, std::string& text) {
    Json json = Json::array();
    for (std::size_t index = 0; index < devices.size(); ++index) {
        const DeviceInfo& device = devices[index];
        const bool is_default = index == gpu::chosen_among(devices, "", "");
        json.push_back({{"index", index},
                        {"name", device.name},
                        {"platform", device.platform},
                        {"driver_version", device.driver_version},
                        {"gpu", device.is_gpu},
                        {"memory_bytes", device.memory_bytes},
                        {"default", is_default}});
        text += fmt::format("  {}: {} ({}, {}, {} MiB){}\n", index, device.name, device.is_gpu ? "GPU" : "not a GPU",
                            device.platform, device.memory_bytes >> 20U, is_default ? ", the default" : "");
    }
    return json;
}

}  // namespace

int run_devices(const CommandLine& line) {
    Json json = {{"backends", Json::array()}, {"threads", usable_processors()}};
    std::string text = "Backends:\n";
    const Backend automatic = Pipeline("blur --box 3").plan({1, 1}).backend();
    for (const Backend backend : {Backend::cpu, Backend::avx2, Backend::avx512, Backend::opencl, Backend::cuda}) {
        json["backends"].push_back(
            {{"name", name_of(backend)}, {"available", is_available(backend)}, {"auto", backend == automatic}});
        text +=
            fmt::format("  {:<8}{}{}\n", name_of(backend), is_available(backend) ? "available" : "not available",
                        backend == automatic ? fmt::format(", chosen by auto; {} threads", usable_processors()) : "");
    }
    const std::vector<DeviceInfo> devices = Device::list(), cards = Device::list_cuda();
    text += devices.empty() ? fmt::format("No OpenCL devices: {}.\n", opencl::why_no_device()) : "OpenCL devices:\n";
    json["opencl_devices"] = listed(devices, text);
    text += cards.empty() ? "" : "CUDA devices:\n";
    json["cuda_devices"] = listed(cards, text);
    text += is_available(Backend::cuda) ? "" : fmt::format("No CUDA: {}.\n", cuda::why_unavailable());
    fmt::print("{}", line.has("--json") ? text_of(json) : text);
    return 0;
}

}  // namespace halation

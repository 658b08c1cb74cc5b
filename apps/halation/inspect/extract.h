#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace halation::inspect {

/// One of the GPU interfaces that Halide writes code for.
struct Api {
    std::string_view name;  ///< As in Halide's targets.
    std::string_view language;
    std::string_view extension;

    bool operator==(const Api&) const = default;
};

inline constexpr Api opencl_api = {"opencl", "OpenCL C", ".cl"};
inline constexpr Api cuda_api = {"cuda", "CUDA PTX", ".ptx"};
inline constexpr Api metal_api = {"metal", "Metal source", ".metal"};
inline constexpr Api direct3d_api = {"d3d12compute", "Direct3D 12 HLSL", ".hlsl"};
inline constexpr Api webgpu_api = {"webgpu", "WebGPU WGSL", ".wgsl"};
inline constexpr Api vulkan_api = {"vulkan", "Vulkan SPIR-V", ".spv"};
inline constexpr std::array apis = {opencl_api, cuda_api, metal_api, direct3d_api, webgpu_api, vulkan_api};

struct ProgramSource {
    std::string name;
    std::string source;  ///< Text, but for Vulkan, where it is one kernel's binary module.
    Api api = opencl_api;
};

/// The GPU programs in the bytes of a binary from any version of Halide, of an `HL_DEBUG_CODEGEN` log, or of a source
/// file, in the order of `apis`. Throws an error that says why there may be none.
[[nodiscard]] std::vector<ProgramSource> extract_programs(std::string_view bytes, std::string_view file_name);

}  // namespace halation::inspect

#pragma once

#include <string>
#include <string_view>
#include <vector>

/// From OpenCL C to PTX, by NVRTC, which is loaded on first use. None of this needs a card.
namespace halation::cuda {

/// Folders of Python packages, among which NVRTC may be too.
void look_for_compiler_in(const std::vector<std::string>& site_folders);
/// The cause and the remedy, or "" if NVRTC has been found.
[[nodiscard]] std::string why_no_compiler();

struct Target {
    /// The compute capability, such as 90.
    int capability = 90;
    /// The driver's version of CUDA, such as 13000.
    int driver_version = 0;
    /// The kernels take a `Batch` as one more argument.
    bool is_for_batch = false;
};

/// The options of OpenCL's compiler for the same card, whose macros NVRTC gets too.
[[nodiscard]] std::string build_options(int capability);

/// Goes through the cache on disk. Throws, with the whole log, when the source does not build.
[[nodiscard]] std::string ptx_of(const std::string& name, std::string_view source, const Target& target);

}  // namespace halation::cuda

#include "inspect/extract.h"

#include <algorithm>
#include <filesystem>

#include "core/words.h"
#include "inspect/signatures.h"

namespace halation::inspect {
namespace {

constexpr auto npos = std::string_view::npos;
/// Halide stores each program as one C string that starts so.
constexpr std::string_view marker = "/*OpenCL C";

std::string why_none(std::string_view bytes, bool is_text) {
    if (bytes.find(stub_kernel) != npos) {
        return "it has only Halide's empty _at_least_one_kernel, so nothing is scheduled on the GPU; call gpu_tile() "
               "on a Func";
    }
    if (!is_text && bytes.find("halide_opencl_") != npos) {
        return "it has Halide's opencl runtime, but no Func has a GPU schedule; call gpu_tile() on one";
    }
    const bool is_from_halide = !is_text && bytes.find("halide_") != npos;
    return fmt::format(
        "{}a pipeline has kernels only with opencl in its target (such as target=host-opencl) and a GPU "
        "schedule (gpu_tile() on a Func)",
        is_from_halide ? "" : "it does not seem to come from Halide, and ");
}

}  // namespace

std::vector<ProgramSource> extract_programs(std::string_view bytes, std::string_view file_name) {
    const bool is_text = bytes.find('\0') == npos;
    std::vector<ProgramSource> programs;
    // Text may hold several programs too, as `inspect` prints them.
    for (std::size_t start = is_text ? 0 : bytes.find(marker); start < bytes.size();) {
        const std::size_t next =
            bytes.find(marker, (is_text ? std::min(bytes.find(marker, start), bytes.size()) : start) + 1);
        const std::string source(bytes.substr(start, std::min(next, bytes.find('\0', start)) - start));
        if (!kernel_signatures(source).empty() && std::ranges::count(programs, source, &ProgramSource::source) == 0) {
            programs.push_back({std::filesystem::path(file_name).stem(), source});
        }
        start = next;
    }
    if (programs.empty()) {
        throw Error(Error::Kind::data, fmt::format("{}: no OpenCL kernel: {}", file_name, why_none(bytes, is_text)));
    }
    for (std::size_t index = 0; programs.size() > 1 && index < programs.size(); ++index) {
        programs[index].name += fmt::format("_{}", index + 1);
    }
    return programs;
}

}  // namespace halation::inspect

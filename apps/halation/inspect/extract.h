#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halation::inspect {

struct ProgramSource {
    std::string name;
    std::string source;
};

/// The OpenCL programs in the bytes of a binary from any version of Halide, or in a source file.
/// Throws an error that says why there may be none.
[[nodiscard]] std::vector<ProgramSource> extract_programs(std::string_view bytes, std::string_view file_name);

}  // namespace halation::inspect

#pragma once

#include <string>
#include <string_view>

namespace halation::inspect {

/// Rewrites OpenCL C from Halide for people. Kernels keep their names, arguments and results.
/// Any text is accepted: what the rewriter does not understand comes back as it was.
[[nodiscard]] std::string readable_source(std::string_view source);

}  // namespace halation::inspect

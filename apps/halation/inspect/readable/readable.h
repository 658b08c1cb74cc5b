#pragma once

#include <string>
#include <string_view>

#include "inspect/signatures.h"

namespace halation::inspect {

/// Rewrites OpenCL C from Halide for people. Kernels keep their names, arguments and results.
/// Any text is accepted: what the rewriter does not understand comes back as it was.
[[nodiscard]] std::string readable_source(std::string_view source);

/// What a kernel's argument is for, as far as its type and Halide's way of naming tell.
[[nodiscard]] std::string purpose_of(const Parameter& parameter);

}  // namespace halation::inspect

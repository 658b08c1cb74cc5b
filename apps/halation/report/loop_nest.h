#pragma once

#include <string>
#include <string_view>

namespace halation::report {

/// An outline of each kernel in OpenCL C from Halide: its GPU loops, and inside them the Funcs that it produces, its
/// arrays, loops and barriers, indented by what holds what. Empty for source that is not Halide's.
[[nodiscard]] std::string loop_nest_of(std::string_view source);

}  // namespace halation::report

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace halation::opencl {

/// The same program for a device without `cl_khr_fp64`. Its doubles become their bits, and what is done with them
/// becomes calls of `soft_doubles.cl`. Nothing where it takes a root, a logarithm or the like of a double.
[[nodiscard]] std::optional<std::string> with_soft_doubles(std::string_view source);

}  // namespace halation::opencl

#pragma once

#include <vector>

#include "inspect/tokens.h"

namespace halation::inspect {

/// Shortens the names that a kernel's lines declare, where the shorter name is free.
void shorten_names(std::vector<Tokens>& lines, const std::vector<std::string>& parameters);

/// The Func in the name that Halide gave a kernel, or nothing.
[[nodiscard]] std::string func_of_kernel(std::string_view name);
/// Such as "Computes the Func 'blur'.", from the name that Halide gave a kernel.
[[nodiscard]] std::string describe_kernel(std::string_view name);

}  // namespace halation::inspect

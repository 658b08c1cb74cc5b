#pragma once

#include <string>

#include "halation/image.h"
#include "steps/formula.h"

/// How a printed kernel spells types, numbers and operations. `real` is the type that it computes in.
namespace halation {

[[nodiscard]] std::string_view c_name_of(SampleType type);
[[nodiscard]] std::string literal_of(double value, bool is_f64);
/// With {0}, {1} and {2} for the arguments.
[[nodiscard]] std::string_view pattern_of(Op op, bool is_f64);
/// The definitions of those of our functions that this code calls.
[[nodiscard]] std::string functions_for(std::string_view code);

}  // namespace halation

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halation::inspect {

/// The numbers in these bytes, for an OpenCL type such as "int", "float4" or "uchar*". Floats have the fewest digits
/// that give their bits back. For any other type it is one word: the bytes in hexadecimal, in the order of memory.
[[nodiscard]] std::vector<std::string> numbers_in(std::string_view bytes, std::string_view type);

}  // namespace halation::inspect

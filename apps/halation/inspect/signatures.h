#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halation::inspect {

/// Halide adds this empty kernel to every program, since some drivers refuse a program without any.
inline constexpr std::string_view stub_kernel = "_at_least_one_kernel";
/// Halide writes each buffer's address space as a macro whose name starts so.
inline constexpr std::string_view address_space_macro = "__address_space_";

struct Parameter {
    std::string name;
    std::string type;           ///< Such as "int" or "uchar*".
    std::string address_space;  ///< "__private" for a scalar.
    bool is_const = false;
};

struct KernelSignature {
    std::string name;
    std::vector<Parameter> parameters;
};

/// Read from the text, so no device is needed. The stub is left out.
[[nodiscard]] std::vector<KernelSignature> kernel_signatures(std::string_view source);

/// The numbers in an argument's bytes, for a parameter's type such as "int", "float4" or "uchar*". Floats have the
/// fewest digits that give their bits back. Any other type gives one word: the bytes in hexadecimal, in memory order.
[[nodiscard]] std::vector<std::string> numbers_in(std::string_view bytes, std::string_view type);

}  // namespace halation::inspect

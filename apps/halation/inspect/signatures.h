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

}  // namespace halation::inspect

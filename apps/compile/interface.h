#pragma once

#include <string>
#include <vector>

#include "compile/pieces.h"
#include "compile/targets.h"

/// The C functions of a compiled filter, and their arguments.
namespace halation::compile {

/// A program's names get prefixes in C, so that none is a keyword, a macro or another argument's.
struct CImage {
    /// In the plan of the first piece.
    int value = 0;
    std::string pointer, stride;
    /// Of an input that may have any size, and else empty.
    std::string width = {}, height = {};
    /// Of an output, and else empty.
    std::string size_function = {};

    [[nodiscard]] bool is_output() const { return !size_function.empty(); }
};

struct CFunction {
    std::string result, name, parameters;
    /// For the header, where it does not go with the one before.
    std::string comment;
    std::string body;
};

struct Interface {
    /// Throws unless a C or C++ program can have functions of this name.
    Interface(std::string own_name, const CodeRequest& wanted, System own_system, const std::string& backend_list);

    [[nodiscard]] const Plan& plan() const { return pieces.front().planned.plan; }
    [[nodiscard]] bool has(Backend backend) const { return std::ranges::count(backends, backend) != 0; }
    [[nodiscard]] bool has_cpu() const { return backends != std::vector{Backend::opencl}; }
    /// Their bodies use the constant `halation_filter`.
    [[nodiscard]] std::vector<CFunction> functions() const;

    std::string name;
    System system;
    std::vector<Backend> backends;
    Recipe recipe;
    PlanRequest request;
    std::vector<Piece> pieces;
    /// The inputs, and then the outputs.
    std::vector<CImage> images;
    /// Those that are arguments.
    std::vector<program::Param> params;
    /// The kernels of a CPU need more memory for a further input of a greater size.
    bool memory_follows_inputs = false;
};

[[nodiscard]] std::string_view c_type_of(SampleType type);
[[nodiscard]] std::string entry_point(const std::string& name, Backend backend);

}  // namespace halation::compile

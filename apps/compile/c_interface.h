#pragma once

#include <string>
#include <vector>

#include "steps/plan.h"

/// The plain C around a compiled chain's pipelines.
namespace halation::compile {

struct Interface {
    std::string name;
    /// The chain or the program.
    std::string text;
    const Plan& plan;
    std::vector<Backend> backends;
    /// The names of the images beside `in`, and of the params that are arguments.
    std::vector<std::string> further = {};
    std::vector<std::string> params = {};
};

/// Throws unless a C or C++ program can have a function of this name.
void check_name(const std::string& name);

[[nodiscard]] std::string entry_point(const std::string& name, Backend backend);
[[nodiscard]] std::string hysteresis_function(const std::string& name);

[[nodiscard]] std::string header_text(const Interface& interface);
/// One file that includes only the C library's headers.
[[nodiscard]] std::string source_text(const Interface& interface);

}  // namespace halation::compile

#pragma once

#include <map>
#include <string>
#include <vector>

#include "steps/sizes.h"

/// The plain C around a compiled chain's kernels.
namespace halation::compile {

struct Interface {
    std::string name;
    /// The chain or the program.
    std::string text;
    const Plan& plan;
    const SizeRules& sizes;
    std::vector<Backend> backends;
    /// The names of the images beside `in`, of the params that are arguments, and of a program's outputs.
    std::vector<std::string> further = {};
    std::vector<std::string> params = {};
    std::vector<std::string> outputs = {};
    /// The least and the greatest value of a param that has a range, by its place in `params`.
    std::map<std::size_t, std::pair<double, double>> ranges = {};
};

/// Throws unless a C or C++ program can have a function of this name.
void check_name(const std::string& name);

[[nodiscard]] std::string entry_point(const std::string& name, Backend backend);
/// What the source calls the table for an instruction set.
[[nodiscard]] std::string filter_name(int instruction_set);

[[nodiscard]] std::string header_text(const Interface& interface);
/// One file that has the driver, and includes only the C library's headers. `tables` has the source of each, by its
/// instruction set.
[[nodiscard]] std::string source_text(const Interface& interface, const std::map<int, std::string>& tables);

}  // namespace halation::compile

#pragma once

#include <string>
#include <vector>

#include "compile/request.h"
#include "steps/plan.h"

/// The plain C around a compiled chain's pipelines.
namespace halation::compile {

/// Throws unless a C or C++ program can have a function of this name.
void check_name(const std::string& name);

[[nodiscard]] std::string entry_point(const std::string& name, Backend backend);
[[nodiscard]] std::string hysteresis_function(const std::string& name);

[[nodiscard]] std::string header_text(const Request& request, const Plan& plan, const std::vector<Backend>& backends);
/// One file that includes only the C library's headers.
[[nodiscard]] std::string source_text(const Request& request, const Plan& plan, const std::vector<Backend>& backends);

}  // namespace halation::compile

#pragma once

#include "inspect/readable/naming.h"

namespace halation::inspect {

inline constexpr std::size_t line_width = 120;

/// From the opening brace to the closing one, in lines that fit. `names` has those of the parameters.
[[nodiscard]] std::string print_body(const Block& body, Names& names);

/// Whole lines, broken at spaces. The first starts with `first` and the others with `further`.
[[nodiscard]] std::string wrapped(std::string_view text, const std::string& first, const std::string& further);

}  // namespace halation::inspect

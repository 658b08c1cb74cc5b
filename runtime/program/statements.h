#pragma once

#include <array>

#include "program/program.h"

namespace halation::program {

inline constexpr auto statement_words =
    std::to_array<std::string_view>({"param", "input", "output", "border", "interpolate", "def", "for", "version"});

/// Whether the next word is the name that a statement defines. Any name may be, a statement's word too.
[[nodiscard]] bool starts_definition(const Scanner& scanner);

/// Fills in a program from its text, as `parse` describes.
void read_statements(Program& program, const std::map<std::string, double>& values);

}  // namespace halation::program

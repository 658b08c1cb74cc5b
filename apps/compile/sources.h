#pragma once

#include <map>
#include <string>
#include <vector>

#include "compile/interface.h"
#include "compile/table_source.h"

namespace halation::compile {

/// What the names of this version's driver start with.
[[nodiscard]] std::string driver_prefix();

/// The C files of a library by their names: the filter's own, and those of the driver that it needs. Each includes only
/// the C library's headers. `tables` has the pieces for each instruction set, and `kernels` all that they call.
[[nodiscard]] std::map<std::string, std::string> c_sources(const Interface& interface,
                                                           const std::map<int, std::vector<PieceSource>>& tables,
                                                           const std::vector<std::string>& kernels);

/// What the tables call the size rules of a piece.
[[nodiscard]] std::string rules_name(std::size_t piece);

}  // namespace halation::compile

#pragma once

#include <string>

#include "compile/pieces.h"

namespace halation::compile {

/// What a pixel of an output reads of an input, away from the edges and for any params. Empty if nothing.
[[nodiscard]] std::string reach_in_words(const std::vector<Piece>& pieces, std::size_t output, int input);

}  // namespace halation::compile

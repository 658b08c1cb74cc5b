#pragma once

#include <map>
#include <string>

#include "inspect/tokens.h"

/// What the rewriter needs to know about C expressions. Each function gives the cautious answer when in doubt.
namespace halation::inspect {

/// Declared types by name. That of an array or pointer is its element's, with "*" after it.
using Types = std::map<std::string, std::string>;

/// The type of an expression of at most one operation, as Halide writes them. Empty if it is not known.
[[nodiscard]] std::string type_of(std::span<const Token> expression, const Types& types);

/// It writes nothing and calls only functions that are known to have no effect.
[[nodiscard]] bool has_no_effects(std::span<const Token> expression);
[[nodiscard]] bool reads_memory(std::span<const Token> expression);

/// Puts `expression` in place of the name at `at`, in brackets unless it plainly needs none.
void substitute(Tokens& statement, std::size_t at, Tokens expression);

}  // namespace halation::inspect

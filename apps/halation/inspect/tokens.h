#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace halation::inspect {

struct Token {
    enum class Kind { name, number, symbol, comment } kind;
    std::string text;
    std::string space_before = {};

    bool operator==(std::string_view other) const { return text == other; }
};
using Tokens = std::vector<Token>;

/// Of OpenCL C. Any text is accepted, and `joined` gives it back but for trailing space.
[[nodiscard]] Tokens tokenize(std::string_view text);
[[nodiscard]] std::string joined(std::span<const Token> tokens);

/// Whether it is one of OpenCL C's scalar or vector types.
[[nodiscard]] bool is_type_name(std::string_view name);
/// The index of the bracket that closes the one at `open`, or the number of tokens.
[[nodiscard]] std::size_t closing_bracket(std::span<const Token> tokens, std::size_t open);

}  // namespace halation::inspect

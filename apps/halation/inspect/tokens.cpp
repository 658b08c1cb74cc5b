#include "inspect/tokens.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/words.h"

namespace halation::inspect {
namespace {

bool is_name_part(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

Token first_token(std::string_view text) {
    const auto take = [&](Token::Kind kind, std::size_t length) {
        return Token{kind, std::string(text.substr(0, length))};
    };
    if (text.starts_with("//")) {
        return take(Token::Kind::comment, text.find('\n'));
    }
    if (text.starts_with("/*")) {
        return take(Token::Kind::comment, std::min(text.find("*/", 2), text.size()) + 2);
    }
    const bool is_number = is_digit(text[0]) || (text.size() > 1 && text[0] == '.' && is_digit(text[1]));
    std::size_t length = 1;
    if (is_number || is_name_part(text[0])) {
        const auto continues_number = [&](char c, char before) {
            return c == '.' ||
                   ((c == '+' || c == '-') && std::string_view("eEpP").find(before) != std::string_view::npos);
        };
        while (length < text.size() &&
               (is_name_part(text[length]) || (is_number && continues_number(text[length], text[length - 1])))) {
            ++length;
        }
        return take(is_number ? Token::Kind::number : Token::Kind::name, length);
    }
    if (text[0] == '"' || text[0] == '\'') {
        while (length < text.size() && text[length] != text[0] && text[length] != '\n') {
            length += text[length] == '\\' ? 2 : 1;
        }
        return take(Token::Kind::symbol, length + 1);
    }
    for (const std::string_view symbol : {"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
                                          "--",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "->"}) {
        if (text.starts_with(symbol)) {
            return take(Token::Kind::symbol, symbol.size());
        }
    }
    return take(Token::Kind::symbol, 1);
}

}  // namespace

Tokens tokenize(std::string_view text) {
    Tokens tokens;
    for (std::size_t start = 0; (start = text.find_first_not_of(" \t\r\n")) != std::string_view::npos;) {
        tokens.push_back(first_token(text.substr(start)));
        tokens.back().space_before = text.substr(0, start);
        text.remove_prefix(start + tokens.back().text.size());
    }
    return tokens;
}

std::string joined(std::span<const Token> tokens) {
    std::string text;
    for (const Token& token : tokens) {
        text.append(token.space_before).append(token.text);
    }
    return text;
}

bool is_type_name(std::string_view name) {
    constexpr auto scalars = std::to_array<std::string_view>(
        {"bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"});
    return std::ranges::count(scalars, name.substr(0, name.find_last_not_of("0123456789") + 1)) != 0;
}

std::size_t closing_bracket(std::span<const Token> tokens, std::size_t open) {
    int depth = 0;
    for (std::size_t at = open; at < tokens.size(); ++at) {
        depth += tokens[at] == "(" || tokens[at] == "[" || tokens[at] == "{"   ? 1
                 : tokens[at] == ")" || tokens[at] == "]" || tokens[at] == "}" ? -1
                                                                               : 0;
        if (depth == 0) {
            return at;
        }
    }
    return tokens.size();
}

}  // namespace halation::inspect

#include "inspect/readable/expressions.h"

#include <algorithm>
#include <set>

namespace halation::inspect {
namespace {

constexpr int primary = 100;
constexpr int unary = 50;

/// 0 for what is no binary operator.
int precedence_of(const Token& token) {
    static const std::map<std::string, int> levels = {
        {"*", 13}, {"/", 13},  {"%", 13}, {"+", 12},  {"-", 12}, {"<<", 11}, {">>", 11},
        {"<", 10}, {"<=", 10}, {">", 10}, {">=", 10}, {"==", 9}, {"!=", 9},  {"&", 8},
        {"^", 7},  {"|", 6},   {"&&", 5}, {"||", 4},  {"?", 3},  {":", 3},   {",", 1}};
    const auto found = levels.find(token.text);
    return found == levels.end() ? 0 : found->second;
}

bool is_cast(std::span<const Token> tokens, std::size_t open) {
    return open + 2 < tokens.size() && tokens[open] == "(" && is_type_name(tokens[open + 1].text) &&
           tokens[open + 2] == ")";
}

/// Whether the token before `at` ends an operand, which makes an operator at `at` a binary one.
bool follows_operand(std::span<const Token> tokens, std::size_t at) {
    if (at == 0 || (at >= 3 && is_cast(tokens, at - 3))) {
        return false;
    }
    return tokens[at - 1].kind != Token::Kind::symbol || tokens[at - 1] == ")" || tokens[at - 1] == "]";
}

int loosest_operator(std::span<const Token> tokens) {
    int loosest = primary;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (tokens[at] == "(" || tokens[at] == "[") {
            const std::size_t close = closing_bracket(tokens, at);
            // A bracket at the start with an operand after it is a cast.
            const bool casts = at == 0 && close + 1 < tokens.size() && tokens[close + 1] != "[" &&
                               (is_cast(tokens, 0) || precedence_of(tokens[close + 1]) == 0);
            loosest = std::min(loosest, casts ? unary : primary);
            at = close;
        } else if (tokens[at].kind == Token::Kind::symbol && tokens[at] != ".") {
            loosest = std::min(loosest, follows_operand(tokens, at) ? precedence_of(tokens[at]) : unary);
        }
    }
    return loosest;
}

std::string operand_type(std::span<const Token> tokens, const Types& types) {
    const std::span<const Token> magnitude = tokens.subspan(!tokens.empty() && tokens[0] == "-" ? 1 : 0);
    if (magnitude.size() == 1 && magnitude[0].kind == Token::Kind::number) {
        const std::string& text = magnitude[0].text;
        const bool is_int = text.size() <= 9 && text.find_first_not_of("0123456789") == std::string::npos;
        return is_int ? "int" : text.ends_with('f') && text.find_first_of("xX") == std::string::npos ? "float" : "";
    }
    return tokens.size() == 1 && types.contains(tokens[0].text) ? types.at(tokens[0].text) : "";
}

std::string promoted(const std::string& type) {
    return type == "bool" || type == "char" || type == "uchar" || type == "short" || type == "ushort" ? "int" : type;
}

std::string call_type(std::span<const Token> call, const Types& types) {
    const std::string& name = call[0].text;
    for (const std::string_view prefix : {"convert_", "as_"}) {
        if (name.starts_with(prefix)) {
            const std::string type = name.substr(prefix.size(), name.find('_', prefix.size()) - prefix.size());
            return is_type_name(type) ? type : "";
        }
    }
    const auto comma = static_cast<std::size_t>(std::ranges::find(call, ",", &Token::text) - call.begin());
    if ((name == "min" || name == "max") && comma + 1 < call.size()) {
        const std::string first = operand_type(call.subspan(2, comma - 2), types);
        return first == operand_type(call.subspan(comma + 1, call.size() - comma - 2), types) ? first : "";
    }
    return name == "float_from_bits" ? "float" : "";
}

}  // namespace

std::string type_of(std::span<const Token> expression, const Types& types) {
    const std::size_t size = expression.size();
    if (size <= 2) {
        return size == 2 && expression[0] == "!" && operand_type(expression.last(1), types) == "bool"
                   ? "bool"
                   : operand_type(expression, types);
    }
    const int loosest = loosest_operator(expression);
    if (loosest == unary) {
        return is_cast(expression, 0) ? expression[1].text : "";
    }
    if (loosest == primary && closing_bracket(expression, 1) == size - 1) {
        const std::string pointer = operand_type(expression.first(1), types);
        return expression[1] == "("     ? call_type(expression, types)
               : pointer.ends_with('*') ? pointer.substr(0, pointer.size() - 1)
                                        : "";
    }
    if (loosest == primary) {
        // ((__local float *)name)[index]
        const auto star =
            static_cast<std::size_t>(std::ranges::find(expression, "*", &Token::text) - expression.begin());
        const bool is_element = star >= 3 && star + 4 < size && expression[1] == "(" && expression[star + 3] == ")" &&
                                closing_bracket(expression, star + 4) == size - 1;
        return is_element && is_type_name(expression[star - 1].text) ? expression[star - 1].text : "";
    }
    const std::size_t middle = expression[0] == "-" ? 2 : 1;
    const std::string left = promoted(operand_type(expression.first(middle), types));
    const bool are_alike = left == promoted(operand_type(expression.subspan(middle + 1), types)) &&
                           is_type_name(left) && left.back() > '9';
    const bool compares = loosest == 10 || loosest == 9 || loosest == 5 || loosest == 4;
    return !are_alike ? "" : compares ? "bool" : left;
}

bool has_no_effects(std::span<const Token> expression) {
    static const std::set<std::string> pure = {
        "min",   "max",  "abs",  "abs_diff", "fabs",    "clamp",     "select",          "floor",        "ceil",
        "trunc", "rint", "sqrt", "sqrt_f32", "abs_f32", "floor_f32", "float_from_bits", "get_group_id", "get_local_id"};
    for (std::size_t at = 0; at < expression.size(); ++at) {
        const std::string& text = expression[at].text;
        const bool writes = text == "++" || text == "--" || text == ";" || text == "{" || text == "volatile" ||
                            (text.ends_with('=') && precedence_of(expression[at]) == 0);
        const bool is_call =
            expression[at].kind == Token::Kind::name && at + 1 < expression.size() && expression[at + 1] == "(";
        if (writes || (is_call && !pure.contains(text) && !text.starts_with("convert_") && !text.starts_with("as_") &&
                       !text.starts_with("vload"))) {
            return false;
        }
    }
    return true;
}

bool reads_memory(std::span<const Token> expression) {
    for (std::size_t at = 0; at < expression.size(); ++at) {
        if (expression[at] == "[" || expression[at] == "->" || expression[at].text.starts_with("vload") ||
            (expression[at] == "*" && !follows_operand(expression, at))) {
            return true;
        }
    }
    return false;
}

void substitute(Tokens& statement, std::size_t at, Tokens expression) {
    const int own = loosest_operator(expression);
    const Token& before = statement.at(at - 1);
    const Token& after = statement.at(at + 1);
    const bool opens = before == "(" || before == "[" || before == "," || before == "=";
    const bool closes = after == ")" || after == "]" || after == "," || after == ";";
    // Brackets stay around shifts, bit operations and comparisons, whose order few readers know by heart.
    // Compilers warn of a bare sum beside a shift.
    const bool is_beside_shift = before == "<<" || before == ">>" || after == "<<" || after == ">>";
    const bool is_arithmetic = own >= precedence_of({Token::Kind::symbol, is_beside_shift ? "*" : "+"});
    const bool fits_left = opens || (is_arithmetic && precedence_of(before) != 0 &&
                                     follows_operand(statement, at - 1) && own > precedence_of(before));
    const bool fits_right = closes || (is_arithmetic && precedence_of(after) != 0 && own >= precedence_of(after));
    const bool would_join = expression.front().kind == Token::Kind::symbol && before.kind == Token::Kind::symbol &&
                            !opens && statement[at].space_before.empty();
    if (own != primary && (own <= 1 || !fits_left || !fits_right || would_join)) {
        expression.front().space_before.clear();
        expression.insert(expression.begin(), {Token::Kind::symbol, "("});
        expression.push_back({Token::Kind::symbol, ")"});
    }
    expression.front().space_before = statement[at].space_before;
    statement.insert(statement.erase(statement.begin() + static_cast<std::ptrdiff_t>(at)), expression.begin(),
                     expression.end());
}

}  // namespace halation::inspect

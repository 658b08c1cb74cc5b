// Writes a kernel's list of arguments, with what is known of each.
#include "inspect/readable/arguments.h"

#include <regex>
#include <utility>

#include "core/words.h"

namespace halation::inspect {
namespace {

/// Up to so many formulas stand between the other arguments, if they are this short. More make a table.
constexpr int few_formulas = 2;
constexpr std::size_t short_remark = 44;
constexpr std::size_t remark_column = 48;

bool is_operator(const Token& token) {
    return token.kind == Token::Kind::symbol && precedence_of(token.text) != 0;
}

/// Halide brackets every operation. Those that start a sum, and those around the whole, say nothing.
Tokens without_idle_brackets(Tokens tokens) {
    for (std::size_t open = 0; open < tokens.size(); ++open) {
        const std::size_t close = tokens[open] == "(" ? closing_bracket(tokens, open) : tokens.size();
        if (close == tokens.size() || (open > 0 && tokens[open - 1].kind == Token::Kind::name)) {
            continue;
        }
        int inner = 100;
        for (std::size_t at = open + 1; at < close; ++at) {
            inner = tokens[at] == "let"       ? 0
                    : is_operator(tokens[at]) ? std::min(inner, precedence_of(tokens[at].text))
                                              : inner;
            at = tokens[at] == "(" ? closing_bracket(tokens, at) : at;
        }
        const int before = open > 0 ? (tokens[open - 1] == "!" ? 99 : precedence_of(tokens[open - 1].text)) : 0;
        if (inner > before && inner >= (close + 1 < tokens.size() ? precedence_of(tokens[close + 1].text) : 0)) {
            tokens[open + 1].space_before = tokens[open].space_before;
            tokens.erase(tokens.begin() + static_cast<std::ptrdiff_t>(close));
            tokens.erase(tokens.begin() + static_cast<std::ptrdiff_t>(open--));
        }
    }
    return tokens;
}

std::string remark_on(const Parameter& parameter, bool is_used, const KernelNotes& notes) {
    const auto formula = notes.formulas.find(parameter.name), value = notes.values.find(parameter.name);
    std::vector<std::string> parts;
    if (!is_used) {
        parts.emplace_back("not used");
    }
    if (formula != notes.formulas.end()) {
        parts.push_back(plain_formula(formula->second));
    } else if (is_used && is_hoisted(parameter.name)) {
        parts.push_back("worked out on the host, as " + parameter.name.substr(1));
    } else if (is_used && parameter.address_space == "__local") {
        parts.emplace_back("a work-group shares it, and the launch sets its size");
    }
    if (value != notes.values.end()) {
        parts.push_back(value->second);
    }
    // Nothing may end the comment, or carry it over the next line.
    return replaced(replaced(fmt::format("{}", fmt::join(parts, ": ")), "*/", "* /"), "\\", "/");
}

}  // namespace

std::string plain_formula(std::string formula) {
    // Such a cast only repeats the type of the name or number after it.
    for (const char* type :
         {"float16", "float32", "float64", "uint1", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int64"}) {
        formula = replaced(formula, fmt::format("({})", type), "");
    }
    Tokens tokens = without_idle_brackets(tokenize(formula));
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        std::string& text = tokens[at].text;
        while (tokens[at].kind == Token::Kind::number && text.ends_with("0f") && !text.ends_with(".0f") &&
               text.find('e') == std::string::npos) {
            text.erase(text.size() - 2, 1);
        }
        if ((text == "*" || text == "/") && at + 1 < tokens.size()) {
            tokens[at].space_before = tokens[at + 1].space_before = " ";
        }
    }
    return replaced(joined(tokens), "+ -", "- ");
}

std::string name_from_formula(const std::string& formula) {
    static const std::vector<std::pair<std::regex, std::string>> patterns = {
        {std::regex(R"((\w+)\.extent\.(\d) \+ \1\.min\.\2)"), "$1_end_$2"},
        {std::regex(R"((\w+)\.min\.1 \* \1\.stride\.1 \+ \1\.min\.0)"), "$1_origin"},
        {std::regex(R"(1\.0f / ([a-z]\w*))"), "inverse_$1"},
        {std::regex(R"(([a-z]\w*) \* (\d+))"), "$1_times_$2"},
        {std::regex(R"(([a-z]\w*) / (\d+))"), "$1_over_$2"}};
    const std::string plain = plain_formula(formula);
    for (const auto& [pattern, name] : patterns) {
        if (plain.size() <= short_remark * 2 && std::regex_match(plain, pattern)) {
            return std::regex_replace(plain, pattern, name);
        }
    }
    return "";
}

std::string argument_lines(std::span<const Argument> arguments, const KernelNotes& notes) {
    const auto is_explained = [&](const Argument& each) {
        return is_hoisted(each.parameter.name) || notes.formulas.contains(each.parameter.name);
    };
    const bool has_table = std::ranges::count_if(arguments, is_explained) > few_formulas;
    std::string text, line;
    const auto end_line = [&] { text += line.empty() ? "" : "   " + std::exchange(line, "") + "\n"; };
    for (const Argument& argument : arguments) {
        const std::string remark = remark_on(argument.parameter, argument.is_used, notes);
        const char* const end = &argument == &arguments.back() ? ")" : ",";
        const bool is_numbered =
            is_hoisted(argument.parameter.name) && !notes.formulas.contains(argument.parameter.name);
        if (remark.size() > short_remark || is_numbered || (has_table && is_explained(argument))) {
            end_line();
            text += wrapped(remark, fmt::format("    {:<{}} // ", argument.declaration + end, remark_column - 4),
                            std::string(remark_column, ' ') + " //     ");
            continue;
        }
        const std::string item =
            fmt::format(" {}{}{}", argument.declaration, remark.empty() ? "" : " /* " + remark + " */", end);
        line.size() + item.size() + 3 > line_width ? end_line() : void();
        line += item;
    }
    end_line();
    return text;
}

}  // namespace halation::inspect

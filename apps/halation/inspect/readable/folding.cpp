#include "inspect/readable/folding.h"

#include <algorithm>

namespace halation::inspect {
namespace {

constexpr std::size_t longest_folded_line = 110;

/// `type _123 = expression;`, with nothing else on the line.
bool defines_temporary(const Tokens& line) {
    return line.size() >= 5 && is_type_name(line[0].text) && line[1].text.size() > 1 && line[1].text.starts_with('_') &&
           line[1].text.find_first_not_of("0123456789", 1) == std::string::npos && line[2] == "=" && line.back() == ";";
}

std::span<const Token> value_of(const Tokens& definition) {
    return std::span(definition).subspan(3, definition.size() - 4);
}

/// About what it will be once Halide's long names are shortened.
std::size_t final_length(const Tokens& tokens) {
    std::size_t length = 0;
    for (const Token& token : tokens) {
        length += 1 + (token.text.starts_with('_') ? std::min<std::size_t>(token.text.size(), 12) : token.text.size());
    }
    return length;
}

struct Name {
    std::vector<std::size_t> declaring_lines;
    std::vector<std::size_t> using_lines;
    /// It is assigned to after its declaration, or its address or a part of it is taken.
    bool may_change = false;
};

class Folder {
public:
    Folder(std::vector<Tokens>& lines, Types types) : lines_(lines), types_(std::move(types)) {}

    void fold_all() {
        for (std::size_t index = 0; index < lines_.size(); ++index) {
            survey(index);
        }
        for (std::size_t index = 0; index < lines_.size(); ++index) {
            Tokens& line = lines_[index];
            if (defines_temporary(line)) {
                fold(index);
            } else if (line.size() == 8 && line[0] == "int" && line[3] == "get_local_id" &&
                       has_no_effects(value_of(line).subspan(1)) && names_[line[1].text].using_lines.empty()) {
                line.clear();
            }
        }
        std::erase_if(lines_, [](const Tokens& line) { return line.empty(); });
    }

private:
    void survey(std::size_t index) {
        const Tokens& line = lines_[index];
        for (std::size_t at = 0; at < line.size(); ++at) {
            if (line[at].kind != Token::Kind::name) {
                continue;
            }
            Name& name = names_[line[at].text];
            const std::string before = at > 0 ? line[at - 1].text : "";
            const std::string after = at + 1 < line.size() ? line[at + 1].text : "";
            if (is_type_name(before)) {
                name.declaring_lines.push_back(index);
                types_[line[at].text] = before + (after == "[" ? "*" : "");
                continue;
            }
            name.using_lines.push_back(index);
            const bool is_assigned =
                after.ends_with('=') && after != "==" && after != "!=" && after != "<=" && after != ">=";
            const bool is_address =
                before == "&" && (at < 2 || (line[at - 2].kind == Token::Kind::symbol && line[at - 2] != "]"));
            const bool is_stepped = after == "++" || after == "--" || before == "++" || before == "--";
            // A loop's counter is constant within its body.
            const bool is_counter =
                is_stepped && line[0] == "for" && !name.declaring_lines.empty() && name.declaring_lines.back() == index;
            name.may_change |= is_assigned || is_address || (is_stepped && !is_counter) || after == "." ||
                               before.empty() || after.empty() || line[0] == "#";
        }
        const bool is_definition = defines_temporary(line) && has_no_effects(value_of(line));
        is_inert_.push_back(is_definition || std::ranges::all_of(line, [](const Token& token) {
                                return token.kind == Token::Kind::comment;
                            }));
        // Types are read now, while each line is still one operation.
        needs_cast_.push_back(is_definition && type_of(value_of(line), types_) != line[0].text);
        multiplies_.push_back(is_definition && line[0].text.find_first_of("fdh") == 0 &&
                              std::ranges::count(line, "*", &Token::text) != 0 && !reads_memory(value_of(line)));
    }

    /// Whether the value would be the same on line `to`.
    [[nodiscard]] bool can_move(std::span<const Token> value, std::size_t from, std::size_t to) const {
        bool is_stable = !reads_memory(value);
        for (const Token& token : value) {
            const auto name = names_.find(token.text);
            if (name == names_.end()) {
                continue;
            }
            is_stable = is_stable && !name->second.may_change;
            if (std::ranges::any_of(name->second.declaring_lines,
                                    [&](std::size_t line) { return line > from && line <= to; })) {
                return false;
            }
        }
        const Tokens& user = lines_[to];
        const bool is_one_statement = user[0] == "if" ? closing_bracket(user, 1) + 1 == user.size()
                                                      : user[0] != "for" && user[0] != "while" &&
                                                            std::ranges::count(user, ";", &Token::text) == 1;
        return is_stable || (is_one_statement &&
                             std::all_of(&is_inert_[from], &is_inert_[to], [](char inert) { return inert != 0; }));
    }

    void fold(std::size_t index) {
        Tokens& definition = lines_[index];
        const Name& name = names_.at(definition[1].text);
        Tokens value(definition.begin() + 3, definition.end() - 1);
        if (is_inert_[index] == 0 || name.may_change || name.declaring_lines.size() != 1) {
            return;
        }
        const bool is_literal = value.size() <= 2 && value.back().kind == Token::Kind::number;
        if (name.using_lines.size() > 1 && !is_literal) {
            return;
        }
        if (needs_cast_[index]) {
            Tokens cast = tokenize("(" + definition[0].text + ")(value)");
            substitute(cast, 4, std::move(value));
            value = std::move(cast);
        }
        for (const std::size_t use : name.using_lines) {
            const Tokens& user = lines_[use];
            // Within one expression, a compiler may fuse a float product with a sum, which rounds differently.
            const bool is_whole_argument = user.size() == 8 && user[3].text.starts_with("convert_int");
            const bool is_whole_store =
                !defines_temporary(user) && user.size() > 3 && user[user.size() - 3] == "=" && user[0] != "float";
            if (use <= index || !can_move(value, index, use) ||
                (multiplies_[index] && !is_whole_argument && !is_whole_store) ||
                (!is_literal && final_length(user) + final_length(value) > longest_folded_line)) {
                return;
            }
        }
        for (const std::size_t use : name.using_lines) {
            Tokens& user = lines_[use];
            substitute(user, std::ranges::find(user, definition[1].text, &Token::text) - user.begin(), value);
        }
        definition.clear();
    }

    std::vector<Tokens>& lines_;
    Types types_;
    std::map<std::string, Name> names_;
    /// For each line: it neither writes memory nor opens or closes a block.
    std::vector<char> is_inert_;
    std::vector<bool> needs_cast_;
    std::vector<bool> multiplies_;
};

}  // namespace

void fold_temporaries(std::vector<Tokens>& lines, Types types) {
    Folder(lines, std::move(types)).fold_all();
}

}  // namespace halation::inspect

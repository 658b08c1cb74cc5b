#include "text/kernel_cells.h"

#include <array>
#include <utility>

#include "core/words.h"

namespace halation {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/// Cuts at `separator` outside double quotes, and at spaces too where that is a comma.
TextRow split_row(std::string_view text, char separator) {
    TextRow row;
    std::string cell;
    bool quoted = false;
    bool after_space = false;
    bool spaces_part_cells = false;
    bool comma_between_digits = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (c == '"') {
            quoted = !quoted;
        } else if (!quoted && c == separator) {
            comma_between_digits |=
                c == ',' && at > 0 && is_digit(text[at - 1]) && at + 1 < text.size() && is_digit(text[at + 1]);
            row.cells.emplace_back(trimmed(std::exchange(cell, {})));
            after_space = false;
        } else if (!quoted && separator == ',' && (c == ' ' || c == '\t' || c == '\n')) {
            after_space = !cell.empty();
        } else {
            if (std::exchange(after_space, false)) {
                row.cells.push_back(std::exchange(cell, {}));
                spaces_part_cells = true;
            }
            cell += c;
        }
    }
    row.cells.emplace_back(trimmed(cell));
    row.mixes_separators = spaces_part_cells && comma_between_digits;
    return row;
}

/// Where the bracket stands that opens an array: the first one that only numbers follow. One in a title does not.
std::size_t opening_bracket(std::string_view text) {
    const std::size_t open = text.find('[');
    const std::size_t close = text.rfind(']');
    if (open == npos || close == npos || close < open) {
        return npos;
    }
    const std::string_view before = text.substr(0, open);
    const std::string_view lead = trimmed(before.substr(before.rfind('\n') + 1));
    const std::string_view tail = trimmed(text.substr(close + 1));
    const bool opens = lead.empty() || lead.ends_with('=') || lead.ends_with("array(");
    const bool closes = tail.empty() || tail == ";" || tail == ")" ||
                        (tail.starts_with(", dtype=") && tail.ends_with(')') && tail.find('\n') == npos);
    return opens && closes ? open : npos;
}

bool has_semicolon_between_cells(std::string_view text) {
    return std::ranges::any_of(split(text, "\n"), [](std::string_view line) {
        return line.substr(0, line.find_last_not_of("; \t") + 1).find(';') != npos;
    });
}

/// A spreadsheet saves the empty columns to the left of a range too.
void drop_empty_margin(std::vector<TextRow>& rows) {
    const auto starts_empty = [](const TextRow& row) { return row.cells.front().empty(); };
    while (rows.size() > 1 && std::ranges::all_of(rows, starts_empty)) {
        std::ranges::for_each(rows, [](TextRow& row) { row.cells.erase(row.cells.begin()); });
    }
}

}  // namespace

std::string plain_text(std::string_view text) {
    std::string plain(text);
    for (const auto& [from, to] :
         {std::pair("\uFEFF", ""), {"\u2212", "-"}, {"\u00A0", " "}, {"\r\n", "\n"}, {"\r", "\n"}}) {
        plain = replaced(plain, from, to);
    }
    std::string uncommented;
    for (const std::string_view line : split(plain, "\n")) {
        // A spreadsheet's failed formula, such as #DIV/0!, is a bad cell and no comment.
        const std::size_t hash = line.find('#');
        const bool is_failed_formula =
            std::ranges::any_of(std::array{"#DIV/0", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"},
                                [&](const char* word) { return hash != npos && line.substr(hash).starts_with(word); });
        uncommented.append(line.substr(0, is_failed_formula ? npos : hash)).push_back('\n');
    }
    return uncommented;
}

std::vector<TextRow> split_into_cells(std::string_view text, bool is_csv) {
    std::vector<TextRow> rows;
    int line = 1;
    const auto add_rows = [&](std::string_view part, std::string_view row_ends, char separator, bool allows_open_end) {
        for (std::string_view piece : split(part, row_ends)) {
            const bool ends_line =
                piece.data() + piece.size() < part.data() + part.size() && piece.data()[piece.size()] == '\n';
            const auto line_ends = static_cast<int>(std::ranges::count(piece, '\n'));
            if (const std::size_t open = piece.find('[');
                row_ends == "]" && open != npos && piece.substr(0, open).find_first_not_of(", \t\n") == npos) {
                piece.remove_prefix(open + 1);
            }
            TextRow row = split_row(piece, separator);
            row.line = line + line_ends;
            line = row.line + (ends_line ? 1 : 0);
            if (!std::ranges::all_of(row.cells, &std::string::empty)) {
                while (allows_open_end && row.cells.back().empty()) {
                    row.cells.pop_back();
                }
                rows.push_back(std::move(row));
            }
        }
    };

    if (const std::size_t open = opening_bracket(text); open != npos) {
        add_rows(text.substr(0, text.substr(0, open).rfind('\n') + 1), "\n", ',', true);
        const std::string_view inside = text.substr(open + 1, text.rfind(']') - open - 1);
        // NumPy wraps long rows, so there only a bracket ends one.
        add_rows(inside, trimmed(inside).starts_with('[') ? "]" : "\n;", ',', true);
        return rows;
    }
    const bool is_table = is_csv || trimmed(text).find('\n') != npos;
    const bool semicolons = (is_table && has_semicolon_between_cells(text));
    add_rows(text, semicolons ? "\n" : "\n;", semicolons ? ';' : ',', is_table);
    drop_empty_margin(rows);
    return rows;
}

}  // namespace halation

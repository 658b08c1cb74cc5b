#include "text/kernel_cells.h"

#include <array>
#include <stdexcept>
#include <utility>

#include "core/limits.h"

namespace halation {
namespace {

/// Keeps a file that is no kernel from filling the memory. Twice the largest kernel leaves room for labels and margins.
void check_cell_count(std::size_t cells) {
    if (cells > std::size_t{2} * max_kernel_side * max_kernel_side) {
        throw std::runtime_error(
            fmt::format("there are over two million cells, which is past the limit of {} a side", max_kernel_side));
    }
}

/// Like a loop over `split` with one or two separators, but without a list of all the pieces.
template <typename Visit>
void for_each_piece(std::string_view text, std::string_view separators, const Visit& visit) {
    const auto is_separator = [&](char c) { return c == separators.front() || c == separators.back(); };
    for (const char* start = text.begin();;) {
        const char* end = std::find_if(start, text.end(), is_separator);
        visit(std::string_view(start, end));
        if (end == text.end()) {
            return;
        }
        start = end + 1;
    }
}

/// Cuts at `separator` outside double quotes, and at spaces too where that is a comma.
TextRow split_row(std::string_view text, char separator) {
    TextRow row;
    std::string cell;
    bool quoted = false;
    bool after_space = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        check_cell_count(row.cells.size());
        const char c = text[at];
        if (c == '"') {
            quoted = !quoted;
        } else if (!quoted && c == separator) {
            row.has_comma_between_digits |=
                c == ',' && at > 0 && is_digit(text[at - 1]) && at + 1 < text.size() && is_digit(text[at + 1]);
            row.cells.emplace_back(trimmed(std::exchange(cell, {})));
            after_space = false;
        } else if (!quoted && separator == ',' && (c == ' ' || c == '\t' || c == '\n')) {
            after_space = !cell.empty();
        } else {
            if (std::exchange(after_space, false)) {
                row.cells.push_back(std::exchange(cell, {}));
                row.has_spaces_between_cells = true;
            }
            cell += c;
        }
    }
    row.cells.emplace_back(trimmed(cell));
    row.uncut = separator == ',' ? text : "";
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
    bool found = false;
    for_each_piece(text, "\n", [&](std::string_view line) {
        found = found || line.substr(0, line.find_last_not_of("; \t") + 1).find(';') != npos;
    });
    return found;
}

/// As a spreadsheet in most of Europe copies and saves cells: "0,25<tab>0,5". Some cell beside a tab must have a
/// comma between digits, and none may have two, or a point beside it.
bool has_tabs_and_decimal_commas(std::string_view text, Dialect dialect) {
    bool has_one = false;
    bool has_more = false;
    for_each_piece(text, "\n", [&](std::string_view line) {
        if (dialect != Dialect::tsv && trimmed(line).find('\t') == npos) {
            return;
        }
        for_each_piece(line, "\t;", [&](std::string_view cell) {
            const std::size_t comma = cell.find(',');
            if (comma != npos && comma > 0 && is_digit(cell[comma - 1])) {
                const bool is_decimal = comma + 1 < cell.size() && is_digit(cell[comma + 1]) &&
                                        comma == cell.rfind(',') && cell.find('.') == npos;
                (is_decimal ? has_one : has_more) = true;
            }
        });
    });
    return has_one && !has_more;
}

}  // namespace

std::optional<Fraction> to_fraction(std::string_view cell) {
    const std::string text = replaced(cell, ",", ".");
    const std::size_t slash = text.find('/');
    const std::optional<double> numerator = to_decimal(text.substr(0, slash));
    const std::optional<double> denominator = slash == npos ? 1 : to_decimal(text.substr(slash + 1));
    return numerator && denominator ? std::optional(Fraction{*numerator, *denominator}) : std::nullopt;
}

void refuse_cell(const TextRow& text, std::size_t row, std::size_t column, std::string_view cause) {
    const std::string line =
        text.line > 1 && text.line != static_cast<int>(row + 1) ? fmt::format(" (line {})", text.line) : "";
    throw std::runtime_error(fmt::format("row {}{}, column {}: {}", row + 1, line, column + 1, cause));
}

std::string plain_text(std::string_view text) {
    std::string plain(text);
    // Typeset text has the minus sign or an en dash for a minus.
    for (const auto& [from, to] :
         {std::pair("\uFEFF", ""), {"\u2212", "-"}, {"\u2013", "-"}, {"\u00A0", " "}, {"\r\n", "\n"}, {"\r", "\n"}}) {
        if (plain.find(from) != npos) {
            plain = replaced(plain, from, to);
        }
    }
    std::string uncommented;
    int fences = 0;
    for_each_piece(plain, "\n", [&](std::string_view line) {
        // A third fence stays and is refused, since two blocks are not one kernel.
        if ((trimmed(line).starts_with("```") || trimmed(line).starts_with("~~~")) && ++fences <= 2) {
            line = {};
        }
        // A spreadsheet's failed formula, such as #DIV/0!, is a bad cell and no comment.
        const std::size_t hash = line.find('#');
        const bool is_failed_formula =
            hash != npos && std::ranges::any_of(std::array{"#DIV/0", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"},
                                                [&](const char* word) { return line.substr(hash).starts_with(word); });
        uncommented.append(line.substr(0, is_failed_formula ? npos : hash)).push_back('\n');
    });
    return uncommented;
}

bool is_bracketed_array(std::string_view text) {
    return opening_bracket(text) != npos;
}

void drop_empty_margin(std::vector<TextRow>& rows) {
    const auto starts_empty = [](const TextRow& row) { return row.cells.size() > 1 && row.cells.front().empty(); };
    while (rows.size() > 1 && std::ranges::all_of(rows, starts_empty)) {
        std::ranges::for_each(rows, [](TextRow& row) { row.cells.erase(row.cells.begin()); });
    }
}

std::vector<TextRow> split_into_cells(std::string_view text, Dialect dialect) {
    std::vector<TextRow> rows;
    int line = 1;
    const char* lines_counted_to = text.begin();
    std::size_t cells = 0;
    const auto add_rows = [&](std::string_view part, std::string_view row_ends, char separator, bool allows_open_end) {
        for_each_piece(part, row_ends, [&](std::string_view piece) {
            line += static_cast<int>(std::count(std::exchange(lines_counted_to, piece.end()), piece.end(), '\n'));
            if (const std::size_t open = piece.find('[');
                row_ends == "]" && open != npos && piece.substr(0, open).find_first_not_of(", \t\n") == npos) {
                piece.remove_prefix(open + 1);
            }
            if (piece.empty()) {
                return;
            }
            TextRow row = split_row(piece, separator);
            row.line = line;
            if (!std::ranges::all_of(row.cells, &std::string::empty)) {
                while (allows_open_end && row.cells.back().empty()) {
                    row.cells.pop_back();
                }
                check_cell_count(cells += row.cells.size());
                rows.push_back(std::move(row));
            }
        });
    };

    if (const std::size_t open = opening_bracket(text); open != npos) {
        add_rows(text.substr(0, text.substr(0, open).rfind('\n') + 1), "\n", ',', true);
        const std::string_view inside = text.substr(open + 1, text.rfind(']') - open - 1);
        // NumPy wraps long rows, so there only a bracket ends one.
        add_rows(inside, trimmed(inside).starts_with('[') ? "]" : "\n;", ',', true);
        return rows;
    }
    const bool is_table = dialect == Dialect::csv || dialect == Dialect::sequence || trimmed(text).find('\n') != npos;
    if (is_table && has_semicolon_between_cells(text)) {
        add_rows(text, "\n", ';', true);
    } else {
        const bool tabs = dialect != Dialect::sequence && has_tabs_and_decimal_commas(text, dialect);
        add_rows(text, "\n;", tabs ? '\t' : ',', is_table || tabs);
    }
    drop_empty_margin(rows);
    return rows;
}

}  // namespace halation

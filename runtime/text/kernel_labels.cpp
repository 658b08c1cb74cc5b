// Tells what stands around a kernel's weights from the weights themselves. Dropping a row of weights would give a
// wrong picture without a word, so a row in doubt is kept, and the reader then names the cell that is no number.
#include "core/limits.h"
#include "text/kernel_cells.h"

namespace halation {
namespace {

using Cells = std::span<const std::string>;

/// Beyond ASCII this goes by UTF-8's first byte. 0xC2, 0xE2 and 0xEF start signs, dashes, vulgar fractions and
/// full-width digits, which are what a word processor makes of numbers.
bool starts_letter(unsigned char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c > 0xC2 && c != 0xE2 && c != 0xEF);
}

/// A size such as "5x5", or a date such as "2024-01-05".
bool is_size_or_date(std::string_view text) {
    const std::vector<std::string_view> sides = split(text, "x"), date = split(text, "-");
    return (sides.size() == 2 && std::ranges::all_of(sides, is_digits)) ||
           (date.size() == 3 && std::ranges::all_of(date, is_digits));
}

/// `text` is in lower case. A spreadsheet's failed formula starts with '#'.
bool is_missing_value(std::string_view text) {
    return text.ends_with("nan") || text.ends_with("inf") || text.starts_with('#');
}

/// A number, or an attempt at one: "1.0f", "{1", "sqrt(2)", "NaN", "#N/A".
bool looks_like_weight(const std::string& cell) {
    const std::string text = lower_case(cell);
    if (is_size_or_date(text)) {
        return false;
    }
    const bool has_digit = std::ranges::any_of(text, is_digit);
    return std::ranges::find_if(text, is_digit) < std::ranges::find_if(text, starts_letter) ||
           (has_digit && text.find_first_of("(*/^") != npos) || is_missing_value(text);
}

bool is_word(const std::string& cell) {
    return std::ranges::any_of(cell, starts_letter) && !looks_like_weight(cell);
}

/// Unlike "O", "x" or "pi", which may stand for a weight.
bool is_prose(const std::string& cell) {
    return cell.size() >= 3 && is_word(cell);
}

std::size_t longest_run_of_weights(Cells cells) {
    std::size_t longest = 0;
    std::size_t run = 0;
    for (const std::string& cell : cells) {
        run = looks_like_weight(cell) ? run + 1 : 0;
        longest = std::max(longest, run);
    }
    return longest;
}

/// Whether dropping this row could lose weights: it is a row of them with slips in it, or one beside a label.
bool may_hold_weights(Cells cells, std::size_t kernel_width) {
    const bool has_prose = std::ranges::any_of(cells, is_prose);
    if (cells.size() == kernel_width) {
        const std::size_t weights = std::ranges::count_if(cells, looks_like_weight);
        return has_prose ? weights > 1 && weights + 1 == kernel_width
                         : weights > 0 || std::ranges::none_of(cells, is_word);
    }
    const std::size_t run = longest_run_of_weights(cells);
    const bool is_short_assignment = run > 1 && run + 1 == kernel_width && std::ranges::count(cells, "=") > 0;
    return is_short_assignment || (run >= kernel_width && (kernel_width > 1 || !has_prose));
}

/// Whether the cells are `prefix` followed by `first`, `first + 1` and so on.
bool counts_from(Cells cells, std::size_t first, const std::string& prefix = "") {
    return std::ranges::all_of(cells,
                               [&](const std::string& cell) { return cell == prefix + std::to_string(first++); });
}

bool are_names(Cells cells) {
    return counts_from(cells, 0) || counts_from(cells, 1) || std::ranges::all_of(cells, is_word);
}

/// Whether the first row names the columns, and the first cell of each other row names that row. Written as CSV, such
/// a table has an empty corner. As pandas prints it and R's write.table saves it, it has no corner at all.
bool has_row_names(std::span<const TextRow> rows) {
    if (rows.size() > max_kernel_side + 1) {
        return false;
    }
    std::vector<std::string> first_column;
    for (const TextRow& row : rows.subspan(1)) {
        first_column.push_back(row.cells.front());
    }
    const Cells header = rows.front().cells;
    const std::size_t width = rows.back().cells.size();
    if (width < 2 || first_column.empty() || !are_names(first_column)) {
        return false;
    }
    if (header.front().empty()) {
        return header.size() == width && are_names(header.subspan(1));
    }
    return header.size() + 1 == width && ((counts_from(header, 0) && counts_from(first_column, 0)) ||
                                          counts_from(header, 1, "V") || counts_from(header, 1, "X"));
}

}  // namespace

/// Stored files rely on this: a title that a release has read must stay one, unless it may hold weights.
bool is_title(const TextRow& row, std::size_t kernel_width) {
    const Cells cells = row.cells;
    const auto is_text = [](const std::string& cell) {
        const auto is_letter_or_sign = [](unsigned char c) { return starts_letter(c) || c > 0x7F; };
        return std::ranges::any_of(cell, is_letter_or_sign) && !to_fraction(cell) &&
               !is_missing_value(lower_case(cell));
    };
    const auto numbers =
        std::ranges::count_if(cells, [](const std::string& cell) { return to_fraction(cell).has_value(); });
    const bool is_setting = cells.size() == 3 && is_prose(cells[0]) && cells[1] == "=";
    const bool has_other_width =
        cells.size() != kernel_width && (is_text(cells[0]) || (numbers == 1 && std::ranges::any_of(cells, is_prose)));
    return (std::ranges::count_if(cells, is_text) > numbers || is_setting || has_other_width) &&
           !may_hold_weights(cells, kernel_width);
}

void drop_labels(std::vector<TextRow>& rows) {
    std::span<TextRow> rest = rows;
    while (rest.size() > 1 && !has_row_names(rest) && is_title(rest.front(), rest.back().cells.size())) {
        rest = rest.subspan(1);
    }
    if (rest.size() > 1 && has_row_names(rest)) {
        rest = rest.subspan(1);
        for (TextRow& row : rest) {
            // A row that has only its name is left with an empty cell, which is refused.
            row.cells.resize(std::max<std::size_t>(row.cells.size(), 2));
            row.cells.erase(row.cells.begin());
            // The header has shown that the cuts are right.
            row.uncut.clear();
        }
    }
    const bool has_labels = rest.size() < rows.size();
    rows.erase(rows.begin(), rows.end() - std::ssize(rest));
    // A title may have stood in the margin.
    if (has_labels) {
        drop_empty_margin(rows);
    }
}

/// A kernel can start with 0,1,2 too, as the diagonal Sobel kernel does. It is taken at its word where it is square or
/// just goes on counting, unless only that row lacks decimal points.
void check_has_no_column_numbers(std::span<const TextRow> rows) {
    if (rows.size() < 2 || !counts_from(rows.front().cells, 0)) {
        return;
    }
    const std::size_t width = rows.front().cells.size();
    const bool are_others_decimal = std::ranges::all_of(rows.subspan(1), [](const TextRow& row) {
        return std::ranges::all_of(row.cells, [](const std::string& cell) { return cell.find_first_of(".,") != npos; });
    });
    // A lone 0 says little, so for one column this also asks that a kernel with a centre would be left.
    if (width == 1 ? are_others_decimal && rows.size() % 2 == 0
                   : are_others_decimal || (rows.size() != width && !counts_from(rows[1].cells, width))) {
        refuse_cell(rows.front(), 0, 0,
                    "this row may be the column numbers that pandas writes; remove it (header=False), or if it holds "
                    "weights, write the first as 0.0");
    }
}

}  // namespace halation

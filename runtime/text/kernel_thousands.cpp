// A thousands separator can mislead in two ways. Within a cell it looks like a decimal mark, so that 1,200 reads as
// 1.2. Where commas or spaces part the cells it cuts a number in two, so that 1,200 reads as 1 and 200. Either needs
// one to three digits without a leading 0 before the mark, and exactly three after it. Such text is common in honest
// kernels too, so it counts only if the rest of the table does not settle the matter.
#include <cmath>

#include "text/kernel_cells.h"

namespace halation {
namespace {

bool is_leading_group(std::string_view text) {
    text.remove_prefix(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
    return is_digits(text) && text.size() <= 3 && text.front() != '0';
}

bool is_later_group(std::string_view text) {
    return is_digits(text) && text.size() == 3;
}

/// One number such as 0,25 or 1.5 shows that the table's mark is a decimal one. A point is taken for one anyway, as
/// in 1,1.414,1, unless weights in the hundreds make thousands likely.
void check_within_cells(std::span<const TextRow> rows) {
    std::size_t first_row = 0, first_column = 0;
    std::string doubt;
    bool is_likely = false;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        for (std::size_t column = 0; column < rows[row].cells.size(); ++column) {
            for (const std::string_view number : split(rows[row].cells[column], "/")) {
                const std::size_t mark = number.find_first_of(".,");
                if (mark == npos) {
                    is_likely = is_likely || std::abs(to_decimal(number).value_or(0)) >= 100;
                    continue;
                }
                const std::string_view before = number.substr(0, mark), after = number.substr(mark + 1);
                if (!is_leading_group(before) || !is_later_group(after)) {
                    return;
                }
                is_likely = is_likely || number[mark] == ',';
                if (doubt.empty()) {
                    first_row = row;
                    first_column = column;
                    doubt = fmt::format(
                        "{} may have a thousands separator or a decimal mark; write {}{} for the one, or {}0 for the "
                        "other",
                        in_quotes(number), before, after, number);
                }
            }
        }
    }
    if (is_likely && !doubt.empty()) {
        refuse_cell(rows[first_row], first_row, first_column, doubt);
    }
}

/// A run of text without commas or white space, and the run of those before it, which is empty for a row's first.
struct Piece {
    std::string_view gap;
    std::string_view text;
};

std::vector<Piece> pieces_of_row(std::string_view row) {
    constexpr std::string_view separators = ", \t";
    std::vector<Piece> pieces;
    std::size_t end = 0;
    for (std::size_t start = row.find_first_not_of(separators); start != npos;
         start = row.find_first_not_of(separators, end)) {
        const std::string_view gap = pieces.empty() ? "" : row.substr(end, start - end);
        end = std::min(row.find_first_of(separators, start), row.size());
        pieces.push_back({gap, row.substr(start, end - start)});
    }
    return pieces;
}

/// Whether the piece at `index` may continue the number before it, as the "200" or "200.5" after "1," does.
bool may_continue(const std::vector<Piece>& pieces, std::size_t index) {
    const auto [gap, text] = pieces[index];
    return (gap == "," || gap == " ") && is_leading_group(pieces[index - 1].text) &&
           is_later_group(text.substr(0, text.find('.')));
}

/// Whether the row has a stronger separator than `gap` elsewhere: a tab or comma beside a space, or a comma and a space
/// beside a bare comma. Columns that were padded to one width, as by "%3d,", mix separators for another reason.
bool has_stronger_gap(const std::vector<Piece>& pieces, std::string_view gap) {
    const std::span rest = std::span(pieces).subspan(1);
    const auto width = [](const Piece& piece) { return piece.gap.size() + piece.text.size(); };
    const auto is_stronger = [&](const Piece& piece) {
        return piece.gap != gap && piece.gap.find_first_of(gap == " " ? ",\t" : ",") != npos;
    };
    const bool is_padded = gap == "," && std::ranges::all_of(rest, [&](const Piece& piece) {
                               return width(piece) == width(rest.front());
                           });
    return !is_padded && std::ranges::any_of(rest, is_stronger);
}

/// A cut is in doubt if the row has stronger separators, if it leaves a cell such as "000" among numbers that are not
/// padded with zeros, or if the whole table is made of such pairs, as a single column of thousands is.
void check_across_cells(std::span<const TextRow> rows) {
    const auto refuse = [&](std::size_t row, std::size_t index) {
        const std::vector<Piece> pieces = pieces_of_row(rows[row].uncut);
        const std::string_view before = pieces[index - 1].text, after = pieces[index].text;
        refuse_cell(rows[row], row, index - 1,
                    fmt::format("{} may be one number with a thousands separator, or two; write {}{}, or put a comma "
                                "and a space between all cells",
                                in_quotes(fmt::format("{}{}{}", before, pieces[index].gap, after)), before, after));
    };
    bool is_all_pairs = !rows.empty();
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const std::vector<Piece> pieces = pieces_of_row(rows[row].uncut);
        is_all_pairs = is_all_pairs && !pieces.empty() && pieces.size() % 2 == 0;
        const bool doubts_spaces = pieces.size() > 2 && has_stronger_gap(pieces, " ");
        const bool doubts_commas = pieces.size() > 2 && has_stronger_gap(pieces, ",");
        for (std::size_t index = 1; index < pieces.size(); ++index) {
            const bool continues = may_continue(pieces, index);
            const bool follows_short_cell = continues && pieces[index - 1].text.size() < 3;
            if ((continues && (pieces[index].gap == " " ? doubts_spaces : doubts_commas)) ||
                (follows_short_cell && pieces[index].text.starts_with('0'))) {
                refuse(row, index);
            }
            is_all_pairs = is_all_pairs && (index % 2 == 0 || follows_short_cell);
        }
    }
    if (is_all_pairs) {
        refuse(0, 1);
    }
}

}  // namespace

void check_has_no_thousands(std::span<const TextRow> rows) {
    check_across_cells(rows);
    check_within_cells(rows);
}

bool is_grouped_number(std::string_view cell) {
    std::string marked(cell);
    // Apostrophes are Swiss, and the narrow and thin spaces French and SI.
    for (const char* separator : {",", ".", "'", "\u2019", "\u202F", "\u2009"}) {
        marked = replaced(marked, separator, " ");
    }
    const std::vector<std::string_view> groups = split(marked, " ");
    return groups.size() > 1 && is_leading_group(groups[0]) && is_later_group(groups[1]) &&
           to_decimal(replaced(marked, " ", "")).has_value();
}

}  // namespace halation

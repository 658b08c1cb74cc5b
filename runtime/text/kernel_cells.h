#pragma once

#include <span>

#include "core/words.h"

/// A kernel's text as a table of cells. All failures are `std::runtime_error`s, and whoever catches one knows the file
/// or the flag to name.
namespace halation {

inline constexpr auto npos = std::string_view::npos;

/// One row of a kernel's text, cut into cells that have not been read as numbers yet.
struct TextRow {
    int line = 0;
    std::vector<std::string> cells;
    /// Cells were split at such a comma, which might have been a decimal comma.
    bool has_comma_between_digits = false;
    bool has_spaces_between_cells = false;
    /// The row as it was written, if it was cut at commas and spaces, which might have stood within a number.
    std::string uncut = {};
};

/// What a file's name or a header says about the text, where the text alone could be read in two ways.
enum class Dialect {
    plain,
    csv,       ///< A ';' splits cells even in a single line.
    tsv,       ///< A comma is a decimal comma even in a single column.
    sequence,  ///< ImageMagick's run of numbers, in which commas and all white space are alike.
};

struct Fraction {
    double numerator;
    double denominator;
};

/// A comma that is still in a cell is a decimal comma.
[[nodiscard]] std::optional<Fraction> to_fraction(std::string_view cell);

[[nodiscard]] inline bool is_digits(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, is_digit);
}

/// Throws `cause`, with the place of a cell. `row` and `column` count from 0.
[[noreturn]] void refuse_cell(const TextRow& text, std::size_t row, std::size_t column, std::string_view cause);

/// Without a byte-order mark, comments or a Markdown fence, with "\n" for each line end, and with ASCII's minus and
/// space. Lines keep their numbers.
[[nodiscard]] std::string plain_text(std::string_view text);

/// Whether `plain_text` holds an array in brackets, as NumPy and MATLAB print it. Brackets in a title do not count.
[[nodiscard]] bool is_bracketed_array(std::string_view text);

/// A spreadsheet saves the empty columns to the left of a range too.
void drop_empty_margin(std::vector<TextRow>& rows);

/// Takes `plain_text`. Blank rows are left out, and so are empty cells at the end of a row. Throws as soon as there are
/// far more cells than any kernel has.
[[nodiscard]] std::vector<TextRow> split_into_cells(std::string_view text, Dialect dialect);

/// Whether `row` is words, rather than a row of a kernel of that width with a slip in it, such as "k = 1 2 1".
[[nodiscard]] bool is_title(const TextRow& row, std::size_t kernel_width);
/// Removes title lines and column names, and row names where the line of column names shows that there are some.
void drop_labels(std::vector<TextRow>& rows);
/// Refuses a first row that may be the "0,1,2" that pandas writes above the columns by default.
void check_has_no_column_numbers(std::span<const TextRow> rows);

/// Refuses the first place where the rows can be read both with and without thousands separators.
void check_has_no_thousands(std::span<const TextRow> rows);
/// Whether a cell that is no number would be one without its separators, as "1'200" and "1,200.5" would.
[[nodiscard]] bool is_grouped_number(std::string_view cell);

}  // namespace halation

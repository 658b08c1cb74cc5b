#pragma once

#include <string>
#include <string_view>
#include <vector>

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

/// Without a byte-order mark, comments or a Markdown fence, with "\n" for each line end, and with ASCII's minus and
/// space. Lines keep their numbers.
[[nodiscard]] std::string plain_text(std::string_view text);

/// Whether `plain_text` holds an array in brackets, as NumPy and MATLAB print it. Brackets in a title do not count.
[[nodiscard]] bool is_bracketed_array(std::string_view text);

/// A spreadsheet saves the empty columns to the left of a range too.
void drop_empty_margin(std::vector<TextRow>& rows);

/// Takes `plain_text`. Blank rows are left out, and so are empty cells at the end of a row. Throws
/// `std::runtime_error` as soon as there are far more cells than any kernel has.
[[nodiscard]] std::vector<TextRow> split_into_cells(std::string_view text, Dialect dialect);

}  // namespace halation

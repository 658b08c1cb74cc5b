#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halation {

/// One row of a kernel's text, cut into cells that have not been read as numbers yet.
struct TextRow {
    int line = 0;
    std::vector<std::string> cells;
    /// Commas between digits stand beside cells that only spaces or tabs part, as in "0,25 0,5".
    bool mixes_separators = false;
};

/// Without a byte-order mark or comments, with "\n" for each line end, and with ASCII's minus and space.
[[nodiscard]] std::string plain_text(std::string_view text);

/// Takes `plain_text`. Blank rows are left out, and so are empty cells at the end of a row.
[[nodiscard]] std::vector<TextRow> split_into_cells(std::string_view text, bool is_csv);

}  // namespace halation

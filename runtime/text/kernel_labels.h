#pragma once

#include <cstddef>
#include <vector>

#include "text/kernel_cells.h"

/// Tells what stands around a kernel's weights from the weights themselves. Dropping a row of weights would give a
/// wrong picture without a word, so a row in doubt is kept, and the reader then names the cell that is no number.
namespace halation {

/// Whether `row` is words, rather than a row of a kernel of that width with a slip in it, such as "k = 1 2 1".
[[nodiscard]] bool is_title(const TextRow& row, std::size_t kernel_width);

/// Removes title lines and column names, and row names where the line of column names shows that there are some.
void drop_labels(std::vector<TextRow>& rows);

/// Whether the first row may be the "0,1,2" that pandas writes above the columns by default. A kernel can start so
/// too, as the diagonal Sobel kernel does. It is taken at its word where it is square or just goes on counting, unless
/// only that row lacks decimal points.
[[nodiscard]] bool may_start_with_column_numbers(const std::vector<TextRow>& rows);

}  // namespace halation

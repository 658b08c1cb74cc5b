#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "text/kernel_cells.h"

/// Finds numbers that may have been written with a thousands separator, and that would read as other weights.
namespace halation {

struct Doubt {
    std::size_t row;
    std::size_t column;
    /// Names the text, its two readings, and how to write each.
    std::string cause;
};

/// The first place where the rows can be read both with and without thousands separators.
[[nodiscard]] std::optional<Doubt> find_thousands(std::span<const TextRow> rows);

/// Whether a cell that is no number would be one without its separators, as "1'200" and "1,200.5" would.
[[nodiscard]] bool is_grouped_number(std::string_view cell);

}  // namespace halation

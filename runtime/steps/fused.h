#pragma once

#include <string>
#include <vector>

#include "steps/plan.h"

/// What the compiler of fused pipelines and the library that calls them agree on.
namespace halation {

/// Fused code is planned for an image this many pixels a side, and then follows the size that it is given.
inline constexpr int nominal_side = 1 << 15;

/// The steps of a plan that one fused pipeline computes. Only hysteresis, which is no work for Halide, cuts a plan into
/// more than one: its operand ends a piece, and later pieces take its result as one more input.
struct Piece {
    Plan plan;
    /// For each of its steps, that step's place in the whole plan.
    std::vector<int> values;
};

/// In the order in which they run.
[[nodiscard]] std::vector<Piece> pieces_of(const Plan& plan);

/// The names of a piece's pipeline and of its arguments. Beside the images it takes the size of the plan's first input,
/// the rows to make of each value that it stores, and the params.
[[nodiscard]] std::string piece_name(std::size_t index);
inline constexpr std::string_view width_name = "width";
inline constexpr std::string_view height_name = "height";
[[nodiscard]] std::string first_row_name_of(const Plan& plan, int value);
[[nodiscard]] std::string row_count_name_of(const Plan& plan, int value);
[[nodiscard]] std::string param_name(std::string_view name);

}  // namespace halation

#pragma once

#include <string>
#include <vector>

#include "steps/segment.h"

namespace halation {

/// Formulas, and steps that gather, as OpenCL C. A device's driver is a compiler, so there they need neither Halide nor
/// an interpreter.
///
/// For each input, the kernel takes the buffer, its stride in samples, the row that it starts with, and the image's
/// width and height. Then come the output's buffer, stride and first row, the work-items of a row, the number of rows,
/// `parameters` and `offsets`.
struct PrintedFormula {
    /// How the names of the program and of its kernel start.
    static constexpr const char* stem = "formula";

    std::string kernel;
    std::string source;
    int items_for_a_pixel = 1;
    int rows_for_an_item = 1;
    /// They have the formula's type.
    Numbers parameters = {};
    bool is_f64 = false;
    std::vector<int> offsets = {};
};

/// With `varies`, the offsets and numbers of a short formula are arguments, so that the terms of a long sum share one
/// program.
[[nodiscard]] PrintedFormula printed(const Segment& segment, bool varies);

/// A program's name holds the digest of its source.
[[nodiscard]] std::string printed_name(std::string_view source);
[[nodiscard]] bool is_printed_name(std::string_view name);

}  // namespace halation

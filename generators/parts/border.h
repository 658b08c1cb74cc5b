#pragma once

#include "parts/site.h"

namespace halation::generators {

/// A value that a pipeline can read.
struct ValueFunc {
    Func samples;
    Expr width, height, channels;
    /// The rows that are in memory, where that is only a band. Undefined for a whole image.
    Expr first_held_row = {}, last_held_row = {};
    /// The buffer, for an input.
    ImageParam buffer = {};
    /// The samples of a pixel that are computed together, or 1.
    int pixel_samples = 1;
};

/// For a GPU: the image continued past its edges by the operand's border, and shifted as `OperandFunc::samples` is.
/// A loop over it gets a second form for the interior. With `is_by_column` that serves the left and right edges too: a
/// work-item stays in one column, and applies the rule to that once. It then defines `rows` as in `OperandFunc`.
[[nodiscard]] Func with_border(const Machine& machine, Binding& binding, const ValueFunc& image, const Operand& operand,
                               bool is_by_column, const Func& rows);
/// The same for an input of bytes, four to a word.
[[nodiscard]] Words words_with_border(const Machine& machine, Binding& binding, const ValueFunc& image,
                                      const Operand& operand);

/// The same for an image that has all that will be read of it.
[[nodiscard]] Func shifted(const Machine& machine, Binding& binding, const ValueFunc& image, const Operand& operand);

/// `shifted` for an input, at coordinates that the caller promises to be within its buffer.
[[nodiscard]] std::function<Expr(Expr, Expr)> shifted_within(Binding& binding, const ValueFunc& image,
                                                             const Operand& operand);

}  // namespace halation::generators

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

/// What an operand has past its edges.
class BorderRule {
public:
    BorderRule(Binding& binding, const Operand& operand);

    [[nodiscard]] Expr is(Border border) const { return rule_ == static_cast<int>(border); }
    /// For a GPU.
    [[nodiscard]] Expr stand_in(const Expr& at, const Expr& size, const Expr& channels = 1) const {
        return generators::stand_in(at, size, channels, rule_);
    }
    /// The pixel that is read for any other. Where that `is_blank`, the sample is `blank` instead.
    [[nodiscard]] Expr pixel_for(const Machine& machine, const Expr& at, const Expr& size) const;
    [[nodiscard]] Expr is_blank(const Expr& at, const Expr& size) const {
        return is(Border::constant) && u32(at) >= u32(size);
    }
    [[nodiscard]] Expr blank(Type type) const { return binding_.number(&operand_.border_value, type); }
    /// Tells Halide that a tile needs only the pixels near it. `unit` samples make a pixel.
    [[nodiscard]] Expr near(const Expr& index, const Expr& at, const Expr& size, const Expr& unit = 1) const;

private:
    Binding& binding_;
    const Operand& operand_;
    Expr rule_;
    bool may_wrap_;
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

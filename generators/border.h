#pragma once

#include "step.h"

/// Images continued past their edges by the step's `border` and `border_value`, and shifted by its `left` and `top`,
/// so that the window of the output sample (x, y) starts at (x, y) and its cell (i, j) is at (x + i * channels, y + j).
namespace halation::generators {

/// `shift` is the image row that y = 0 stands for, before `top`.
Func extend_rows(const Context& context, const Source& source, const Expr& shift);

/// `rows` has the size of `source` in x. `outside` is what a constant border holds.
Func extend_columns(const Context& context, const Func& rows, const Source& source, const Expr& outside);

/// Both ways, with y counted as the step's output counts it.
Func extend(const Context& context, const Source& source);
Func extend(const Context& context, const Source& source, const Expr& shift);

Expr border_value(const Context& context, Type type);

}  // namespace halation::generators

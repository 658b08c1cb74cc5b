#pragma once

#include "schedule.h"

/// The input of a windowed step, with its border, as a tile's loops read it.
namespace halation::generators {

/// On the CPU a Func of (x, y). On a GPU a Func of (x, y, tile), whose y counts from the top of a work-group's tile.
/// Schedule it with `stage_in_tile`.
Func staged_input(const Context& context, const Source& source, const Margin& margin,
                  const std::function<Expr(Expr)>& convert);

/// (x, y), and the tile if `like` has one.
std::vector<Expr> site(const Func& like, const Expr& x, const Expr& y);

/// The site in `like` that belongs to the step's output (x, y).
std::vector<Expr> output_site(const Context& context, const Func& like);

}  // namespace halation::generators

#pragma once

#include "parts/site.h"

namespace halation::generators {

/// Rewrites each run of a CPU's vector stores that takes pixels apart, so that the channels
/// share what they have in common, and are loaded and stored as whole vectors. Halide does neither
/// behind a promise about bounds. `unwrap` takes a stored value out of the markers that belong to its store, and
/// `rewrap` gives another value the markers that one had.
[[nodiscard]] Internal::Stmt with_joined_stores(const Internal::Stmt& statement,
                                                const std::function<Expr(const Expr&)>& unwrap,
                                                const std::function<Expr(const Expr& was, const Expr& value)>& rewrap);

}  // namespace halation::generators

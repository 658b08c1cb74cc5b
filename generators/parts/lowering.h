#pragma once

#include "parts/site.h"

/// Finishing touches that no schedule can express. All rewriting of Halide's internal code is in this one file.
namespace halation::generators {

/// A condition that holds on an interval of the innermost loop that it depends on. That loop gets a second form
/// without it, for when it holds at both ends.
[[nodiscard]] Expr usually_in_loop(const Expr& condition);

/// A condition of an update that is tested once, outside all the loops that it does not depend on.
[[nodiscard]] Expr outside_loops(const Expr& condition);

/// Of two u32 that each hold two i16: the sum of the two products, as i32. Vectors of it are x86's pmaddwd.
[[nodiscard]] Expr dot_of_pairs(const Expr& a, const Expr& b);

/// Of two u32 that each hold four bytes, unsigned in the first and signed in the second: the sum of the four products,
/// as i32. Vectors of it are VNNI's vpdpbusd.
[[nodiscard]] Expr dot_of_quads(const Expr& unsigned_bytes, const Expr& signed_bytes);

/// Lowers a scheduled output. In OpenCL source, short loops get `#pragma unroll`.
[[nodiscard]] Module lowered(const Func& output, const std::vector<Argument>& arguments, const std::string& name,
                             const Target& target);

}  // namespace halation::generators

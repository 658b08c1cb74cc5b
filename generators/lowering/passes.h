#pragma once

#include "lowering/lowering.h"

/// The passes over a lowered kernel, and the markers by which a definition asks for them.
namespace halation::generators {

/// Calls that stand for something until a pass below replaces them.
enum class Marker {
    usually_in_loop,
    in_all_lanes,
    outside_loops,
    as_case,
    opaque_select,
    contracted,
    dot_of_pairs,
    dot_of_quads,
    word_at,
    word_of,
    pair_of,
    saturated_bytes,
    unpacked_halves,
    unpacked,
    in_order,
    alpha_of,
    with_alpha,
    prefetching,
    fetching_output,
    unroll
};

[[nodiscard]] std::string name_of(Marker marker);
[[nodiscard]] Expr mark(Marker marker, Type type, const std::vector<Expr>& arguments);
/// Replaces each call of a marker by what `replacement` makes of it.
using Replacement = std::function<Expr(const Internal::Call&)>;
[[nodiscard]] Internal::Stmt replaced(const Internal::Stmt& statement, Marker marker, const Replacement& replacement);
[[nodiscard]] Expr only_argument(const Internal::Call& call);
[[nodiscard]] Internal::Stmt with_body(const Internal::For& loop, const Expr& extent, const Internal::Stmt& body);

/// In `branches.cpp`.
[[nodiscard]] Internal::Stmt with_unswitched_loops(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt with_branches_on_vectors(const Internal::Stmt& kernel);

/// In `addresses.cpp`.
[[nodiscard]] Internal::Stmt with_wide_indices(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt with_prefetches(const Internal::Stmt& kernel, const Func& output);
[[nodiscard]] Internal::Stmt with_aligned_frame(const Internal::Stmt& kernel);

/// In `joined_stores.cpp`. Rewrites each run of a CPU's vector stores that takes pixels apart, so that the channels
/// share what they have in common, and are loaded and stored as whole vectors. Halide does neither behind a promise
/// about bounds.
[[nodiscard]] Internal::Stmt with_joined_stores(const Internal::Stmt& kernel);

/// In `vectors.cpp`.
[[nodiscard]] Internal::Stmt with_vector_instructions(const Internal::Stmt& kernel, const Target& target);

/// In `opencl.cpp`.
[[nodiscard]] Internal::Stmt without_kernel_assertions(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt for_opencl(const Internal::Stmt& kernel);
void patch_opencl(std::string& source);

}  // namespace halation::generators

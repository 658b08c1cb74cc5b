#pragma once

#include "lowering/lowering.h"

/// The passes over a lowered kernel, and the markers by which a definition asks for them.
namespace halation::generators {

/// Calls that stand for something until a pass below replaces them.
enum class Marker {
    usually_in_loop,
    by_form_of_loop,
    word_from,
    mended,
    byte_of_word,
    row_of_word,
    in_all_lanes,
    outside_loops,
    same_in_block,
    as_case,
    as_one_argument,
    opaque_select,
    contracted,
    dot_of_pairs,
    dot_of_quads,
    packed_bytes,
    packed_run,
    stand_in,
    exact_quotient,
    exact_root,
    word_at,
    sample_of_run,
    prefetching_around,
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
    // These three start the body of a loop in OpenCL, and become its pragma.
    unroll,
    unroll_four,
    keep_rolled,
    // Its argument becomes a comment in OpenCL.
    comment
};

[[nodiscard]] std::string name_of(Marker marker);
[[nodiscard]] Expr mark(Marker marker, Type type, const std::vector<Expr>& arguments);
/// Replaces each call of a marker by what `replacement` makes of it.
using Replacement = std::function<Expr(const Internal::Call&)>;
[[nodiscard]] Internal::Stmt replaced(const Internal::Stmt& statement, Marker marker, const Replacement& replacement);
[[nodiscard]] Expr only_argument(const Internal::Call& call);
[[nodiscard]] Internal::Stmt with_body(const Internal::For& loop, const Expr& extent, const Internal::Stmt& body);
[[nodiscard]] Internal::Stmt with_pragma(Marker pragma, const Internal::Stmt& body);
/// Whether one of these arrays is read or written at an index that depends on the variable.
[[nodiscard]] bool indexes(const Internal::Stmt& body, const std::string& variable, const Internal::Scope<>& arrays);
[[nodiscard]] bool reads_memory(const Internal::IRHandle& code);

/// In `branches.cpp`.
[[nodiscard]] Internal::Stmt with_unswitched_loops(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt with_branches_on_vectors(const Internal::Stmt& kernel);

/// In `addresses.cpp`.
[[nodiscard]] Expr prefetch_at(const Expr& address);
[[nodiscard]] Internal::Stmt with_wide_indices(const Internal::Stmt& kernel, int pointer_bits);
[[nodiscard]] Internal::Stmt with_prefetches(const Internal::Stmt& kernel, const Func& output);
[[nodiscard]] Internal::Stmt with_aligned_frame(const Internal::Stmt& kernel);

/// In `joined_stores.cpp`. Rewrites each run of a CPU's vector stores that takes pixels apart, so that the channels
/// share what they have in common, and are loaded and stored as whole vectors. Halide does neither behind a promise
/// about bounds.
[[nodiscard]] Internal::Stmt with_joined_stores(const Internal::Stmt& kernel);

/// In `gathers.cpp`.
[[nodiscard]] Internal::Stmt with_gathers(const Internal::Stmt& kernel);
/// In `vectors.cpp`.
[[nodiscard]] Internal::Stmt with_vector_instructions(const Internal::Stmt& kernel, const Target& target);

/// In `words.cpp`. They replace `mended_word`; `word_from`, `word_at` and `packed_run`; and a whole loop whose name
/// ends with `run_suffix`.
[[nodiscard]] Internal::Stmt with_mended_words(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt with_word_loads(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt stored_at_once(const Internal::For& loop, int lanes);

/// The loop over all the words of a block, which is unrolled however long it is.
inline constexpr const char* word_loop = "word";

/// In `unrolling.cpp`.
[[nodiscard]] Internal::Stmt with_unrolling_marked(const Internal::Stmt& kernel);
void write_pragmas(std::string& source);
/// Removes the lines that Halide has written for the marker whose name is at this place. Returns where they began.
std::size_t erase_marker(std::string& source, std::size_t place);

/// In `labels.cpp`. The kernel of the Func `output` gets the filter's name, and each other one that name before its
/// own.
[[nodiscard]] Internal::Stmt with_labels(const Internal::Stmt& kernel, const std::string& output,
                                         const std::string& filter);
void write_labels(std::string& text);

/// In `functions.cpp`.
[[nodiscard]] Internal::Stmt with_stand_ins_lifted(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt with_opencl_functions(const Internal::Stmt& kernel);
void define_functions(std::string& text);

/// In `opencl.cpp`.
[[nodiscard]] Internal::Stmt without_kernel_assertions(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt with_last_groups_first(const Internal::Stmt& kernel);
[[nodiscard]] Internal::Stmt for_opencl(const Internal::Stmt& kernel);

}  // namespace halation::generators

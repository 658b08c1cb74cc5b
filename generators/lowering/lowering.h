#pragma once

#include <string>
#include <vector>

#include "Halide.h"

/// Finishing touches that no schedule can express. All rewriting of Halide's internal code is in this folder.
namespace halation::generators {

// NOLINTBEGIN(google-build-using-namespace): the generators are written in Halide.
using namespace Halide;
using namespace Halide::ConciseCasts;
// NOLINTEND(google-build-using-namespace)

/// A condition that holds on an interval of the innermost loop that it depends on. That loop gets a second form
/// without it, for when it holds at both ends.
[[nodiscard]] Expr usually_in_loop(const Expr& condition);

/// `usual` in the form of the loop that is for when such a condition holds throughout, and `otherwise` in the other.
[[nodiscard]] Expr by_form_of_loop(const Expr& condition, const Expr& usual, const Expr& otherwise);

/// True only where a condition holds in all the lanes of a CPU's vector, and not always then. Its statement gets a form
/// for each answer, so the side of a `select` that is not picked is never computed.
[[nodiscard]] Expr in_all_lanes(const Expr& condition);

/// A condition of an update that is tested once, outside all the loops that it does not depend on.
[[nodiscard]] Expr outside_loops(const Expr& condition);

/// The same for one that seems to depend on those loops, but is the same in all their turns.
[[nodiscard]] Expr same_in_block(const Expr& condition);

/// A condition to give to `specialize`, and to use in definitions. Halide would take a long one apart, and then fail to
/// know it again within the branches.
[[nodiscard]] Expr as_case(const Expr& condition);

/// A sum of arguments that a GPU's kernel is to get as one number. Halide would pass it the terms too.
[[nodiscard]] Expr as_one_argument(const Expr& sum);

/// `select`, hidden from Halide's search for stages that it can skip. That search fails with an internal error in
/// Halide 21 where a condition is used twice, depends on a promise about bounds, and guards the only use of a stage.
[[nodiscard]] Expr opaque_select(const Expr& condition, const Expr& if_true, const Expr& if_false);

/// The same number, of which Halide knows no bounds. It would clamp an index again that it reads from a table.
[[nodiscard]] inline Expr unbounded(const Expr& number) {
    return opaque_select(Internal::const_true(), number, number);
}

/// `a * b + sum`, which Halide leaves as it is, and which LLVM makes one instruction where there is one.
[[nodiscard]] Expr contracted(const Expr& a, const Expr& b, const Expr& sum);

/// The sum of the two products of the halves of two words, as x86 makes it in vectors. Two u32 hold i16 and give an i32
/// (pmaddwd). Of two u16, the first holds u8 and the second i8, and they give a saturated i16 (pmaddubsw).
/// There the second may also be a u32 that holds the u16 twice, and is the same in all lanes.
[[nodiscard]] Expr dot_of_pairs(const Expr& a, const Expr& b);

/// An i32 plus the four products of the bytes of two words: VNNI's vpdpbusd, Arm's udot and sdot, or NVIDIA's dp4a. A
/// word's bytes are signed if it is an i32. On x86 only the second is, on Arm both or neither, and on a GPU not the
/// first.
[[nodiscard]] Expr dot_of_quads(const Expr& sum, const Expr& first, const Expr& second);

/// For a GPU: the word that starts at any byte of a buffer. The four bytes after that word must be in the buffer too.
[[nodiscard]] Expr word_from(const Expr& first_byte);

/// Such a word, or else one that is made from single bytes.
struct MendedWord {
    Expr first_byte;
    /// The byte that lies `byte_of_word` after the first, and the value of `row_of_word` in that.
    Expr byte, row;
    /// The word is the right one, and 4 more bytes follow it in the buffer. This holds throughout a block if it holds
    /// for its first and last words.
    Expr is_held;
    /// Where this fails for a block's first word, none of its words is used.
    Expr is_needed;
};

[[nodiscard]] Expr byte_of_word(const Expr& x, const Expr& y);
[[nodiscard]] Expr row_of_word(const Expr& y);

/// The whole value of a stored Func. A work-item takes one way or the other for its whole block.
[[nodiscard]] Expr mended_word(const MendedWord& word);

/// For a GPU: an i32 or an f32 that depends on samples, limited to 0 to 255 and truncated.
[[nodiscard]] Expr saturated_byte(const Expr& number);

/// For a GPU: four i32, limited to 0 to 255, as the bytes of a word.
[[nodiscard]] Expr packed_bytes(const std::vector<Expr>& numbers);

/// For a GPU: the eight stored f32 from one to another, limited to 0 to 255 and truncated, as the bytes of a u64.
[[nodiscard]] Expr packed_run(const Expr& first, const Expr& last);

/// For a GPU: the function of that name in steps/opencl_functions.h. It is called outside the loops that it can be.
[[nodiscard]] Expr stand_in(const Expr& at, const Expr& size, const Expr& channels, const Expr& border);

/// The same in plain arithmetic.
[[nodiscard]] Expr stand_in_on_host(const Expr& at, const Expr& size, const Expr& channels, const Expr& border);
/// For a GPU: the quotient or the root of f32, as steps/opencl_functions.h makes them.
[[nodiscard]] Expr exact_quotient(const Expr& dividend, const Expr& divisor);
[[nodiscard]] Expr exact_root(const Expr& square);

/// Word number `word` from a stored byte on, whose index is a multiple of 4. The caller sees to it that it is stored.
[[nodiscard]] Expr word_at(const Expr& first_byte, const Expr& word);

/// For a CPU: sample `which` of the `count` that lie at `start + offset` in the kernel's input of this number. The i64
/// `start` is the same in all lanes. The caller sees to it that the whole run is in the buffer.
[[nodiscard]] Expr sample_of_run(const ImageParam& buffer, int input, const Expr& start, const Expr& offset, int count,
                                 const Expr& which);
/// `value`. Meanwhile the cache fetches what lies around the first lane's sample of that input.
[[nodiscard]] Expr prefetching_around(const Expr& value, const ImageParam& buffer, int input, const Expr& index);
/// The word of four bytes, the first lowest. On x86 it is for AVX-512, in vectors of a multiple of 64 lanes.
[[nodiscard]] Expr word_of(const std::array<Expr, 4>& bytes);

/// The word of `bits` whose halves hold two bytes, the first lowest.
[[nodiscard]] Expr pair_of(const Expr& first, const Expr& second, int bits);

/// The word of four i32, each saturated to a byte.
[[nodiscard]] Expr saturated_bytes(const std::array<Expr, 4>& numbers);

/// For two vectors of words that hold i16: words of one i16 from each. Of every eight i16, it takes the first four for
/// `half` 0, and the last four for 1.
[[nodiscard]] Expr unpacked_halves(const Expr& a, const Expr& b, int half);

/// Words of two numbers, in the order of lanes in which x86 makes them, and a result of such words in the right order
/// again. Both must be computed in vectors of the same samples.
[[nodiscard]] Expr unpacked(const Expr& first, const Expr& second);
[[nodiscard]] Expr in_order(const Expr& value, int word_bytes = 4);

/// For vectors of whole RGBA pixels: the alpha of each sample's pixel, and the colours of one value with the alphas of
/// another. Each is one shuffle.
[[nodiscard]] Expr alpha_of(const Expr& sample);
[[nodiscard]] Expr with_alpha(const Expr& colour, const Expr& alpha);

/// A processor's own prefetcher loses track of the short rows of a tile, so they are asked for this many rows ahead.
inline constexpr int prefetched_rows = 4;
/// `value`. Where it is stored, the cache fetches `sample`, or else the output that lies ahead.
[[nodiscard]] Expr prefetching(const Expr& value, const Expr& sample);
[[nodiscard]] Expr prefetching_output(const Expr& value, bool is_along_row);
/// It also fetches a byte of the row at an i64 address.
[[nodiscard]] Expr prefetching_output(const Expr& value, const Expr& row, const Expr& byte);

/// For a stage that takes longer than the one that stores its results: the cache fetches this sample of the output.
[[nodiscard]] Expr fetching_output(const Expr& value, const Expr& x, const Expr& y);

/// Ends the name of a GPU's loop that has at most one turn. It becomes a test.
inline constexpr const char* once_suffix = "_once";

/// Ends the name of a GPU's loop that is unrolled only four times, for the driver's sake.
inline constexpr const char* fours_suffix = "_by_fours";

/// Ends the name of a GPU's loop that copies neighbouring samples from registers. They are stored at once.
inline constexpr const char* run_suffix = "_of_run";

/// Lowers a scheduled output. In OpenCL source, short loops get `#pragma unroll`, and kernels are named after `filter`.
[[nodiscard]] Module lowered(const Func& output, const std::vector<Argument>& arguments, const std::string& name,
                             const Target& target, const std::string& filter);

}  // namespace halation::generators

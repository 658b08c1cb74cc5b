#pragma once

#include <functional>
#include <span>
#include <string>

#include "parts/binding.h"

/// What the definition of a step gets, and what it gives back.
///
/// Every image is a Func of (x, y): rows of interleaved samples, so that one kernel serves any number of channels.
/// A definition makes Funcs and places none. It returns a schedule that puts them into the loops of whichever Func its
/// result ends up in, its host, so it can be fused into another step's tile.
namespace halation::generators {

[[nodiscard]] Type type_of(SampleType type);

/// An input of bytes on a GPU, four to a word.
struct Words {
    /// To be stored, and to be read within a loop down a column.
    Func words{"words"}, unstored{"word"};
};

/// An operand, as its step's definition reads it.
struct OperandFunc {
    /// With the border, and shifted so that cell (i, j) of the window of the output sample (x, y) is at
    /// (x + i * channels, y + j). Where output rows are grouped, y is the row at which the group's reach starts. A step
    /// that works out where it reads gets the image as it is.
    Func samples;
    /// Of the whole image, in pixels.
    Expr width, height, channels;
    Expr window_width, window_height;
    /// `samples`, for coordinates that are only known when it runs. The caller promises that they are in memory.
    std::function<Expr(Expr, Expr)> within = {};
    /// Where it is an input of the kernel: its buffer, and its place among the inputs.
    ImageParam buffer = {};
    int input = -1;
    /// A row of `samples`, or the last that is in memory. For a step that reads past its window and ignores the result.
    Lookup held_row = {};
    /// A value that is about to be stored. Meanwhile a CPU fetches the input that lies a few rows below this row.
    std::function<Expr(Expr, Expr)> prefetching = [](const Expr& value, const Expr& /*row*/) { return value; };
    /// The same for a sample and a row of the kernel's first input, which need not be in memory.
    std::function<Expr(Expr, Expr, Expr)> fetching = {};
    /// The samples are floats that were made from i16 in this kernel.
    bool is_short = false;
    /// On a GPU: for each y, the row that `samples` reads. A step that reads several columns may store it.
    Func rows = {};
    /// On a GPU, where it is an input of bytes: `samples`, four to a word.
    std::optional<Words> words = {};
    /// On a GPU, where several windows read one copy in local memory: that copy, and whether this step places it.
    Func copy = {};
    bool makes_copy = true;
    /// A CPU reads it where it lies.
    bool is_in_memory = false;
    /// Computing a sample again costs no more than to store and load it.
    bool is_cheap = false;

    /// How many more samples than outputs a row of windows needs.
    [[nodiscard]] Expr margin_samples() const { return Internal::simplify((window_width - 1) * channels); }
    [[nodiscard]] Expr margin_rows() const { return Internal::simplify(window_height - 1); }
};

/// The processor, and the two coordinates.
struct Machine {
    Target target;
    Var x{"x"};
    Var y{"y"};

    [[nodiscard]] bool is_gpu() const { return target.has_gpu_feature(); }
    [[nodiscard]] int lanes(Type type) const { return target.natural_vector_size(type); }
    [[nodiscard]] bool is_x86() const { return !is_gpu() && target.arch == Target::X86; }
    [[nodiscard]] bool is_arm_64() const { return target.arch == Target::ARM && target.bits == 64; }
    /// AVX-512 and 64-bit Arm have twice the registers of the others.
    [[nodiscard]] bool has_32_registers() const { return target.has_feature(Target::AVX512_Skylake) || is_arm_64(); }
    /// Of a CPU: it rounds a product and a sum as one.
    [[nodiscard]] bool has_multiply_add() const { return target.has_feature(Target::FMA) || is_arm_64(); }
};

struct Site : Machine {
    const Step& step;
    Binding& binding;
    std::vector<OperandFunc> sources;
    /// The column of the image that x = 0 stands for, in pixels, and the first row that the kernel makes.
    std::function<Expr()> first_column, first_row;
    /// How many columns of pixels and rows the kernel makes.
    std::function<Expr()> columns = {}, rows = {};
    /// The plane of a volume that it makes.
    std::function<Expr()> first_plane = {};
    /// The formula treats the colours of RGBA alike, and leaves the samples of a pixel in neighbouring lanes.
    bool has_pixels_in_vectors = false;
    /// On a GPU, its windows are too large for local memory.
    bool uses_global_memory = false;
    /// Its result is the kernel's.
    bool is_last = false;
    /// A formula may round a product and a sum as one.
    bool may_fuse_products = false;

    [[nodiscard]] const OperandFunc& source() const { return sources.front(); }
    [[nodiscard]] Type type() const { return type_of(step.shape.type); }
    template <typename Member>
    [[nodiscard]] Expr number(const Member& member, Type as) const {
        return binding.number(&member, as);
    }
    [[nodiscard]] Expr integer(const int& member) const { return number(member, Int(32)); }
    [[nodiscard]] Lookup table(const Numbers& member, Type as) const { return binding.table(member, as); }
};

/// A Func with only a pure definition, which can be inlined into its host.
inline Func named(const Site& site, const std::string& name, const Expr& value) {
    Func result(name);
    result(site.x, site.y) = value;
    return result;
}

inline constexpr int gpu_run_samples = 8;

/// What a CPU does with the last rows of a call, where they are fewer than a block's.
enum class RowTail {
    overlaps,  ///< The block moves up.
    guarded,   ///< Blocks start at multiples of their height, and the step copes with one that passes the last row.
    none,      ///< There are no such rows, since `Segment::takes_whole_groups` holds.
};

/// The loops that a step would like its host to have. Whatever is left at 0 or undefined is the host's choice.
struct Tiling {
    /// The outputs that a CPU makes at once, in registers.
    int block_samples = 0;
    int block_rows = 1;
    RowTail row_tail = RowTail::overlaps;
    /// The width of a CPU's tile, for a step that keeps intermediate rows.
    Expr tile_samples = {};
    /// A CPU makes all the tiles of this many rows before the next, counted from the kernel's first row.
    Expr group_rows = {};
    /// The rows are made whole, and registers are short. So the output is prefetched further along its own row.
    bool prefetches_along_rows = false;
    /// Blocks are so long that finding the last one's place costs nothing, so it gets no code of its own.
    bool has_long_blocks = false;
    /// Otherwise the rows of a CPU's block are a loop.
    bool unrolls_rows = true;
    /// A CPU's kernel gets loops of their own for the first of these conditions that holds.
    std::vector<Expr> cases = {};
    /// The outputs of a work-group.
    int gpu_samples = 0;
    int gpu_rows = 0;
    /// Unless this is 0, a work-item makes a run of `gpu_run_samples` in each of this many rows.
    int gpu_run_rows = 0;
};

class Loops;

struct StepFuncs {
    Func result;
    Tiling tiling = {};
    std::function<void(const Loops&)> schedule = {};
    /// Of a kernel that ends with this step.
    std::string output_name = "output";
    /// Unless it is a formula: the neighbouring samples that it computes together.
    int pixel_samples = 1;
};

}  // namespace halation::generators

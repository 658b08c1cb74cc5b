#pragma once

#include "parts/site.h"

namespace halation::generators {

/// The loops of a host, and the usual ways to place a Func in them.
///
/// On a CPU, a tile is made in strips of `block_rows` rows, and each strip in blocks that fit the registers.
/// On a GPU, a work-group makes a tile, and each work-item one column of it, which is its block.
class Loops : public Machine {
public:
    /// Of the group's root, which every fused step shares.
    LoopLevel tile;
    LoopLevel strip, block;
    int block_samples = 1;
    int block_rows = 1;
    /// On a GPU, the most that the host makes in one tile.
    int tile_samples = 0;
    int tile_rows = 0;
    /// How a CPU's inner stages end their rows. They may not compute too much, since the input ends where they do.
    static constexpr TailStrategy tail = TailStrategy::ShiftInwards;
    /// The step's windows are too large for local memory, so each stage is a kernel of its own.
    bool uses_global_memory = false;
    /// For each operand: it is an image in memory with all that the step reads, so it need not be copied.
    std::vector<bool> is_read_in_place = {};
    /// For each operand: the samples of a pixel that are computed together, or 1.
    std::vector<int> pixel_samples = {};
    /// For each operand: its samples under a row of a GPU's tile, without the window's margin.
    std::vector<int> operand_samples = {};
    /// Around the tiles of `Tiling::group_rows` rows.
    LoopLevel group = {};
    /// Around each row of a CPU's block, or of a work-item of a GPU's root.
    LoopLevel line = {};

    /// Stores what a tile reads of an operand, in the cache or in local memory, unless that is read in place.
    void stage(const Func& staged, const OperandFunc& source, std::size_t operand = 0) const;
    /// The same in any case, for a Func that rearranges its operand.
    void stage_always(Func staged, const OperandFunc& source, std::size_t operand = 0) const;
    /// `stage`, but a CPU adds rows as they are needed, so that they are read from the nearest caches.
    void stage_by_strips(Func staged, const OperandFunc& source) const;
    /// Puts a GPU's stage into local memory, with a column for each work-item. Returns the level of a work-item.
    LoopLevel share(Func shared, const Expr& samples, const Expr& rows, int together = 1) const;
    /// The first of two passes: whole strips on a CPU, and local memory on a GPU. Returns the loops for its own sums.
    [[nodiscard]] Loops first_pass(Func columns, const OperandFunc& source, int samples, int rows_per_word = 1) const;
    /// On a GPU, makes all of a block of a pure Func before any of it is stored, so that its loads are shared.
    void keep_block(Func values) const;
    /// Keeps a block of sums in registers. With `unrolls_taps`, a CPU unrolls the innermost reduction variable.
    void keep_in_registers(Func sums, bool unrolls_taps = true) const;
    /// A kernel of its own for one stage of a Func whose first dimension is x. Returns the work-item's variable.
    Var launch_over(Halide::Stage stage, const VarOrRVar& second_dimension) const;
};

/// What the fuser knows about a host when it makes its loops.
struct HostLayout {
    Tiling tiling;
    /// The samples of a pixel that are computed together, or 1.
    int pixel_samples = 1;
    int gpu_samples = gpu_tile_samples;
    int gpu_rows = gpu_tile_rows;
};

[[nodiscard]] Loops loops_of_root(const Machine& machine, Func root, const HostLayout& layout);
/// For a value that is stored for each tile of `root`.
[[nodiscard]] Loops loops_within(const Loops& root, Func host, const HostLayout& layout);

}  // namespace halation::generators

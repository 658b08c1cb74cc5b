#pragma once

#include "step.h"

/// The loop nests that the algorithms share. None needs an image of a least size.
namespace halation::generators {

/// One sample a work-item on the GPU; whole rows in vectors on the CPU.
Built schedule_pointwise(const Context& context, Func output);

/// The loops of an output made in tiles that fit a cache or local memory, and within them in blocks that fit registers.
struct Tiled {
    Built built;
    LoopLevel tile;
    LoopLevel block;
    int block_samples;
    int block_rows;
};

/// How much more input than output a window needs.
struct Margin {
    Expr samples, rows;
};

struct CpuTile {
    int block_samples;
    int block_rows;
    Expr samples;
    Expr rows;
};

/// A tile that fits the cache, grown so that the window's margins stay a small part of it.
CpuTile cpu_tile_for(int block_samples, int block_rows, Type staged, const Margin& margin);

Tiled tile_for_cpu(const Context& context, Func output, const CpuTile& tile);

/// A work-group makes `gpu_tile_samples` by `gpu_tile_rows` outputs, and each work-item one column of them.
Tiled tile_for_gpu(const Context& context, Func output);

/// Stores a tile's input, border included, in the cache or in local memory.
void stage_in_tile(const Context& context, Func staged, const Tiled& tiled, const Margin& margin);

/// Puts a stage into a GPU tile's local memory. Each work-item computes a column.
void share_in_group(const Context& context, Func shared, const Tiled& tiled, const Margin& margin);

/// Keeps a block of sums in registers. Inner reduction variables called "tap" are unrolled.
void keep_in_registers(const Context& context, Func sums, const Tiled& tiled);

/// A kernel of its own for one stage of a Func whose first dimension is x.
void launch_over(const Context& context, Halide::Stage stage, const VarOrRVar& second_dimension);

}  // namespace halation::generators

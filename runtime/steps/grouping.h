#pragma once

#include <map>
#include <vector>

#include "steps/segment.h"

namespace halation {

/// Where a step's value lives.
struct Home {
    enum class Kind {
        /// Pointwise from values that are stored anyway, and computed afresh wherever it is read.
        load,
        /// Computed within the loops of its host.
        inlined,
        /// A formula with windows that only other windows read. A GPU computes it as they copy their operand.
        copied,
        /// Stored for each tile of its root.
        tile,
        /// Stored whole, by loops of its own.
        root,
    };

    Kind kind = Kind::load;
    int host = 0;
    int root = 0;
    /// What the root's pixel at (0, 0) needs of it.
    Region reach = {{0, 1}, {0, 1}};

    /// How many more pixels than its root's tile it has to make.
    [[nodiscard]] int margin_x() const { return reach.x.count - 1; }
    [[nodiscard]] int margin_y() const { return reach.y.count - 1; }
};

/// What a root and the steps that are fused into it have in common.
struct Group {
    /// A work-group's outputs, in pixels if the channels are part of the code and else in samples.
    int gpu_width = gpu_tile_samples;
    int gpu_rows = gpu_tile_rows;
    bool uses_global_memory = false;
    /// Its tiles are laid out for one step, so no other window can share them.
    bool is_exclusive = false;
};

/// By step. Entries before the segment, and groups of steps that are no roots, mean nothing.
struct Grouping {
    std::vector<Home> homes;
    std::vector<Group> groups;
    /// The windows that read another's copy in a GPU's local memory, and for each the one that makes the copy.
    std::map<const Operand*, const Operand*> shared_copies = {};
};

/// The homes of a segment's steps within their kernel. `has_fixed_channels` says whether the channels are part of the
/// code.
[[nodiscard]] Grouping group_steps(const Segment& segment, bool for_gpu, bool has_fixed_channels);

/// For each step of a plan, the root of the generated kernel that computes it. A step joins the kernel of its readers,
/// as long as that stays of a bounded size. On a GPU local memory must have room. On a CPU the driver makes the
/// borders, so windows may lie side by side in a kernel, but none reads the result of another.
[[nodiscard]] std::vector<int> kernel_roots(const Plan& plan, bool for_gpu);

}  // namespace halation

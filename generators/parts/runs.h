#pragma once

#include "parts/loops.h"

/// On a GPU, a load or a store of one byte costs as much as one of a word. So a work-item loads its bytes as words,
/// and makes a run of 8 samples in each of a few rows. Where the channels are part of the code, each tap
/// is then a known byte of a known word, and the samples of a run share their loads and conversions.
namespace halation::generators {

/// Whether a step can work in runs: it is a whole kernel, on bytes of few channels, and has a small and known window.
[[nodiscard]] bool takes_runs(const Site& site);

/// A stage between the bytes and the result, in local memory. `stored(run, lane, y)` has the runs side by side, so that
/// neighbouring work-items read neighbouring banks.
struct RunStage {
    Func stored, samples;
};

class RunTile {
public:
    /// A tile has twice the rows of an item. The window has at most `most_margin` samples beyond its first.
    RunTile(const Site& site, int item_rows, int most_margin = 0);

    /// As `OperandFunc::samples`.
    [[nodiscard]] const Func& bytes() const { return bytes_; }
    [[nodiscard]] const Func& floats() const { return floats_; }
    [[nodiscard]] int rows() const { return 2 * item_rows_; }
    /// The step's result. The bytes of a run are packed as soon as they are made, which also saturates them.
    [[nodiscard]] Func result(const std::string& name, const Expr& byte);
    /// Places that result, and returns the loops for its sums: so many rows at a time, since few need the fewest
    /// registers.
    Loops by_row(Loops loops, int rows = 1) const;
    [[nodiscard]] Tiling tiling() const;
    /// Loads this many rows of the words under a work-item's block. `loops` are those of the stage, if there is one.
    /// The words lie in registers or, where the number of rows is an argument, in local memory.
    void load_words(const Loops& loops, const Expr& rows) const;

    /// Its values may read only the bytes of their own column.
    [[nodiscard]] RunStage stage_of(const std::string& name, const Func& values);
    /// A work-item makes `rows` rows of the samples of one word. Returns the loops for its sums.
    [[nodiscard]] Loops share(const Loops& loops, const RunStage& stage, int rows) const;

private:
    Machine machine_;
    Words words_;
    Func levels_{"levels"}, runs_of_bytes_{"packed"}, bytes_{"bytes"}, floats_{"floats"};
    int item_rows_, margin_, samples_, runs_;
    bool has_stage_ = false;
};

}  // namespace halation::generators

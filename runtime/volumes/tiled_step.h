#pragma once

#include "dispatch/runner.h"
#include "volumes/volume_step.h"

namespace halation::volumes {

/// Runs one step on the pipelines for images, in tiles of one size, each of which is padded with its window's margin
/// and then seen as an image.
///
/// The axes before some axis count the image's rows, so planes lie below one another, and a window over several planes
/// becomes a tall one with gaps. The results between two planes are thrown away. A tile that would make too small an
/// image for the vectors is folded: all its samples become one long line, cut into rows that overlap by the margin.
class TiledStep {
public:
    /// `largest` bounds the blocks that it will be asked for, and `shape` is that of the whole array.
    TiledStep(const VolumeStep& step, const std::vector<SampleType>& operand_types, const Sides& shape,
              const Sides& largest, const Options& options);

    /// The samples of an operand that `output` is made from.
    [[nodiscard]] Bounds needed(const Bounds& output) const;
    /// Returns the backend that ran.
    Backend run(std::span<const Block> operands, const Block& output, int threads) const;  // NOLINT(*-nodiscard)

private:
    /// Chooses how a padded tile is an image, and returns where the window then lies.
    FlatWindow lay_out(const Sides& window_sides);
    [[nodiscard]] Backend run_tile(std::span<const Block> operands, const Block& output, const Bounds& tile) const;

    std::vector<AxisBorder> borders_;
    double border_value_;
    Sides before_, margins_, tile_, padded_;
    int first_column_axis_ = 0;
    bool is_folded_ = false;
    /// Some of the output image is thrown away.
    bool has_gaps_ = false;
    /// The images, whatever their types, and the samples from one row to the next where the tile is copied.
    Shape input_, output_;
    std::ptrdiff_t row_samples_ = 0;
    std::shared_ptr<const Runner> runner_;
};

}  // namespace halation::volumes

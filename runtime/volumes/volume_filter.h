#pragma once

#include "volumes/tiled_step.h"

namespace halation::volumes {

/// `stand_in` needs three times an axis's length to fit an int.
inline constexpr int max_axis_length = 1 << 29;

/// Steps planned for arrays of one shape and type. Any number of threads may run it at once.
///
/// The output is made in slabs. Each step makes only the part of its result that the slab needs, which stays in the
/// cache for the next, so no intermediate array has the input's size.
class VolumeFilter {
public:
    /// The last step makes the output, and needs all the others.
    VolumeFilter(std::vector<VolumeStep> steps, const Sides& shape, SampleType input_type, const Options& options);

    /// The two must not overlap. Returns the backend that ran.
    Backend run(const Block& input, const Block& output) const;  // NOLINT(modernize-use-nodiscard)

private:
    [[nodiscard]] Backend run_slab(const Block& input, const Block& output, int threads) const;

    std::vector<VolumeStep> steps_;
    std::vector<TiledStep> tiled_;
    /// For each value, the last step that reads it.
    std::vector<std::size_t> last_readers_;
    Bounds whole_;
    SampleType input_type_;
    Sides slab_;
    /// How many slabs may be under way at once, for their memory.
    int most_slabs_ = 1;
    int threads_;
};

}  // namespace halation::volumes

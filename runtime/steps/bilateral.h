#pragma once

#include "steps/fields.h"

namespace halation {

/// The mean of some cells of a window of floats, each weighted by `2^(exponent - (range_scale * D)^2)`. D is the sum
/// over the colours of the size of the cell's difference from the centre.
struct Bilateral {
    static constexpr int most_byte_radius = 7;

    /// The number of colours, where that is part of the code, and else 0.
    int fixed_colours = 0;
    /// The last channel is alpha: no colour itself, but one more weight on the others.
    bool weighs = false;
    double range_scale = 1;
    int cell_count = 0;
    /// The column and the row of each cell.
    Numbers cells = {};
    Numbers exponents = {};
    /// The operand is bytes without alpha, and a CPU's weights have 15 fraction bits. To get `range_scale / 4` times D
    /// in those, it takes D up to `farthest`, times `whole_scale`, times `fine_scale / 2^16`.
    bool is_for_bytes = false;
    int farthest = 0, whole_scale = 0, fine_scale = 0;

    /// With fixed colours: the samples and rows that a GPU's work-group makes.
    [[nodiscard]] std::pair<int, int> gpu_tile() const {
        const int channels = fixed_colours + (weighs ? 1 : 0);
        return channels == 1 ? std::pair(128, 8) : std::pair(32 * channels, 16);
    }

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("weighs", weighs)
            .number("range_scale", range_scale)
            .number("cell_count", cell_count)
            .table("cells", cells)
            .table("exponents", exponents)
            .number("farthest", farthest)
            .number("whole_scale", whole_scale)
            .number("fine_scale", fine_scale)
            .choice(is_for_bytes)
            .choice(fixed_colours)
            .choice(fixed_colours != 0 && weighs);
    }
};

}  // namespace halation

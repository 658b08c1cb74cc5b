#pragma once

#include "driver/sizes.h"
#include "steps/fields.h"

namespace halation {

using LengthRule = halation_length_rule;

/// The operand at the step's own size, in floats, or from bytes to bytes. Pixel centres are aligned, the filter widens
/// when shrinking, and taps past the edge are dropped and the rest normalised. An axis that keeps its length is copied.
struct Resample {
    /// The value is the width of the filter's support, in pixels.
    enum class Filter { nearest = 0, box = 1, linear = 2, cubic = 4, lanczos = 6 };
    /// The most rows that a CPU makes at once.
    static constexpr int rows = 32;
    /// By how many levels a byte may be off before it is rounded.
    static constexpr double error_in_bytes = 0.43;

    Filter filter = Filter::lanczos;
    LengthRule width_rule = {};
    LengthRule height_rule = {};
    /// What the rules make of the operand's size.
    int width = 1;
    int height = 1;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("support", filter)
            .number("output_width", width, Origin::width)
            .number("output_height", height, Origin::height);
    }
};

}  // namespace halation

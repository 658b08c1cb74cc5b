#pragma once

#include <algorithm>
#include <cstdint>

#include "steps/fields.h"

namespace halation {

/// How the length of one axis follows from an image's size: the least of the limits that are not 0, and at least 1.
struct LengthRule {
    std::int64_t own_limit = 0;
    /// On the other axis. This one keeps the proportions.
    std::int64_t other_limit = 0;
    /// The length times a fraction.
    std::int64_t numerator = 0;
    std::int64_t denominator = 1;

    /// `Number` is any kind of 64-bit integer that `min` and `max` take. Quotients are rounded half up.
    template <typename Number>
    [[nodiscard]] Number applied(const Number& own, const Number& other) const {
        using std::max, std::min;
        const auto scaled = [&](std::int64_t by, const Number& over) {
            return (own * Number(2 * by) + over) / (over + over);
        };
        Number length(own_limit != 0 ? own_limit : std::int64_t{1} << 30);
        if (other_limit != 0) {
            length = min(length, scaled(other_limit, other));
        }
        if (numerator != 0) {
            length = min(length, scaled(numerator, Number(denominator)));
        }
        return max(length, Number(std::int64_t{1}));
    }
    bool operator==(const LengthRule&) const = default;
};

/// The operand at the step's own size, in floats. Pixel centres are aligned, the filter widens when shrinking, and taps
/// past the edge are dropped and the rest normalised. An axis that keeps its length is copied.
struct Resample {
    /// The value is the width of the filter's support, in pixels.
    enum class Filter { nearest = 0, box = 1, linear = 2, cubic = 4, lanczos = 6 };
    /// The rows that a CPU makes at once.
    static constexpr int rows = 16;

    Filter filter = Filter::lanczos;
    LengthRule width_rule, height_rule;
    /// What the rules make of the operand's size.
    int width = 1;
    int height = 1;

    [[nodiscard]] Fields fields() const {
        return Fields().number("support", filter).number("output_width", width).number("output_height", height);
    }
};

}  // namespace halation

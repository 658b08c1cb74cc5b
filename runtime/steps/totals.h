#pragma once

#include "steps/fields.h"

/// The kinds of step that add up long runs of an image, in f64.
namespace halation {

/// The sum or the least of the samples in each column of `rows` rows, or else in all the pixels of those rows. NaN
/// spreads. The last group of rows may be short.
struct Reduce {
    bool is_sum = true;
    /// Of the samples and of the result. With -1 a minimum is a maximum.
    double sign = 1;
    bool takes_whole_rows = false;
    /// 0 for all.
    int rows = 0;

    [[nodiscard]] Fields fields() const {
        return Fields().number("sign", sign).number("group_rows", rows).choice(is_sum).choice(takes_whole_rows);
    }
};

/// For each group of `rows` rows, a row of `bins` pixels: how many samples of each channel have that whole number.
/// Any other sample, NaN too, is not counted.
struct Histogram {
    /// The most counts that fit a GPU's local memory, and a CPU's nearest caches several times.
    static constexpr int most_near_counts = 8000;

    int bins = 1;
    int rows = 1;
    /// Those of all channels, with a spare bin each, are no more than that.
    bool has_few_counts = true;

    [[nodiscard]] Fields fields() const {
        return Fields().number("bins", bins).number("group_rows", rows).choice(has_few_counts);
    }
};

/// Along the rows or down the columns, each sample plus `decay` times the result before it.
struct Scan {
    bool is_vertical = false;
    bool is_reversed = false;
    double decay = 1;

    [[nodiscard]] Fields fields() const {
        return Fields().number("is_reversed", is_reversed).number("decay", decay).choice(is_vertical);
    }
};

}  // namespace halation

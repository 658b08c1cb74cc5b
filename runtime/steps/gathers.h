#pragma once

#include <array>

#include "steps/fields.h"

/// The kinds of step that read an image at other places than a sliding window does.
namespace halation {

/// A separable filter that shrinks, enlarges or shifts by fixed weights. Along an axis, each `phases` pixels of the
/// result are made from one window, and the next window starts `stride` pixels later. Columns are summed first, and
/// each product and sum is rounded by itself, so all backends agree bit for bit.
struct Polyphase {
    /// For the taps of both axes multiplied, since a GPU's code has a term for each.
    static constexpr int most_taps = 256;
    /// Up to this many, a GPU's work-item makes several rows.
    static constexpr int few_taps = 16;

    struct Axis {
        int phases = 1;
        int stride = 1;
        int taps = 1;
        /// For each phase and each of its taps: the cell of the window, and its weight.
        Numbers cells = {0};
        Numbers weights = {1};

        auto operator<=>(const Axis&) const = default;
    };
    Axis x, y;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("column_phases", x.phases)
            .number("column_stride", x.stride)
            .number("column_taps", x.taps)
            .table("column_cells", x.cells)
            .table("column_weights", x.weights)
            .number("row_phases", y.phases)
            .number("row_stride", y.stride)
            .number("row_taps", y.taps)
            .table("row_cells", y.cells)
            .table("row_weights", y.weights);
    }
};

/// The first operand, read at addresses that the others hold: X, Y and C, as far as it has them. An address has one
/// channel or the result's, and is a float or a whole number of up to 16 bits. A NaN address gives NaN.
struct Sample {
    /// Addresses are limited to this size, which leaves room in an i32 for the taps.
    static constexpr double farthest = 1 << 30;
    /// From this many channels on, a CPU's vector holds one pixel, where all of them have one address.
    static constexpr int least_wide_channels = 4;

    /// Without X it reads in place. With X alone, it reads a table in `row`.
    bool has_x = false;
    bool has_y = false;
    /// C is clamped, and interpolated linearly. Without it, a channel reads its like, or the only one.
    bool has_c = false;
    /// Along x and y: 1 for the nearest pixel, 2 for linear and 4 for cubic interpolation.
    int taps = 1;
    int row = 0;
    /// Of the result.
    int channels = 1;
    /// No address is NaN or reads past an edge.
    bool stays_inside = false;
    /// The first operand has several channels, and so has each address.
    bool has_channels = false;
    bool has_address_channels = false;
    /// An address has one channel, and the result more.
    bool shares_address = false;
    /// For the one kernel that serves any of the above, slowly. It has four operands, of which it may ignore some.
    bool is_general = false;

    [[nodiscard]] bool is_by_pixel() const { return !is_general && shares_address && !has_address_channels && !has_c; }
    [[nodiscard]] bool is_warp() const { return has_y && !has_c && !stays_inside && !is_general && !is_wide(); }
    [[nodiscard]] bool is_wide() const { return is_by_pixel() && channels >= least_wide_channels; }
    /// Whether its code is for one number of channels.
    [[nodiscard]] bool counts_channels() const {
        return !is_general && !is_wide() && (channels > 1 ? has_channels || shares_address : has_channels && has_x);
    }

    [[nodiscard]] Fields fields() const {
        Fields fields;
        fields.number("table_row", row).number("result_channels", channels).choice(taps).choice(is_general);
        if (is_general) {
            return fields.number("has_x", has_x).number("has_y", has_y).number("has_c", has_c);
        }
        fields.choice(has_x).choice(has_y).choice(has_c).choice(stays_inside);
        return fields.choice(has_channels).choice(shares_address).choice(is_wide());
    }
};

/// Each pixel is a weighted sum of any columns of any rows of the operand, which it reads whole. That is what passes a
/// gradient back through a border or a resize.
struct SparseMatrix {
    struct Axis {
        /// The entries of pixel i are those from `starts[i]` to before `starts[i + 1]`.
        Numbers starts, cells, weights;
        /// No pixel has more entries.
        int most = 1;
    };
    Axis x, y;

    [[nodiscard]] Fields fields() const {
        Fields fields;
        fields.number("most_columns", x.most).table("column_starts", x.starts).table("columns", x.cells);
        fields.number("most_rows", y.most).table("row_starts", y.starts).table("rows", y.cells);
        for (Fields::Table& table : fields.table("column_weights", x.weights).table("row_weights", y.weights).tables) {
            table.follows_size = true;
        }
        return fields;
    }
};

/// For a CPU's formulas, which read whole rows of samples: one channel in all the channels of the result, or else a
/// statistic's only pixel in all its pixels.
struct Spread {
    bool is_statistic = false;
    int channel = 0;
    /// Of the result.
    int channels = 1;

    [[nodiscard]] Fields fields() const {
        return Fields().number("source_channel", channel).number("result_channels", channels).choice(is_statistic);
    }
};

}  // namespace halation

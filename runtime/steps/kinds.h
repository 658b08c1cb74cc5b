#pragma once

#include <variant>

#include "steps/bilateral.h"
#include "steps/formula.h"
#include "steps/gathers.h"
#include "steps/rank_kinds.h"
#include "steps/resample.h"
#include "steps/snap.h"
#include "steps/totals.h"

/// The kinds of step. The planner fills these structs, and `generators/algorithms` has a definition for each.
/// A window's size and border are in the step's operand, and the type of its result in the step's shape.
namespace halation {

/// For a kind that its operands and its shape describe in full.
struct WithoutFields {
    [[nodiscard]] static Fields fields() { return {}; }
};

/// An image that the caller gives.
struct Input : WithoutFields {};

/// To another type. An integer type gets the sample rounded half up and saturated, and 0 for NaN.
struct Convert : WithoutFields {};

/// A copy of the operand with its border, or of a part of it.
struct Pad : WithoutFields {
    /// It is a part whose size does not follow the operand's.
    bool has_fixed_size = false;
};

/// x + y as i32.
struct PlainRamp : WithoutFields {};

/// A weighted sum of the window in floats.
struct Dense {
    Numbers weights;
    /// Each product and sum is rounded by itself and in a fixed order, so all backends agree bit for bit.
    bool is_repeatable = false;
    double bias = 0;
    /// A sum that is snapped has no bias.
    Snap snap = {};

    [[nodiscard]] Fields fields() const {
        return snap.fields().table("weights", weights).number("bias", bias).choice(is_repeatable).choice(snap.is_on());
    }
};

/// A window of few cells that lie far apart: the sum of their samples times their values, or the greatest sum of a
/// sample and its value.
struct Listed {
    int count = 0;
    /// For each cell.
    Numbers columns, rows, values;
    bool takes_maximum = false;
    /// Of the samples and of the result of a maximum. With -1 it is a minimum.
    double sign = 1;
    Snap snap = {};

    [[nodiscard]] Fields fields() const {
        return snap.fields()
            .number("count", count)
            .number("sign", sign)
            .table("columns", columns)
            .table("rows", rows)
            .table("values", values)
            .choice(takes_maximum)
            .choice(snap.is_on());
    }
};

/// As `Dense`, down the columns and then along the rows.
struct Separable {
    Numbers column, row;
    bool is_repeatable = false;
    double bias = 0;
    Snap snap = {};
    /// It is a mean of f32 with equal weights, at least 4 wide and 3 high.
    bool is_box = false;
    /// So many cells at both ends of the window are left out. They have no weight, but would still carry a NaN.
    bool skips = false;
    int skipped_rows = 0, skipped_columns = 0;
    /// In place of `column` and `row`, the taps are the second and the third operand, which are images of one row.
    /// Those that are 0 are left out.
    bool reads_taps = false;

    [[nodiscard]] Fields fields() const {
        return snap.fields()
            .choice(reads_taps)
            .choice(is_box)
            .choice(skips)
            .number("skipped_rows", skipped_rows)
            .number("skipped_columns", skipped_columns)
            .table("column_weights", column)
            .table("row_weights", row)
            .number("bias", bias)
            .choice(is_repeatable)
            .choice(snap.is_on() || reads_taps);
    }
};

/// A weighted sum of bytes with integer weights, scaled to a byte.
struct DenseFixed {
    enum class Arithmetic {
        plain16,    ///< The weights fit an i8. The sum fits an i16 and is the result.
        divided16,  ///< They fit the same. A CPU divides the sum by `multiplier` and `shift`, and a GPU by `scale`.
        rounded16,  ///< Weights have `weight_bits` fraction bits, and each product is rounded to 6.
        scaled32,   ///< The sum is below 2^24, and is multiplied by `scale`.
    };

    static constexpr int weight_bits = 13;

    Arithmetic arithmetic = Arithmetic::scaled32;
    Numbers weights;
    /// The sum's first term: the bias, and a half for the rounding.
    double offset = 0;
    double scale = 1;
    int multiplier = 0;
    int shift = 0;
    /// Whether the weights fit bytes and the products are not rounded, so that one instruction takes four taps.
    enum class Bytes { no, as_signed, as_unsigned } bytes = Bytes::no;
    /// Those bytes in words of four rows, each followed by the word that starts one row higher.
    Numbers quads = {};
    /// `offset` for samples that are lowered by 128.
    double offset_of_lowered = 0;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .table("weights", weights)
            .table("quads", quads)
            .number("offset", offset)
            .number("offset_of_lowered", offset_of_lowered)
            .number("scale", scale)
            .number("multiplier", multiplier)
            .number("shift", shift)
            .choice(arithmetic);
    }
};

/// A symmetric blur of bytes in 16-bit fixed point. The result is u8, or i16 with `fraction_bits`.
struct SeparableFixed {
    static constexpr int fraction_bits = 6, amount_bits = 11;

    /// The taps up to the centre, whose own is halved, with 15 fraction bits.
    Numbers column, row;
    /// Unless this is 0, the result is the unsharp mask with this amount, which has `amount_bits` fraction bits.
    int amount = 0;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .table("column_weights", column)
            .table("row_weights", row)
            .number("amount", amount)
            .choice(amount != 0);
    }
};

/// A symmetric blur of RGBA bytes that weighs colour by alpha. Where a window is wholly opaque, its result is that of
/// `plain`. Any other is summed in floats, with each product and sum rounded by itself, from the opaque columns' plain
/// sums and the floats of the rest.
struct AlphaBlur {
    SeparableFixed plain;
    /// The taps up to the centre, whose own is halved. Each half sums to 1/2.
    Numbers column, row;
    /// Without this a GPU takes floats for all windows.
    bool is_repeatable = true;

    [[nodiscard]] Fields fields() const {
        return plain.fields().table("column_taps", column).table("row_taps", row).choice(is_repeatable);
    }
};

/// The exact mean of a window of u8 or u16, by running sums.
struct Box {
    /// The sum of so many bytes fits a u16.
    static constexpr int most_short_rows = 257;

    /// A row of the window has at least 4 to this power of pixels. It is 0, 1 or 2.
    int levels = 0;
    /// The sum of a row of differences does not fit an i16.
    bool is_wide = false;
    /// A float's estimate of the mean may be 1 too low, and the sum of four columns may not fit a u16.
    bool is_large = false;
    double reciprocal = 1;
    /// The whole sum fits a u16.
    bool has_short_totals = false;
    /// Unless the box is large, a CPU divides by a high product and a shift: the whole sum, or else its change.
    int multiplier = 0;
    int shift = 0;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("reciprocal", reciprocal)
            .number("multiplier", multiplier)
            .number("shift", shift)
            .choice(levels)
            .choice(is_wide)
            .choice(is_large)
            .choice(has_short_totals);
    }
};

/// The exact mean of a window of at most 5x5 bytes.
struct SmallBox : WithoutFields {};

/// `scale` times the sum of a window that is one row or one column of at least `least_cells`.
struct WindowSums {
    static constexpr int least_cells = 16;

    bool is_vertical = false;
    double scale = 1;
    Snap snap = {};

    [[nodiscard]] Fields fields() const { return snap.fields().number("scale", scale).choice(is_vertical); }
};

/// A large dense kernel, through a Fourier transform of `4 * outer_fours * 4 * inner_fours` rows.
struct Spectral {
    int outer_fours = 1;
    int inner_fours = 1;
    /// The output rows that one transform gives. A group of a real operand is two of these.
    int useful_rows = 1;
    double bias = 0;
    /// Complex numbers, as pairs. The roots are the powers of the transform's root of unity.
    Numbers roots;
    SharedNumbers spectrum;
    /// The samples are pairs too, from a `PlaneTransform`. There is then a spectrum for each plane of its blocks.
    bool is_complex = false;
    int planes = 1;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("outer_fours", outer_fours)
            .number("inner_fours", inner_fours)
            .number("useful_rows", useful_rows)
            .number("bias", bias)
            .table("roots", roots)
            .table("spectrum", *spectrum)
            .number("planes", planes)
            .choice(is_complex);
    }
};

/// A Fourier transform across the planes of a volume, as a product with a matrix. Each block of `outputs` planes, an
/// even number, is made from `inputs` planes, and the next block's start `stride` later. It goes from real samples to
/// pairs of a real and an imaginary part, or back.
struct PlaneTransform {
    bool is_inverse = false;
    int inputs = 1;
    int outputs = 2;
    int stride = 1;
    /// For each output and each input, the weights of the two parts.
    Numbers weights;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("inputs", inputs)
            .number("outputs", outputs)
            .number("stride", stride)
            .table("weights", weights)
            .choice(is_inverse);
    }
};

/// Corrects a spectral result, the second operand, where the third says that the window of the first held samples that
/// were left out: NaN for `not_finite`, and the direct sum for `huge`.
struct RestoreOutliers {
    /// What a sample is, as a u8. The greatest class in a window speaks for all of it.
    enum Class { zero, positive, negative, huge, not_finite };

    SharedNumbers weights;
    double bias = 0;
    /// Of the window. Its planes lie `plane_pitch` rows apart.
    int planes = 1, plane_rows = 1, plane_pitch = 0;
    Snap snap = {};

    [[nodiscard]] Fields fields() const {
        return snap.fields()
            .table("weights", *weights)
            .number("bias", bias)
            .number("planes", planes)
            .number("plane_rows", plane_rows)
            .number("plane_pitch", plane_pitch);
    }
};

/// The two ends of a wide blur, which works on one coarse row for every `factor` rows.
struct RowSpline {
    /// Coarse rows that make one full-size row: the support of a quadratic B-spline.
    static constexpr int taps = 3;

    int factor = 2;
    Numbers spline;

    [[nodiscard]] Fields fields() const { return Fields().number("factor", factor).table("spline", spline); }
};
struct ShrinkRows : RowSpline {};
struct ExpandRows : RowSpline {};
/// Both ends at once along the rows, with `weights` between them. Its window starts `factor - 1` pixels before the fit.
struct CoarseRow : RowSpline {
    int count = 1;
    Numbers weights;

    [[nodiscard]] Fields fields() const { return RowSpline::fields().number("count", count).table("weights", weights); }
};

/// For each group of rows, `lanes` minima of its finite samples and then `lanes` minima of their negatives.
struct PartialRanges : WithoutFields {
    static constexpr int rows = 32;
    static constexpr int lanes = 256;
};
/// From `PartialRanges`, one pixel: the least and the greatest finite sample.
struct SampleRange : WithoutFields {};

/// For each group of rows, a histogram of its finite samples, which are not negative. A bin is a float's exponent and
/// four more bits: 16 bins an octave, whatever the image's range.
struct PartialHistograms : WithoutFields {
    static constexpr int rows = 64;
    static constexpr int dropped_bits = 19;
    static constexpr int bins = 0x7f800000 >> dropped_bits;
};
/// From `PartialHistograms`, one pixel: the number that `share` of the samples stay under, and the one that all do.
struct Quantile {
    double share = 0.5;

    [[nodiscard]] Fields fields() const { return Fields().number("share", share); }
};

/// From bytes that are 0, 1 for a weak edge and 2 for a strong one: 255 for every edge that is joined to a strong one.
/// A flood fill is not Halide's kind of work, so the runners do this themselves.
struct Hysteresis : WithoutFields {};

/// Ends a loop, and has no value. The first half of its operands are what a turn starts from, and the steps after the
/// last of them are the turn. The second half are what it leaves for the next. In the end the first half have those.
struct Repeat : WithoutFields {
    int turns = 1;
};

using Kind =
    std::variant<Input, Convert, Pad, PlainRamp, Formula, Interpreted, Dense, Separable, DenseFixed, SeparableFixed,
                 AlphaBlur, Box, SmallBox, WindowSums, Spectral, PlaneTransform, RestoreOutliers, ShrinkRows,
                 ExpandRows, CoarseRow, PartialRanges, SampleRange, PartialHistograms, Quantile, Hysteresis, Listed,
                 Extreme, SmallExtreme, Chords, RankByNetwork, RankByHistograms, Bilateral, Resample, Polyphase, Sample,
                 Spread, Reduce, Histogram, Scan, Repeat, SparseMatrix>;

}  // namespace halation

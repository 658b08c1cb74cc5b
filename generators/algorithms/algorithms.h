#pragma once

#include "parts/arithmetic.h"
#include "parts/loops.h"

/// A definition for each kind of step in `steps/kinds.h`. The fuser does not compile without one.
namespace halation::generators {

StepFuncs define(const Site& site, const Convert& step);
StepFuncs define(const Site& site, const Pad& step);
StepFuncs define(const Site& site, const PlainRamp& step);
StepFuncs define(const Site& site, const Formula& step);
StepFuncs define(const Site& site, const Interpreted& step);
StepFuncs define(const Site& site, const Dense& step);
StepFuncs define(const Site& site, const Listed& step);
StepFuncs define(const Site& site, const Separable& step);
StepFuncs define(const Site& site, const DenseFixed& step);
StepFuncs define(const Site& site, const SeparableFixed& step);
StepFuncs define(const Site& site, const AlphaBlur& step);
StepFuncs define(const Site& site, const Box& step);
StepFuncs define(const Site& site, const SmallBox& step);
StepFuncs define(const Site& site, const WindowSums& step);
StepFuncs define(const Site& site, const Spectral& step);
StepFuncs define(const Site& site, const PlaneTransform& step);
StepFuncs define(const Site& site, const RestoreOutliers& step);
StepFuncs define(const Site& site, const ShrinkRows& step);
StepFuncs define(const Site& site, const ExpandRows& step);
StepFuncs define(const Site& site, const CoarseRow& step);
StepFuncs define(const Site& site, const PartialRanges& step);
StepFuncs define(const Site& site, const SampleRange& step);
StepFuncs define(const Site& site, const PartialHistograms& step);
StepFuncs define(const Site& site, const Quantile& step);
StepFuncs define(const Site& site, const Extreme& step);
StepFuncs define(const Site& site, const SmallExtreme& step);
StepFuncs define(const Site& site, const Chords& step);
StepFuncs define(const Site& site, const RankByNetwork& step);
StepFuncs define(const Site& site, const RankByHistograms& step);
StepFuncs define(const Site& site, const Bilateral& step);
StepFuncs define(const Site& site, const Resample& step);
StepFuncs define(const Site& site, const Polyphase& step);
StepFuncs define(const Site& site, const Sample& step);
StepFuncs define(const Site& site, const SparseMatrix& step);
StepFuncs define(const Site& site, const Spread& step);
StepFuncs define(const Site& site, const Reduce& step);
StepFuncs define(const Site& site, const Histogram& step);
StepFuncs define(const Site& site, const Scan& step);

/// A CPU's `Bilateral` that is for bytes.
StepFuncs bilateral_of_bytes(const Site& site, const Bilateral& step);
StepFuncs rank_on_gpu(const Site& site, const Rank& step);
StepFuncs box_on_gpu(const Site& site, const Box& step);
/// `total / area`, rounded half up. The float estimate is right or 1 too small, and the remainder says which.
[[nodiscard]] Expr exact_mean(const Site& site, const Box& step, const Expr& raised_total, const Expr& area);
/// A CPU's `Separable` that is a box.
StepFuncs box_of_floats(const Site& site, const Separable& step);

/// The samples of a pixel with alpha.
inline constexpr int rgba = 4;

/// Whether a formula from RGBA to RGBA does the same with each colour, given alpha.
[[nodiscard]] bool treats_colours_alike(const Plan& plan, const Step& step);

/// The usual CPU tile for a step that keeps intermediate rows: they fit the nearest caches, and the window's margin
/// stays a small part of them.
inline Expr usual_tile_samples(const OperandFunc& source, Type kept) {
    return Internal::simplify(max(4096 / kept.bytes(), 4 * source.margin_samples()));
}

/// Cases for grey and for RGB. With a known pixel, the cells of a window's row lie at constant offsets from one
/// address, and a small window's addresses then fit the registers.
inline std::vector<Expr> with_usual_channels(const OperandFunc& source) {
    return {source.channels == 1, source.channels == 3};
}

/// An operand in another type, as a Func that can be staged.
inline Func staged_as(const Site& site, const OperandFunc& source, Type type) {
    return source.copy.defined() ? source.copy : named(site, "staged", cast(type, source.samples(site.x, site.y)));
}

}  // namespace halation::generators

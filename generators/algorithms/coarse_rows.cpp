// The two ends of a wide blur, which does its work on one coarse row for every `factor` rows. Both weigh with the same
// quadratic B-spline.
#include "algorithms/algorithms.h"

namespace halation::generators {

/// Coarse row y weighs the `taps * factor` rows from `y * factor` on.
StepFuncs define(const Site& site, const ShrinkRows& step) {
    const Var &x = site.x, &y = site.y;
    const Expr factor = site.integer(step.factor);
    const Lookup spline = site.table(step.spline, Float(32));
    Func sums("sums");
    const RDom k(0, factor, "k");
    sums(x, y) += sum_of(RowSpline::taps, [&](int part) {
        return site.source().samples(x, (y + part) * factor + k) * spline(part * factor + k);
    });
    return {
        named(site, "coarse", sums(x, y)), {.gpu_rows = 1}, [sums, k](const Loops& loops) mutable {
            if (loops.is_gpu()) {
                sums.compute_at(loops.block).update().never_partition_all();
                return;
            }
            // Whole rows are added at a time, so that the input is read in the order in which it is stored.
            const int lanes = 2 * loops.lanes(Float(32));
            sums.compute_at(loops.strip).vectorize(loops.x, lanes, TailStrategy::GuardWithIf);
            sums.update().reorder(loops.x, k).vectorize(loops.x, lanes, TailStrategy::GuardWithIf).never_partition(k);
        }};
}

/// The transpose of `ShrinkRows`: row y is made from the coarse rows from `y / factor` on.
StepFuncs define(const Site& site, const ExpandRows& step) {
    const Var &x = site.x, &y = site.y;
    const Expr factor = site.integer(step.factor);
    const Lookup spline = site.table(step.spline, Float(32));
    return {named(site, "expanded",
                  sum_of(RowSpline::taps,
                         [&](int part) {
                             return site.source().samples(x, y / factor + part) *
                                    spline((RowSpline::taps - 1 - part) * factor + y % factor);
                         })),
            {.gpu_rows = 4}};
}

}  // namespace halation::generators

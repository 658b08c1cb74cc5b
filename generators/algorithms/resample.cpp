// The two ends of a wide blur, which does its work on one coarse row for every `factor` rows.
#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "border.h"
#include "plan/geometry.h"
#include "schedule.h"

namespace halation::generators {

/// Coarse row y weighs the `spline_taps * factor` rows from `y * factor + top` on.
Built shrink_rows(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Source source = context.arguments.image(0, context.input);
    const Expr factor = context.arguments.integer("factor");
    const Lookup spline = context.arguments.table("spline", Float(32));
    const Func rows = extend_rows(context, source, context.arguments.integer("first_row") * factor);

    Func coarse("coarse"), sums("sums");
    const RDom k(0, factor, "k");
    Expr terms = 0.0F;
    for (int part = 0; part < spline_taps; ++part) {
        terms += f32(rows(x, (y + part) * factor + k)) * spline(part * factor + k);
    }
    sums(x, y) += terms;
    coarse(x, y) = sums(x, y);
    if (!context.on_gpu()) {
        // Whole rows are added at a time, so that the input is read in the order in which it is stored.
        const int lanes = 2 * context.lanes(Float(32));
        sums.compute_at(coarse, y).vectorize(x, lanes, TailStrategy::GuardWithIf);
        sums.update().reorder(x, k).vectorize(x, lanes, TailStrategy::GuardWithIf).never_partition(k);
    }
    return schedule_pointwise(context, coarse);
}

/// The transpose of `shrink_rows`: row y is made from the coarse rows from `y / factor` on.
Built expand_rows(const Context& context) {
    const Var& x = context.x;
    const Source source = context.arguments.image(0, context.input);
    const Expr factor = context.arguments.integer("factor");
    const Lookup spline = context.arguments.table("spline", Float(32));
    const Expr row = context.row();

    Expr total = 0.0F;
    for (int part = 0; part < spline_taps; ++part) {
        total += source.samples(x, row / factor + part) * spline((spline_taps - 1 - part) * factor + row % factor);
    }
    Func expanded("expanded");
    expanded(x, context.y) = round_to(context.output, total);
    return schedule_pointwise(context, expanded);
}

}  // namespace halation::generators

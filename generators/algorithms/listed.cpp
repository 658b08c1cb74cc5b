// A window of few cells that lie far apart, given as a table of their places. Each cell costs one load, and the gaps
// nothing. A block of results stays in registers while the cells go by. Only a GPU stages a copy, since it would
// otherwise apply the border's rule to each load.
#include "algorithms/algorithms.h"
#include "parts/row_groups.h"
#include "parts/weighted_sum.h"

namespace halation::generators {

StepFuncs define(const Site& site, const Listed& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const RDom cell(0, site.integer(step.count), "cell");
    const Expr column = unsafe_promise_clamped(site.table(step.columns, Int(32))(cell), 0, source.window_width - 1);
    const Expr row = unsafe_promise_clamped(site.table(step.rows, Int(32))(cell), 0, source.window_height - 1);
    const Func staged = site.is_gpu() ? named(site, "staged", source.samples(x, y)) : source.samples;
    const Expr sample = staged(x + column * source.channels, y + row);
    const Expr value = site.table(step.values, site.type())(cell);

    Func folded("folded");
    Expr result;
    if (step.takes_maximum) {
        const Expr sign = site.number(step.sign, site.type());
        folded(x, y) = site.type().min();
        folded(x, y) = ieee::maximum(ieee::add(ieee::multiply(site, sample, sign), value), folded(x, y));
        result = ieee::multiply(site, folded(x, y), sign);
    } else {
        folded(x, y) = cast(site.type(), 0);
        folded(x, y) = ieee::add(folded(x, y), ieee::multiply(site, sample, value));
        result = step.snap.is_on() ? snapped(site, step.snap, staged, folded(x, y)) : folded(x, y);
    }
    return {named(site, "listed", result),
            {.block_samples = 4 * site.lanes(site.type()), .block_rows = 2, .gpu_rows = 8},
            [staged, folded](const Loops& loops) {
                if (loops.is_gpu()) {
                    store_on_device(loops, staged);
                }
                loops.keep_in_registers(folded, false);
            }};
}

}  // namespace halation::generators

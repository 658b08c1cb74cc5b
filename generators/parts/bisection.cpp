#include "parts/bisection.h"

#include "parts/row_groups.h"

namespace halation::generators {

StepFuncs by_bisection(const Site& site, const Rank& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Order order(site.type());
    const int bits = site.type().bits();
    const Type wide = UInt(std::max(bits, 32));
    const Expr cell_count = site.integer(step.cell_count);
    const Lookup cells = site.table(step.cells, Int(32)), ranks = site.table(step.ranks, Int(32));

    Func keys("keys"), search("search");
    keys(x, y) = order.key(source.samples(x, y));
    // For each bit, one phase counts and the other decides. Pass -1 counts the samples that are numbers.
    const Expr skips_nan = site.type().is_float() ? site.number(step.skips_nan, Int(32)) : 0;
    RDom pass(0, cell_count, 0, 2, -skips_nan, bits + skips_nan, "pass");
    pass.where(pass.y == 0 || pass.x == 0);
    const auto bit = [&](const Expr& place) { return cast(wide, 1) << cast(wide, max(place, 0)); };
    const Expr first_trial =
        site.type().is_float() ? select(skips_nan == 1, order.first_nan(), bit(bits - 1)) : bit(bits - 1);
    search(x, y) = Tuple(first_trial, 0, ranks(0));
    const Expr trial = search(x, y)[0], below = search(x, y)[1], rank = search(x, y)[2];

    const Expr key = keys(x + unsafe_promise_clamped(cells(2 * pass.x), 0, source.window_width - 1) * source.channels,
                          y + unsafe_promise_clamped(cells(2 * pass.x + 1), 0, source.window_height - 1));
    const Expr place = bits - 1 - pass.z;
    const Expr kept = select(pass.z<0, cast(wide, 0), below> rank, trial ^ bit(place), trial);
    const Expr counts = pass.y == 0;
    search(x, y) = Tuple(select(counts, trial, place > 0, kept | bit(place - 1), kept),
                         select(counts, below + i32(key < trial), 0),
                         select(counts || pass.z >= 0, rank, ranks((cell_count - below) * i32(pass.z < 0))));

    Func result("rank");
    result(x, y) = order.sample(trial);
    return {result, {.gpu_rows = 4}, [=](const Loops& loops) mutable {
                store_on_device(loops, keys);
                loops.keep_in_registers(search);
                search.update().unroll(pass.y);
            }};
}

}  // namespace halation::generators

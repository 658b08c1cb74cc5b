#include "staging.h"

#include "border.h"

namespace halation::generators {

Func staged_input(const Context& context, const Source& source, const Margin& margin,
                  const std::function<Expr(Expr)>& convert) {
    const Var &x = context.x, &y = context.y;
    const Func extended = extend(context, source);
    Func staged("staged");
    if (!context.on_gpu()) {
        staged(x, y) = convert(extended(x, y));
        return staged;
    }

    // A work-item loads one column. Most columns meet no border, and their first rows are then asked for all at once,
    // which hides the memory's latency.
    const Var tile("tile");
    const Expr rows = Internal::simplify(context.gpu_rows + margin.rows);
    const int batch = Internal::as_const_int(rows).value_or(context.gpu_rows + least_gpu_margin);
    const Expr column = x + context.arguments.integer("left") * source.channels;
    const Expr top =
        tile * context.gpu_rows + context.arguments.integer("first_row") + context.arguments.integer("top");
    const Expr last_column = source.width * source.channels - 1;
    // One comparison, since Halide would nest a branch for each of several.
    const Expr is_inside = min(column, last_column - column, top - source.first_held_row,
                               source.last_held_row - (top + max(rows, batch) - 1)) >= 0;
    const auto load = [&](const Expr& row) {
        return convert(source.samples(unsafe_promise_clamped(column, 0, last_column),
                                      unsafe_promise_clamped(top + row, source.first_held_row, source.last_held_row)));
    };
    RDom first(0, batch, "first"), further(batch, max(rows - batch, 0), "further"), at_border(0, rows, "at_border");
    first.where(is_inside);
    further.where(is_inside);
    at_border.where(!is_inside);
    staged(x, y, tile) = undef(load(0).type());
    staged(x, first, tile) = load(first);
    // In this order no barrier ends up inside a branch, where PoCL gets it wrong.
    staged(x, at_border, tile) = convert(extended(x, tile * context.gpu_rows + at_border));
    staged(x, further, tile) = load(further);
    staged.update(0).unroll(first);
    return staged;
}

std::vector<Expr> site(const Func& like, const Expr& x, const Expr& y) {
    return like.dimensions() == 2 ? std::vector{x, y} : std::vector<Expr>{x, y, like.args().back()};
}

std::vector<Expr> output_site(const Context& context, const Func& like) {
    const Expr x = context.x, y = context.y;
    return like.dimensions() == 2 ? std::vector{x, y} : std::vector{x, y % context.gpu_rows, y / context.gpu_rows};
}

}  // namespace halation::generators

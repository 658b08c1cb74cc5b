#include "border.h"

#include "arithmetic.h"
#include "halation/stage.h"

namespace halation::generators {
namespace {

Expr border_is(const Context& context, Border border) {
    return context.arguments.integer("border") == static_cast<int>(border);
}

/// The pixel, from 0 to `size - 1`, that stands in for the one at `at`. Mirrors and wrapping repeat without end.
Expr stand_in(const Context& context, const Expr& at, const Expr& size) {
    const Expr wraps = border_is(context, Border::wrap);
    const Expr repeats_edge = border_is(context, Border::symmetric);
    const Expr mirrors = repeats_edge || border_is(context, Border::reflect101);
    const Expr period = max(select(wraps, size, repeats_edge, 2 * size, 2 * size - 2), 1);
    // No window reaches this far to the left. Each value is used once, so that Halide leaves it inside a branch.
    constexpr int farthest = 1 << 14;
    const Expr phase = mod_round_to_zero(at + (farthest / period + 1) * period, period);
    const Expr fold = select(wraps, 2 * size, repeats_edge, period - 1, period);
    const Expr folded = (fold - i32(abs(2 * phase - fold))) / 2;
    return clamp(select(wraps || mirrors, folded, at), 0, size - 1);
}

}  // namespace

Expr border_value(const Context& context, Type type) {
    return context.arguments.scalar("border_value", type);
}

Func extend_rows(const Context& context, const Source& source, const Expr& shift) {
    const Var &x = context.x, &y = context.y;
    const Expr wanted = y + shift + context.arguments.integer("top");
    const Expr outside = wanted < 0 || wanted >= source.height;
    const Expr blank = outside && border_is(context, Border::constant);
    const Expr value = border_value(context, source.samples.type());

    Func row("row"), rows("rows");
    row(y) = branch(outside, stand_in(context, wanted, source.height), wanted);
    const Expr held = source.held_row(row(y), wanted);
    if (context.on_gpu()) {
        // Each work-item maps the rows for itself, so `likely` gives the usual ones a loop without that.
        const Expr is_held = wanted >= source.first_held_row && wanted <= source.last_held_row;
        const Expr sample = source.samples(x, unsafe_promise_clamped(select(is_held, likely(wanted), held),
                                                                     source.first_held_row, source.last_held_row));
        rows(x, y) = select(is_held, likely(sample), select(blank, value, sample));
    } else {
        row.compute_root();
        rows(x, y) = select(blank, value, source.samples(x, held));
    }
    return rows;
}

Func extend_columns(const Context& context, const Func& rows, const Source& source, const Expr& outside) {
    const Var &x = context.x, &y = context.y;
    const Expr last = source.width * source.channels - 1;
    const Expr wanted = x + context.arguments.integer("left") * source.channels;
    const Expr is_outside = wanted < 0 || wanted > last;
    const Expr blank = border_is(context, Border::constant);
    const Expr pixel = divide_by_small(wanted, source.channels);
    const Expr stand_in_sample = wanted + (stand_in(context, pixel, source.width) - pixel) * source.channels;

    Func column("column"), extended("extended");
    if (context.on_gpu()) {
        column(x) = branch(is_outside, stand_in_sample, wanted);
        extended(x, y) = select(is_outside && blank, outside, rows(unsafe_promise_clamped(column(x), 0, last), y));
        return extended;
    }
    // `likely` splits loops into an interior of plain loads and two ends that look each column up.
    column(x) = select(is_outside, stand_in_sample, likely(wanted));
    column.compute_root().vectorize(x, 8, TailStrategy::RoundUp);
    // A vector that runs past the end of a tile reads entries that were never computed.
    const Expr index = select(is_outside, clamp(column(x), 0, last), likely(wanted));
    const Expr sample = rows(unsafe_promise_clamped(index, 0, last), y);
    extended(x, y) = select(is_outside, select(blank, outside, sample), likely(sample));
    return extended;
}

Func extend(const Context& context, const Source& source, const Expr& shift) {
    return extend_columns(context, extend_rows(context, source, shift), source,
                          border_value(context, source.samples.type()));
}

Func extend(const Context& context, const Source& source) {
    return extend(context, source, context.arguments.integer("first_row"));
}

}  // namespace halation::generators

// A product with a sparse matrix along each axis. Most pixels of a border's matrix have one entry, and those at the
// edge many, so each sample goes only through its own.
#include "algorithms/algorithms.h"

namespace halation::generators {

StepFuncs define(const Site& site, const SparseMatrix& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr pixel = quotient(site, x, source.channels);
    RDom entry(0, site.integer(step.x.most), 0, site.integer(step.y.most), "entry");
    // The table of starts has room for the pixels past the edge that a CPU's least call makes.
    const auto entry_along = [&](const SparseMatrix::Axis& axis, const Expr& place, const RVar& turn,
                                 const Expr& length) {
        const Lookup start = site.table(axis.starts, Int(32));
        entry.where(turn < start(place + 1) - start(place));
        return std::pair(unsafe_promise_clamped(site.table(axis.cells, Int(32))(start(place) + turn), 0, length - 1),
                         site.table(axis.weights, site.type())(start(place) + turn));
    };
    const auto [column, across] =
        entry_along(step.x, site.is_gpu() ? pixel : pixel + site.first_column(), entry.x, source.width);
    const auto [row, down] = entry_along(step.y, y, entry.y, source.height);
    const Expr channel = unsafe_promise_clamped(x - pixel * source.channels, 0, source.channels - 1);

    Func sums("sums");
    sums(x, y) = cast(site.type(), 0);
    sums(x, y) += source.within(column * source.channels + channel, row) * (across * down);
    return {
        named(site, "transposed", sums(x, y)), {.block_samples = 1, .gpu_rows = 1}, [sums](const Loops& loops) mutable {
            sums.compute_at(loops.is_gpu() ? loops.line : loops.strip).update().never_partition_all();
            if (!loops.is_gpu()) {
                sums.hoist_storage(loops.tile);
            }
        }};
}

}  // namespace halation::generators

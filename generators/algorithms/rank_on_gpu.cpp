// A rank in a window that is too large for an unrolled network, on a GPU.
#include "algorithms/algorithms.h"
#include "parts/order.h"
#include "parts/row_groups.h"

namespace halation::generators {
namespace {

constexpr int bins = 16, fine_bins = bins * bins, most_sorted_cells = 32;

/// From the bin `first` on: the samples counted so far, those before the bin that holds the rank, and that bin.
Func search(const Site& site, const std::string& name, const Func& counts, const Expr& first, const Expr& before,
            const Expr& rank) {
    const Var &x = site.x, &y = site.y;
    const RDom bin(0, bins, "bin");
    Func found(name);
    found(x, y) = Tuple(before, before, 0);
    const Expr total = found(x, y)[0] + counts(first + bin, x, y);
    found(x, y) = Tuple(total, select(total <= rank, total, found(x, y)[1]), found(x, y)[2] + i32(total <= rank));
    return found;
}

/// Each work-item slides a histogram down its column, after Huang. It lies in local memory, and has a coarse bin for
/// every 16 fine ones, so that a rank is found in 32 steps. As in box.cpp, the running state is a Func whose rows are
/// all folded into one.
StepFuncs by_byte_histogram(const Site& site, const Rank& step) {
    const Var &x = site.x, &y = site.y;
    const Var bin("bin");
    const OperandFunc& source = site.source();
    // The histograms of so few items fit local memory, and so many rows make up for counting the first window.
    constexpr int items = 32, rows = 64;
    const Lookup cells = site.table(step.cells, Int(32)), runs = site.table(step.runs, Int(32));
    Func keys("keys"), counts("counts");
    keys(x, y) = source.samples(x, y);
    const auto key = [&](const Expr& column, const Expr& row, int up) {
        return i32(keys(x + unsafe_promise_clamped(column, 0, source.window_width - 1) * source.channels,
                        max(y - up, site.first_row()) + unsafe_promise_clamped(row, 0, source.window_height - 1)));
    };
    const auto coarse = [](const Expr& fine) { return fine_bins + fine / bins; };

    const Expr is_first = (y - site.first_row()) % rows == 0;
    RDom empty(0, fine_bins + bins, "empty"), cell(0, site.integer(step.cell_count), "cell"),
        run(0, site.integer(step.run_count), "run");
    empty.where(outside_loops(is_first));
    cell.where(outside_loops(is_first));
    run.where(outside_loops(!is_first));
    counts(bin, x, y) = undef<std::uint16_t>();
    counts(empty, x, y) = u16(0);
    const Expr own = key(cells(2 * cell), cells(2 * cell + 1), 0);
    counts(scatter(own, coarse(own)), x, y) = gather(counts(own, x, y) + 1, counts(coarse(own), x, y) + 1);
    // All four counts are read before any is written, so where two are one, it must stay as it is.
    const Expr leaves = key(runs(3 * run), runs(3 * run + 1), 1), enters = key(runs(3 * run), runs(3 * run + 2), 0);
    const Expr moves = u16(leaves != enters), moves_far = u16(coarse(leaves) != coarse(enters));
    counts(scatter(leaves, enters, coarse(leaves), coarse(enters)), x, y) =
        gather(counts(leaves, x, y) - moves, counts(enters, x, y) + moves, counts(coarse(leaves), x, y) - moves_far,
               counts(coarse(enters), x, y) + moves_far);

    const Expr rank = site.table(step.ranks, Int(32))(0);
    const Func high = search(site, "coarse_search", counts, fine_bins, 0, rank);
    const Expr first = unsafe_promise_clamped(high(x, y)[2], 0, bins - 1) * bins;
    const Func low = search(site, "fine_search", counts, first, high(x, y)[1], rank);
    Func result("rank");
    result(x, y) = u8(first + low(x, y)[2]);
    return {result, {.gpu_samples = items, .gpu_rows = rows}, [=](const Loops& loops) mutable {
                store_on_device(loops, keys);
                counts.store_at(loops.block).compute_at(loops.line).fold_storage(y, 1).store_in(MemoryType::GPUShared);
                counts.bound(bin, 0, fine_bins + bins).bound_storage(x, 1).never_partition_all();
                for (int index = 0; index < counts.num_update_definitions(); ++index) {
                    counts.update(index).never_partition_all();
                }
                for (Func found : {high, low}) {
                    found.compute_at(loops.line).update().never_partition_all();
                }
            }};
}

/// Batcher's odd-even merge sort, of a power of 2 of keys.
void sort(std::span<Expr> keys) {
    const std::size_t count = keys.size();
    for (std::size_t run = 1; run < count; run *= 2) {
        for (std::size_t gap = run; gap > 0; gap /= 2) {
            for (std::size_t low = 0; low + gap < count; ++low) {
                const bool is_pair = ((low & gap) == 0) == (gap == run) && low / (2 * run) == (low + gap) / (2 * run);
                if (const Expr a = keys[low], b = keys[low + gap]; is_pair) {
                    keys[low] = min(a, b);
                    keys[low + gap] = max(a, b);
                }
            }
        }
    }
}

/// The keys are sorted in registers, and each bit of the rank then halves the candidates.
Expr key_of_rank(const Lookup& key, const Expr& rank) {
    std::vector<Expr> keys(most_sorted_cells);
    for (int cell = 0; cell < most_sorted_cells; ++cell) {
        keys[cell] = key(cell);
    }
    sort(keys);
    for (int half = most_sorted_cells / 2; half > 0; half /= 2) {
        for (int index = 0; index < half; ++index) {
            keys[index] = select((rank & half) == 0, keys[index], keys[index + half]);
        }
    }
    return keys.front();
}

/// A small window is sorted. In any other, the key is found bit by bit, each by a count of the keys below a trial.
StepFuncs by_bisection(const Site& site, const Rank& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Order order(site.type());
    const int bits = site.type().bits();
    const Type wide = UInt(std::max(bits, 32));
    const Expr cell_count = site.integer(step.cell_count);
    const Lookup cells = site.table(step.cells, Int(32)), ranks = site.table(step.ranks, Int(32));

    Func keys("keys"), nans("nans"), search("search"), window("window");
    keys(x, y) = order.key(source.samples(x, y));
    const auto key = [&](const Expr& cell) {
        return cast(wide,
                    keys(x + unsafe_promise_clamped(cells(2 * cell), 0, source.window_width - 1) * source.channels,
                         y + unsafe_promise_clamped(cells(2 * cell + 1), 0, source.window_height - 1)));
    };
    // The count is a Func of its own. Halide 21 overlooks that one part of a tuple reads another where it does so only
    // within a call's arguments, as in a table's index, and may then overwrite that part too early.
    nans(x, y) = 0;
    if (site.type().is_float()) {
        const RDom each(0, cell_count * site.number(step.skips_nan, Int(32)), "each");
        nans(x, y) += i32(key(each) >= order.first_nan());
    }
    const Expr rank = ranks(nans(x, y));

    // For each bit, one phase counts and the other decides.
    const Expr is_small = cell_count <= most_sorted_cells;
    RDom pass(0, cell_count, 0, 2, 0, select(is_small, 0, bits), "pass");
    pass.where(pass.y == 0 || pass.x == 0);
    const auto bit = [&](const Expr& place) { return cast(wide, 1) << cast(wide, max(place, 0)); };
    search(x, y) = Tuple(bit(bits - 1), 0);
    const Expr trial = search(x, y)[0], below = search(x, y)[1], place = bits - 1 - pass.z;
    const Expr kept = select(below > rank, trial ^ bit(place), trial), counts = pass.y == 0;
    search(x, y) = Tuple(select(counts, trial, place > 0, kept | bit(place - 1), kept),
                         select(counts, below + i32(key(pass.x) < trial), 0));

    const RDom if_small(0, i32(is_small), "if_small");
    const Var cell("cell");
    window(cell, x, y) = opaque_select(cell < cell_count, key(min(cell, cell_count - 1)), wide.max());
    search(x, y) = Tuple(key_of_rank([&](const Expr& each) { return window(each, x, y); }, rank + if_small), 0);

    Func result("rank");
    result(x, y) = order.sample(trial);
    return {result, {.gpu_rows = 2}, [=](const Loops& loops) mutable {
                store_on_device(loops, keys);
                loops.keep_in_registers(nans);
                loops.keep_in_registers(search);
                search.update().unroll(pass.y);
                window.compute_at(search, loops.x).bound(cell, 0, most_sorted_cells).unroll(cell);
            }};
}

}  // namespace

StepFuncs rank_on_gpu(const Site& site, const Rank& step) {
    return (site.type() == UInt(8) ? by_byte_histogram : by_bisection)(site, step);
}

}  // namespace halation::generators

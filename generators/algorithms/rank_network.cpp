// The sample of a given rank in a small window, by a network of comparisons that the planner has built for a column of
// outputs. Each lane of a vector is another column. The commonest networks are unrolled into the code, and a CPU
// interprets any other, on wires that stay in the nearest cache.
#include "algorithms/algorithms.h"
#include "parts/order.h"
#include "parts/row_groups.h"
#include "parts/runs.h"

namespace halation::generators {
namespace {

using Wiring = RankByNetwork::Slot;

/// A compiled pipeline unrolls any network up to this size.
constexpr int most_unrolled_comparisons = 600;

/// For each comparison: both of its results are used.
std::vector<bool> needs_both(const RankByNetwork& step) {
    std::vector<bool> is_read(step.wire_count), both(step.comparison_count);
    for (const double wire : step.results) {
        is_read[static_cast<int>(wire)] = true;
    }
    for (int comparison = step.comparison_count - 1; comparison >= 0; --comparison) {
        const auto at = [&](Wiring slot) {
            return is_read[static_cast<int>(step.comparisons[comparison * Wiring::slots + slot])];
        };
        both[comparison] = at(Wiring::lesser) && at(Wiring::greater);
        at(Wiring::lesser) = at(Wiring::greater) = false;
        at(Wiring::first) = at(Wiring::second) = true;
    }
    return both;
}

/// The network's results for the keys that `cell(column, row)` gives.
std::vector<Expr> unrolled_results(const Machine& machine, const RankByNetwork& step,
                                   const std::function<Expr(int, int)>& cell) {
    const auto entry = [](const Numbers& table, int index) { return static_cast<int>(table[index]); };
    std::vector<Expr> wires(step.wire_count), results;
    // A Xeon has one port for the minima and maxima of 512 bits, and a second for the exclusive or of three numbers.
    const std::vector<bool> spares_maximum = machine.target.has_feature(Target::AVX512_Skylake)
                                                 ? needs_both(step)
                                                 : std::vector<bool>(step.comparison_count);
    for (int load = 0; load < step.load_count; ++load) {
        wires[load] = cell(entry(step.loads, 2 * load), entry(step.loads, 2 * load + 1));
    }
    for (int comparison = 0; comparison < step.comparison_count; ++comparison) {
        const auto wire = [&](Wiring slot) -> Expr& {
            return wires[entry(step.comparisons, comparison * Wiring::slots + slot)];
        };
        const Expr a = wire(Wiring::first), b = wire(Wiring::second);
        const Expr lesser = wire(Wiring::lesser) = min(a, b);
        wire(Wiring::greater) = spares_maximum[comparison] ? a ^ b ^ lesser : max(a, b);
    }
    results.reserve(step.rows);
    for (int row = 0; row < step.rows; ++row) {
        results.push_back(wires[entry(step.results, row)]);
    }
    return results;
}

/// A CPU's tile is a single block here, so the border is added for a whole group of rows at once.
void stage_for_group(Loops loops, const Func& staged, const OperandFunc& source) {
    loops.tile = loops.group;
    loops.stage(staged, source);
}

StepFuncs by_unrolled_network(const Site& site, const RankByNetwork& step) {
    const Var &x = site.x, &y = site.y;
    const Var column("column"), line("line"), group("group");
    const OperandFunc& source = site.source();
    const Order order(site.type(), step.ranks.front() == 0 ? site.number(step.is_reversed, Int(32)) : 0);
    const bool has_runs = takes_runs(site) && step.cell_count <= RankByNetwork::few_cells && step.rows == 4;
    const int rows = site.is_gpu() && !has_runs ? step.gpu_rows() : step.rows;
    const RowGroups groups(site, rows);
    std::optional<RunTile> runs = has_runs ? std::optional(RunTile(site, 2 * rows)) : std::nullopt;
    // A GPU reads a few cells where they lie. For more, it shares their keys in local memory, in words.
    const bool shares_keys = site.is_gpu() && step.cell_count > RankByNetwork::few_cells;
    const auto in_words = [](const Expr& key) { return key.type().bits() < 32 ? u32(key) : key; };
    const Func staged = runs          ? runs->bytes()
                        : shares_keys ? named(site, "staged", in_words(order.key(source.samples(x, y))))
                                      : staged_as(site, source, site.type());

    // A float's key takes four operations, so a CPU works it out once for all the windows of a row.
    const bool stores_keys = !site.is_gpu() && site.type().is_float();
    Func keys("keys"), cells("cells"), ranked("ranked");
    const Expr row = site.first_row() + y;
    const Expr stored = staged(x, step.is_unrolled ? row : source.held_row(row));
    keys(x, y) = shares_keys ? stored : order.key(stored);
    const Expr key = keys(x + column * source.channels, group * rows + line);
    cells(x, column, line, group) = site.is_gpu() ? in_words(key) : key;
    std::vector<Expr> lines, results;
    for (int top = 0; top < rows; top += step.rows) {
        for (const Expr& result :
             unrolled_results(site, step, [&](int dx, int dy) -> Expr { return cells(x, dx, top + dy, group); })) {
            lines.emplace_back(static_cast<int>(results.size()));
            results.push_back(result);
        }
    }
    // In one definition, the outputs share their comparisons.
    ranked(x, line, group) = undef(cells.type());
    ranked(x, scatter(lines), group) = gather(results);

    const int lanes = site.lanes(order.key_type());
    const Expr rank = order.sample(ranked(x, groups.line_of(y), groups.group_of(y)));
    return {runs ? runs->result("rank", rank)
                 : named(site, "rank", stores_keys ? source.prefetching(rank, y + source.margin_rows()) : rank),
            runs ? runs->tiling()
                 : Tiling{.block_samples = lanes,
                          .block_rows = rows,
                          .row_tail = step.is_unrolled ? RowTail::none : RowTail::guarded,
                          .tile_samples = stores_keys ? Expr(4096) : Expr(),
                          .prefetches_along_rows = !stores_keys,
                          .cases = step.cell_count <= 25 ? with_usual_channels(source) : std::vector<Expr>(),
                          .gpu_rows = rows},
            [=](const Loops& loops) mutable {
                ranked.bound_extent(x, loops.block_samples).bound(line, 0, rows).bound_extent(group, 1);
                ranked.compute_at(runs ? runs->by_row(loops, rows).block : loops.block).update().never_partition_all();
                if (runs) {
                    runs->load_words(loops, loops.block_rows + source.margin_rows());
                } else if (shares_keys) {
                    loops.stage_always(staged, source);
                } else if (Func table = source.rows; table.defined()) {
                    table.compute_at(loops.block).never_partition_all();
                }
                if (loops.is_gpu()) {
                    cells.compute_at(ranked, x).reorder(line, column, x).never_partition_all();
                    return;
                }
                ranked.update().vectorize(x, lanes, TailStrategy::RoundUp);
                loops.stage(staged, source);
                if (stores_keys) {
                    keys.store_at(loops.tile).compute_at(loops.strip).never_partition(y);
                    keys.align_storage(x, lanes).vectorize(x, 2 * lanes, loops.tail);
                }
            }};
}

/// The key that has the rank among those of the window that are no NaN. `candidate(k)` is the key of the kth rank.
struct RankOfNumbers {
    RankOfNumbers(const Site& site, const RankByNetwork& step, const Func& staged, const Lookup& candidate) {
        const Var &x = site.x, &y = site.y;
        const OperandFunc& source = site.source();
        const Lookup cells = site.table(step.cells, Int(32));
        const RDom cell(0, site.integer(step.cell_count), "cell");
        const RDom higher(0, site.integer(step.candidate_count), "higher");
        const Expr sample =
            staged(x + unsafe_promise_clamped(cells(2 * cell), 0, source.window_width - 1) * source.channels,
                   y + unsafe_promise_clamped(cells(2 * cell + 1), 0, source.window_height - 1));
        // Counts are as wide as the keys, so that a comparison of one selects the other without a shuffle.
        const Type count = Int(site.type().bits());
        numbers(x, y) = cast(count, 0);
        numbers(x, y) += cast(count, !ieee::is_nan(sample));
        picked(x, y) = cast(UInt(site.type().bits()), 0);
        picked(x, y) =
            select(numbers(x, y) >= site.table(step.least_numbers, Int(32))(higher), candidate(higher), picked(x, y));
    }

    Func numbers{"numbers"}, picked{"picked"};
};

StepFuncs by_interpreted_network(const Site& site, const RankByNetwork& step) {
    const Var &x = site.x, &y = site.y;
    const Var wire("wire"), group("group");
    const OperandFunc& source = site.source();
    const Order order(site.type());
    const RowGroups groups(site, site.integer(step.rows));
    const Func staged = staged_as(site, source, site.type());
    const Expr wire_count = site.integer(step.wire_count);
    const auto below = [](const Expr& index, const Expr& end) { return unsafe_promise_clamped(index, 0, end - 1); };

    Func wires("wires");
    const RDom load(0, site.integer(step.load_count), "load"), next(0, site.integer(step.comparison_count), "next");
    const Lookup loads = site.table(step.loads, Int(32)), comparisons = site.table(step.comparisons, Int(32));
    wires(x, wire, group) = undef(order.key_type());
    wires(x, below(load, wire_count), group) =
        order.key(staged(x + below(loads(2 * load), source.window_width) * source.channels,
                         groups.row(group, below(loads(2 * load + 1), groups.rows() + source.margin_rows()))));
    const auto at = [&](Wiring slot) {
        return below(comparisons(next * static_cast<int>(Wiring::slots) + static_cast<int>(slot)), wire_count);
    };
    const Expr a = wires(x, at(Wiring::first), group), b = wires(x, at(Wiring::second), group);
    wires(x, scatter(at(Wiring::lesser), at(Wiring::greater)), group) = gather(min(a, b), max(a, b));

    const auto result = [&](const Expr& index) -> Expr {
        return wires(x, below(site.table(step.results, Int(32))(index), wire_count), groups.group_of(y));
    };
    std::optional<RankOfNumbers> of_numbers;
    if (step.skips_nan) {
        of_numbers.emplace(site, step, staged, [&](const Expr& candidate) {
            return result(groups.line_of(y) * site.integer(step.candidate_count) + candidate);
        });
    }
    return {named(site, "rank", order.sample(of_numbers ? of_numbers->picked(x, y) : result(groups.line_of(y)))),
            {.block_samples = std::max(64 / order.key_type().bytes(), 2 * site.lanes(order.key_type())),
             .tile_samples = 1,
             .group_rows = groups.rows()},
            [=](const Loops& loops) mutable {
                wires.compute_at(loops.tile).hoist_storage(loops.group);
                wires.bound_extent(x, loops.block_samples).bound_extent(group, 1);
                wires.update(0).vectorize(x).never_partition_all();
                wires.update(1).vectorize(x).never_partition_all();
                stage_for_group(loops, staged, source);
                if (of_numbers) {
                    loops.keep_in_registers(of_numbers->numbers, false);
                    loops.keep_in_registers(of_numbers->picked, false);
                }
            }};
}

}  // namespace

StepFuncs define(const Site& site, const RankByNetwork& step) {
    if (step.is_unrolled ||
        (site.binding.is_generated() && !step.skips_nan && step.comparison_count <= most_unrolled_comparisons &&
         step.rows > 1 &&
         step.cell_count * 4 > site.step.operands.front().y.size * site.step.operands.front().x.size)) {
        return by_unrolled_network(site, step);
    }
    return site.is_gpu() ? rank_on_gpu(site, step) : by_interpreted_network(site, step);
}

}  // namespace halation::generators

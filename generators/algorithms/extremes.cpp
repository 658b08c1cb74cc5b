// The least sample of a window, which is erosion, or in the reversed order dilation.
//
// A rectangle is a column and then a row. Overlap does a minimum no harm, so any length is covered by five runs whose
// length is a power of 4, and each such run is made of four shorter ones. Down the columns, a CPU does better with van
// Herk's method: it cuts the rows into groups as high as the window, so that a window is the end of one group and the
// start of the next, and takes running minima of both. In a small rectangle, four rows share what their columns have in
// common.
//
// Any other shape is covered by vertical chords, whose minima come from a table with a level for each power of 2, after
// Urbach and Wilkinson.
#include "algorithms/algorithms.h"
#include "parts/order.h"
#include "parts/row_groups.h"
#include "parts/shared_windows.h"

namespace halation::generators {
namespace {

struct RunMinima {
    /// The minima of 4, 16 and more cells. One that the length does not need is left unwritten.
    std::vector<Func> levels;
    Expr least;
};

/// The minima of `length` keys that lie (step_x, step_y) apart.
RunMinima run_minima(const Site& site, const Func& keys, const Expr& length, const Expr& step_x, int step_y) {
    const auto along = [&](const Func& level, const Expr& k) {
        return level(site.x + k * step_x, site.y + k * step_y);
    };
    const auto covered = [&](const Func& level, int runs, const Expr& run, const Expr& cells) {
        Expr least = along(level, 0);
        for (int index = 1; index < runs; ++index) {
            least = min(least, along(level, clamp(cells - run, 0, index * run)));
        }
        return least;
    };
    RunMinima made{{}, covered(keys, Extreme::runs, 1, min(length, Extreme::runs))};
    Func shorter = keys;
    for (int run = 4; run <= Extreme::longest_side / Extreme::runs; run *= 4) {
        const Expr is_needed = Internal::simplify(length > Extreme::runs * run / 4);
        if (Internal::is_const_zero(is_needed)) {
            break;
        }
        Func level("runs_of_" + std::to_string(run));
        const RDom if_needed(0, i32(is_needed), "if_needed");
        level(site.x, site.y) = undef(keys.type());
        level(site.x, site.y) =
            covered(shorter, 4, run / 4, unsafe_promise_clamped(run + if_needed, 0, select(is_needed, run, 0)));
        made.least = branch(is_needed, covered(level, Extreme::runs, run, select(is_needed, length, 0)), made.least);
        made.levels.push_back(level);
        shorter = level;
    }
    return made;
}

StepFuncs rectangle_on_gpu(const Site& site, const Order& order) {
    const OperandFunc& source = site.source();
    const Func keys = named(site, "keys", order.key(source.samples(site.x, site.y)));
    const RunMinima down = run_minima(site, keys, source.window_height, 0, 1);
    const Func columns = named(site, "columns", down.least);
    const RunMinima across = run_minima(site, columns, source.window_width, source.channels, 0);
    return {named(site, "extreme", order.sample(across.least)), {.gpu_rows = 8}, [=](const Loops& loops) {
                store_on_device(loops, keys);
                store_on_device(loops, columns);
                for (const std::vector<Func>& levels : {down.levels, across.levels}) {
                    for (Func level : levels) {
                        const Var item("item"), line("line");
                        level.compute_root()
                            .update()
                            .tile(loops.x, loops.y, item, line, gpu_tile_samples, 8, TailStrategy::GuardWithIf)
                            .reorder(line, item, loops.x, loops.y, level.rvars().front())
                            .gpu_threads(item)
                            .gpu_blocks(loops.x, loops.y)
                            .never_partition_all();
                    }
                }
            }};
}

constexpr int rows_that_share = least_call_rows;

/// The minima of the columns of four windows below one another. `core` gets that of the cells that they all hold.
std::vector<Expr> column_minima(const Lookup& key, const RDom& shared_rows, const Expr& height, FuncRef core) {
    core = key(0).type().max();
    core = min(core, key(shared_rows));
    return shared_windows(rows_that_share, height, key, core, [](const Expr& a, const Expr& b) { return min(a, b); });
}

/// The keys and the minima of their columns lie in local memory.
StepFuncs small_rectangle_on_gpu(const Site& site, const Order& order) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group");
    const OperandFunc& source = site.source();
    const RowGroups groups(site, rows_that_share);
    const Func keys = named(site, "keys", order.key(source.samples(x, y)));
    const RDom down(rows_that_share - 1, source.window_height - rows_that_share + 1, "down");
    const RDom cell(0, source.window_width, "cell");
    Func core("core"), windows("windows"), least("least");
    windows(x, line, group) =
        mux(line, column_minima([&](const Expr& row) { return keys(x, groups.top_of(group) + row); }, down,
                                source.window_height, core(x, group)));
    const Func columns = named(site, "columns", windows(x, groups.line_of(y), groups.group_of(y)));
    least(x, y) = order.key_type().max();
    least(x, y) = min(least(x, y), columns(x + cell * source.channels, y));
    return {
        named(site, "extreme", order.sample(least(x, y))), {}, [=](const Loops& loops) mutable {
            loops.stage_always(keys, source);
            const LoopLevel column = loops.first_pass(columns, source, 1).block;
            for (Func stage : {core, windows}) {
                stage.compute_at(column).bound_extent(group, loops.tile_rows / rows_that_share).never_partition_all();
            }
            core.update().reorder(x, group, down).never_partition_all();
            windows.bound(line, 0, rows_that_share).unroll(line);
            loops.keep_in_registers(least);
        }};
}

StepFuncs rectangle_on_cpu(const Site& site, const Extreme& step, const Order& order) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group");
    const OperandFunc& source = site.source();
    const Expr height = source.window_height;
    const RowGroups groups(site, height);
    const Func staged = staged_as(site, source, site.type());
    // The kernel repeats the image's first and last row by itself, which spares its caller a tall copy.
    const Expr first_held =
        select(site.number(step.repeats_edge_rows, Int(32)) == 1, -site.integer(site.step.operands.front().y.first), 0);
    const auto key = [&](const Expr& row) { return order.key(staged(x, source.held_row(max(row, first_held)))); };

    // The minima from each row to the end of its group.
    Func ends("ends");
    const RDom up(1, height - 1, "up");
    ends(x, line, group) = undef(order.key_type());
    ends(x, height - 1, group) = key(groups.top_of(group) + height - 1);
    ends(x, height - 1 - up, group) = min(ends(x, height - up, group), key(groups.top_of(group) + height - 1 - up));

    // Line 0 is the running minimum of the next group, and line 1 that of the window. With its storage folded into one
    // row, each row starts from what the last one left there.
    Func running("running");
    const Expr restart = select(groups.line_of(y) == 0, order.key_type().max(), cast(order.key_type(), 0));
    running(x, line, y) = undef(order.key_type());
    const Expr start = min(running(x, 0, y) | restart, key(y + height - 1));
    running(x, scatter(0, 1), y) = gather(
        start, reading_ahead(site, min(start, ends(x, groups.line_of(y), groups.group_of(y))), x, y + height + 1));

    const Func columns = named(site, "columns", running(x, 1, y));
    const RunMinima across = run_minima(site, columns, source.window_width, source.channels, 0);
    const int block = std::min(least_call_samples, 4 * site.lanes(order.key_type()));
    return {
        named(site, "extreme", order.sample(across.least)),
        {.block_samples = block, .tile_samples = usual_tile_samples(source, order.key_type()), .group_rows = height},
        [=](const Loops& loops) mutable {
            loops.stage(staged, source);
            ends.compute_at(loops.tile).align_storage(x, block);
            running.compute_at(loops.strip).store_at(loops.tile).fold_storage(y, 1).align_storage(x, block);
            ends.update(1).reorder(x, up).never_partition(up);
            for (Halide::Stage update : {ends.update(0), ends.update(1), running.update()}) {
                update.vectorize(x, block, TailStrategy::ShiftInwardsAndBlend);
            }
            for (Func level : across.levels) {
                level.compute_at(loops.strip).hoist_storage(loops.tile).align_storage(x, block);
                level.update()
                    .reorder(x, level.rvars().front())
                    .vectorize(x, block, TailStrategy::ShiftInwardsAndBlend);
            }
        }};
}

StepFuncs small_rectangle_on_cpu(const Site& site, const Order& order) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group");
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height;
    constexpr int rows = rows_that_share, most_single_cells = 8;
    const RowGroups groups(site, rows);
    const auto key = [&](const Expr& row) { return order.key(source.samples(x, groups.top_of(group) + row)); };

    Func core("core"), columns("columns");
    const RDom down(rows - 1, height - rows + 1, "down");
    std::vector<Expr> windows = column_minima(key, down, height, core(x, group));
    for (int index = 0; index < rows; ++index) {
        windows[index] = source.prefetching(windows[index], groups.top_of(group) + height - 1 + index);
    }
    columns(x, line, group) = mux(line, windows);

    // A row is covered by single cells, or by runs of four.
    const Expr has_runs = width > most_single_cells;
    const auto column = [&](const Expr& cell) {
        return columns(x + unsafe_promise_clamped(cell, 0, width - 1) * source.channels, line, group);
    };
    Func fours("runs_of_4"), least("least");
    const RDom if_needed(0, i32(has_runs), "if_needed");
    const auto part = [&](int cell) {
        return columns(x + unsafe_promise_clamped(cell + if_needed, 0, select(has_runs, 3, 0)) * source.channels, line,
                       group);
    };
    fours(x, line, group) = undef(order.key_type());
    fours(x, line, group) = min(min(part(0), part(1)), min(part(2), part(3)));
    const RDom cell(1, select(has_runs, 0, width - 1), "cell"), run(0, select(has_runs, (width + 3) / 4, 0), "run");
    const bool is_written_out = is_small_constant(width);
    Expr written = column(0);
    for (int each = 1; is_written_out && each < site.step.operands.front().x.size; ++each) {
        written = min(written, column(each));
    }
    least(x, line, group) = written;
    const Expr start = unsafe_promise_clamped(min(4 * run, width - 4), 0, select(has_runs, width - 4, 0));
    if (!is_written_out) {
        least(x, line, group) = min(least(x, line, group), column(cell));
        least(x, line, group) = min(least(x, line, group), fours(x + start * source.channels, line, group));
    }

    const int block =
        std::min(least_call_samples / 2, 64 / order.key_type().bytes() * (site.has_32_registers() ? 2 : 1));
    return {named(site, "extreme", order.sample(least(x, groups.line_of(y), groups.group_of(y)))),
            {.block_samples = block,
             .block_rows = rows,
             .row_tail = RowTail::none,
             .tile_samples = 2048 / order.key_type().bytes(),
             .cases = is_written_out ? with_usual_channels(source) : std::vector<Expr>()},
            [=](const Loops& loops) mutable {
                for (Func stage : {columns, fours}) {
                    stage.compute_at(loops.strip).hoist_storage(loops.tile).align_storage(x, block);
                    stage.bound(line, 0, rows).bound_extent(group, 1);
                }
                columns.reorder(line, x).unroll(line).vectorize(x, block, loops.tail);
                core.compute_at(columns, x).vectorize(x).update().vectorize(x).never_partition_all();
                if (is_small_constant(height)) {
                    core.update().unroll(down);
                }
                if (!is_written_out) {
                    fours.update().reorder(line, x, if_needed).unroll(line);
                    fours.update().vectorize(x, block, TailStrategy::ShiftInwardsAndBlend);
                    least.compute_at(loops.block).bound(line, 0, rows).bound_extent(group, 1).bound_extent(x, block);
                    least.vectorize(x).unroll(line).update(0).reorder(x, line, cell).vectorize(x).unroll(line);
                    least.update(1).reorder(x, line, run).vectorize(x).unroll(line).never_partition_all();
                }
            }};
}

}  // namespace

StepFuncs define(const Site& site, const SmallExtreme& step) {
    const Order order(site.type(), site.number(step.is_reversed, Int(32)));
    return !site.is_gpu()            ? small_rectangle_on_cpu(site, order)
           : site.uses_global_memory ? rectangle_on_gpu(site, order)
                                     : small_rectangle_on_gpu(site, order);
}

StepFuncs define(const Site& site, const Extreme& step) {
    const Order order(site.type(), site.number(step.is_reversed, Int(32)));
    return site.is_gpu() ? rectangle_on_gpu(site, order) : rectangle_on_cpu(site, step, order);
}

StepFuncs define(const Site& site, const Chords& step) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), level("level"), group("group");
    const OperandFunc& source = site.source();
    const Order order(site.type(), site.number(step.is_reversed, Int(32)));
    const RowGroups groups(site, site.is_gpu() ? site.rows() : Internal::simplify(max(48, source.window_height)));
    const Expr lines = groups.rows() + source.margin_rows(), levels = site.integer(step.levels);

    Func table("table"), least("least");
    const RDom longer(0, lines, 1, levels - 1, "longer");
    table(x, line, level, group) = undef(order.key_type());
    table(x, line, 0, group) = order.key(source.samples(x, groups.row(group, line)));
    const Expr half = unsafe_promise_clamped(longer.x + (1 << (longer.y - 1)), 0, 2 * lines);
    table(x, longer.x, longer.y, group) =
        min(table(x, longer.x, longer.y - 1, group), table(x, min(half, lines - 1), longer.y - 1, group));

    const RDom chord(0, site.integer(step.count), "chord");
    const auto field = [&, chords = site.table(step.chords, Int(32))](int index, const Expr& count) {
        return unsafe_promise_clamped(chords(3 * chord + index), 0, count - 1);
    };
    least(x, y) = order.key_type().max();
    const Expr own_line = site.is_gpu() ? min(y - site.first_row(), groups.rows() - 1) : groups.line_of(y);
    least(x, y) = min(least(x, y), table(x + field(0, source.window_width) * source.channels,
                                         own_line + field(1, source.window_height), field(2, levels),
                                         site.is_gpu() ? 0 : groups.group_of(y)));

    const int block = std::min(least_call_samples, 4 * site.lanes(order.key_type()));
    return {named(site, "extreme", order.sample(least(x, y))),
            {.block_samples = block,
             .tile_samples = Internal::simplify(max(1024 / order.key_type().bytes(), 2 * source.margin_samples())),
             .group_rows = groups.rows(),
             .gpu_rows = 8},
            [=](const Loops& loops) mutable {
                loops.keep_in_registers(least, false);
                table.bound(line, 0, lines);
                if (loops.is_gpu()) {
                    table.compute_root();
                    loops.launch_over(table.update(0), line);
                    table.update(1).allow_race_conditions().reorder(x, longer.x, longer.y);
                    loops.launch_over(table.update(1), longer.x);
                    return;
                }
                const int lanes = loops.lanes(order.key_type());
                table.compute_at(loops.tile).align_storage(x, lanes);
                table.update(0).vectorize(x, lanes, TailStrategy::ShiftInwardsAndBlend).never_partition(line, group);
                // Column by column, so that the last vector of a row is not loaded just after it was stored.
                const Var lane("lane");
                table.update(1).split(x, x, lane, 2 * lanes, TailStrategy::ShiftInwardsAndBlend).vectorize(lane);
                table.update(1).reorder(lane, longer.x, x, longer.y);
                table.update(1).never_partition(longer.x, longer.y, group);
            }};
}

}  // namespace halation::generators

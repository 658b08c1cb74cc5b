#include "parts/loops.h"

#include "lowering/lowering.h"
#include "parts/arithmetic.h"

namespace halation::generators {
namespace {

constexpr TailStrategy guard = TailStrategy::GuardWithIf;

/// Makes x count pixels. Returns the variable of the unrolled loop over a pixel's samples, if there is one.
std::vector<VarOrRVar> split_pixels(Func func, const Var& x, int samples, bool is_output = false) {
    if (samples == 1) {
        return {};
    }
    const Var channel("channel");
    if (!is_output) {
        func.align_bounds(x, samples);
    }
    func.split(x, x, channel, samples, TailStrategy::RoundUp).unroll(channel);
    return {channel};
}

std::vector<VarOrRVar> then(std::vector<VarOrRVar> inner, const std::vector<VarOrRVar>& outer) {
    inner.insert(inner.end(), outer.begin(), outer.end());
    return inner;
}

/// Column by column, so that a work-item finds its rows at constant offsets. An odd number of words from one column to
/// the next puts neighbours into different banks. The size must be the same for all groups, or Halide visits each on
/// the host to find the largest.
void store_locally(const Machine& machine, Func shared, const Expr& samples, const Expr& rows) {
    const int per_word = std::max(1, 4 / shared.type().bytes());
    shared.reorder_storage(machine.y, machine.x)
        .bound_storage(machine.y,
                       Internal::simplify((rows + per_word - 1) / (2 * per_word) * (2 * per_word) + per_word))
        .bound_storage(machine.x, samples);
}

/// Splits a CPU's host into blocks, which x and y then count.
Loops split_blocks(const Machine& machine, Func host, const HostLayout& layout, bool is_root) {
    const Var &x = machine.x, &y = machine.y;
    const Var lane("lane"), line("line");
    const int lanes = machine.lanes(Float(32));
    const int wanted = layout.tiling.block_samples != 0 ? layout.tiling.block_samples : 2 * lanes;
    const int pixels =
        layout.pixel_samples == 1 ? wanted : halation::divide_up(wanted, layout.pixel_samples * lanes) * lanes;
    const int samples = pixels * layout.pixel_samples;
    // A block that has become wider gets fewer rows, so that it still fits the registers.
    const int rows = samples > wanted ? std::max(1, layout.tiling.block_rows / 2) : layout.tiling.block_rows;
    const TailStrategy tail = TailStrategy::ShiftInwards;
    const TailStrategy row_tail = layout.tiling.row_tail == RowTail::overlaps ? tail
                                  : layout.tiling.row_tail == RowTail::none   ? TailStrategy::RoundUp
                                                                              : guard;

    const std::vector<VarOrRVar> channel = split_pixels(host, x, layout.pixel_samples, is_root);
    host.split(x, x, lane, pixels, tail)
        .split(y, y, line, rows, row_tail)
        .reorder(then(channel, {lane, line, x, y}))
        .vectorize(lane)
        .never_partition(y);
    if (layout.tiling.unrolls_rows) {
        host.unroll(line);
    }
    if (layout.tiling.has_long_blocks) {
        host.never_partition(x);
    }
    Loops loops{machine, {}, {host, y}, {host, x}, samples, rows};
    loops.line = {host, line};
    return loops;
}

Loops split_runs(const Machine& machine, Func root, const HostLayout& layout) {
    const Var &x = machine.x, &y = machine.y;
    const Var item("item"), line("row"), part("part");
    const Var lane(std::string("lane") + run_suffix);
    const int rows = layout.tiling.gpu_run_rows;
    const std::vector<VarOrRVar> channel = split_pixels(root, x, layout.pixel_samples, true);
    root.tile(x, y, item, line, layout.gpu_samples / layout.pixel_samples, layout.gpu_rows, guard)
        .tile(item, line, item, part, lane, line, gpu_run_samples / layout.pixel_samples, rows)
        .reorder(then(channel, {lane, line, item, part, x, y}));
    root.gpu_threads(item, part).gpu_blocks(x, y).never_partition_all();
    return {machine, {root, x}, {root, item}, {root, item}, gpu_run_samples, rows, layout.gpu_samples, layout.gpu_rows};
}

}  // namespace

Loops loops_of_root(const Machine& machine, Func root, const HostLayout& layout) {
    const Var &x = machine.x, &y = machine.y;
    if (machine.is_gpu() && layout.tiling.gpu_run_rows != 0) {
        return split_runs(machine, root, layout);
    }
    if (machine.is_gpu()) {
        const Var item("item"), line("line");
        const std::vector<VarOrRVar> channel = split_pixels(root, x, layout.pixel_samples, true);
        root.tile(x, y, item, line, layout.gpu_samples / layout.pixel_samples, layout.gpu_rows, guard)
            .reorder(then(channel, {line, item, x, y}));
        // A work-item that takes whole pixels takes fewer rows, so that the group has as many items. It keeps two or
        // more, since with one Halide 21 may give two values one name when it skips a stage that alpha does not use.
        const bool has_parts = layout.pixel_samples > 1 && layout.gpu_rows % 4 == 0 && layout.gpu_rows > 4;
        const int parts = !has_parts ? 1 : layout.pixel_samples == 2 ? 2 : 4;
        if (const Var part("part"); has_parts) {
            root.split(line, part, line, layout.gpu_rows / parts);
            // RGBA pixels side by side meet only every fourth bank of local memory. Parts of an odd number of rows
            // fill the banks between them.
            layout.pixel_samples == 4 ? root.reorder(part, item).fuse(part, item, item)
                                      : root.reorder(item, part).fuse(item, part, item);
        }
        root.gpu_threads(item).gpu_blocks(x, y).never_partition_all();
        Loops loops{machine,
                    {root, x},
                    {root, item},
                    {root, item},
                    layout.pixel_samples,
                    layout.gpu_rows / parts,
                    layout.gpu_samples,
                    layout.gpu_rows};
        loops.line = {root, line};
        return loops;
    }

    Loops loops = split_blocks(machine, root, layout, true);
    const Var tile_x("tile_x"), tile_y("tile_y");
    const Expr samples = layout.tiling.tile_samples.defined() ? layout.tiling.tile_samples : Expr(max_row_samples);
    root.split(x, tile_x, x, Internal::simplify(divide_up(samples, loops.block_samples)), guard)
        .never_partition(tile_x);
    if (const Expr& rows = layout.tiling.group_rows; rows.defined()) {
        root.split(y, tile_y, y, Internal::simplify(divide_up(rows, loops.block_rows)), guard)
            .reorder(x, y, tile_x, tile_y)
            .never_partition(tile_y);
        loops.group = {root, tile_y};
    } else {
        root.reorder(x, y, tile_x);
    }
    loops.tile = {root, tile_x};
    for (const Expr& condition : layout.tiling.cases) {
        if (!Internal::is_const(Internal::simplify(condition))) {
            root.specialize(condition);
        }
    }
    return loops;
}

Loops loops_within(const Loops& root, Func host, const HostLayout& layout) {
    const Var &x = root.x, &y = root.y;
    host.compute_at(root.tile);
    if (!root.is_gpu()) {
        Loops loops = split_blocks(root, host, layout, false);
        loops.tile = root.tile;
        return loops;
    }
    const Var item("item"), line("line");
    store_locally(root, host, layout.gpu_samples, layout.gpu_rows);
    const std::vector<VarOrRVar> channel = split_pixels(host, x, layout.pixel_samples);
    const Var column(std::string("x") + once_suffix), row(std::string("y") + once_suffix);
    host.tile(x, y, column, row, item, line, layout.gpu_samples / layout.pixel_samples, layout.gpu_rows, guard)
        .reorder(then(channel, {line, column, row, item}))
        .gpu_threads(item)
        .never_partition_all();
    const LoopLevel block(host, column);
    return {root, root.tile, block, block, layout.pixel_samples, layout.gpu_rows, layout.gpu_samples, layout.gpu_rows};
}

Var Loops::launch_over(Halide::Stage stage, const VarOrRVar& second_dimension) const {
    Var item("item");
    stage.split(x, x, item, gpu_tile_samples, guard)
        .reorder(item, x, second_dimension)
        .gpu_threads(item)
        .gpu_blocks(x, second_dimension)
        .never_partition_all();
    return item;
}

LoopLevel Loops::share(Func shared, const Expr& samples, const Expr& rows, int together) const {
    if (uses_global_memory) {
        HostLayout layout{
            .tiling = {}, .pixel_samples = together, .gpu_samples = gpu_tile_samples * together, .gpu_rows = tile_rows};
        shared.compute_root().align_bounds(x, together);
        return loops_of_root(*this, shared, layout).block;
    }
    store_locally(*this, shared.compute_at(tile).bound_extent(x, samples).bound_extent(y, rows), samples, rows);
    shared.reorder(then(split_pixels(shared, x, together, true), {y, x})).gpu_threads(x).never_partition_all();
    return {shared, x};
}

void Loops::stage(const Func& staged, const OperandFunc& source, std::size_t operand) const {
    if (!is_read_in_place.at(operand) && source.makes_copy) {
        stage_always(staged, source, operand);
    }
}

void Loops::stage_always(Func staged, const OperandFunc& source, std::size_t operand) const {
    const int together = pixel_samples.at(operand);
    if (is_gpu()) {
        share(staged, Internal::simplify(operand_samples.at(operand) + source.margin_samples()),
              Internal::simplify(tile_rows + source.margin_rows()), together);
        return;
    }
    const Var lane("lane");
    const int pixels = together == 1 ? lanes(UInt(16)) : lanes(Float(32));
    const std::vector<VarOrRVar> channel = split_pixels(staged, x, together);
    staged.compute_at(tile)
        .split(x, x, lane, pixels, tail)
        .reorder(then(channel, {lane, x}))
        .vectorize(lane)
        .align_storage(x, lanes(staged.type()))
        .never_partition_all();
}

void Loops::stage_by_strips(Func staged, const OperandFunc& source) const {
    stage(staged, source);
    if (!is_gpu() && !is_read_in_place.front()) {
        staged.store_at(tile).compute_at(strip);
    }
}

Loops Loops::first_pass(Func columns, const OperandFunc& source, int samples, int rows_per_word) const {
    Loops inner = *this;
    if (is_gpu()) {
        inner.block =
            share(columns, Internal::simplify(tile_samples + source.margin_samples()), tile_rows / rows_per_word);
        inner.block_samples = 1;
        inner.block_rows = tile_rows;
        return inner;
    }
    columns.compute_at(strip).hoist_storage(tile).bound_extent(y, block_rows).align_storage(x, lanes(columns.type()));
    columns.vectorize(x, samples, tail).reorder(y, x).unroll(y);
    inner.block = {columns, x};
    inner.block_samples = samples;
    return inner;
}

void Loops::keep_block(Func values) const {
    values.compute_at(block).bound_extent(x, block_samples).bound_extent(y, block_rows).never_partition_all();
}

void Loops::keep_in_registers(Func sums, bool unrolls_taps) const {
    if (!sums.has_update_definition()) {
        return;
    }
    // Fixed extents keep the tests for the image's last rows and columns out of the inner loops. A GPU's loops are left
    // for its driver to unroll, which keeps the source short.
    sums.compute_at(block).bound_extent(x, block_samples).bound_extent(y, block_rows).never_partition_all();
    if (!is_gpu()) {
        sums.vectorize(x).unroll(y);
    }
    for (int index = 0; index < sums.num_update_definitions(); ++index) {
        Halide::Stage update = sums.update(index);
        const std::vector<RVar> taps = sums.rvars(index);
        update.reorder(then({x, y}, {taps.begin(), taps.end()})).never_partition_all();
        if (!is_gpu()) {
            update.vectorize(x).unroll(y);
        }
        if (!is_gpu() && unrolls_taps && !taps.empty()) {
            update.unroll(taps.front());
        }
    }
}

}  // namespace halation::generators

// Resizing, down the columns and then along the rows.
//
// Along a row each output has weights of its own, which suits no vector. So a CPU transposes 16 rows at a time: a
// vector then holds one column of them, and all its lanes take the same weight.
#include "algorithms/algorithms.h"
#include "algorithms/resample_bytes.h"
#include "parts/row_groups.h"

namespace halation::generators {
namespace {

/// An image resized down its columns. Rows past the last are 0.
Func column_sums_of(const Site& site, const AxisTaps& down, const std::vector<Var>& place, const Lookup& sample_in_row,
                    Type real) {
    const Expr own_row = min(site.y, min(site.first_row() + site.rows(), down.to()) - 1);
    RDom row(0, down.most(), "row");
    row.where(row < select(site.y == own_row, down.count(own_row), 0));
    const Expr tap =
        unsafe_promise_clamped(down.first(own_row) + row, down.first_of(own_row), down.end_of(own_row) - 1);
    Func sums("column_sums");
    sums(place) += down.weight(own_row, row) * cast(real, sample_in_row(tap));
    return sums;
}

StepFuncs on_gpu(const Site& site, AxisTaps down, AxisTaps across, Type real) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    // A work-item sums one column in each of several pieces of a row. These share the weights, and wait for memory
    // together.
    constexpr int pieces = 4;
    const Var item("item"), piece("piece");
    const Expr own_column = min(piece * gpu_tile_samples + item, source.width * source.channels - 1);
    Func column_sums = column_sums_of(
        site, down, {item, piece, y}, [&](const Expr& row) { return source.samples(own_column, row); }, real);
    Func columns("columns"), row_sums("row_sums");
    columns(item, piece, y) = column_sums(item, piece, y);
    const Expr pixel = x / source.channels;
    RDom column(0, across.most(), "column");
    column.where(column < across.count(pixel));
    const Expr tap = unsafe_promise_clamped(across.first(pixel) + column, 0, source.width - 1);
    const Expr index = tap * source.channels + x % source.channels;
    row_sums(x, y) += across.weight(pixel, column) * columns(index % gpu_tile_samples, index / gpu_tile_samples, y);
    return {named(site, "resized", converted(site, row_sums(x, y), site.type())),
            {.gpu_rows = 8},
            [=](const Loops& loops) mutable {
                down.schedule(loops);
                across.schedule(loops);
                const Var own("own");
                columns.compute_root().bound(item, 0, gpu_tile_samples);
                columns.bound(piece, 0, divide_up(source.width * source.channels, gpu_tile_samples));
                columns.split(piece, piece, own, pieces, TailStrategy::GuardWithIf).reorder(own, item);
                columns.gpu_threads(item).gpu_blocks(piece, y).never_partition_all();
                column_sums.compute_at(columns, item)
                    .bound_extent(item, 1)
                    .bound_extent(piece, pieces)
                    .never_partition_all();
                column_sums.update().reorder(piece, column_sums.rvars().front()).never_partition_all();
                loops.keep_in_registers(row_sums);
            }};
}

StepFuncs on_cpu(const Site& site, AxisTaps down, AxisTaps across) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group"), lane("lane");
    const OperandFunc& source = site.source();
    const Expr channels = source.channels, last_pixel = min(site.first_column() + site.columns(), across.to()) - 1;
    const int lanes = site.lanes(site.type()), block = 4 * lanes, rows = Resample::rows / 2;
    const RowGroups groups(site, rows);

    // Each input row goes into several output rows, so a block of columns is converted once, into the nearest cache.
    // The last block may pass the columns that are in memory.
    constexpr int samples_ahead = 256;
    const Expr last_sample = across.end_of(last_pixel) * channels - 1, held = min(x, last_sample);
    const Expr sample = select(in_all_lanes(x <= last_sample), source.samples(unsafe_promise_clamped(x, held, held), y),
                               source.samples(held, y));
    Func staged = named(site, "staged", cast(site.type(), reading_ahead(site, sample, x + samples_ahead, y)));
    Func column_sums = column_sums_of(
             site, down, {x, y}, [&](const Expr&row) { return staged(x, row); }, site.type()),
         columns = named(site, "columns", column_sums(x, y));
    Func turned("turned");
    turned(line, x, group) = columns(x, groups.top_of(group) + line);

    // For each output sample: its pixel, the first sample that it reads, and its number of taps.
    Func taps("taps"), own_taps("own_taps"), row_sums("row_sums"), turned_block("turned_block"),
        turned_back("turned_back");
    const Expr pixel = min(x / channels + site.first_column(), last_pixel);
    const Expr is_taken = x / channels + site.first_column() <= last_pixel;
    taps(x) = Tuple(pixel, across.first(pixel) * channels + x % channels, select(is_taken, across.count(pixel), 0));
    own_taps(x) = taps(x);
    RDom column(0, across.most(), "column");
    column.where(column < own_taps(x)[2]);
    const Expr tap = unsafe_promise_clamped(own_taps(x)[1] + column * channels, across.first_of(pixel) * channels,
                                            across.end_of(pixel) * channels - 1);
    row_sums(line, x, group) +=
        across.weight(unsafe_promise_clamped(own_taps(x)[0], site.first_column(), last_pixel), column) *
        turned(line, tap, group);
    Func sums("sums");
    sums(line, x, group) = row_sums(line, x, group);
    turned_block(x, line, group) = sums(line, x, group);
    turned_back(x, line, group) = turned_block(x, line, group);
    return {named(site, "resized", turned_back(x, groups.line_of(y), groups.group_of(y))),
            {.block_samples = block, .tile_samples = 1024, .group_rows = rows},
            [=](const Loops& loops) mutable {
                down.schedule(loops);
                across.schedule(loops);
                taps.compute_root();
                // Unrolled stores that fill each other's gaps become shuffles, which is the transposition.
                const int side = std::min(lanes, 8);
                const Var part("part");
                turned.compute_at(loops.tile).bound(line, 0, rows).split(x, x, part, block, TailStrategy::RoundUp);
                turned.vectorize(part, side).unroll(line).never_partition_all();
                staged.compute_at(turned, x).hoist_storage(loops.tile).bound_extent(x, block).never_partition(y);
                staged.vectorize(x, block, TailStrategy::RoundUp);
                columns.compute_at(turned, x)
                    .bound_extent(x, block)
                    .bound_extent(y, rows)
                    .vectorize(x)
                    .never_partition_all();
                column_sums.compute_at(columns, y).vectorize(x).update().vectorize(x).never_partition_all();

                // What lies past the tile is computed too, since its taps are looked up.
                turned_back.compute_at(loops.tile).align_bounds(x, side).bound(line, 0, rows);
                turned_back.split(x, x, lane, side, TailStrategy::RoundUp)
                    .reorder(lane, line, x)
                    .vectorize(lane)
                    .unroll(line)
                    .never_partition_all();
                turned_block.compute_at(turned_back, x).unroll(x).vectorize(line);
                sums.compute_at(turned_back, x).vectorize(line).never_partition_all();
                own_taps.compute_at(sums, x);
                row_sums.compute_at(sums, x).vectorize(line).update().vectorize(line);
            }};
}

}  // namespace

StepFuncs define(const Site& site, const Resample& step) {
    const OperandFunc& source = site.source();
    const Expr filter = site.number(step.filter, Int(32));
    const Type real = site.type().is_float() ? site.type() : Float(32);
    const AxisTaps down(site, real, filter, source.height, site.integer(step.height), "row");
    const AxisTaps across(site, real, filter, source.width, site.integer(step.width), "column");
    return site.is_gpu()            ? on_gpu(site, down, across, real)
           : site.type().is_float() ? on_cpu(site, down, across)
                                    : resized_bytes(site, filter, down, across);
}

}  // namespace halation::generators

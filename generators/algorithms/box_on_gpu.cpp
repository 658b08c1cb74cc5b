// Boxes of integers on a GPU. One kernel keeps running sums down the columns, and a second sums the rows in local
// memory.
#include "algorithms/algorithms.h"
#include "parts/long_sums.h"

namespace halation::generators {
namespace {

/// A work-item takes the four columns of a word, whose sums fit 16 bits. Two rows of those share a word from then on.
StepFuncs in_packed_words(const Site& site, const Box& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height, area = width * height;
    constexpr int group_pairs = 16, tile_rows = 16;
    const auto top_of = [&](const Expr& group) { return site.first_row() + 2 * group_pairs * group; };
    // Half 0 has the even samples of a word, and half 1 the odd ones.
    const auto half_of = [&](int half, const Expr& row) {
        return source.words.value().unstored(x, row) >> 8 * half & 0x00ff00ff;
    };

    // A group starts from the window of its first row, less the last row of that.
    Func first("first_columns"), running("running"), columns("columns");
    const RDom down(0, height - 1, "down");
    first(x, y) = Tuple(u32(0), u32(0));
    const Expr early = top_of(y) + down;
    first(x, y) = Tuple(first(x, y)[0] + half_of(0, early), first(x, y)[1] + half_of(1, early));
    // Both halves of the upper row of pair y, and then of the lower. The state is folded into one row, as in box.cpp.
    const Expr row = site.first_row() + 2 * y, unused = undef<std::uint32_t>(), is_first = y % group_pairs == 0;
    running(x, y) = Tuple(unused, unused, unused, unused);
    std::vector<Expr> sums(4);
    for (const int half : {0, 1}) {
        const Expr before = opaque_select(is_first, first(x, y / group_pairs)[half],
                                          running(x, y)[2 + half] - half_of(half, max(row - 1, site.first_row())));
        sums[half] = before + half_of(half, row + height - 1);
        sums[2 + half] = sums[half] - half_of(half, row) + half_of(half, row + height);
    }
    running(x, y) = Tuple(sums);
    const auto own = [&](int lower) {
        return select(x % 2 == 0, running(x / 4, y)[2 * lower], running(x / 4, y)[2 * lower + 1]) >>
               u32(x / 2 % 2 * 16);
    };
    Func packed = named(site, "packed", (own(0) & 0xffff) | own(1) << 16);
    columns(x, y) = packed(x, y);

    const auto apart = [](const Expr& pair) { return u64(pair & 0xffff) | u64(pair >> 16) << 32; };
    const LongSums across = in_best_runs(site, {.samples = columns,
                                                .count = width,
                                                .step_x = source.channels,
                                                .longest_run = Box::most_short_rows / height,
                                                .widened = apart});
    const Expr line = y - site.first_row(), total = i32(across.sums(x, line / 2) >> u64(line % 2 * 32));
    return {
        named(site, "blurred", exact_mean(site, step, total + area / 2, area)),
        {.gpu_samples = gpu_most_items, .gpu_rows = tile_rows},
        [=](const Loops& loops) mutable {
            const Var item("item"), lane(std::string("lane") + run_suffix), pair(std::string("pair") + fours_suffix);
            columns.compute_root().align_bounds(x, 4).align_bounds(y, group_pairs);
            columns.split(x, x, lane, 4).split(y, y, pair, group_pairs);
            columns.split(x, x, item, gpu_tile_samples, TailStrategy::GuardWithIf).reorder(lane, pair, item, x, y);
            columns.gpu_threads(item).gpu_blocks(x, y).never_partition_all();
            packed.compute_at(columns, pair).bound_extent(x, 4).never_partition_all();
            first.compute_at(columns, item).update().never_partition_all();
            running.store_at(columns, item).compute_at(columns, pair).fold_storage(y, 1).update().never_partition_all();

            Func runs = across.levels.front();
            runs.compute_at(loops.tile)
                .bound_extent(y, tile_rows / 2)
                .bound_storage(x, gpu_most_items + source.margin_samples());
            runs.split(x, x, item, gpu_most_items, TailStrategy::GuardWithIf)
                .reorder(y, x, item)
                .gpu_threads(item)
                .never_partition_all();
            Loops pairs = loops;
            pairs.block_rows = tile_rows / 2;
            pairs.keep_in_registers(across.sums);
            pairs.block = {runs, x};
            pairs.keep_in_registers(across.run);
        }};
}

/// A work-item takes one column.
StepFuncs in_wide_sums(const Site& site, const Box& step) {
    const Var &x = site.x, &y = site.y;
    const Var line("line"), group("group");
    const OperandFunc& source = site.source();
    const Expr width = source.window_width, height = source.window_height;
    constexpr int group_rows = 32;

    const Expr top = site.first_row() + group * group_rows;
    const RDom first(0, height, "first"), down(1, group_rows - 1, "down");
    Func running("running"), columns("columns");
    running(x, line, group) = undef<int32_t>();
    running(x, 0, group) = 0;
    running(x, 0, group) += source.samples(x, top + first);
    running(x, down, group) =
        running(x, down - 1, group) + source.samples(x, top + down + height - 1) - source.samples(x, top + down - 1);
    columns(x, y) = running(x, y % group_rows, y / group_rows);
    const Func wide = named(site, "column_sums", columns(x, y - site.first_row()));
    LongSums row = in_base_four(site, {wide, width, source.channels}, step.levels);

    const int rows = step.is_wide ? 1 : 4;
    return {named(site, "blurred", exact_mean(site, step, row.sums(x, y) + width * height / 2, width * height)),
            {.gpu_samples = gpu_most_items, .gpu_rows = rows},
            [=](const Loops& loops) mutable {
                const Loops scan = loops_of_root(loops, columns.compute_root().align_bounds(y, group_rows),
                                                 {.tiling = {}, .gpu_rows = group_rows});
                running.compute_at(scan.block).bound(line, 0, group_rows);
                for (int index = 0; index < running.num_update_definitions(); ++index) {
                    running.update(index).never_partition_all();
                }
                // A wide row leaves room for only one level.
                for (Func level : std::span(row.levels).subspan(step.is_wide ? 1 : 0)) {
                    const Var item("item");
                    level.compute_at(loops.tile)
                        .bound_extent(y, rows)
                        .bound_storage(x, gpu_most_items + source.margin_samples());
                    level.split(x, x, item, gpu_most_items, TailStrategy::GuardWithIf)
                        .reorder(y, x, item)
                        .gpu_threads(item)
                        .never_partition_all();
                }
                loops.keep_in_registers(row.sums);
            }};
}

}  // namespace

StepFuncs box_on_gpu(const Site& site, const Box& step) {
    return (step.is_large ? in_wide_sums : in_packed_words)(site, step);
}

}  // namespace halation::generators

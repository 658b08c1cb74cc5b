// Sums, histograms and running sums of whole rows and columns.
#include "algorithms/algorithms.h"
#include "lowering/lowering.h"

namespace halation::generators {
namespace {

constexpr TailStrategy guard = TailStrategy::GuardWithIf;

/// Their outputs may be too small for vectors.
Tiling sample_by_sample() {
    return {.block_samples = 1, .gpu_rows = 1};
}

/// The pixels of row group y, or with one column those of its column.
RDom group_of(const Site& site, const Expr& columns, const Expr& rows) {
    RDom cell(0, columns, 0, rows, "cell");
    cell.where(site.y * rows + cell.y < site.source().height);
    return cell;
}

/// The sample of a whole row of counts that x stands for. Only a CPU makes parts of rows.
Expr place_of_count(const Site& site, const Expr& channels) {
    return site.is_gpu() ? site.x : site.x + site.first_column() * channels;
}

/// For a CPU that knows its channels: bytes are their own addresses. Each sample of an unrolled block has its own copy
/// of the counts, so that neighbours do not wait for one another where the image is flat.
StepFuncs counted_in_place(const Site& site, const Histogram& step, int channels) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const int copies = channels == 1 ? 8 : 4, block = copies * channels, turn = channels == 1 ? 2 * block : block;
    const Expr samples = source.width * channels;
    RDom whole(0, turn, 0, samples / turn, 0, step.rows, "whole");
    RDom rest = group_of(site, samples % turn, step.rows);
    whole.where(y * step.rows + whole.z < source.height);
    const Var copy("copy");
    Func counts("counts");
    counts(x, copy, y) = u32(0);
    // Loads are what this runs short of, so four samples share one.
    const Halide::Internal::Dimension columns = source.buffer.dim(0), rows = source.buffer.dim(1);
    const Expr start = i64(y * step.rows + whole.z - rows.min()) * rows.stride() - columns.min();
    const Expr sample =
        sample_of_run(source.buffer, source.input, start, whole.y * turn + whole.x / 4 * 4, 4, whole.x % 4);
    counts(min(i32(sample), step.bins), whole.x % block, y) += u32(1);
    const Expr spare = source.within(samples / turn * turn + rest.x, y * step.rows + rest.y);
    counts(min(i32(spare), step.bins), rest.x % block, y) += u32(1);
    const Expr own = place_of_count(site, channels) / channels;
    const Expr total = sum_of(copies, [&](int each) { return counts(own, each * channels + x % channels, y); });
    return {named(site, "histograms", f64(total)), sample_by_sample(),
            [=, bins = step.bins](const Loops& loops) mutable {
                counts.compute_at(loops.strip).hoist_storage(loops.tile).bound(x, 0, bins + 1).bound(copy, 0, block);
                counts.vectorize(x, loops.lanes(Int(32)), guard).update().unroll(whole.x);
                counts.update(1).unscheduled();
            }};
}

}  // namespace

StepFuncs define(const Site& site, const Reduce& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr rows = select(site.integer(step.rows) == 0, source.height, site.integer(step.rows));
    const RDom cell = group_of(site, step.takes_whole_rows ? source.width : 1, rows);
    const Expr sample = f64(source.within(x + cell.x * source.channels, y * rows + cell.y));
    const Expr sign = step.is_sum ? Expr() : site.number(step.sign, Float(64));
    const auto signed_as = [&](const Expr& value) { return step.is_sum ? value : ieee::multiply(site, value, sign); };

    Func totals("totals");
    totals(x, y) = step.is_sum ? Expr(0.0) : Expr(HUGE_VAL);
    totals(x, y) = step.is_sum ? ieee::add(totals(x, y), sample)
                               : select(ieee::is_nan(sample), sample, ieee::minimum(signed_as(sample), totals(x, y)));
    return {named(site, "reduced", signed_as(totals(x, y))), sample_by_sample(),
            [=, is_down = !step.takes_whole_rows](const Loops& loops) mutable {
                totals.compute_at(loops.is_gpu() ? loops.line : loops.strip).update().never_partition_all();
                if (!loops.is_gpu() && is_down) {
                    const int lanes = 2 * loops.lanes(Float(32));
                    totals.vectorize(x, lanes, guard).update().reorder(x, cell.x, cell.y).vectorize(x, lanes, guard);
                }
            }};
}

StepFuncs define(const Site& site, const Histogram& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr bins = site.integer(step.bins), rows = site.integer(step.rows), channels = source.channels;
    if (!site.is_gpu() && site.binding.is_generated() && source.samples.type() == UInt(8) && step.has_few_counts &&
        source.buffer.defined() && site.step.shape.channels <= 4) {
        return counted_in_place(site, step, site.step.shape.channels);
    }
    // Neighbours count in different copies, so that they do not wait for one another where the image is flat.
    const int copies = step.has_few_counts && !site.is_gpu() ? 4 : 1;
    const Expr slots = (bins + 1) * channels * copies;

    Func places("places"), slot_of("slots"), counts("counts");
    const Expr pixel = quotient(site, x, channels), sample = source.within(x, y);
    places(x) = (x - pixel * channels) * copies + pixel % copies;
    const Expr bin = !sample.type().is_float()
                         ? min(i32(sample), bins)
                         : i32(select(ieee::less(-1.0F, sample), ieee::minimum(sample, f32(bins)), f32(bins)));
    slot_of(x, y) = bin * (channels * copies) + places(x);
    // A CPU unrolls whole blocks, and then counts the rest of each row.
    const int block = site.is_gpu() ? 1 : 8;
    const Expr samples = source.width * channels, in_blocks = samples / block * block;
    const RDom cell = group_of(site, in_blocks, rows), rest = group_of(site, samples - in_blocks, rows);
    counts(x, y) = u32(0);
    counts(unsafe_promise_clamped(slot_of(cell.x, y * rows + cell.y), 0, slots - 1), y) += u32(1);
    Func last_slot_of = named(site, "last_slots", slot_of.value());
    if (block > 1) {
        counts(unsafe_promise_clamped(last_slot_of(in_blocks + rest.x, y * rows + rest.y), 0, slots - 1), y) += u32(1);
    }
    Func totals = named(site, "totals", sum_of(copies, [&](int copy) { return counts(x * copies + copy, y); }));

    return {named(site, "histograms", f64(totals(place_of_count(site, channels), y))), sample_by_sample(),
            [=, is_local = step.has_few_counts](const Loops& loops) mutable {
                const RVar item("item"), part("part");
                Halide::Stage update = counts.bound(x, 0, slots).update();
                if (!loops.is_gpu()) {
                    const int lanes = loops.lanes(Int(32));
                    counts.compute_at(loops.strip).hoist_storage(loops.tile).vectorize(x, lanes, guard);
                    update.split(cell.x, cell.x, item, block, guard)
                        .unroll(item)
                        .split(cell.x, part, cell.x, 1024 / block, guard);
                    counts.update(1).unscheduled();
                    slot_of.compute_at(counts, part).bound_storage(x, 1024).vectorize(x, block, guard);
                    places.compute_root().vectorize(x, lanes, TailStrategy::RoundUp);
                    return;
                }
                // Halide finds the atomic addition only behind a simple address. Otherwise it compares and swaps in a
                // loop.
                slot_of.compute_at(counts, cell.y);
                update.atomic().split(cell.x, part, item, gpu_most_items, guard).never_partition_all();
                if (!is_local) {
                    loops.launch_over(counts.compute_root(), y);
                    update.reorder(cell.y, item, part, y).gpu_threads(item).gpu_blocks(part, y);
                    return;
                }
                const Var own("own");
                // Without the bound, Halide puts a barrier under a condition, on which PoCL crashes.
                totals.compute_root().bound(x, 0, bins * channels);
                totals.split(x, x, own, gpu_most_items, guard).reorder(x, own, y);
                totals.gpu_threads(own).gpu_blocks(y).never_partition_all();
                counts.compute_at(totals, y).store_in(MemoryType::GPUShared).split(x, x, own, gpu_most_items, guard);
                counts.reorder(x, own).gpu_threads(own).never_partition_all();
                update.reorder(cell.y, part, item).gpu_threads(item);
            }};
}

/// The sums start and end with zeros, so that every sample has one before it. A few steps are unrolled, and so hand
/// their sum on in a register. Those past the end repeat the last sample, for sums that nobody reads.
StepFuncs define(const Site& site, const Scan& step) {
    constexpr int unrolled = 8;
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr length = step.is_vertical ? source.height : source.width, channels = source.channels;
    const Expr is_reversed = site.number(step.is_reversed, Int(32)) != 0;
    const Expr start = select(is_reversed, length - 1, 0), direction = select(is_reversed, -1, 1);
    const RDom turn(0, unrolled, 0, divide_up(length, unrolled), "turn");
    const auto place = [&](const Expr& steps) {
        return unsafe_promise_clamped(start + direction * steps, -unrolled, length + unrolled);
    };
    const Expr steps = turn.y * unrolled + turn.x, own = place(steps), before = place(steps - 1),
               held = clamp(own, 0, length - 1);
    const auto next = [&](const Expr& sample, const Expr& sum) {
        return ieee::add(f64(sample), ieee::multiply(site, sum, site.number(step.decay, Float(64))));
    };

    const Var channel("channel");
    Func sums("sums");
    Expr result;
    if (step.is_vertical) {
        sums(x, y) = Expr(0.0);
        sums(x, own) = next(source.within(x, held), sums(x, before));
        result = sums(x, y);
    } else {
        sums(channel, x, y) = Expr(0.0);
        sums(channel, own, y) = next(source.within(held * channels + channel, y), sums(channel, before, y));
        const Expr pixel = quotient(site, x, channels);
        result = sums(unsafe_promise_clamped(x - pixel * channels, 0, channels - 1),
                      unsafe_promise_clamped(pixel, x / channels, x / channels) + site.first_column(), y);
    }
    const Tiling in_columns{.block_samples = 2 * site.lanes(Float(32)), .tile_samples = 64};
    return {
        named(site, "scanned", cast(site.type(), result)),
        step.is_vertical ? in_columns : Tiling{.block_samples = site.lanes(Float(32)), .block_rows = least_call_rows},
        [=, is_vertical = step.is_vertical](const Loops& loops) mutable {
            Halide::Stage update = sums.never_partition_all().update().unroll(turn.x).never_partition_all();
            const Var item("item");
            if (loops.is_gpu() && is_vertical) {
                loops.launch_over(sums.compute_root(), y);
                update.gpu_tile(x, item, 64, guard);
            } else if (loops.is_gpu()) {
                loops.launch_over(sums.compute_root(), y);
                update.fuse(channel, y, y).gpu_tile(y, item, 32, guard);
            } else if (is_vertical) {
                const int lanes = loops.lanes(Float(32));
                sums.compute_at(loops.tile).vectorize(x, lanes, Loops::tail);
                update.reorder(x, turn.x, turn.y).vectorize(x, lanes, guard);
            } else {
                // Each sum waits for the one before, so several rows take turns.
                sums.compute_at(loops.strip).hoist_storage(loops.tile).bound_extent(y, least_call_rows);
                update.reorder(y, turn.x, turn.y, channel).unroll(y);
            }
        }};
}

}  // namespace halation::generators

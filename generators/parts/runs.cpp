#include "parts/runs.h"

#include "lowering/lowering.h"
#include "parts/arithmetic.h"

namespace halation::generators {
namespace {

constexpr int word_samples = 4;

}  // namespace

bool takes_runs(const Site& site) {
    const OperandFunc& source = site.source();
    constexpr int most_side = 15;
    return source.words && site.is_last && site.type() == UInt(8) && !site.uses_global_memory &&
           Internal::is_const(source.channels) && Internal::is_const(source.window_width) &&
           Internal::can_prove(source.channels <= 4 && max(source.window_width, source.window_height) <= most_side);
}

RunTile::RunTile(const Site& site, int item_rows, int most_margin)
    : machine_(site), words_(site.source().words.value()), item_rows_(item_rows) {
    const Var &x = site.x, &y = site.y;
    bytes_(x, y) = u8(words_.words(x / word_samples, y) >> u32(x % word_samples * 8));
    // Converting the byte itself is an instruction that NVIDIA runs at a quarter of the rate.
    floats_(x, y) = f32(words_.words(x / word_samples, y) >> u32(x % word_samples * 8) & 255);
    // In a first pass, a work-item for each word fills the group. A row of the tile is whole sectors of memory.
    constexpr int sector = 32;
    margin_ = static_cast<int>(Internal::as_const_int(site.source().margin_samples()).value_or(most_margin));
    samples_ = (word_samples * gpu_tile_samples - margin_) / sector * sector;
    runs_ = halation::divide_up(samples_ + margin_, gpu_run_samples);
}

Func RunTile::result(const std::string& name, const Expr& byte) {
    const Var &x = machine_.x, &y = machine_.y;
    const auto* call = byte.as<Internal::Call>();
    const bool saturates =
        call != nullptr && (call->is_intrinsic(Internal::Call::saturating_cast) || call->name == "convert_uchar_sat");
    const Expr level = saturates ? call->args.front() : byte;
    // Sums that need no scaling are packed by OpenCL's own conversion. On an H200 that takes a tenth longer than
    // `packed_bytes`, but makes the kernel that people read first much shorter.
    const auto* sums = level.as<Internal::Call>();
    if (level.type() == Float(32) && sums != nullptr && sums->call_type == Internal::Call::Halide) {
        const auto at = [&](int lane) { return Internal::substitute(x.name(), x * gpu_run_samples + lane, level); };
        runs_of_bytes_(x, y) = packed_run(at(0), at(gpu_run_samples - 1));
    } else {
        levels_(x, y) = level.type().is_float()
                            ? Internal::Call::make(Int(32), "convert_int_sat", {level}, Internal::Call::PureExtern)
                            : i32(level);
        const auto word = [&](int first) {
            const auto at = [&](int lane) -> Expr { return levels_(x * gpu_run_samples + first + lane, y); };
            return u64(packed_bytes({at(0), at(1), at(2), at(3)}));
        };
        runs_of_bytes_(x, y) = word(word_samples) << 32 | word(0);
    }
    Func bytes(name);
    bytes(x, y) = u8(runs_of_bytes_(x / gpu_run_samples, y) >> u64(x % gpu_run_samples * 8));
    return bytes;
}

Loops RunTile::by_row(Loops loops, int rows) const {
    Func runs = runs_of_bytes_;
    runs.compute_at(loops.block).bound_extent(machine_.x, 1).bound_extent(machine_.y, item_rows_).never_partition_all();
    if (const Var line("line"); rows > 1) {
        runs.split(machine_.y, machine_.y, line, rows, TailStrategy::RoundUp);
    }
    loops.block = {runs, machine_.y};
    loops.block_rows = rows;
    if (levels_.defined()) {
        loops.keep_block(levels_);
    }
    return loops;
}

Tiling RunTile::tiling() const {
    return {.gpu_samples = has_stage_ ? samples_ : word_samples * gpu_tile_samples,
            .gpu_rows = rows(),
            .gpu_run_rows = item_rows_};
}

void RunTile::load_words(const Loops& loops, const Expr& rows) const {
    const Var &x = machine_.x, &y = machine_.y, half("half");
    const Expr all_rows = Internal::simplify(rows);
    Func words = words_.words;
    words.bound_extent(y, all_rows).bound_storage(y, all_rows).never_partition_all();
    if (Internal::is_const(all_rows)) {
        words.compute_at(loops.block)
            .bound_extent(x, has_stage_ ? 1 : halation::divide_up(gpu_run_samples + margin_, word_samples));
        words.reorder(y, x);
        return;
    }
    words.compute_at(loops.tile).bound_extent(x, 2 * runs_).bound_storage(x, 2 * runs_);
    words.split(x, half, x, runs_, TailStrategy::RoundUp).reorder(y, x, half).gpu_threads(x, half);
}

RunStage RunTile::stage_of(const std::string& name, const Func& values) {
    has_stage_ = true;
    const Var &x = machine_.x, &y = machine_.y;
    const Var lane("lane");
    RunStage stage{Func(name), Func(name + "_in_order")};
    stage.stored(x, lane, y) = values(x * gpu_run_samples + lane, y);
    stage.samples(x, y) = stage.stored(x / gpu_run_samples, x % gpu_run_samples, y);
    return stage;
}

Loops RunTile::share(const Loops& loops, const RunStage& stage, int rows) const {
    const Var &x = machine_.x, &y = machine_.y;
    const Var lane = stage.stored.args()[1], half("half");
    Func stored = stage.stored;
    stored.compute_at(loops.tile).bound(lane, 0, gpu_run_samples).bound_extent(x, runs_).bound_extent(y, rows);
    stored.bound_storage(x, runs_).bound_storage(y, rows).split(lane, half, lane, word_samples);
    stored.reorder(y, lane, x, half).gpu_threads(x, half).never_partition_all();
    Loops inner = loops;
    inner.block = {stored, x};
    inner.block_samples = word_samples;
    inner.block_rows = rows;
    return inner;
}

}  // namespace halation::generators

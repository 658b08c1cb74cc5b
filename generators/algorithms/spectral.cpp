// Large dense kernels. Columns go to the frequency domain, where the kernel is one row tall, and rows are convolved
// directly there. Every stage is a run of multiply-adds across x, so nothing is transposed and channels need no care.
#include "algorithms/algorithms.h"
#include "lowering/lowering.h"
#include "parts/weighted_sum.h"

namespace halation::generators {
namespace {

struct Complex {
    Expr re, im;
};

Complex complex_of(const FuncRef& pair) {
    return {pair[0], pair[1]};
}

Complex conjugate(const Complex& value) {
    return {value.re, -value.im};
}

/// A stage's values by (x, a, b, group), and the registers in which they are summed. `a` is unrolled.
struct ComplexStage {
    Func values, sums;
};

struct Transform {
    Func staged;
    ComplexStage half_forward, forward, product, half_back, back;

    [[nodiscard]] std::vector<ComplexStage> stages() const { return {half_forward, forward, product, half_back, back}; }
};

void schedule_on_gpu(const Loops& loops, Transform transform) {
    const Var a("a"), b("b"), group("group"), half("half"), unrolled("unrolled");
    for (ComplexStage each : transform.stages()) {
        each.values.compute_root().split(a, a, unrolled, 4, TailStrategy::RoundUp).unroll(unrolled);
        each.values.fuse(b, group, b).reorder(unrolled, loops.x);
        const Var item = loops.launch_over(each.values, a);
        each.values.gpu_blocks(b);
        each.sums.compute_at(each.values, item).unroll(a).update().reorder(a, each.sums.rvars()[0]).unroll(a);
    }
    transform.staged.compute_root().bound(half, 0, 2).fuse(b, group, b).reorder(half, loops.x).unroll(half);
    loops.launch_over(transform.staged, a);
    transform.staged.gpu_blocks(b);
}

void schedule_on_cpu(const Loops& loops, Transform transform) {
    const Var& x = loops.x;
    const Var a("a"), b("b"), half("half"), item("item"), unrolled("unrolled");
    const int lanes = loops.lanes(transform.staged.type());
    const int block = loops.has_32_registers() ? 2 * lanes : lanes;
    for (ComplexStage each : transform.stages()) {
        // Outputs of `product` share no samples, so its block is wide and not tall.
        const bool wide = each.values.function().same_as(transform.product.values.function());
        each.values.compute_at(loops.tile)
            .align_storage(x, lanes)
            .split(a, a, unrolled, wide ? 1 : 4, TailStrategy::RoundUp)
            .split(x, x, item, wide ? 4 * block : block, TailStrategy::RoundUp)
            .vectorize(item)
            .unroll(unrolled);
        wide ? each.values.reorder(item, unrolled, x, a) : each.values.reorder(item, unrolled, a, x);
        each.sums.compute_at(each.values, wide ? x : a).vectorize(x).unroll(a);
        each.sums.update().reorder(x, a, each.sums.rvars()[0]).vectorize(x).unroll(a);
    }
    transform.forward.values.compute_at(transform.half_back.values, b);
    transform.product.values.compute_at(transform.half_back.values, b);
    transform.staged.compute_at(transform.half_forward.values, b)
        .vectorize(x, lanes, TailStrategy::GuardWithIf)
        .never_partition(half, a, b);
}

}  // namespace

/// A transform of `outer * inner` rows runs as two small ones, of `outer` and of `inner` points. Two runs of
/// `useful_rows` output rows share it, as its real and imaginary parts. Groups count from the top of the image, so
/// that the result does not depend on the band.
StepFuncs define(const Site& site, const Spectral& step) {
    const Var &x = site.x, &y = site.y;
    const Var a("a"), b("b"), group("group"), half("half");
    const OperandFunc& source = site.source();
    const Expr outer = 4 * site.integer(step.outer_fours), inner = 4 * site.integer(step.inner_fours);
    const Expr useful = site.integer(step.useful_rows), width = source.window_width;
    const Expr zero = cast(site.type(), 0);
    const auto complex_table = [&](const Numbers& numbers) {
        return [table = site.table(numbers, site.type())](const Expr& index) {
            return Complex{table(2 * index), table(2 * index + 1)};
        };
    };
    const auto outer_root = complex_table(step.outer_roots);
    const auto inner_root = complex_table(step.inner_roots);
    const auto spectrum = complex_table(step.spectrum);

    const auto stage = [&](const std::string& name, const Expr& count, const auto& sample, const auto& weight) {
        ComplexStage made{Func(name), Func(name + "_sums")};
        const RDom k(0, count, "k");
        const Complex s = sample(k), w = weight(k), sum = [&] {
            made.sums(x, a, b, group) = Tuple(zero, zero);
            return complex_of(made.sums(x, a, b, group));
        }();
        made.sums(x, a, b, group) = Tuple(sum.re + s.re * w.re - s.im * w.im, sum.im + s.re * w.im + s.im * w.re);
        made.values(x, a, b, group) = made.sums(x, a, b, group);
        return made;
    };

    Func staged("staged");
    staged(x, half, a, b, group) =
        source.samples(x, (2 * group + half) * useful + unsafe_promise_clamped(a * inner + b, 0, outer * inner - 1));

    const auto outer_index = [&](const Expr& row, const Expr& frequency) {
        return (b * outer + row) * outer + frequency;
    };
    const ComplexStage half_forward = stage(
        "half_forward", outer,
        [&](const Expr& k) {
            return Complex{staged(x, 0, k, b, group), staged(x, 1, k, b, group)};
        },
        [&](const Expr& k) { return outer_root(outer_index(k, a)); });
    const ComplexStage forward = stage(
        "forward", inner, [&](const Expr& k) { return complex_of(half_forward.values(x, b, k, group)); },
        [&](const Expr& k) { return inner_root(k * inner + a); });
    const ComplexStage product = stage(
        "product", width,
        [&](const Expr& k) { return complex_of(forward.values(x + k * source.channels, a, b, group)); },
        [&](const Expr& k) { return spectrum((a * outer + b) * width + k); });
    const ComplexStage half_back = stage(
        "half_back", inner, [&](const Expr& k) { return complex_of(product.values(x, k, b, group)); },
        [&](const Expr& k) { return conjugate(inner_root(k * inner + a)); });
    const ComplexStage back = stage(
        "back", outer, [&](const Expr& k) { return complex_of(half_back.values(x, b, k, group)); },
        [&](const Expr& k) { return conjugate(outer_root(outer_index(a, k))); });

    const Expr run = y / useful, row = y % useful;
    const Complex both = complex_of(
        back.values(x, clamp(row / inner, 0, (useful - 1) / inner), clamp(row % inner, 0, inner - 1), run / 2));
    const Transform transform{staged, half_forward, forward, product, half_back, back};
    return {named(site, "convolved", select(run % 2 == 0, both.re, both.im) + site.number(step.bias, site.type())),
            {.block_samples = 2 * site.lanes(Float(32)),
             .tile_samples = max(256, 3 * source.margin_samples()),
             .gpu_rows = 1},
            [transform](const Loops& loops) {
                loops.is_gpu() ? schedule_on_gpu(loops, transform) : schedule_on_cpu(loops, transform);
            }};
}

StepFuncs define(const Site& site, const RestoreOutliers& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr worst = i32(site.sources[2].samples(x, y));
    Func direct("direct");
    RDom tap(0, source.window_width, 0, source.window_height, "tap");
    tap.where(outside_loops(worst == +RestoreOutliers::huge));
    direct(x, y) = site.number(step.bias, site.type());
    direct(x, y) += cast(site.type(), source.samples(x + tap.x * source.channels, y + tap.y)) *
                    site.table(step.weights, site.type())(tap.y * source.window_width + tap.x);
    // Halide's operators assume that there is no NaN, so it is no constant here: the class sets an infinity's quiet
    // bit.
    const Expr not_a_number = cast(site.type(), reinterpret<float>(worst << 20 | 0x7F800000));
    const Expr marked = select(worst == +RestoreOutliers::huge, direct(x, y), not_a_number);
    const Expr mended = select(worst < +RestoreOutliers::huge, site.sources[1].samples(x, y), marked);
    return {named(site, "mended", snapped(site, step.snap, source.samples, mended)),
            {.gpu_rows = 1},
            [direct](const Loops& loops) mutable { direct.compute_at(loops.block).update().never_partition_all(); }};
}

}  // namespace halation::generators

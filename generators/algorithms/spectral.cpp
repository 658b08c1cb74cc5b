// Large dense kernels. Columns go to the frequency domain, where the kernel is one row tall, and rows are convolved
// directly there. Every stage is a run of multiply-adds across x, so nothing is transposed and channels need no care.
#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "border.h"
#include "schedule.h"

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

}  // namespace

/// A transform of `outer * inner` rows runs as two small ones, of `outer` and of `inner` points. Two runs of
/// `useful_rows` output rows share it, as its real and imaginary parts. Groups count from the top of the image, so
/// that the result does not depend on the band.
Built spectral(const Context& context) {
    const Var &x = context.x, &y = context.y;
    const Var a("a"), b("b"), group("group"), item("item"), lane("lane"), unrolled("unrolled");
    Arguments& arguments = context.arguments;
    const Source source = arguments.image(0, context.input);
    const Expr outer = 4 * arguments.integer("outer_fours"), inner = 4 * arguments.integer("inner_fours");
    const Expr useful = arguments.integer("useful_rows"), width = arguments.integer("kernel_width");
    const auto complex_table = [&](const std::string& name) {
        return [table = arguments.table(name, Float(32))](const Expr& index) {
            return Complex{table(2 * index), table(2 * index + 1)};
        };
    };
    const auto outer_root = complex_table("outer_roots");
    const auto inner_root = complex_table("inner_roots");
    const auto spectrum = complex_table("spectrum");

    const auto stage = [&](const std::string& name, const Expr& count, const auto& sample, const auto& weight) {
        ComplexStage made{Func(name), Func(name + "_sums")};
        const RDom k(0, count, "k");
        const Complex s = sample(k), w = weight(k), sum = [&] {
            made.sums(x, a, b, group) = Tuple(0.0F, 0.0F);
            return complex_of(made.sums(x, a, b, group));
        }();
        made.sums(x, a, b, group) = Tuple(sum.re + s.re * w.re - s.im * w.im, sum.im + s.re * w.im + s.im * w.re);
        made.values(x, a, b, group) = made.sums(x, a, b, group);
        return made;
    };

    // `restore_nan` puts back what is taken out here, which would otherwise spread over the whole group.
    Source finite = source;
    if (context.input.is_float()) {
        const Expr sample = source.samples(x, y);
        finite.samples = Func("finite");
        finite.samples(x, y) = reinterpret<float>(select(has_finite_bits(sample), reinterpret<int32_t>(sample), 0));
    }
    Func staged("staged");
    staged(x, lane, a, b, group) = f32(extend(context, finite, 0)(x, (2 * group + lane) * useful + a * inner + b));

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

    const Expr run = context.row() / useful, row = context.row() % useful;
    const Complex both = complex_of(
        back.values(x, clamp(row / inner, 0, (useful - 1) / inner), clamp(row % inner, 0, inner - 1), run / 2));
    Func convolved("convolved");
    convolved(x, y) = round_to(context.output, select(run % 2 == 0, both.re, both.im) + arguments.real("bias"));

    const std::vector<ComplexStage> stages = {half_forward, forward, product, half_back, back};
    if (context.on_gpu()) {
        for (ComplexStage each : stages) {
            each.values.compute_root().split(a, a, unrolled, 4, TailStrategy::RoundUp).unroll(unrolled);
            each.values.fuse(b, group, b).reorder(unrolled, x);
            launch_over(context, each.values, a);
            each.values.gpu_blocks(b);
            each.sums.compute_at(each.values, item).unroll(a).update().reorder(a, each.sums.rvars()[0]).unroll(a);
        }
        staged.compute_root().bound(lane, 0, 2).fuse(b, group, b).reorder(lane, x).unroll(lane);
        launch_over(context, staged, a);
        staged.gpu_blocks(b);
        return schedule_pointwise(context, convolved);
    }

    const int lanes = context.lanes(Float(32));
    const int block = context.has_32_registers() ? 2 * lanes : lanes;
    const Tiled tiled =
        tile_for_cpu(context, convolved, {2 * lanes, 1, max(256, 3 * (width - 1) * source.channels), 2 * useful});
    for (ComplexStage each : stages) {
        // Outputs of `product` share no samples, so its block is wide and not tall.
        const bool wide = each.values.name() == product.values.name();
        each.values.compute_at(tiled.tile)
            .align_storage(x, lanes)
            .split(a, a, unrolled, wide ? 1 : 4, TailStrategy::RoundUp)
            .split(x, x, item, wide ? 4 * block : block, TailStrategy::RoundUp)
            .vectorize(item)
            .unroll(unrolled);
        wide ? each.values.reorder(item, unrolled, x, a) : each.values.reorder(item, unrolled, a, x);
        each.sums.compute_at(each.values, wide ? x : a).vectorize(x).unroll(a);
        each.sums.update().reorder(x, a, each.sums.rvars()[0]).vectorize(x).unroll(a);
    }
    Func(forward.values).compute_at(half_back.values, b);
    Func(product.values).compute_at(half_back.values, b);
    staged.compute_at(half_forward.values, b).vectorize(x, lanes, TailStrategy::RoundUp).never_partition(lane, a, b);
    return tiled.built;
}

/// NaN wherever the plain sum of the window, the second input, is not finite.
Built restore_nan(const Context& context) {
    const Source source = context.arguments.image(0, Float(32)), sums = context.arguments.image(1, Float(32));
    const Expr bits = reinterpret<int32_t>(source.samples(context.x, context.row()));
    Func restored("restored");
    restored(context.x, context.y) =
        reinterpret<float>(select(has_finite_bits(sums.samples(context.x, context.row())), bits, 0x7fc00000));
    return schedule_pointwise(context, restored);
}

}  // namespace halation::generators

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

/// A stage's values by (x, quarter, a, b, group), and the registers in which they are summed. Frequency or row
/// `quarter * count + a` of a small transform is at that place, where `count` is a quarter of its length.
struct ComplexStage {
    Func values, sums;
    Expr count = {};
};

struct Transform {
    Func staged;
    ComplexStage half_forward, forward, product, half_back, back;

    [[nodiscard]] std::vector<ComplexStage> stages() const { return {half_forward, forward, product, half_back, back}; }
};

void schedule_on_gpu(const Loops& loops, Transform transform) {
    const Var a("a"), b("b"), group("group"), half("half"), quarter("quarter");
    for (ComplexStage each : transform.stages()) {
        each.values.compute_root().unroll(quarter).fuse(b, group, b).reorder(quarter, loops.x);
        const Var item = loops.launch_over(each.values, a);
        each.values.gpu_blocks(b);
        each.sums.compute_at(each.values, item).unroll(quarter);
        each.sums.update().reorder(quarter, each.sums.rvars()[0]).unroll(quarter);
    }
    transform.staged.compute_root().bound(half, 0, 2).fuse(b, group, b).reorder(half, loops.x).unroll(half);
    loops.launch_over(transform.staged, a);
    transform.staged.gpu_blocks(b);
}

void schedule_on_cpu(const Loops& loops, Transform transform, const Expr& samples) {
    const Var& x = loops.x;
    const Var a("a"), b("b"), half("half"), item("item"), quarter("quarter");
    const int lanes = loops.lanes(transform.staged.type());
    const int block = loops.has_32_registers() ? 2 * lanes : lanes, line = 64 / transform.staged.type().bytes();
    // An odd number of cache lines keeps the rows of a column out of one cache set.
    const Expr stride = Internal::simplify((divide_up(samples + 6 * block, line) | 1) * line);
    for (ComplexStage each : transform.stages()) {
        // The quarters of `product` share no samples, so its block is wide and not tall.
        const bool wide = each.values.function().same_as(transform.product.values.function());
        each.values.compute_at(loops.tile).bound_storage(x, stride).never_partition_all();
        each.values.split(x, x, item, wide ? 4 * block : block, TailStrategy::RoundUp).vectorize(item);
        wide ? each.values.reorder(item, x, quarter, a) : each.values.reorder(item, quarter, a, x).unroll(quarter);
        each.sums.compute_at(each.values, wide ? x : a).vectorize(x).unroll(quarter);
        each.sums.update().reorder(x, quarter, each.sums.rvars()[0]).vectorize(x).unroll(quarter);
    }
    // The rows that a later stage takes together follow one another.
    for (ComplexStage each : {transform.half_forward, transform.half_back}) {
        each.values.reorder_storage(x, b, a, quarter);
    }
    transform.forward.values.compute_at(transform.half_back.values, b).hoist_storage(loops.tile);
    transform.product.values.compute_at(transform.half_back.values, b).hoist_storage(loops.tile);
    transform.staged.compute_at(transform.half_forward.values, b).hoist_storage(loops.tile).bound_storage(x, stride);
    transform.staged.bound(half, 0, 2).vectorize(x, lanes, TailStrategy::ShiftInwards).never_partition(half, a, b);
    transform.staged.reorder(half, x).unroll(half);
}

/// The stages of one `Spectral`.
class Stages {
public:
    using Terms = std::function<Complex(Expr)>;

    explicit Stages(const Site& site) : x_(site.x), zero_(cast(site.type(), 0)) {}

    /// Each value is a sum of `count` products.
    [[nodiscard]] ComplexStage sum(const std::string& name, const Expr& count, const Terms& sample,
                                   const Terms& weight) const {
        ComplexStage made = summed(name, count, sample, weight);
        made.values(x_, quarter, a, b, group) = made.sums(x_, quarter, a, b, group);
        return made;
    }

    /// A transform of `4 * count` points. `weight(k)` is that of sample k for the first quarter of the results. For the
    /// others it only turns by right angles, so the samples are summed apart by k % 4, and one butterfly does the rest.
    [[nodiscard]] ComplexStage transform(const std::string& name, const Expr& count, const Terms& sample,
                                         const Terms& weight, bool is_inverse) const {
        const auto of_quarter = [&](const Terms& term) { return [&](const Expr& k) { return term(4 * k + quarter); }; };
        ComplexStage made = summed(name, count, of_quarter(sample), of_quarter(weight));
        made.count = count;
        const auto part = [&](int index) { return complex_of(made.sums(x_, index, a, b, group)); };
        const auto plus = [](const Complex& p, const Complex& q) { return Complex{p.re + q.re, p.im + q.im}; };
        const auto minus = [](const Complex& p, const Complex& q) { return Complex{p.re - q.re, p.im - q.im}; };
        const Complex even = plus(part(0), part(2)), odd = plus(part(1), part(3)), rest = minus(part(0), part(2));
        const Complex other = is_inverse ? minus(part(3), part(1)) : minus(part(1), part(3));
        const std::array results = {plus(even, odd), Complex{rest.re + other.im, rest.im - other.re}, minus(even, odd),
                                    Complex{rest.re - other.im, rest.im + other.re}};
        made.values(x_, quarter, a, b, group) =
            Tuple(mux(quarter, {results[0].re, results[1].re, results[2].re, results[3].re}),
                  mux(quarter, {results[0].im, results[1].im, results[2].im, results[3].im}));
        return made;
    }

    /// Result `index` of the stage's transform of `4 * count` points. The quarters are stored one after another.
    [[nodiscard]] static Complex at(const ComplexStage& stage, const Expr& x, const Expr& index, const Expr& count,
                                    const Expr& b, const Expr& group) {
        return complex_of(stage.values(x, 0, unsafe_promise_clamped(unbounded(index), 0, count - 1), b, group));
    }

    Var quarter{"quarter"}, a{"a"}, b{"b"}, group{"group"};

private:
    [[nodiscard]] ComplexStage summed(const std::string& name, const Expr& count, const Terms& sample,
                                      const Terms& weight) const {
        ComplexStage made{Func(name), Func(name + "_sums")};
        const RDom k(0, count, "k");
        made.sums(x_, quarter, a, b, group) = Tuple(zero_, zero_);
        const Complex s = sample(k), w = weight(k), sum = complex_of(made.sums(x_, quarter, a, b, group));
        made.sums(x_, quarter, a, b, group) =
            Tuple(sum.re + s.re * w.re - s.im * w.im, sum.im + s.re * w.im + s.im * w.re);
        return made;
    }

    Var x_;
    Expr zero_;
};

}  // namespace

/// A transform of `outer * inner` rows runs as two small ones, of `outer` and of `inner` points. Two runs of
/// `useful_rows` real output rows share it, as its real and imaginary parts. Groups count from the top of the image, so
/// that the result does not depend on the band.
StepFuncs define(const Site& site, const Spectral& step) {
    const Var &x = site.x, &y = site.y;
    const Stages stages(site);
    const Var &quarter = stages.quarter, &a = stages.a, &b = stages.b, &group = stages.group;
    const Var half("half");
    const OperandFunc& source = site.source();
    const Expr outer_fours = site.integer(step.outer_fours), inner_fours = site.integer(step.inner_fours);
    const Expr outer = 4 * outer_fours, inner = 4 * inner_fours;
    const Expr useful = site.integer(step.useful_rows), width = source.window_width;
    const auto complex_table = [&](const Numbers& numbers) {
        return [table = site.table(numbers, site.type())](const Expr& index) {
            return Complex{table(2 * index), table(2 * index + 1)};
        };
    };
    const auto root = complex_table(step.roots);
    const auto spectrum = complex_table(*step.spectrum);

    Func staged("staged");
    const Expr own_row = unsafe_promise_clamped(a * inner + b, 0, outer * inner - 1);
    staged(x, half, a, b, group) = step.is_complex ? source.samples(2 * x + half, group * useful + own_row)
                                                   : source.samples(x, (2 * group + half) * useful + own_row);

    // Row `n * inner + m` goes to frequency `f + outer * g`. Each weight is a root of unity, to the power of a part of
    // their product. The table goes round often enough that no power needs reducing.
    const ComplexStage half_forward = stages.transform(
        "half_forward", outer_fours,
        [&](const Expr& n) {
            return Complex{staged(x, 0, n, b, group), staged(x, 1, n, b, group)};
        },
        [&](const Expr& n) { return root(n * a * inner); }, false);
    const ComplexStage forward = stages.transform(
        "forward", inner_fours, [&](const Expr& m) { return Stages::at(half_forward, x, b, outer_fours, m, group); },
        [&](const Expr& m) { return root(m * (b + outer * a)); }, false);
    const Expr plane = step.is_complex ? site.first_plane() % site.integer(step.planes) : 0;
    const Expr pixel = step.is_complex ? source.channels / 2 : source.channels;
    ComplexStage product = stages.sum(
        "product", width,
        [&](const Expr& k) { return complex_of(forward.values(x + k * pixel, quarter, a, b, group)); },
        [&](const Expr& k) { return spectrum(((plane * inner + quarter * inner_fours + a) * outer + b) * width + k); });
    product.count = inner_fours;
    const ComplexStage half_back = stages.transform(
        "half_back", inner_fours, [&](const Expr& g) { return Stages::at(product, x, g, inner_fours, b, group); },
        [&](const Expr& g) { return conjugate(root(g * a * outer)); }, true);
    const ComplexStage back = stages.transform(
        "back", outer_fours, [&](const Expr& f) { return Stages::at(half_back, x, b, inner_fours, f, group); },
        [&](const Expr& f) { return conjugate(root(f * (b + inner * a))); }, true);

    const Expr run = y / useful, row = y % useful;
    const Complex both = Stages::at(back, step.is_complex ? x / 2 : x, row / inner, outer_fours,
                                    clamp(row % inner, 0, inner - 1), step.is_complex ? run : run / 2);
    const Expr result = step.is_complex ? mux(x % 2, {both.re, both.im})
                                        : select(run % 2 == 0, both.re, both.im) + site.number(step.bias, site.type());
    // A tile's values should stay in the second-level cache, as far as its margin allows.
    const int parts = step.is_complex ? 2 : 1, block = 4 * site.lanes(Float(32));
    const Expr samples =
        max(parts * clamp((1 << 18) / site.type().bytes() / (outer * inner), 64, 256), 3 * source.margin_samples());
    const Expr tile = Internal::simplify(divide_up(samples, block) * block);
    const Transform transform{staged, half_forward, forward, product, half_back, back};
    return {named(site, "convolved", result),
            {.block_samples = block, .tile_samples = tile, .gpu_rows = 1},
            [=](const Loops& loops) {
                for (ComplexStage each : transform.stages()) {
                    each.values.bound(quarter, 0, 4).bound(a, 0, each.count).reorder_storage(x, a, quarter);
                }
                loops.is_gpu() ? schedule_on_gpu(loops, transform)
                               : schedule_on_cpu(loops, transform, (tile + source.margin_samples()) / parts);
            },
            "output",
            parts};
}

/// Rows are made two at a time, from a copy of a few columns of all that their block reads.
StepFuncs define(const Site& site, const PlaneTransform& step) {
    const Var &x = site.x, &y = site.y;
    const Var part("part"), line("line");
    const OperandFunc& source = site.source();
    const Expr inputs = site.integer(step.inputs), outputs = site.integer(step.outputs);
    const Lookup weight = site.table(step.weights, site.type());
    const int read_parts = step.is_inverse ? 2 : 1, made_parts = 2 / read_parts;

    Func staged("staged"), sums("sums"), mixed("mixed");
    staged(x, part, y) = source.samples(read_parts * x + part, y);
    const RDom k(0, read_parts, 0, inputs, "k");
    const Expr block = 2 * y / outputs, own = 2 * y - block * outputs + line;
    sums(x, part, line, y) +=
        staged(x, k.x, block * site.integer(step.stride) + k.y) * weight((own * inputs + k.y) * 2 + part + k.x);
    mixed(x, part, line, y) = sums(x, part, line, y);
    const int lanes = site.lanes(site.type()) * (site.has_32_registers() ? 8 : 4) / made_parts;
    return {named(site, "transformed",
                  step.is_inverse ? mixed(x, 0, y % 2, y / 2)
                                  : mux(x % 2, {mixed(x / 2, 0, y % 2, y / 2), mixed(x / 2, 1, y % 2, y / 2)})),
            {.block_samples = 2 * site.lanes(Float(32)), .tile_samples = 64, .gpu_rows = 1},
            [=](const Loops& loops) mutable {
                mixed.bound(part, 0, made_parts).bound(line, 0, 2).reorder(part, line, x).unroll(part).unroll(line);
                sums.unroll(part)
                    .unroll(line)
                    .update()
                    .reorder(x, part, line, k.x, k.y)
                    .unroll(part)
                    .unroll(line)
                    .unroll(k.x);
                if (loops.is_gpu()) {
                    sums.compute_at(mixed, loops.launch_over(mixed.compute_root(), y));
                    return;
                }
                staged.compute_at(loops.tile).bound(part, 0, read_parts).reorder(part, x).unroll(part);
                staged.vectorize(x, 2 * loops.lanes(staged.type()), loops.tail).never_partition(y);
                mixed.compute_at(loops.tile).vectorize(x, lanes, loops.tail).never_partition_all();
                sums.compute_at(mixed, x).vectorize(x).update().vectorize(x);
            },
            "output",
            made_parts};
}

StepFuncs define(const Site& site, const RestoreOutliers& step) {
    const Var &x = site.x, &y = site.y;
    const OperandFunc& source = site.source();
    const Expr worst = i32(site.sources[2].samples(x, y));
    Func direct("direct");
    const Expr height = site.integer(step.plane_rows), pitch = site.integer(step.plane_pitch);
    RDom tap(0, source.window_width, 0, height, 0, site.integer(step.planes), "tap");
    const Expr row = unsafe_promise_clamped(tap.z * pitch + tap.y, 0, source.window_height - 1);
    tap.where(outside_loops(worst == +RestoreOutliers::huge));
    direct(x, y) = site.number(step.bias, site.type());
    direct(x, y) += cast(site.type(), source.samples(x + tap.x * source.channels, y + row)) *
                    site.table(*step.weights, site.type())((tap.z * height + tap.y) * source.window_width + tap.x);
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

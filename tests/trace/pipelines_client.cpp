// Runs, with Halide's JIT, a pipeline for each kind of OpenCL C that Halide writes and the readable form must keep.
#include <Halide.h>

#include <cstdio>
#include <random>

namespace {

using namespace Halide;  // NOLINT(google-build-using-namespace)

const Var x("x");
const Var y("y");
const Var xi("xi");
const Var yi("yi");

Func picture() {
    std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    Buffer<std::uint8_t> noise(40, 30, "photo");
    noise.for_each_value([&](std::uint8_t& value) { value = random() >> 8U; });
    noise.set_host_dirty();
    ImageParam input(UInt(8), 2, "photo");
    input.set(noise);
    return BoundaryConditions::repeat_edge(input);
}

/// One long sum with weights in it, of integers that wrap or of floats that round.
Func written_out(const std::string& name, Type type) {
    const Func in = picture();
    Expr total = cast(type, 0);
    for (int cell = 0; cell < 25; ++cell) {
        const Expr weight = type.is_float() ? Expr(1.0F / static_cast<float>(cell + 3)) : Expr(cell * cell % 17 + 2);
        total += cast(type, in(x + cell % 5 - 2, y + cell / 5 - 2)) * cast(type, weight);
    }
    Func out(name);
    out(x, y) = total;
    return out.gpu_tile(x, y, xi, yi, 8, 8).never_partition_all();
}

/// Unrolled rows, of which the last may lie past the edge, with local memory and a private array.
Func tiled() {
    const Func in = picture();
    const RDom tap(-2, 5, "tap");
    Func across("across");
    Func sums("sums");
    Func out("tiled");
    const Var row("row");
    across(x, y) = cast<float>(in(x - 1, y)) * 0.3F + in(x + 1, y) * 0.7F;
    sums(x, y) += across(x, y + tap) * (cast<float>(tap) + 2.5F);
    out(x, y) = Halide::saturating_cast<std::uint8_t>(sums(x, y) / 11);
    out.split(y, y, row, 8, TailStrategy::GuardWithIf).reorder(row, x, y).unroll(row);
    out.gpu_tile(x, y, xi, yi, 8, 2, TailStrategy::GuardWithIf).never_partition_all();
    across.compute_at(out, x).gpu_threads(x).never_partition_all();
    sums.compute_at(out, row).update().unroll(tap);
    return out;
}

Func vectors() {
    const Func in = picture();
    Func out("vectors");
    const Var lane("lane");
    const Expr difference = cast<std::int16_t>(in(x + 1, y)) - in(x - 1, y);
    out(x, y) = select(difference > 9, sqrt(cast<float>(abs(difference))) * 1.1F + 0.3F,
                       cast<float>(difference / 7 + difference % 5));
    return out.split(x, x, lane, 4).vectorize(lane).gpu_tile(x, y, xi, yi, 4, 4).never_partition_all();
}

Func histogram() {
    const Func in = picture();
    const RDom pixel(0, 40, 0, 30, "pixel");
    Func counts("counts");
    counts(x, y) = 0;
    counts(in(pixel.x, pixel.y) % 32, pixel.y % 16) += 1;
    counts.gpu_tile(x, y, xi, yi, 8, 8).update().atomic().gpu_blocks(pixel.y).gpu_threads(pixel.x);
    return counts;
}

}  // namespace

int main() try {
    for (Func pipeline : {written_out("floats", Float(32)), written_out("integers", Int(32)),
                          written_out("bytes", UInt(8)), tiled(), vectors(), histogram()}) {
        pipeline.realize({37, 29}, Target("host-opencl"))[0].copy_to_host();
    }
} catch (const Halide::Error& error) {
    std::fputs(error.what(), stderr);
    return 1;
}

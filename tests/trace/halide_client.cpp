// Someone's Halide program, which knows nothing of Halation.
//
//     halide_client run|unscheduled|crash   realizes a pipeline with the JIT, prints one value and exits with 5
//     halide_client stmt                    writes mine.stmt, and then does the same
//     halide_client TARGET                  compiles it into mine.o
//     halide_client library                 compiles it for OpenCL into mine.a and mine.h
#include <Halide.h>

#include <cstdio>
#include <cstdlib>
#include <string>

int main(int /*count*/, char** words) {
    const std::string mode = words[1];
    Halide::Var x("x");
    Halide::Var y("y");
    Halide::Var xi("xi");
    Halide::Var yi("yi");
    Halide::Func product("product");
    Halide::Func gradient("gradient");
    product(x, y) = x * y;
    gradient(x, y) = product(x, y) + x + y + 1000;
    const bool is_target = mode.find('-') != std::string::npos;
    if (is_target ? Halide::Target(mode).has_gpu_feature() : mode != "unscheduled") {
        product.compute_root().gpu_tile(x, y, xi, yi, 8, 8);
        gradient.gpu_tile(x, y, xi, yi, 8, 8);
    }
    if (mode == "library") {
        gradient.compile_to_static_library("mine", {}, "mine", Halide::Target("host-opencl"));
        return 0;
    }
    if (is_target) {
        gradient.compile_to_object("mine.o", {}, "mine", Halide::Target(mode));
        return 0;
    }
    if (mode == "stmt") {
        gradient.compile_to_lowered_stmt("mine.stmt", {}, Halide::Text, Halide::Target("host-opencl"));
    }
    Halide::Buffer<int> result = gradient.realize({16, 16}, Halide::Target("host-opencl"));
    result.copy_to_host();
    std::printf("%d\n", result(3, 4));
    if (mode == "crash") {
        std::abort();
    }
    return 5;
}

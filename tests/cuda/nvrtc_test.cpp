// Compiles the GPU's programs for CUDA. That needs NVRTC, but no card.
#include <gmock/gmock.h>

#include "cuda/compiler.h"
#include "dispatch/prebuilt.h"
#include "gpu/halide_hooks.h"
#include "gpu/own_kernels.h"
#include "inspect/readable/readable.h"
#include "support/cases.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;

/// A program for batches has all that the plain one has, and more.
void expect_ptx(const std::string& name, std::string_view source, bool is_for_batch = true) {
    EXPECT_THAT(cuda::ptx_of(name, source, {.is_for_batch = is_for_batch}), HasSubstr(".entry")) << name;
}

TEST(Nvrtc, CompilesEveryPrebuiltProgram) {
    for (const Prebuilt& each : all_prebuilt()) {
        if (each.backend == Backend::opencl) {
            expect_ptx(std::string(each.name), gpu::embedded_source(each.name));
        }
    }
    for (const gpu::OwnProgram* own : gpu::own_programs) {
        expect_ptx(std::string(own->name), own->source);
        expect_ptx(std::string(own->name), own->source, false);
    }
}

TEST(Nvrtc, CompilesPrintedGeneratedAndReadablePrograms) {
    const std::string text = R"(interpolate cubic
new = in | blur --sigma 1 --linear
this = new(x + sin(y), y) % 3 + hypot(new, log2(new)) * atan2(new, 2) / percentile(new, 30) + tanh(new(x / 3, y))
out = round(this^1.5) // 2 + (new | median --size 3))";
    for (const SampleType type : {SampleType::u8, SampleType::f64}) {
        for (const bool jit : {false, true}) {
            for (const auto& [name, source] :
                 Pipeline(text, {.jit = jit}).opencl_programs({99, 99, 3, type}, {.type = type})) {
                expect_ptx(name, type == SampleType::u8 ? inspect::readable_source(source) : source, jit);
            }
        }
    }
}

TEST(Nvrtc, TakesTheOpenClOfAnEdit) {
    const std::string ptx = cuda::ptx_of("edit", R"(// __kernel void comment(int x) {
__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void edited(__global const float *in, /* , */ __global uchar *out,
                                                                    __local float *tile) {
    __local int count;
    const float4 four = vload4(get_global_id(0), in) * 2.0f + (float4)(1, 2, 3, mad(tile[0], 2.0f, 1.0f));
    atomic_add(&count, 1);
    vstore4(convert_uchar4_sat(four), get_global_id(0), out + count + convert_int(clamp(four.w, 0.0f, 1.0f)));
})",
                                         {.is_for_batch = true});
    EXPECT_THAT(ptx, HasSubstr("atom.shared.add"));
    EXPECT_THAT(ptx, HasSubstr("halation_local_memory"));
    EXPECT_THAT(error_of([] { std::ignore = cuda::ptx_of("edit", "\n\n__kernel void f(int x) { y = 1; }", {}); }),
                HasSubstr("edit.cl(3)"));
}

TEST(Nvrtc, LabelsItsCodeForAnOlderDriver) {
    EXPECT_THAT(cuda::ptx_of("old", "__kernel void f(int x) {}", {80, 11080}), HasSubstr(".version 7.8\n"));
    EXPECT_THAT(cuda::ptx_of("old", "__kernel void f(int x) {}", {80, 99000}),
                ::testing::Not(HasSubstr(".version 95")));
}

}  // namespace
}  // namespace halation::testing

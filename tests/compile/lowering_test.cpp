// Each rewrite in generators/lowering has left its trace. Most only bring speed, so no other test would
// notice if a new Halide made them miss.
#include <fmt/format.h>

#include "dispatch/prebuilt.h"
#include "gpu/halide_hooks.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Lowering : public InFolder {
protected:
    [[nodiscard]] std::string instructions_of(const std::string& pipeline) const {
        return succeed(fmt::format("objdump --disassemble={} --no-show-raw-insn $BUILD/bin/halation", pipeline)).out;
    }
    static std::string source_of(std::string_view pipeline) { return std::string(gpu::embedded_source(pipeline)); }
};

TEST_F(Lowering, LeavesNoMarkerInAnyKernel) {
    for (const Prebuilt& each : all_prebuilt()) {
        if (each.backend == Backend::opencl) {
            EXPECT_THAT(source_of(each.name), Not(HasSubstr("halation_marker"))) << each.name;
        }
    }
}

TEST_F(Lowering, GivesKernelsUnrolledLoopsForTheInterior) {
    const std::string source = source_of("dense_plain16_3x3");
    EXPECT_THAT(source, HasSubstr("#pragma unroll\n"));
    // The staging loop for the top and bottom stays short.
    EXPECT_THAT(source, HasSubstr("#pragma unroll 1\n"));
}

TEST_F(Lowering, NeverComparesAClampWithItsLimit) {
    for (const char* pipeline : {"convert_u16_f32", "separable_f32_large", "dense_unsigned_bytes"}) {
        EXPECT_THAT(source_of(pipeline), Not(ContainsRegex(" == (16|32);"))) << pipeline;
    }
}

TEST_F(Lowering, GivesKernelsProductsOfFourBytes) {
    const std::string source = source_of("dense_unsigned_bytes");
    EXPECT_THAT(source, HasSubstr("dp4a.u32.u32"));
    EXPECT_THAT(source, ContainsRegex("__local uint ?\\*"));
}

TEST_F(Lowering, CountsWithAtomicAdditions) {
    EXPECT_THAT(source_of("histograms"), HasSubstr("atomic_add"));
    EXPECT_THAT(source_of("histograms"), Not(HasSubstr("atomic_cmpxchg")));
}

TEST_F(Lowering, KeepsTheDigitsOfDoubles) {
    constexpr std::uint64_t bits_of_pi = 0x400921FB54442D18;
    EXPECT_THAT(source_of("resize_f64"), HasSubstr(std::to_string(bits_of_pi)));
}

TEST_F(Lowering, DropsAssertionsFromKernels) {
    EXPECT_EQ(succeed("halation compile 'blur --sigma 2' --name soft --out-dir . --backend opencl").err.find("Warning"),
              std::string::npos);
}

TEST_F(Lowering, HidesSelectionsFromTheSkippingOfStages) {
    // Each of the three colours is read from the filter only if one condition on the input's pixel holds.
    succeed(
        "halation compile 'bilateral --sigma 1 --range 40 --nodata 0' --name soft --out-dir . --backend cpu,opencl "
        "--emit stmt");
    const std::string statements = succeed("cat *.stmt").out;
    EXPECT_THAT(statements, HasSubstr("select("));
    EXPECT_THAT(statements, Not(HasSubstr("halation_marker")));
}

TEST_F(Lowering, WidensIndices) {
    succeed("halation compile 'blur --sigma 2' --name soft --out-dir . --backend cpu --emit stmt");
    EXPECT_THAT(succeed("cat *.stmt").out, ContainsRegex("\\[ramp\\([^]]*int64\\("));
}

#ifdef __x86_64__

TEST_F(Lowering, TakesPairsAndQuadsOfTaps) {
    EXPECT_THAT(instructions_of("dense_scaled32_avx2"), HasSubstr("vpmaddwd"));
    EXPECT_THAT(instructions_of("dense_plain16_avx2"), HasSubstr("vpmaddubsw"));
    // Halide has VNNI only as a part of AMD's Zen 4, whose other instructions Intel's processors lack.
    for (const char* pipeline : {"dense_unsigned_bytes_avx512", "dense_signed_bytes_avx512"}) {
        const std::string instructions = instructions_of(pipeline);
        EXPECT_THAT(instructions, HasSubstr("vpdpbusd"));
        EXPECT_THAT(instructions,
                    Not(ContainsRegex("extrq +\\$0x[0-9a-f]+,\\$|insertq|movnts|dpbf16|ps2bf16|vpmovzxbd")));
    }
}

TEST_F(Lowering, PrefetchesAndPacksWholeVectors) {
    const std::string instructions = instructions_of("dense_rounded16_3x3_avx2");
    EXPECT_THAT(instructions, HasSubstr("prefetcht0"));
    EXPECT_THAT(instructions_of("dense_scaled32_avx2"), HasSubstr("prefetcht1"));
    EXPECT_THAT(instructions, HasSubstr("vpackuswb"));
    EXPECT_THAT(instructions, Not(HasSubstr("vperm2i128")));
}

TEST_F(Lowering, LoadsAndStoresChannelsAsWholeVectors) {
    succeed(
        "halation compile 'out = stack(in(x, y, 1), in(x, y, 2), in(x, y, 0) + 1)' --name f --out-dir . --input f32 "
        "--backend avx2 --emit stmt");
    const std::string statements = succeed("cat f_avx2.stmt").out;
    EXPECT_THAT(statements, HasSubstr("interleave_vectors"));
    EXPECT_THAT(statements, Not(ContainsRegex(R"(ramp\([^\n]*, (\(int64\))?3, 8\))")));
}

TEST_F(Lowering, TransposesAndUnpacksWithinThePiecesOfAVector) {
    for (const char* pipeline : {"resize_u8_avx2", "coarse_row_f32_avx2"}) {
        const std::string instructions = instructions_of(pipeline);
        EXPECT_THAT(instructions, ContainsRegex("vp?unpckl(qdq|pd)")) << pipeline;
        EXPECT_THAT(instructions, Not(HasSubstr("vinsertps"))) << pipeline;
    }
    for (const char* pipeline : {"resize_u8_avx2", "bilateral_rgb_bytes_avx2"}) {
        EXPECT_THAT(instructions_of(pipeline), ContainsRegex("vpunpckhwd[^\n]*ymm")) << pipeline;
    }
    EXPECT_THAT(instructions_of("dense_scaled32_avx2"), ContainsRegex("vpunpckhbw[^\n]*ymm"));
}

TEST_F(Lowering, KeepsTheSignOfAResizesWeights) {
    EXPECT_THAT(instructions_of("resize_u8_avx512"),
                ::testing::AllOf(HasSubstr("vcvttps2dq"), Not(HasSubstr("ps2udq"))));
}

TEST_F(Lowering, KnowsItsCaseWithinEachBranch) {
    succeed("halation compile 'resize --scale 0.5 --filter box' --name f --out-dir . --backend avx2 --emit stmt");
    // Of the kernel's four branches, the one that halves grey makes neither of these.
    EXPECT_EQ(succeed("grep -c 'produce bytes' f_avx2.stmt").out, succeed("grep -c 'produce picked' f_avx2.stmt").out);
    EXPECT_EQ(succeed("grep -c 'produce bytes' f_avx2.stmt").out, "3\n");
    EXPECT_THAT(succeed("sed -n '/produce words/,/produce turned_back/p' f_avx2.stmt").out, HasSubstr("llvm.prefetch"));
}

TEST_F(Lowering, SpillsToAnAlignedFrame) {
    EXPECT_THAT(instructions_of("median_7x7_u8_avx2"), ContainsRegex(R"(vmovdqa +%ymm[0-9]+,0x[0-9a-f]+\(%rsp\))"));
}

TEST_F(Lowering, LeavesRgbaPixelsInTheirVectors) {
    const std::string instructions = instructions_of("premultiply_u8_avx2");
    EXPECT_THAT(instructions, HasSubstr("vblendps"));
    EXPECT_THAT(instructions, Not(HasSubstr("vpinsrb")));
}

#endif

}  // namespace
}  // namespace halation::testing

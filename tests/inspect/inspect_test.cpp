#include <nlohmann/json.hpp>

#include "report/report.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Inspect = InFolder;

TEST(LoopNest, PutsEachLineInsideWhatHoldsIt) {
    EXPECT_EQ(report::loop_nest_of(R"(__kernel void _at_least_one_kernel(int x) { }
__kernel void _kernel_blur_s0_x(__global int *_blur) {
 int _x = get_group_id(0);
 int _lane = get_local_id(0);
 { float _sums[4];
  // produce staged
  if (_lane) { for (int _row = 0; _row < 3; _row++) { _sums[_row] = 0; } }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (_x) {
   // consume staged
   if (_lane) {
    // produce sums
    for (int _tap = 0; _tap < 3; _tap++) { _sums[_tap] = 1; }
   }
   for (int _y = 0; _y < 3; _y++) { _blur[_y] = _sums[_y]; }
  } }
})"),
              R"(kernel for blur
  gpu_block x
    gpu_thread lane
      allocate float sums[4]
      produce staged
        for row
        barrier
      produce sums
        for tap
      for y
)");
}

TEST_F(Inspect, ShowsTheBuildsSourceWithoutADevice) {
    succeed(
        "export OCL_ICD_VENDORS=/nowhere; diff -B <(halation inspect 'blur --sigma 2') "
        "$BUILD/opencl/separable_fixed_13x13_rgb.cl");
    const std::string ramp = succeed("halation inspect ramp --readable").out;
    EXPECT_THAT(ramp, HasSubstr("x + y"));
    EXPECT_LT(std::ranges::count(ramp, '\n'), 24);
    refuse("OCL_ICD_VENDORS=/nowhere halation inspect ramp --check", 1, "OpenCL");
}

TEST_F(Inspect, OurOwnKernelsAreShortAndNamedAfterTheirFilters) {
    const std::string sharpen = succeed("halation inspect 'convolve -k sharpen' --readable").out;
    EXPECT_LE(std::ranges::count(sharpen, '\n'), 70) << sharpen;
    EXPECT_LE(inspect::kernel_signatures(sharpen).at(0).parameters.size(), 14);
    EXPECT_THAT(sharpen, AllOf(HasSubstr("void _kernel_dense_"), HasSubstr("// interior"),
                               Not(HasSubstr("worked out on the host"))));
    EXPECT_THAT(succeed("halation inspect 'median --size 3' --jit").out, HasSubstr("void _kernel_rank"));
    EXPECT_THAT(succeed("halation inspect 'shade = in * sin(x)'").out, HasSubstr("void formula_shade("));
}

TEST_F(Inspect, FindsKernelsInBinariesOrSaysWhyNot) {
    const std::string objects = "$BUILD/generators/prebuilt/";
    succeed("diff <(halation inspect --from " + objects + "ramp_i32_opencl.o) <(halation inspect ramp)");
    EXPECT_THAT(succeed("halation inspect --from $BUILD/lib/libhalation.so").out,
                AllOf(HasSubstr("_kernel_box_by_fours_columns"), HasSubstr("_kernel_ramp_i32")));
    refuse("halation inspect --from " + objects + "ramp_i32_cpu.o", 1, "opencl in its target");
    save("stub.cl", "__kernel void _at_least_one_kernel(int x) { }\n");
    refuse("halation inspect --from stub.cl", 1, "gpu_tile");
    refuse("halation inspect --from /bin/sh", 1, "does not seem to come from Halide");
}

TEST_F(Inspect, ChecksOnTheDevice) {
    EXPECT_THAT(succeed("halation inspect 'blur --sigma 2' --check --binary k.bin; test -s k.bin").out,
                AllOf(HasSubstr("global"), HasSubstr("local"), HasSubstr("work-group")));
    save("broken.cl", "__kernel void k(__global int* p) { p[0] = undeclared_name; }\n");
    const Outcome broken = shell("halation inspect --from broken.cl --check");
    EXPECT_EQ(broken.status, 1);
    EXPECT_THAT(broken.out + broken.err, HasSubstr("undeclared_name"));
}

TEST_F(Inspect, ReportsADriverThatCrashes) {
    save("crash.cl", "#pragma clang __debug crash\n__kernel void k(__global int* p) { p[0] = 1; }\n");
    const Outcome crash = shell("halation inspect --from crash.cl --check --device 'Portable Computing Language'");
    EXPECT_EQ(crash.status, 1);
    EXPECT_THAT(crash.err, HasSubstr("crashed"));
}

TEST_F(Inspect, TheReportShowsUsersTextAsText) {
    save("<i>.cl", "__kernel void k(__global int* p) { p[0] = 1; /* </pre><script>alert(1)</script> */ }\n");
    succeed(
        "halation inspect --from '<i>.cl' --report file.html; halation inspect 'blur --sigma 1' --size 99x33 --report "
        "chain.html");
    EXPECT_THAT(contents_of("file.html"),
                AllOf(HasSubstr("&lt;script&gt;"), Not(HasSubstr("<script")), Not(HasSubstr("<i>"))));
    EXPECT_THAT(contents_of("chain.html"),
                AllOf(HasSubstr("gpu_block"), HasSubstr("class=upload"), Not(HasSubstr("http"))));
    EXPECT_LT(contents_of("chain.html").find("get_group_id"), contents_of("chain.html").find("__kernel"));
}

TEST_F(Inspect, DumpEditAndRunAgain) {
    succeed("halation ramp out.npy --size 3x1 --dump-opencl dump; cd dump; cc replay.c -lOpenCL -o replay; ./replay");
    const auto json = nlohmann::json::parse(contents_of("dump/launches.json"));
    EXPECT_EQ(json["launches"].size(), 1);
    EXPECT_EQ(json["transfers"][0]["bytes"], 12);

    succeed(
        "sed 's/= x + y/= x * x/' dump/ramp_i32.readable.cl >dump/ramp_i32.cl; halation ramp out.npy --size 3x1 "
        "--opencl-source dump");
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(0, 1, 4));
    EXPECT_EQ(shell("cd dump; ./replay").status, 1);

    save("dump/ramp_i32.cl", "no OpenCL");
    EXPECT_THAT(shell("halation ramp out.npy --size 3x1 --opencl-source dump").err, HasSubstr("does not build"));
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(0, 1, 4));
}

TEST_F(Inspect, ReplaysAChainWithTables) {
    make_image("in.png", {70, 40, 4});
    succeed(
        "halation apply 'blur --sigma 1 --linear | edges' in.png out.png --dump-opencl dump; cd dump; cc -Wall -Werror "
        "replay.c -lOpenCL -o replay; ./replay");
}

}  // namespace
}  // namespace halation::testing

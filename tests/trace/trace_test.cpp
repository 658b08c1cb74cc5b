#include <csignal>
#include <nlohmann/json.hpp>

#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class Trace : public InFolder {
protected:
    Trace() { succeed("ln -s $BUILD/tests/halide_client $BUILD/tests/opencl_client ."); }

    [[nodiscard]] Outcome replay() const {
        return shell("cd dump; cc -Wall -Werror replay.c -o replay -lOpenCL; ./replay");
    }
    static nlohmann::json recorded() { return nlohmann::json::parse(contents_of("dump/launches.json")); }
};

TEST_F(Trace, ShowsAJitKernelAndLeavesTheProgramAlone) {
    const Outcome traced = shell("halation trace -- ./halide_client run");
    EXPECT_EQ(traced.status, 5);
    EXPECT_EQ(traced.out, "1019\n");
    EXPECT_THAT(traced.err, AllOf(HasSubstr("Computes the Func 'gradient'"), HasSubstr("1 program and 2 launches"),
                                  HasSubstr("16 x 16 work-items in groups of 8 x 8"), HasSubstr("1024 bytes")));
    EXPECT_EQ(succeed("echo in | halation trace -- sh -c 'cat; echo \"$@\"' sh --help '[a,b]' -- ''").out,
              "in\n--help [a,b] -- \n");
}

TEST_F(Trace, SaysWhyNothingWasLaunched) {
    EXPECT_THAT(shell("halation trace -- ./halide_client unscheduled").err, HasSubstr("GPU schedule"));
}

TEST_F(Trace, RefusesWhatCannotRun) {
    refuse("halation trace", 2, "needs an application");
    refuse("halation trace -- ./nothing", 1, "./nothing cannot be started");
    refuse("halation trace -- opencl_client", 1, "write ./opencl_client");
    refuse("halation trace --opencl-source nowhere -- touch ran", 1, "no such folder");
    refuse("halation trace --report nowhere/page.html -- touch ran", 1, "nowhere/page.html");
    refuse("halation trace --replay-limit 1 -- touch ran", 2, "--dump-opencl");
    save("old.c", "int clGetPlatformIDs(void) { return -1001; }\n");
    succeed("cc -shared -fPIC old.c -o libOpenCL.so.1");
    refuse("LD_LIBRARY_PATH=. halation trace -- touch ran", 1, "takes no layers");
}

TEST_F(Trace, StandsInFrontOfALoaderThatTakesNoLayers) {
    succeed(
        "mkdir old; sed s/OPENCL_LAYERS/NO_SUCH_THING/g $(ldd opencl_client | awk '/libOpenCL/ {print $3}') "
        ">old/libOpenCL.so.1");
    // One of these links the loader, and the other opens it while it runs.
    const Outcome traced = shell(
        "LD_LIBRARY_PATH=old halation trace --dump-opencl dump -- sh -c './opencl_client parts; ./halide_client run'");
    EXPECT_EQ(traced.out, succeed("./opencl_client parts").out + "1019\n");
    EXPECT_THAT(traced.err, StartsWith("halation: trace: 2 programs and 3 launches"));
    EXPECT_EQ(replay().status, 0);
}

TEST_F(Trace, KeepsWhatCameBeforeACrash) {
    const Outcome crashed = shell("ulimit -c 0; halation trace --dump-opencl dump -- ./halide_client crash");
    EXPECT_EQ(crashed.status, 128 + SIGABRT);
    EXPECT_EQ(recorded()["launches"].size(), 2);
    EXPECT_EQ(replay().status, 0);
}

TEST_F(Trace, DumpsEditsAndRunsAgain) {
    EXPECT_EQ(shell("halation trace --dump-opencl dump --report page.html -- ./halide_client run").status, 5);
    EXPECT_THAT(contents_of("page.html"), AllOf(HasSubstr("<svg"), HasSubstr("class=launch"), HasSubstr("gpu_block")));
    EXPECT_EQ(replay().out, "0 of 1024 bytes differ from the recorded run\n");

    const std::string stem = "dump/" + recorded()["programs"][0]["name"].get<std::string>();
    const auto edited = [&](const std::string& script) {
        return shell("sed '" + script + "' " + stem + ".readable.cl >" + stem +
                     ".cl; halation trace --opencl-source dump -- ./halide_client run");
    };
    EXPECT_EQ(edited("s/1000/2000/").out, "2019\n");
    EXPECT_EQ(replay().status, 1);
    for (const auto& [script, complaint] :
         {std::pair("s/_kernel_gradient/_kernel_other/", "lacks the kernel _kernel_gradient"),
          {"s/^    int /    float /", "but the launch passes 'int "},
          {"s/1000/thousand/", "thousand"}}) {
        const Outcome refused = edited(script);
        EXPECT_EQ(refused.status, 1);
        EXPECT_EQ(refused.out, "");
        EXPECT_THAT(refused.err, AllOf(HasSubstr(stem + ".cl"), HasSubstr(complaint)));
    }
}

TEST_F(Trace, RefusesAnEditOfAProgramThatIsNoLongerBuilt) {
    succeed("mkdir dump; echo 'kernel void add(global int* p, int step) {}' >dump/add_00000000.cl");
    const Outcome stale = shell("halation trace --opencl-source dump -- ./opencl_client plain");
    EXPECT_EQ(stale.status, 1);
    EXPECT_THAT(stale.err, HasSubstr("add_00000000.cl did not run"));
}

TEST_F(Trace, ReplaysPlainOpenCL) {
    for (const auto& [mode, launches] : {std::pair("mapped", 2), {"parts", 1}, {"threads", 200}}) {
        SCOPED_TRACE(mode);
        const std::string command = std::string("./opencl_client ") + mode;
        EXPECT_EQ(succeed("halation trace --dump-opencl dump -- " + command).out, succeed(command).out);
        EXPECT_EQ(recorded()["launches"].size(), launches);
        EXPECT_GT(recorded()["launches"].back()["ms"], 0);
        EXPECT_EQ(replay().status, 0);
        succeed("sed -i 's/+=/-=/' dump/add_????????.cl");
        EXPECT_EQ(replay().status, 1);
        succeed("rm -r dump");
    }
}

TEST_F(Trace, FollowsChildProcesses) {
    succeed("halation trace --dump-opencl dump -- sh -c './opencl_client plain & ./opencl_client parts; wait'");
    EXPECT_EQ(recorded()["launches"].size(), 2);
    EXPECT_EQ(recorded()["programs"].size(), 1);
    EXPECT_EQ(replay().out, "0 of 8192 bytes differ from the recorded run\n");
}

TEST_F(Trace, TracesAnAheadOfTimeLibrary) {
    save("main.c", R"(#include "mine.h"
int main(void) {
    static int32_t numbers[64];
    halide_dimension_t shape[] = {{0, 8, 1}, {0, 8, 8}};
    halide_buffer_t out = {.host = (uint8_t*)numbers, .type = {halide_type_int, 32, 1}, .dimensions = 2, .dim = shape};
    return mine(&out) || halide_copy_to_host(0, &out) || numbers[63] != 1063;
})");
    succeed("./halide_client library; cc main.c mine.a -lpthread -ldl; halation trace --dump-opencl dump -- ./a.out");
    succeed("diff -B dump/product_????????.cl <(halation inspect --from a.out)");
    EXPECT_EQ(replay().status, 0);
}

TEST_F(Trace, NamesACallThatCannotBeReplayed) {
    EXPECT_THAT(succeed("halation trace --dump-opencl dump -- ./opencl_client image").err, HasSubstr("clCreateImage"));
    EXPECT_EQ(recorded()["not_replayed"][0]["call"], "clCreateImage");
    const Outcome partial = replay();
    EXPECT_EQ(partial.status, 3);
    EXPECT_THAT(partial.err, HasSubstr("clCreateImage"));
}

TEST_F(Trace, GoesOnWithoutDataPastTheLimit) {
    EXPECT_THAT(succeed("halation trace --dump-opencl dump --replay-limit 1 -- ./opencl_client long").err,
                HasSubstr("limit of 1 MiB"));
    EXPECT_EQ(recorded()["launches"].size(), 300);
    EXPECT_EQ(std::filesystem::file_size("dump/replay.bin"), 1U << 20U);
    const Outcome partial = replay();
    EXPECT_EQ(partial.status, 3);
    EXPECT_THAT(partial.out, StartsWith("0 of "));
}

TEST_F(Trace, OtherPeoplesKernelsAreShortAndGiveTheSameBytesInTheirReadableForm) {
    succeed("halation trace --dump-opencl dump -- $BUILD/tests/pipelines_client");
    ASSERT_EQ(recorded()["programs"].size(), 6);
    ASSERT_EQ(recorded()["transfers"].size(), 12);
    for (const nlohmann::json programs = recorded()["programs"]; const auto& program : programs) {
        const std::string stem = "dump/" + program["name"].get<std::string>();
        const std::string readable = contents_of(stem + ".readable.cl");
        EXPECT_THAT(readable, Not(HasSubstr("int _"))) << "was not rewritten";
        EXPECT_LT(std::ranges::count(readable, '\n'), 100) << readable;
        save(stem + ".cl", readable);
    }
    succeed("! grep '.\\{121\\}' dump/*.cl");
    const Outcome replayed = replay();
    EXPECT_EQ(replayed.status, 0) << replayed.out << replayed.err;
}

TEST_F(Trace, TakesTheFormulasOfArgumentsFromAStmt) {
    // The JIT numbers the arguments otherwise than the run that wrote the file.
    const Outcome traced = shell("halation trace --stmt mine.stmt -- ./halide_client stmt");
    EXPECT_EQ(traced.status, 5);
    EXPECT_THAT(traced.err, AllOf(HasSubstr("gradient.extent.0 / 8"), Not(HasSubstr("worked out on the host"))));
    EXPECT_THAT(shell("halation trace -- ./halide_client run").err, HasSubstr("worked out on the host"));
    EXPECT_THAT(succeed("./halide_client library; halation inspect --from mine.a --stmt mine.stmt").out,
                AllOf(HasSubstr("gradient.extent.0 / 8"), Not(HasSubstr("worked out on the host"))));
    refuse("halation inspect --from $BUILD/opencl/ramp_i32.cl --stmt mine.stmt", 1, "describes none of the kernels");
    refuse("halation inspect --from mine.a --stmt mine.h", 1, "launches no OpenCL kernel");
    refuse("halation inspect ramp --stmt mine.stmt", 2, "--from");
}

using From = Trace;

TEST_F(From, FindsOtherLanguagesInBinariesAndLogs) {
    for (const auto& [api, language, mark] : {std::tuple("opencl", "", "__kernel"),
                                              {"cuda", "PTX", ".entry"},
                                              {"metal", "Metal", "kernel void"},
                                              {"d3d12compute", "HLSL", "numthreads"},
                                              {"webgpu", "WGSL", "@compute"}}) {
        SCOPED_TRACE(api);
        succeed(std::string("HL_DEBUG_CODEGEN=1 ./halide_client x86-64-windows-no_runtime-") + api + " 2>log");
        const Outcome found = succeed("halation inspect --from mine.o | tee found");
        EXPECT_THAT(found.out, AllOf(HasSubstr(mark), HasSubstr("_kernel_product"), HasSubstr("_kernel_gradient")));
        EXPECT_THAT(found.err, HasSubstr(language));
        succeed("diff -B found <(halation inspect --from log); diff found <(halation inspect --from found)");
        succeed("sed 's/$/\\r/' log >windows.log; diff -B found <(halation inspect --from windows.log)");
    }
    refuse("halation inspect --from mine.o --api cuda", 1, "only WebGPU WGSL");
    refuse("halation inspect --from mine.o --api cude", 2, "did you mean 'cuda'");
    succeed("HL_DEBUG_CODEGEN=1 ./halide_client x86-64-linux 2>log");
    refuse("halation inspect --from log", 1, "opencl in its target");
}

TEST_F(From, WritesEachSpirvModuleWhole) {
    succeed("./halide_client x86-64-linux-vulkan; halation inspect --from mine.o --binary k.spv");
    for (const auto& [file, own, other] : {std::tuple("k.mine_1.spv", "_kernel_product", "_kernel_gradient"),
                                           {"k.mine_2.spv", "_kernel_gradient", "_kernel_product"}}) {
        const std::string function_end("\x38\x00\x01\x00", 4);
        EXPECT_THAT(contents_of(file), AllOf(StartsWith("\x03\x02\x23\x07"), ::testing::EndsWith(function_end),
                                             HasSubstr(own), Not(HasSubstr(other))));
    }
}

}  // namespace
}  // namespace halation::testing

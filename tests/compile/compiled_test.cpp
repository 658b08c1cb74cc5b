#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>

#include "core/names.h"
#include "support/cases.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using Function = int(const void*, std::ptrdiff_t, void*, std::ptrdiff_t, int, int);

class Compile : public InFolder {
protected:
    /// The library has only this backend, so nothing else can run.
    Function* load(const std::string& chain, const Shape& input, SampleType type, Backend backend) {
        const std::string name = fmt::format("filter{}", ++count_);
        succeed(
            fmt::format("halation compile '{1}' --name {0} --out-dir . --input {2} --channels {3} --type {4} "
                        "--view raw --backend {5}; cc -shared -o {0}.so -u {0}{6} lib{0}.a -lpthread -ldl -lm",
                        name, chain, name_of(input.type), input.channels, name_of(type), name_of(backend),
                        backend == Backend::opencl ? "_opencl" : ""));
        void* library = dlopen(std::filesystem::absolute(name + ".so").c_str(), RTLD_NOW);
        return reinterpret_cast<Function*>(
            dlsym(library, (backend == Backend::opencl ? name + "_opencl" : name).c_str()));
    }

    void expect_as_prebuilt(const std::string& chain, Shape shape, SampleType type, Backend backend, double tolerance) {
        SCOPED_TRACE(fmt::format("{}: {}", name_of(backend),
                                 chain.substr(chain.size() - std::min<std::size_t>(chain.size(), 160))));
        Function* compiled = load(chain, shape, type, backend);
        ASSERT_NE(compiled, nullptr);
        const bool crops = chain.find("crop") != std::string::npos;
        for (const auto& [width, height] :
             {std::pair(crops ? 245 : 1, crops ? 245 : 2), {crops ? 250 : 37, 1100}, {301, 250}}) {
            shape.width = width;
            shape.height = height;
            const GuardedImage input(shape, random_);
            fill(input.view(), random_);
            const Samples expected = run_on(Backend::cpu, chain, input.view(), {.view = View::raw, .type = type});
            const GuardedImage output({expected.width, expected.height, expected.channels, type}, random_);
            ASSERT_EQ(compiled(input.view().data, input.view().row_stride, output.view().data, output.view().row_stride,
                               width, height),
                      0);
            EXPECT_TRUE(is_near(samples_of(output.view()), expected, SampleType::f32, tolerance))
                << width << "x" << height;
        }
    }

private:
    int count_ = 0;
};

class CompiledPlans : public Compile, public ::testing::WithParamInterface<Case> {};

TEST_P(CompiledPlans, GiveThePrebuiltResult) {
    const Case& each = GetParam();
    const std::vector<Backend> backends = tested_backends();
    const std::string chain =
        fmt::format("{} --border {}{}", each.chain(random_), names<Border>.at(random_.integer(0, 5)),
                    each.channels.empty() ? " --alpha separate" : "");
    const double tolerance = each.promise != Promise::close   ? 0
                             : each.output == SampleType::f32 ? 1e-5 * each.gain * white_of(each.input)
                                                              : 1;
    expect_as_prebuilt(chain, {1, 1, each.channels.empty() ? random_.integer(1, 4) : each.channels.back(), each.input},
                       each.output, backends[random_.integer(0, static_cast<int>(backends.size()) - 1)], tolerance);
}

INSTANTIATE_TEST_SUITE_P(All, CompiledPlans, ::testing::ValuesIn(cases()), ::testing::PrintToStringParamName());

TEST_F(Compile, StepsThatKeepStateOrNeedTheWholeImage) {
    for (const Backend backend : {Backend::cpu, Backend::opencl}) {
        expect_as_prebuilt("blur --box 21x150 --alpha keep", {1, 1, 4}, SampleType::u8, backend, 0);
        expect_as_prebuilt("blur --sigma 12 --border wrap", {1, 1}, SampleType::u8, backend, 1);
        expect_as_prebuilt("edges --sigma 0 --low 300 --high 700", {1, 1}, SampleType::u8, backend, 0);
        expect_as_prebuilt("ramp --dx 2 | blur --box 3 --border clamp", {1, 1}, SampleType::i32, backend, 0);
    }
}

TEST_F(Compile, BadArgumentsGetACode) {
    Function* compiled = load("sharpen", {1, 1}, SampleType::u8, Backend::cpu);
    std::array<std::uint8_t, 4> pixels = {};
    EXPECT_EQ(compiled(pixels.data(), 2, pixels.data(), 2, 2, 2), 0);
    EXPECT_NE(compiled(nullptr, 2, pixels.data(), 2, 2, 2), 0);
    EXPECT_NE(compiled(pixels.data(), 1, pixels.data(), 2, 2, 2), 0);
    EXPECT_NE(compiled(pixels.data(), 2, pixels.data(), 2, -2, 2), 0);
}

TEST_F(Compile, RefusesBeforeWritingAnything) {
    refuse("halation compile 'blur' --name f --out-dir out", 2, "--sigma");
    refuse("halation compile sharpen --name 'f(){}' --out-dir out", 2, "C identifier");
    refuse("halation compile sharpen --name f --out-dir out --target vax", 2, "Halide target");
    refuse("CC=/nowhere halation compile sharpen --name f --out-dir out", 1, "C compiler");
    for (const std::string compiler : {"aarch64-linux-gnu-gcc", "cc -m32", "cc -mx32"}) {
        refuse("CC='" + compiler + "' halation compile sharpen --name f --out-dir out", 2, "another system");
    }
    refuse("CC=cc halation compile sharpen --name f --out-dir out --target x86-64-osx", 2, "another system");
}

TEST_F(Compile, AFailedWriteKeepsTheOldHeaderWithItsLibrary) {
    const std::string compile = "TMPDIR=. halation compile sharpen --name f --out-dir . --backend cpu ";
    succeed(compile);
    refuse(compile + "--type f32 --depfile nowhere/f.d", 1, "nowhere/f.d");
    refuse("ulimit -f 1; " + compile, 1, "cannot be written");
}

TEST_F(Compile, TilesAndCallsShareMemoryThatIsFreedAtTheEnd) {
    save("main.c", R"(#include <stdio.h>
        #include <stdlib.h>
        #include "f.h"
        uint8_t in[4000 * 1000];
        float out[4000 * 1000];
        int large, held;
        void* halide_default_malloc(void* context, size_t bytes) {
            large += bytes > 100000, ++held;
            return aligned_alloc(64, bytes / 64 * 64 + 128);
        }
        void halide_default_free(void* context, void* memory) { --held, free(memory); }
        int main(void) {
            const int status = f(in, 4000, out, 16000, 4000, 1000), first = large;
            f(in, 4000, out, 16000, 4000, 1000);
            printf("%d %d %d ", status, first > 0 && first < 10, large - first);
        }
        __attribute__((destructor(101))) static void last(void) { printf("%d", held); })");
    succeed("halation compile 'blur --sigma 2 | gradient' --name f --out-dir . --channels 1 --backend cpu");
    EXPECT_EQ(succeed("cc main.c libf.a -lpthread -ldl -lm; HL_NUM_THREADS=1 ./a.out").out, "0 1 0 0");
}

TEST_F(Compile, UsesOnlyTheInstructionsAndProcessorsThatItHas) {
    save("main.c", R"(#include <stdio.h>
        #include <sys/stat.h>
        #include "f.h"
        uint8_t in[1000 * 1000], out[1000 * 1000];
        int main(void) {
            const int status = f(in, 1000, out, 1000, 1000, 1000);
            struct stat tasks;
            stat("/proc/self/task", &tasks);
            printf("%s, threads: %d", f_error_message(status), (int)tasks.st_nlink - 2);
        })");
    succeed(
        "halation compile sharpen --name f --out-dir . --channels 1 --backend avx2; cc main.c libf.a -lpthread -ldl "
        "-lm");
    EXPECT_TRUE(succeed("qemu-x86_64 -cpu Haswell ./a.out").out.starts_with("no error"));
    for (const std::string missing : {"bmi1", "bmi2", "movbe", "f16c", "abm"}) {
        EXPECT_TRUE(succeed("qemu-x86_64 -cpu Haswell,-" + missing + " ./a.out").out.starts_with("this processor"))
            << missing;
    }
    succeed(
        "halation compile sharpen --name f --out-dir . --channels 1 --backend cpu; cc main.c libf.a -lpthread -ldl "
        "-lm");
    const std::string on_one = fmt::format("taskset --cpu-list {} ./a.out", sched_getcpu());
    EXPECT_EQ(succeed(on_one).out, "no error, threads: 1");
    EXPECT_EQ(succeed("HL_NUM_THREADS=3 " + on_one).out, "no error, threads: 3");
}

TEST_F(Compile, ALibraryWithoutARuntimeUsesThatOfAnother) {
    save("main.c", R"(#include <stdio.h>
        #include "f.h"
        uint8_t in = 7, out;
        int main(void) { return f(&in, 1, &out, 1, 1, 1) || printf("%d", out) < 0; })");
    const std::string compile = "halation compile 'convolve -k 3' --out-dir . --channels 1 --backend cpu --name ";
    succeed(compile + "f --target x86-64-linux-no_runtime; " + compile + "g");
    EXPECT_THAT(shell("cc main.c libf.a -lpthread -ldl -lm").err, ::testing::HasSubstr("halide_"));
    EXPECT_EQ(succeed("cc main.c libf.a libg.a -lpthread -ldl -lm; ./a.out").out, "21");
}

TEST_F(Compile, AnSveTargetGetsNeon) {
    const std::string compile = "halation compile 'blur --sigma 1' --name f --emit assembly --target arm-64-linux";
    succeed(compile + " --out-dir neon");
    for (const char* features : {"sve", "sve2-vector_bits_128", "sve2-vector_bits_256"}) {
        const Outcome run = succeed(fmt::format("{}-{} --out-dir sve; cmp {{neon,sve}}/f_cpu.s", compile, features));
        EXPECT_THAT(run.err, ::testing::MatchesRegex("halation: note: [^\n]*NEON\n"));
    }
}

TEST_F(Compile, AnArmLibraryGivesTheSameBytes) {
    const Image input = random_image({70, 50, 3}, random_);
    save("in", {static_cast<const char*>(input.data()), 10500});
    save("main.c", R"(#include <stdio.h>
        #include "f.h"
        uint8_t in[10500], out[10500];
        int main(void) { return !fread(in, 10500, 1, stdin) || f(in, 210, out, 210, 70, 50) || !fwrite(out, 10500, 1, stdout); })");
    for (const char* chain : {"blur --sigma 2", "convolve -k log:1 --bias 128", "blur --box 15"}) {
        const Outcome run = succeed(fmt::format(
            "halation compile '{}' --name f --out-dir . --target arm-64-linux; aarch64-linux-gnu-gcc main.c libf.a "
            "-lpthread -ldl -lm; qemu-aarch64 -L /usr/aarch64-linux-gnu ./a.out <in",
            chain));
        ASSERT_EQ(run.out.size(), 10500);
        EXPECT_TRUE(is_same(samples_of({run.out.data(), input.shape()}), run_on(Backend::cpu, chain, input.view())))
            << chain;
    }
}

}  // namespace
}  // namespace halation::testing

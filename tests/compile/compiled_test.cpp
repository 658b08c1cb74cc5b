#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>

#include <map>

#include "core/names.h"
#include "stages/stage_syntax.h"
#include "support/cases.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using Function = int(const void*, std::ptrdiff_t, void*, std::ptrdiff_t, int, int);

class Compile : public InFolder {
protected:
    /// The library has only this backend, so nothing else can run.
    Function* load(const std::string& chain, const Shape& input, const Options& options) {
        const std::string name = fmt::format("filter{}", ++count_);
        const std::string function = options.backend == Backend::opencl ? name + "_opencl" : name;
        succeed(
            fmt::format("halation compile '{1}' --name {0} --out-dir . --input {2} --channels {3} --type {4} "
                        "--view {5} --backend {6}; cc -shared -o {0}.so -u {7} lib{0}.a -lpthread -ldl -lm",
                        name, chain, name_of(input.type), input.channels, name_of(options.type.value_or(input.type)),
                        name_of(options.view), name_of(options.backend), function));
        void* library = dlopen(std::filesystem::absolute(name + ".so").c_str(), RTLD_NOW);
        return reinterpret_cast<Function*>(dlsym(library, function.c_str()));
    }

private:
    int count_ = 0;
};

/// Generated code against prebuilt code. A build takes a second or so, so each test draws one backend and one border.
class Generated : public Compile, public ::testing::WithParamInterface<Case> {
protected:
    void expect_as_prebuilt(const std::function<void(const ConstImageView&, const ImageView&)>& run) {
        SCOPED_TRACE(fmt::format("{}, {} channels: {}", name_of(options_.backend), shape_.channels,
                                 chain_.substr(chain_.size() - std::min<std::size_t>(chain_.size(), 160))));
        const bool crops = chain_.find("--border crop") != std::string::npos;
        for (const auto& [width, height] :
             {std::pair(crops ? 245 : 1, crops ? 245 : 2), {crops ? 250 : 37, 1100}, {301, 250}}) {
            const GuardedImage input({width, height, shape_.channels, shape_.type}, random_);
            fill(input.view(), random_);
            const Samples expected = run_on(Backend::cpu, chain_, input.view(), options_);
            const GuardedImage output({expected.width, expected.height, expected.channels, case_.output}, random_);
            run(input.view(), output.view());
            EXPECT_TRUE(is_near(samples_of(output.view()), expected, SampleType::f32,
                                case_.promise == Promise::same_bytes ? 0 : case_.tolerance()))
                << width << "x" << height;
        }
    }

    const Case& case_ = GetParam();
    const std::vector<Backend> backends_ = tested_backends();
    const Options options_{.backend = backends_[random_.integer(0, static_cast<int>(backends_.size()) - 1)],
                           .view = case_.view,
                           .type = case_.output};
    const Shape shape_{1, 1, case_.some_channels(random_), case_.input};
    const std::string chain_ = case_.chain_with(static_cast<Border>(random_.integer(0, 5)), random_);
};

class Compiled : public Generated {};
class Jit : public Generated {};

/// `compile` has the kernels and the driver of `--jit`, and adds a table and an interface that cost a C compiler's
/// time. So it gets up to eight cases of each filter, spread over the table.
std::vector<Case> cases_to_compile() {
    Random random;
    std::map<std::string, std::vector<Case>> by_filter;
    for (const Case& each : cases()) {
        by_filter[split_chain(each.chain(random)).back().name].push_back(each);
    }
    std::vector<Case> chosen;
    for (const auto& [filter, all] : by_filter) {
        const std::size_t count = std::min<std::size_t>(all.size(), 8);
        for (std::size_t index = 0; index < count; ++index) {
            chosen.push_back(all[index * all.size() / count]);
        }
    }
    return chosen;
}

TEST_P(Compiled, GivesThePrebuiltResult) {
    Function* compiled = load(chain_, shape_, options_);
    ASSERT_NE(compiled, nullptr);
    expect_as_prebuilt([&](const ConstImageView& input, const ImageView& output) {
        EXPECT_EQ(compiled(input.data, input.row_stride, output.data, output.row_stride, input.shape.width,
                           input.shape.height),
                  0);
    });
}

TEST_P(Jit, GivesThePrebuiltResultForEachSize) {
    const Pipeline pipeline(chain_, {.jit = true});
    expect_as_prebuilt([&](const ConstImageView& input, const ImageView& output) {
        EXPECT_EQ(pipeline.plan(input.shape, options_).run(input, output).backend, options_.backend);
    });
}

INSTANTIATE_TEST_SUITE_P(Some, Compiled, ::testing::ValuesIn(cases_to_compile()), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Each, Jit, ::testing::ValuesIn(cases()), ::testing::PrintToStringParamName());

TEST_F(Compile, BadArgumentsGetACode) {
    Function* compiled = load("sharpen", {1, 1}, {.backend = Backend::cpu});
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

TEST_F(Compile, ItsDriverIsCleanUnderSanitizersAtEverySmallSize) {
    save("main.c", R"(#include <stdlib.h>
        #include "f.h"
        int main(void) {
            for (int side = 1; side < 400; side += 1 + side / 3) {
                const int sizes[][2] = {{side, side}, {1, side}, {8 * side, 1}};
                for (int index = 0; index < 3; ++index) {
                    int width = sizes[index][0], height = sizes[index][1], out_width, out_height;
                    if (f_output_size(width, height, &out_width, &out_height) != 0) return 1;
                    uint8_t *in = calloc(3 * width, height), *out = malloc(out_width * out_height);
                    if (f(in, 3 * width, out, out_width, width, height) != 0 || out[0] != 0) return 1;
                    free(in), free(out);
                }
            }
        })");
    succeed(
        "export CC='cc -fsanitize=address,undefined -fno-sanitize-recover=all'; halation compile 'median --size 3 "
        "--border wrap | resize --scale 0.7 | blur --sigma 20 | edges --low 9 --high 20' --name f --out-dir . "
        "--backend cpu; $CC main.c libf.a -lpthread -ldl -lm; nm a.out >names; grep -q __asan_report names; ./a.out");
}

TEST_F(Compile, AnEntryPointTakesHalidesBuffersAndChecksThem) {
    save("main.cpp", R"(#include <cstdio>
        #include "HalideBuffer.h"
        #include "f.h"
        int main() {
            Halide::Runtime::Buffer<uint8_t> in(4, 1), out(4, 1), narrow(2, 1);
            Halide::Runtime::Buffer<float> floats(4, 1);
            in.for_each_element([&](int x, int y) { in(x, y) = 10 * x; });
            const int status = f_halide_cpu(nullptr, in, 2, out);
            std::printf("%d: %d %d %d %d, %d %d", status, out(0, 0), out(1, 0), out(2, 0), out(3, 0),
                        f_halide_cpu(nullptr, in, 2, narrow) < 0, f_halide_cpu(nullptr, floats, 2, out) < 0);
        })");
    succeed("halation compile 'param k = 1\nout = k * in(x + 1, y)' --name f --out-dir . --channels 1 --type u8");
    EXPECT_EQ(succeed("c++ -I" HALATION_HALIDE_DIR "/../../../include main.cpp libf.a -lpthread -ldl -lm; ./a.out").out,
              "0: 20 40 60 40, 1 1");
}

TEST_F(Compile, TurnsAndTermsShareTheirKernels) {
    const auto kernels_of = [&](const std::string& text) {
        return std::stoi(
            succeed("halation compile '" + text +
                    "' --name f --out-dir . --channels 1 --backend cpu; nm libf.a | grep -c ' T f_.*_argv'")
                .out);
    };
    EXPECT_EQ(kernels_of("deconvolve -k gaussian:1 --iterations 30"),
              kernels_of("deconvolve -k gaussian:1 --iterations 5"));
    EXPECT_LT(kernels_of("out = sum(i = -10..10, j = -10..10, exp(-(in(x + i, y + j) - in)^2))"), 12);
}

TEST_F(Compile, ASlowBuildShowsItsProgressOnlyOnATerminal) {
    // The C compiler is tried before the first kernel is built.
    save("slow", "#!/bin/sh\n[ -e slept ] || { touch slept; sleep 2.1; }\nexec cc \"$@\"\n");
    const std::string compile = "CC=./slow halation compile sharpen --name f --out-dir . --backend cpu";
    EXPECT_THAT(succeed("chmod +x slow; script --quiet --command '" + compile + "' /dev/null").out,
                ::testing::HasSubstr("building kernel 1 of 1"));
    EXPECT_EQ(succeed("rm slept; " + compile).err, "");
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

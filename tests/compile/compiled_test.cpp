#include <fmt/format.h>
#include <sched.h>

#include "compile/libraries.h"
#include "core/names.h"
#include "support/cases.h"

namespace halation::testing {
namespace {

class Compile : public WithLibraries {};

/// Generated code against prebuilt code. A build takes a second or so, so each test draws one backend and one border.
class Generated : public Compile, public ::testing::WithParamInterface<Case> {
protected:
    void expect_as_prebuilt(const std::function<void(const ConstImageView&, const ImageView&)>& run) {
        SCOPED_TRACE(fmt::format("{}, {} channels: {}", name_of(options_.backend), shape_.channels,
                                 chain_.substr(chain_.size() - std::min<std::size_t>(chain_.size(), 160))));
        const bool crops = chain_.find("--border crop") != std::string::npos;
        for (const auto& [width, height] : {std::pair(crops ? 245 : 1, crops ? 245 : 2),
                                            {crops ? 250 : 37, 1100},
                                            {301, 250},
                                            {2100, crops ? 245 : 21}}) {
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
    const std::vector<Backend> backends_ = compiled_backends();
    const Options options_{.backend = backends_[random_.integer(0, static_cast<int>(backends_.size()) - 1)],
                           .view = case_.view,
                           .type = case_.output};
    const Shape shape_{1, 1, case_.some_channels(random_), case_.input};
    const std::string chain_ = case_.chain_with(static_cast<Border>(random_.integer(0, 5)), random_);
};

class Compiled : public Generated {};
class Jit : public Generated {};

TEST_P(Compiled, GivesThePrebuiltResultWholeAndInRegions) {
    const Library library = load(chain_, shape_, options_);
    const bool is_on_device = options_.backend == Backend::opencl;
    expect_as_prebuilt([&](const ConstImageView& input, const ImageView& output) {
        ASSERT_EQ(library.run(input, output, {}, is_on_device ? "_opencl" : ""), 0);
        if (!is_on_device) {
            expect_regions(library, input, samples_of(output), case_.output,
                           case_.promise == Promise::same_bytes ? 0 : case_.tolerance());
        }
    });
}

TEST_P(Jit, GivesThePrebuiltResultForEachSize) {
    const Pipeline pipeline(chain_, {.jit = true});
    expect_as_prebuilt([&](const ConstImageView& input, const ImageView& output) {
        EXPECT_EQ(pipeline.plan(input.shape, options_).run(input, output).backend, options_.backend);
    });
}

INSTANTIATE_TEST_SUITE_P(Some, Compiled, ::testing::ValuesIn(some_cases(8)), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Each, Jit, ::testing::ValuesIn(cases()), ::testing::PrintToStringParamName());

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
    refuse("ulimit -f 1; " + compile, 1, "File too large");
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

/// The workspace and the images have just their sizes, so the sanitizer sees any access past them.
TEST_F(Compile, ItsDriverIsCleanUnderSanitizersForProgramsRegionsAndWorkspaces) {
    save("main.c", R"(#include <stdlib.h>
        #include <string.h>
        #include "f.h"
        int main(void) {
            for (int width = 1; width < 1500; width += 1 + 2 * width) {
                for (int height = 1; height < 300; height += 1 + 3 * height) {
                    const int row = 4 * width, threads = 1 + height % 3;
                    uint8_t *in = malloc(row * height), *whole = malloc(row * height), *part = malloc(row * height);
                    for (int index = 0; index < row * height; ++index) in[index] = index % 977 < 99 ? 255 : index % 251;
                    const float sigma = 0.5f + width % 5;
                    if (f(in, row, whole, row, width, height, sigma) != 0) return 1;
                    memcpy(part, whole, row * height);
                    const size_t bytes = f_workspace_bytes(width, height, threads);
                    const halation_call call = {malloc(bytes), bytes, threads, NULL, NULL,
                                                width / 3, height / 2, (width + 1) / 2, height - height / 2};
                    if (f_with(&call, in, row, part, row, width, height, sigma) != 0) return 2;
                    for (int index = 0; index < row * height; ++index) {
                        if (abs(part[index] - whole[index]) > 1) return 3;
                    }
                    free(in), free(whole), free(part), free(call.workspace);
                }
            }
        })");
    save("p.txt", R"(param s = 1 within 0.5..5
        soft = in | blur --sigma $s
        half = image((width(in) + 1) // 2, (height(in) + 1) // 2, soft(2 * x, 2 * y))
        for i = 1..65
            half = (half(x - 1, y) + half(x, y + 1)) / 2
        end
        sums = soft(width - 1 - x, y / 3) | scan --along y --decay 0.5
        out = (in + half(x / 2, y / 2) + sums + percentile(in, 70)) / 5)");
    succeed(
        "halation compile @p.txt --name f --out-dir . --channels 4 --type u8 --backend cpu --emit sources; "
        "cc -fsanitize=address,undefined -fno-sanitize-recover=all *.c *.o -lm; ./a.out");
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
                        f_halide_cpu(nullptr, in, 2, narrow) == F_ERROR_BUFFER,
                        f_halide_cpu(nullptr, floats, 2, out) == F_ERROR_BUFFER);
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

}  // namespace
}  // namespace halation::testing

// Programs as one pipeline: by --jit, with its cache, and by `compile`.
#include <fmt/format.h>

#include <bit>

#include "core/names.h"
#include "program/random_program.h"
#include "program/sampling.h"
#include "support/folder.h"

namespace halation::testing {

bool tests_fused_code() {
    return true;
}

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class FusedPrograms : public ::testing::TestWithParam<Backend> {};

TEST_P(FusedPrograms, RandomOnesAgreeWithTheReferenceWholeAndInBands) {
    for (int index = 0; index < 4; ++index) {
        expect_random_program_is_right(std::to_string(index), GetParam(), true);
    }
}

INSTANTIATE_TEST_SUITE_P(All, FusedPrograms, ::testing::ValuesIn(tested_backends()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

class Fusing : public InFolder {
protected:
    /// With a cache of the test's own.
    static std::string jit(const std::string& arguments, const std::string& variables = "") {
        return fmt::format("HALATION_CACHE=cache {} halation apply --jit {}", variables, arguments);
    }

    /// Only a cached program can run in this way.
    static std::string without_halide(const std::string& arguments) { return jit(arguments, "Halide_DIR=/nowhere"); }

    static void expect_near(const Samples& actual, const Samples& truth) {
        const auto [least, most] = std::ranges::minmax(truth.values);
        EXPECT_TRUE(is_near(actual, truth, SampleType::f32, 1e-4 * std::max(-least, most)));
    }
    static void expect_near(const char* actual, const char* expected) {
        expect_near(samples_in(actual), samples_in(expected));
    }
};

TEST_F(Fusing, ALongResizeKeepsItsDigits) {
    succeed("halation ramp in.npy --size 4000x4 --dx 0 --dy 0 --offset 65535 --type u16");
    succeed(jit("'resize --width 2 --height 2 --filter box' in.npy out.npy --backend cpu"));
    EXPECT_THAT(samples_in("out.npy").values, ::testing::Each(65535));
}

TEST_F(Fusing, AlphaAndMissingSamplesAreAsWithout) {
    make_image("in.png", {21, 13, 4});
    for (const std::string text :
         {"out = max(in(x + 1, y) - in, 0) | dilate --size 3",
          "param v = 0\nknown = in | sharpen --nodata 0\nout = select(known == v, 7, known > 99)"}) {
        for (const std::string backend : {"auto", "opencl"}) {
            succeed(fmt::format("halation apply '{}' in.png expected.npy", text));
            succeed(jit(fmt::format("'{}' in.png out.npy --backend {}", text, backend)));
            expect_near("out.npy", "expected.npy");
        }
    }
}

TEST_F(Fusing, OneCacheEntryServesEverySizeAndEveryFreeParam) {
    save("p", "param gain = 1\nparam reach = 1\nout = gain * in(x + reach, y) + width");
    save("small.pgm", "P2 2 1 255 10 20\n");
    save("large.pgm", "P2 3 1 255 10 20 30\n");
    save("deep.pgm", "P2 2 1 65535 10 20\n");
    succeed(jit("@p small.pgm out.npy --backend cpu"));
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(22, 12));
    succeed(without_halide("@p large.pgm out.npy --backend cpu --set gain=2"));
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(43, 63, 43));

    for (const std::string other :
         {"@p deep.pgm", "@p small.pgm --type u8", "@p small.pgm --set reach=2", "'out = in' small.pgm"}) {
        refuse(without_halide(other + " out.npy --backend cpu"), 1, "pip install halide");
    }
    EXPECT_THAT(shell(without_halide("@p small.pgm out.npy --backend opencl")).err, HasSubstr("pip install halide"));
}

TEST_F(Fusing, AnotherKernelFileOrCompilerMakesANewEntry) {
    save("in.pgm", "P2 1 1 255 10\n");
    const std::string arguments = "'out = in | convolve -k k.txt' in.pgm out.npy";
    for (const int weight : {2, 3}) {
        save("k.txt", std::to_string(weight));
        succeed(jit(arguments));
        EXPECT_THAT(samples_in("out.npy").values, ElementsAre(10 * weight));
    }
    succeed("mkdir bin; cp $BUILD/bin/halation bin; cp -p $BUILD/bin/halation-compile bin");
    succeed("PATH=bin:$PATH; " + without_halide(arguments));
    succeed("touch -d 2001-01-01 bin/halation-compile");
    refuse("PATH=bin:$PATH; " + without_halide(arguments), 1, "pip install halide");
}

TEST_F(Fusing, ADamagedOrUnusableCacheCostsOnlyTime) {
    const std::string arguments = "'gradient(x, y) = x + y' out.npy --size 2x2";
    for (const char* damage :
         {"true", "truncate --size -100 cache/*",
          "yes | dd of=$(echo cache/*) bs=1000 seek=1 count=4 conv=notrunc || true", "rm -r cache; touch cache"}) {
        succeed(fmt::format("{}; rm -f out.npy; {}", damage, jit(arguments)));
        EXPECT_THAT(samples_in("out.npy").values, ElementsAre(0, 1, 1, 2)) << damage;
        EXPECT_EQ(shell(without_halide(arguments)).status == 0, std::filesystem::is_directory("cache")) << damage;
    }
}

TEST_F(Fusing, OnlyCodeThatLoadsIsCachedAndEachCCompilerHasItsOwn) {
    const std::string arguments = "'gradient(x, y) = x + y' out.npy --size 2x2";
    save("talks", "#!/bin/sh\necho This is the compiler.\nexec cc \"$@\"\n");
    save("spoils", "#!/bin/sh\nwhile [ $1 != -o ]; do shift; done\necho This is no library. >$2\n");
    succeed("chmod +x talks spoils");
    refuse(jit(arguments, "CC=./spoils"), 1, "cannot be loaded");
    succeed(jit(arguments, "CC=./talks") + "; rm out.npy; " + jit(arguments, "CC=./talks Halide_DIR=/nowhere"));
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(0, 1, 1, 2));
    refuse(jit(arguments, "CC=cc Halide_DIR=/nowhere"), 1, "pip install halide");
}

TEST_F(Fusing, CodeThatOthersCouldHaveWrittenIsNotRun) {
    const std::string arguments = "'gradient(x, y) = x + y' out.npy --size 2x2";
    EXPECT_EQ(succeed("umask 0; " + jit(arguments) + "; stat -c %a cache cache/*").out, "700\n644\n");
    // Only root can give a file away.
    for (const std::string change : {"chmod g+w $entry", "chmod o+w $entry", "chown 12345 $entry || rm $entry",
                                     "mv $entry elsewhere; ln -s ../elsewhere $entry", "rm $entry; mkfifo $entry"}) {
        succeed(without_halide(arguments) + "; entry=$(echo cache/*); " + change);
        EXPECT_THAT(shell(without_halide(arguments)).err, HasSubstr("pip install halide")) << change;
        succeed(jit(arguments));
    }
}

TEST_F(Fusing, WithoutAHomeThereIsNoCache) {
    EXPECT_EQ(succeed("unset HALATION_CACHE; HOME= XDG_CACHE_HOME=here halation apply --jit 'a = x' out.npy --size 2x2"
                      "; ls -A")
                  .out,
              "out.npy\n");
}

TEST_F(Fusing, ManyProcessesFillOneCacheAtOnce) {
    succeed("seq 4 | xargs -P 4 -I % env " + jit("'a = x - y' %.npy --size 9x9") +
            "; halation apply 'a = x - y' 0.npy --size 9x9; for n in 1 2 3 4; do cmp 0.npy $n.npy; done");
    EXPECT_EQ(succeed("ls cache | wc -l").out, "1\n");
}

TEST_F(Fusing, AStepThatNeedsTheWholeImageCutsThePipeline) {
    make_image("in.png", {90, 200});
    save("p", "lines = in | edges --sigma 0 --low 300 --high 700\nout = in - lines(x + 1, y) | blur --box 3");
    for (const std::string flags : {" --view normalize --backend cpu", " --backend opencl"}) {
        succeed("halation apply @p in.png expected.npy" + flags + "; " + jit("@p in.png out.npy" + flags));
        expect_near("out.npy", "expected.npy");
    }
}

TEST_F(Fusing, TheExamplesGiveWhatTheirPrebuiltStepsDo) {
    // Each further image is named after its `input` line.
    succeed(
        "cp $SOURCE/examples/programs/* $SOURCE/images/harbour.png .; halation apply @spot.txt mask.npy --size 360x240"
        "; halation apply 'out = in(x + 1, y)' harbour.png b.npy; cp b.npy other.npy; cp b.npy next.npy"
        "; halation apply 'out = in(x, y, 1)' harbour.png grey.png --type u8"
        "; halation apply 'out = image(180, 120, 2, in(2 * x, 2 * y, c))' harbour.png chroma.npy --type u8");
    for (const auto& entry : std::filesystem::directory_iterator(".")) {
        if (entry.path().extension() == ".txt" && Pipeline(contents_of(entry)).reads_input()) {
            SCOPED_TRACE(entry.path());
            const bool takes_grey = entry.path().stem() == "nv12" || entry.path().stem() == "bilateral_grid";
            std::string arguments = fmt::format("@{} {}.png", entry.path().string(), takes_grey ? "grey" : "harbour");
            for (const std::string& name : Pipeline(contents_of(entry)).further_images()) {
                arguments += fmt::format(" --with {0}={0}.npy", name);
            }
            arguments += " --type f32";
            succeed("halation apply " + arguments + " ../expected.tif; " + jit(arguments + " ../out.tif"));
            expect_near("../out.tif", "../expected.tif");
        }
    }
}

/// Tiles in local memory, gathers, pyramids, totals, scans and loops, on an image of odd size. CI runs this under
/// Oclgrind too.
TEST_F(Fusing, EachKindOfGpuKernelAgreesWithTheCpu) {
    const Image input = random_image({37, 19, 3}, random_);
    const Options options{.backend = Backend::opencl, .type = SampleType::f32};
    for (const std::string name :
         {"harris", "camera", "sauvola", "warp", "local_laplacian", "equalise", "total_variation", "photo"}) {
        SCOPED_TRACE(name);
        const std::string text = succeed("cat $SOURCE/examples/programs/" + name + ".txt").out;
        const Filter filter = Pipeline(text, {.jit = true}).plan(input.shape(), options);
        Image output(filter.output_shape());
        EXPECT_EQ(filter.run(input.view(), output.view()).backend, Backend::opencl);
        expect_near(samples_of(output.view()), run_on(Backend::cpu, text, input.view(), options));
    }
}

TEST_F(Fusing, ArithmeticOnParamsIsRightOnAGpusHost) {
    const Image image = image_of({2, 1, 1, {1, 2}}, SampleType::f32);
    Image output(image.shape());
    const Pipeline pipeline("param a = 3\nparam b = 5\nout = in * (a * b) + hypot(a, 4) | blur --box 1x3",
                            {.jit = true});
    const Report report = pipeline.plan(image.shape(), {.backend = Backend::opencl}).run(image.view(), output.view());
    EXPECT_EQ(report.backend, Backend::opencl);
    EXPECT_TRUE(is_near(samples_of(output.view()), {2, 1, 1, {20, 35}}, SampleType::f32, 1e-4));
}

TEST_F(Fusing, ASumOfQuotientsSharesItsDivisionsUnlessThatOverflows) {
    const std::string text = "out = sum(i = -1..1, in(x + i, y) / (1 + abs(in(x + i, y))))";
    Samples input{400, 1};
    std::ranges::generate(input.values, [&] { return random_.real(-9, 9); });
    std::ranges::copy(std::array{1e30, -1e20, 1e25}, input.values.begin() + 100);
    input.values[200] = HUGE_VAL;
    input.values[300] = NAN;
    const Image image = image_of(input, SampleType::f32);
    Image output(image.shape());
    Pipeline(text, {.jit = true}).plan(image.shape()).run(image.view(), output.view());
    EXPECT_TRUE(is_near(samples_of(output.view()), run_on(Backend::cpu, text, image.view()), SampleType::f32, 1e-6));
    EXPECT_THAT(succeed("halation compile '" + text +
                        "' --name f --out-dir . --channels 1 --backend cpu --emit stmt; cat f_cpu.stmt")
                    .out,
                ::testing::ContainsRegex("vector_reduce_and.*strict_div"));
}

TEST_P(FusedPrograms, A3x3MeanOfEqualFloatsIsThatFloat) {
    // Each run of three columns holds one float: small and large subnormal ones, the largest, and any.
    Random random;
    Samples input{3 * 3000, 5};
    for (int run = 0; run < 3000; ++run) {
        const int bits = run < 500    ? run
                         : run < 1000 ? 0x7f7fffff - (run - 500)
                                      : random.integer(0, run < 2000 ? 0x2000000 : 0x7f7fffff);
        for (int cell = 0; cell < 15; ++cell) {
            input.values[cell / 3 * input.width + 3 * run + cell % 3] = std::bit_cast<float>(bits);
        }
    }
    const Image image = image_of(input, SampleType::f32);
    Image output(image.shape());
    const Filter filter = Pipeline("blur --box 3", {.jit = true}).plan(image.shape(), {.backend = GetParam()});
    EXPECT_EQ(filter.run(image.view(), output.view()).backend, GetParam());
    const Samples means = samples_of(output.view());
    for (std::size_t centre = 1; centre < means.values.size(); centre += 3) {
        ASSERT_EQ(means.values[centre], input.values[centre]) << centre;
    }
}

TEST_P(FusedPrograms, RareShapesOfKernelAreAsWithout) {
    const std::vector<std::pair<std::string, int>> programs = {
        // A window reads an input and a tile through one formula.
        {"a = in * in / 255 | blur --box 3\nb = in * a | convolve -k 1,1,1;1,1,1;1,1,1\n"
         "out = a - (sqrt(b) | blur --box 3)",
         3},
        // A pixel fills a register, and is used both whole and by one channel.
        {"p = stack(in)\nout = p - p(x, y, 0)", 4},
        {"out = in * (x + y) / 255 | blur --box 3", 4},
        // On NVIDIA's GPUs, the bounds of these tiles would lose a negation.
        {"border clamp\na = in * in / 255\nb = (a + a + x - y) / 2 | blur --box 3\nc = b(x, y, 0) - b\n"
         "out = (b - c(x, y, 0) | convolve -k 1,-2,3;0,1,0.5 --border constant) - in + c",
         1},
        // A formula follows a step that prefetches.
        {"a = in | blur --box 1x7\nb = (in(x + 3, y + 3) - a(x, y + 2) | median --size 3) * in / 255\nout = b - b + a",
         1}};
    Random random;
    for (const auto& [text, channels] : programs) {
        const Pipeline pipeline(text, {.jit = true});
        for (const auto& [width, height] : {std::pair(211, 37), {8, 6}}) {
            const Image image =
                image_of(samples_of(random_image({width, height, channels}, random).view()), SampleType::f32);
            const Filter filter = pipeline.plan(image.shape(), {.backend = GetParam()});
            Image output(filter.output_shape());
            EXPECT_EQ(filter.run(image.view(), output.view()).backend, GetParam());
            EXPECT_TRUE(
                is_near(samples_of(output.view()), run_on(Backend::cpu, text, image.view()), SampleType::f32, 0.01))
                << text;
        }
    }
}

TEST_F(Fusing, HarrisIsOneKernelWithTheProgramsNames) {
    const std::string source = succeed(
                                   "sed s/--sigma/--box/ $SOURCE/examples/programs/harris.txt >p; halation inspect @p "
                                   "--set reach=3 --channels 1 --jit --readable")
                                   .out;
    EXPECT_EQ(source.find("__kernel"), source.rfind("__kernel"));
    EXPECT_THAT(source, HasSubstr("__kernel void _kernel_corners"));
}

TEST_F(Fusing, NamesAndCommentsStayTextInCAndOpenCl) {
    save("p", R"(# */ "quoted" ??/
        # \
        param float = 1
        param in_stride = 1
        input kernel
        input out
        local = kernel(x + 1, y) * float - out
        barrier = local(x + 1, y) + in_stride + in)");
    save("main.c", R"(#include <stdio.h>
        #include "f.h"
        int main(void) {
            const uint8_t in[] = {1, 2}, second[] = {10, 20};
            const float third[] = {0.5f, 0.25f};
            float a[2], b[2];
            return f(in, 2, second, 2, third, 8, a, 8, 2, 1, 3, 1000) ||
                   f_opencl(in, 2, second, 2, third, 8, b, 8, 2, 1, 3, 2000) ||
                   printf("%g %g %g %g", a[0], a[1], b[0], b[1]) < 0;
        })");
    succeed(
        "halation compile @p --name f --out-dir . --channels 1 --with kernel=u8x1 --with out=f32x1 --backend cpu,opencl"
        "; cc -std=c99 -Wall -Werror main.c libf.a -lpthread -ldl -lm; c++ -Wall -Werror -fsyntax-only -x c++ f.h");
    EXPECT_EQ(succeed("./a.out").out, "1030.75 1061.5 2030.75 2061.5");
}

}  // namespace
}  // namespace halation::testing

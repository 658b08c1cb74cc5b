// What a program can ask of a compiled filter, and what the filter leaves alone.
#include <fmt/format.h>

#include <climits>

#include "compile/libraries.h"
#include "core/words.h"
#include "shipped/errors.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Calls : public WithLibraries {
protected:
    /// One `compile` of grey bytes for the portable backend.
    static std::string compiling(const std::string& chain, const std::string& name, const std::string& flags = "") {
        return fmt::format("halation compile '{}' --name {} --out-dir . --channels 1 --backend cpu {};", chain, name,
                           flags);
    }

    const Options bytes_{.backend = Backend::cpu, .type = SampleType::u8};
};

TEST_F(Calls, EachMistakeHasItsCodeAndNothingIsWritten) {
    const Shape shape{40, 30};
    const Library library = load("param s = 1 within 0.5..2\nout = in | blur --sigma $s", shape, bytes_);
    const Image input = random_image(shape, random_), output = random_image(shape, random_);
    const Samples before = samples_of(output.view());
    std::vector<char> memory(library.workspace_bytes(shape, 1));
    const halation_call right{memory.data(), memory.size(), 1, nullptr, nullptr, 0, 0, 0, 0};
    const ImageView out{const_cast<void*>(output.view().data), shape, shape.width};
    const auto code_for = [&](const halation_call& call, ConstImageView in, float sigma = 1) {
        const int code = library.run_with(call, in, out, {sigma});
        EXPECT_TRUE(is_same(samples_of(output.view()), before));
        return code;
    };
    const auto region = [&](int x, int y, int width, int height) {
        return halation_call{memory.data(), memory.size(), 1, nullptr, nullptr, x, y, width, height};
    };
    const ConstImageView in{input.view().data, shape, shape.width};

    EXPECT_EQ(code_for({memory.data(), memory.size() - 1, 1, nullptr, nullptr, 0, 0, 0, 0}, in),
              halation_error_workspace);
    EXPECT_EQ(code_for(right, out), halation_error_workspace) << "there is no room for a copy of the input";
    for (const halation_call& call : {region(-1, 0, 5, 5), region(36, 0, 5, 5), region(0, 26, 5, 5), region(3, 3, 0, 0),
                                      region(0, 0, 5, -5), region(1, 0, INT_MAX, 5), region(INT_MAX, 0, 5, 5)}) {
        EXPECT_EQ(code_for(call, in), halation_error_region) << call.x << " " << call.width;
    }
    for (const float sigma : {0.49F, 2.01F, NAN, INFINITY}) {
        EXPECT_EQ(code_for(right, in, sigma), halation_error_param);
    }
    EXPECT_EQ(code_for(right, {nullptr, shape, 40}), halation_error_pointer);
    EXPECT_EQ(code_for(right, {in.data, shape, 39}), halation_error_stride);
    EXPECT_EQ(code_for(right, {in.data, shape, PTRDIFF_MIN}), halation_error_stride);
    EXPECT_EQ(code_for(right, {in.data, {-40, 30}, 40}), halation_error_size);
    EXPECT_EQ(library.workspace_bytes({0, 30}, 1), 0);

    const auto message = library.function<const char*(int)>("_error_message");
    EXPECT_THAT(message(halation_error_region), HasSubstr("region"));
    EXPECT_STREQ(message(halation_error_count), "unknown error code");
    EXPECT_THAT(contents_of("filter1.h"),
                HasSubstr(fmt::format("#define FILTER1_ERROR_REGION {} ", +halation_error_region)));
    EXPECT_EQ(library.run_with(right, in, out, {2}), 0);
    EXPECT_TRUE(is_same(samples_of(output.view()), run_on(Backend::cpu, "blur --sigma 2", in)));
}

TEST_F(Calls, AnImageIsFilteredInPlaceWithAndWithoutAWorkspace) {
    const Shape shape{301, 90, 3};
    const Library library = load("median --size 3", shape, bytes_);
    std::vector<char> memory(library.workspace_bytes(shape, 2) + shape.row_bytes() * shape.height + 8);
    for (char* const workspace : {memory.data(), static_cast<char*>(nullptr)}) {
        const GuardedImage image(shape, random_);
        fill(image.view(), random_);
        const Samples expected = run_on(Backend::cpu, "median --size 3", image.view());
        ASSERT_EQ(
            library.run_with({workspace, memory.size(), 2, nullptr, nullptr, 0, 0, 0, 0}, image.view(), image.view()),
            0);
        EXPECT_TRUE(is_same(samples_of(image.view()), expected));
    }
}

/// A large median cuts its box into even tiles, so a smaller region can have larger tiles.
TEST_F(Calls, TheWorkspaceOfAnImageServesEachSmallerRegion) {
    const Shape shape{105, 105, 1, SampleType::u16};
    const Library library = load("median --size 33", shape, {.backend = Backend::cpu});
    const Image input = random_image(shape, random_);
    const GuardedImage output(shape, random_);
    std::vector<char> memory(library.workspace_bytes(shape, 1));
    for (int side = 1; side <= shape.width; ++side) {
        const halation_call call{memory.data(), memory.size(), 1, nullptr, nullptr, 0, 0, side, side};
        ASSERT_EQ(library.run_with(call, input.view(), output.view()), 0) << side;
    }
    EXPECT_TRUE(is_same(samples_of(output.view()), run_on(Backend::cpu, "median --size 33", input.view())));
}

/// Each keeps values in its own way: loops within loops, totals, pyramids, and reads at any address.
class ProgramsInRegions : public WithLibraries, public ::testing::WithParamInterface<std::string> {};

TEST_P(ProgramsInRegions, GiveThePrebuiltResult) {
    const Options options{.backend = tested_backends().front(), .type = SampleType::f32};
    const Library library = load(GetParam(), {1, 1, 1}, options);
    for (const auto& [width, height] : {std::pair(9, 7), {333, 517}, {2300, 41}}) {
        const Image input = random_image({width, height}, random_);
        expect_regions(library, input.view(), run_on(Backend::cpu, GetParam(), input.view(), options), SampleType::f32,
                       0.05);
    }
}

INSTANTIATE_TEST_SUITE_P(
    Each, ProgramsInRegions,
    ::testing::Values(
        "u = in\nv = 0 * in\nfor i = 1..101\n for j = 1..67\n  u = (u(x - 1, y) + u(x, y + 1) + in) / 3\n end\n"
        " v = (v + u) / 2\nend\nout = u + v",
        "out = (in - mean(in)) / (maximum(in) + 1) * percentile(in, 70)",
        "a = in | blur --sigma 1\nhalf = image((width(in) + 1) // 2, (height(in) + 1) // 2, a(2 * x, 2 * y))\n"
        "soft = half | median --size 3\nbox = soft | blur --box 5\nout = in - soft(x / 2, y / 2) + box(x / 2 + 3, y / "
        "2)",
        "a = in | blur --sigma 2\nout = a(x + 4 * sin(y / 9), y) + a(width - 1 - x, y / 3) + (a | scan --along y) / "
        "500",
        "border wrap\na = in | blur --sigma 1\nb = a(x + 40, y - 90) + a(x, y + 1)\nout = b | erode --size 5 --border "
        "wrap",
        "a = in | pad --by 70,0,0,300 --border symmetric | blur --box 3 | resize --scale 0.3\nout = a * 2"));

TEST_F(Calls, AWorkspaceAndOneThreadMeanNoAllocationAndNoThread) {
    save("main.c", R"(#include <stdio.h>
        #include <sys/stat.h>
        #include "f.h"
        static uint8_t in[900][1000], out[900][1000], workspace[32 << 20];
        static int allocations;
        void* __libc_malloc(size_t);
        void* malloc(size_t bytes) { ++allocations; return __libc_malloc(bytes); }
        int main(void) {
            for (int index = 0; index < 900000; ++index) in[index / 1000][index % 1000] = index % 251 * (index % 7) / 9;
            const halation_call call = {.workspace = workspace, .workspace_bytes = sizeof workspace, .threads = 1};
            const int status = f_with(&call, in[0], 1000, out[0], 1000, 1000, 900), with_workspace = allocations;
            struct stat tasks;
            stat("/proc/self/task", &tasks);
            f_with(&(halation_call){.threads = 1}, in[0], 1000, out[0], 1000, 1000, 900);
            f_with(&(halation_call){.threads = 1}, in[0], 1000, out[0], 1000, 1000, 900);
            printf("%d %d %d %d", status, with_workspace, (int)tasks.st_nlink - 2, allocations);
        })");
    EXPECT_EQ(succeed(compiling("blur --sigma 9 | edges", "f") + "cc -w main.c libf.a -lm; ./a.out").out, "0 0 1 1");
}

TEST_F(Calls, FreestandingCodeNeedsOnlyMemoryFunctionsAndLibm) {
    save("p.txt", "param s = 1 within 0.5..9\nout = in | blur --sigma $s | resize --scale 0.5 | edges\n");
    for (const std::string tools : {"", "aarch64-linux-gnu-"}) {
        const Outcome names = succeed(
            fmt::format("CC='{0}gcc -fstack-protector-all -D_FORTIFY_SOURCE=2' halation compile @p.txt --name f "
                        "--out-dir . --channels 4 "
                        "--backend cpu --freestanding {1}; {0}ld -r -o all.o --whole-archive libf.a; {0}nm -u -j all.o",
                        tools, tools.empty() ? "" : "--target arm-64-linux"));
        EXPECT_THAT(names.out, ::testing::MatchesRegex("((_GLOBAL_OFFSET_TABLE_|mem(cpy|move|set)|"
                                                       "(ceil|exp|floor|fmax|fmin|pow|round|sin|sqrt)f?)\n)+"));
        EXPECT_THAT(contents_of("f.h"),
                    AllOf(HasSubstr("int f_with("), Not(HasSubstr("int f(")), Not(HasSubstr("halide"))));
    }
    refuse("halation compile sharpen --name g --out-dir g --freestanding --backend opencl", 2, "operating system");
}

TEST_F(Calls, OnlyTheHeadersFunctionsAreExported) {
    succeed(
        "halation compile 'blur --sigma 1 | edges' --name f --out-dir . --backend cpu,opencl --shared; "
        "cc -shared -o own.so -Wl,--whole-archive libf.a -Wl,--no-whole-archive");
    const std::string declared = succeed(R"(sed -nE 's/^[a-z][^(]* (f\w*)\(.*/\1/p' f.h | sort)").out;
    EXPECT_THAT(declared, HasSubstr("f_opencl_enqueue\n"));
    EXPECT_EQ(succeed("nm -D --defined-only -j libf.so | sort").out, declared);
    EXPECT_EQ(succeed("nm -D --defined-only -j own.so | sort").out, declared);
    EXPECT_THAT(succeed("nm -u libf.a").out, Not(HasSubstr(" halide_")));
}

TEST_F(Calls, ABlurIsSmallAndFiltersShareOneDriver) {
    save("main.c", R"(#include "f.h"
        #include "g.h"
        uint8_t in = 7, out;
        int main(void) { return f(&in, 1, &out, 1, 1, 1) || SECOND(&out, 1, &in, 1, 1, 1) || in != EXPECTED; })");
    succeed("halation compile 'blur --sigma 2' --name f --out-dir . --channels 1 --backend avx2;" +
            compiling("convolve -k 3", "g", "--target x86-64-linux-no_runtime") +
            "cc -O2 -s -DSECOND=f -DEXPECTED=7 main.c libf.a -lpthread -ldl -lm -o one; ./one; "
            "cc -O2 -s -DSECOND=g -DEXPECTED=21 main.c libf.a libg.a -o two; ./two; "
            "cc -DSECOND=g -DEXPECTED=21 main.c -Wl,--whole-archive libf.a libg.a -Wl,--no-whole-archive; ./a.out");
    EXPECT_LE(std::filesystem::file_size("one"), 48000);
    EXPECT_LE(std::filesystem::file_size("two"), std::filesystem::file_size("one") + 16384)
        << "a second driver would be 25 KB";
}

TEST_F(Calls, UnloadingEndsALibrarysThreadsAndLeavesAnotherWorking) {
    save("main.c", R"(#include <dlfcn.h>
        #include <stdio.h>
        #include <sys/stat.h>
        #include "f.h"
        static uint8_t in[1000 * 1000], out[1000 * 1000];
        static int threads(void) { struct stat tasks; stat("/proc/self/task", &tasks); return (int)tasks.st_nlink - 2; }
        int main(void) {
            for (int turn = 0; turn < 20; ++turn) {
                void* plugin = dlopen("./libg.so", RTLD_NOW);
                __typeof__(f)* g = dlsym(plugin, "g");
                if (g(in, 1000, out, 1000, 1000, 1000) || threads() < 3 || dlclose(plugin)) return 1;
                if (f(in, 1000, out, 1000, 1000, 1000)) return 2;
            }
            // The kernel lists a thread for a moment after it has been joined.
            while (threads() > 3) continue;
            printf("%d %d", threads(), dlopen("./libg.so", RTLD_NOW | RTLD_NOLOAD) != NULL);
        })");
    EXPECT_EQ(succeed(compiling("sharpen", "f", "--shared") + compiling("sharpen", "g", "--shared") +
                      "cc -fsanitize=address main.c libf.so -Wl,-rpath,$PWD; HL_NUM_THREADS=3 timeout 60 ./a.out")
                  .out,
              "3 0");
}

TEST_F(Calls, ThreadsCallAtOnceWithoutARaceAndAForkedChildGoesOn) {
    save("main.c", R"(#include <pthread.h>
        #include <string.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #include "f.h"
        enum { side = 700 };
        static uint8_t in[side * side], out[4][side * side];
        static void* work(void* own) {
            for (int turn = 0; turn < 30; ++turn) {
                const halation_call call = {.threads = 2 + turn % 5};
                if (f_with(&call, in, side, own, side, side, side) || memcmp(own, out[0], sizeof in)) _exit(1);
            }
            return NULL;
        }
        int main(void) {
            for (int index = 0; index < side * side; ++index) in[index] = index * index % 241;
            f_with(&(halation_call){.threads = 1}, in, side, out[0], side, side, side);
            pthread_t threads[2];
            for (int index = 0; index < 2; ++index) pthread_create(&threads[index], NULL, work, out[1 + index]);
            int status = 0;
            for (int turn = 0; turn < FORKS && status == 0; ++turn) {
                usleep(3000);
                if (fork() == 0) return work(out[3]) != NULL;
                wait(&status);
            }
            for (int index = 0; index < 2; ++index) pthread_join(threads[index], NULL);
            return status != 0;
        })");
    succeed(compiling("blur --sigma 1 | edges --low 5 --high 30", "f", "--emit sources") +
            "cc -O1 -DFORKS=3 *.c *.o -lm; timeout 100 ./a.out; "
            "cc -O1 -DFORKS=0 -fsanitize=thread *.c *.o -lm; timeout 200 setarch --addr-no-randomize ./a.out");
}

TEST_F(Calls, TheHeaderSaysWhatTheFilterIs) {
    save("k.txt", "1,2,1\n");
    save("p.txt",
         "input mask\ninput unused\nparam s = 1 within 0.5..2\nparam n = 3\nparam lift = 4\n"
         "soft = in | blur --sigma $s | convolve -k k.txt --anchor 0,0 | erode --size $n\n"
         "slopes = mask * lift | gradient --component x,angle\nlevel = mean(in)\noutput soft u8\noutput slopes\noutput "
         "level\n"
         "# */ @FACTS@\n");
    succeed(
        "halation compile @p.txt --name f --out-dir . --channels 4 --with mask=u16x1 --with unused=u8x1 --set n=5 "
        "--backend cpu; cc -std=c89 -pedantic -Wall -Werror -fsyntax-only f.h; c++ -Wall -Werror -fsyntax-only -x c++ "
        "f.h");
    const std::string words = replaced(replaced(contents_of("f.h"), "\n *   ", " "), "\n * ", " ");
    const char* const slopes_then_mask =
        "the slope along x, then the gradient's angle in radians. Of `with_mask`, a pixel reads the columns from x - 1";
    for (const char* fact : {"of 4 uint8_t, the last of which is alpha", "the program's soft, then alpha",
                             "the columns from x - 10 to x + 8, and the rows from y - 8 to y + 8", slopes_then_mask,
                             "a pixel reads any column, and any row",
                             "`with_unused` has `width` by `height` pixels of 1 uint8_t. It is not read",
                             "`param_s` is the program's s: from 0.5 to 2, and usually 1",
                             "`param_lift` is the program's lift: any number", "- n = 5",
                             "The kernel k.txt: 3x1, with the weights 1, 2, 1"}) {
        EXPECT_THAT(words, HasSubstr(fact));
    }
}

}  // namespace
}  // namespace halation::testing

// Libraries for other processors and systems. Those that can be emulated are run.
#include <fmt/format.h>

#include <array>

#include "compile/libraries.h"
#include "core/names.h"
#include "support/cases.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

struct Emulated {
    std::string name, target, compiler;
    std::vector<std::string> emulators;
};

// NOLINTNEXTLINE(readability-identifier-naming)
void PrintTo(const Emulated& each, std::ostream* out) {
    *out << each.name;
}

constexpr std::string_view wasi_runner = R"(
    const { WASI } = require("node:wasi");
    const wasi = new WASI({ version: "preview1", args: process.argv.slice(2) });
    const program = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[2]));
    process.exitCode = wasi.start(new WebAssembly.Instance(program, { wasi_snapshot_preview1: wasi.wasiImport }));)";

class Targets : public InFolder {};
class OnAnEmulator : public Targets, public ::testing::WithParamInterface<Emulated> {};

/// One program has all the filters, and its argument picks one.
TEST_P(OnAnEmulator, FiltersGiveThePrebuiltResults) {
    const Emulated& system = GetParam();
    struct Made {
        Case own;
        std::string chain;
        Shape shape;
    };
    std::vector<Made> filters;
    std::string includes, calls;
    const auto add = [&](const Case& each, const std::string& chain, int channels) {
        const Made& made = filters.emplace_back(Made{each, chain, {261, 250, channels, each.input}});
        SCOPED_TRACE(chain.substr(0, 200));
        save("chain.txt", chain);
        succeed(fmt::format(
            "halation compile @chain.txt --name f{} --out-dir . --emit sources --target {} --input {} "
            "--channels {} --type {} --view {}",
            filters.size(), system.target, name_of(each.input), channels, name_of(each.output), name_of(each.view)));
        includes += fmt::format("#include \"f{}.h\"\n", filters.size());
        calls += fmt::format("case {0}: status = f{0}((void*)in, {1}, (void*)out, stride, 261, 250); break;\n",
                             filters.size(), made.shape.row_bytes());
    };
    for (const Case& each : some_cases(2)) {
        add(each, each.chain_with(Border::reflect101, random_), each.some_channels(random_));
    }
    // What Arm has its own code for.
    const Case bytes{"bytes", SampleType::u8, SampleType::u8, "", Promise::same_bytes, {}};
    for (const std::string& chain : {std::string("blur --sigma 1"), std::string("blur --sigma 0.01,2"),
                                     std::string("sharpen"), "convolve -k " + random_.kernel(3, 3, -0.2, 0.4),
                                     "convolve --bias 99 -k " + random_.kernel(5, 5, -3, 3, true),
                                     "convolve --normalize -k " + random_.kernel(5, 5, 0, 255, true),
                                     "convolve --divisor 9000 -k " + random_.kernel(4, 7, -300, 900, true)}) {
        add(bytes, chain, random_.integer(0, 1) * 2 + 1);
    }
    add({"doubles", SampleType::f64, SampleType::f64, "", Promise::close, {}}, "resize --scale 0.5", 1);
    save("main.c", fmt::format(R"(#include <stdio.h>
        #include <stdlib.h>
        {}
        static double in[1 << 21], out[1 << 22];
        int main(int count, char** words) {{
            int status = fread(in, 1, sizeof in, stdin) == 0, stride = atoi(words[2]);
            switch (atoi(words[1])) {{ {} }}
            return status != 0 ? status : fwrite(out, stride, atoi(words[3]), stdout) == 0;
        }})",
                               includes, calls));
    save("wasi.cjs", wasi_runner);
    succeed(system.compiler + " -O1 -Wall -Wextra -Wno-unused-parameter -Werror *.c *.o -lm -o main");
    for (std::size_t index = 0; index < filters.size(); ++index) {
        const auto& [each, chain, shape] = filters[index];
        const Image input = random_image(shape, random_);
        save("in", {static_cast<const char*>(input.data()), shape.row_bytes() * shape.height});
        const Samples expected = run_on(Backend::cpu, chain, input.view(), {.view = each.view, .type = each.output});
        const Shape made{expected.width, expected.height, expected.channels, each.output};
        for (const std::string& emulator : system.emulators) {
            SCOPED_TRACE(fmt::format("{} on {}: {}", each.name, emulator, chain.substr(0, 200)));
            succeed(fmt::format("{} ./main {} {} {} <in >out", emulator, index + 1, made.row_bytes(), made.height));
            const std::string out = contents_of("out");
            ASSERT_EQ(out.size(), made.row_bytes() * made.height);
            const bool is_promised = each.promise == Promise::same_bytes || each.promise == Promise::exact;
            EXPECT_TRUE(
                is_near(samples_of({out.data(), made}), expected, SampleType::f32, is_promised ? 0 : each.tolerance()));
        }
    }
}

INSTANTIATE_TEST_SUITE_P(
    Each, OnAnEmulator,
    ::testing::Values(
        Emulated{"arm_64",
                 "arm-64-linux",
                 "aarch64-linux-gnu-gcc -static",
                 {"qemu-aarch64 -cpu cortex-a76", "qemu-aarch64 -cpu cortex-a53"}},
        Emulated{"arm_32", "arm-32-linux", "arm-linux-gnueabihf-gcc -static", {"qemu-arm -cpu cortex-a9"}},
        Emulated{"wasm",
                 "wasm-32-wasmrt",
                 "clang --target=wasm32-wasi -Wl,-z,stack-size=1048576",
                 // In a fast call, Node 20 may collect its own WASI object.
                 {"node --no-warnings --no-turbo-fast-api-calls --experimental-wasi-unstable-preview1 wasi.cjs"}}),
    ::testing::PrintToStringParamName());

TEST_F(Targets, ArmTakesDotProductsOnlyWhereTheProcessorHasThem) {
    save("main.c", R"(#include "f.h"
        static uint8_t in[64 * 64], out[64 * 64], workspace[1 << 20];
        int main(void) { return f_with(&(halation_call){workspace, sizeof workspace}, in, 64, out, 64, 64, 64); })");
    const auto has_run_udot = [&](const std::string& flags, const std::string& processor) {
        succeed(
            fmt::format("halation compile 'convolve -k {} --normalize' --name f --out-dir . --channels 1 {}; "
                        "aarch64-linux-gnu-gcc -static main.c libf.a; qemu-aarch64 -cpu {} -d in_asm -D log ./a.out",
                        random_.kernel(5, 5, 0, 99, true), flags, processor));
        return contents_of("log").find("IN: f_halide_cpu_dot_1") != std::string::npos;
    };
    EXPECT_TRUE(has_run_udot("--target arm-64-linux --emit assembly", "cortex-a76"));
    EXPECT_THAT(contents_of("f_cpu_dot.s"), HasSubstr("udot"));
    EXPECT_THAT(contents_of("f_cpu.s"), Not(HasSubstr("udot")));
    EXPECT_FALSE(has_run_udot("--target arm-64-linux-arm_dot_prod", "cortex-a72"));
    EXPECT_FALSE(has_run_udot("--target arm-64-linux --freestanding", "cortex-a76"));
    EXPECT_TRUE(has_run_udot("--target arm-64-linux-arm_dot_prod --freestanding", "cortex-a76"));
    EXPECT_FALSE(has_run_udot("--target arm-64-linux-arm_dot_prod --freestanding", "cortex-a72"));
}

TEST_F(Targets, ATargetsFeaturesDoNotGetPastTheChecks) {
    const std::string compile =
        "halation compile 'blur --sigma 1' --name f --backend cpu --emit assembly,sources --target ";
    for (const auto& [target, features] : {std::pair("arm-64-linux", "sve2-vector_bits_256"),
                                           {"arm-64-linux", "armv85a"},
                                           {"x86-64-linux", "avx2-tune_znver3"}}) {
        const Outcome run =
            succeed(fmt::format("{0}{1} --out-dir plain; {0}{1}-{2} --out-dir more; cmp {{plain,more}}/f_cpu.s",
                                compile, target, features));
        EXPECT_THAT(run.err, ::testing::MatchesRegex("halation: note: --target: the library does without [^\n]*\n"));
    }
    refuse("halation compile sharpen --name f --out-dir f --target x86-32-linux", 2, "arm-32- with linux");
}

TEST_F(Targets, WindowsLinksWithMinGw) {
    save("main.c", R"(#include "f.h"
        static uint8_t in[64], out[64];
        int main(void) { return f(in, 8, out, 8, 8, 8, 1) || f_opencl(in, 8, out, 8, 8, 8, 1); })");
    save("p.txt",
         "param s = 1 within 0.5..2\nout = in | blur --sigma $s | resize --scale 1 | bilateral --sigma 1 --range 9 | "
         "edges");
    succeed(
        "halation compile @p.txt --name f --out-dir . --channels 1 --type u8 --target x86-64-windows --shared "
        "--backend cpu,avx2,opencl; x86_64-w64-mingw32-gcc main.c libf.a -o static.exe; "
        "x86_64-w64-mingw32-gcc main.c f.dll -o dynamic.exe");
    const std::string listing = succeed("x86_64-w64-mingw32-objdump -p f.dll").out;
    EXPECT_THAT(listing, HasSubstr("] f_with\n"));
    EXPECT_THAT(listing, Not(::testing::ContainsRegex("_argv|pthread|halation_")));
}

/// Freestanding code needs no headers, so Clang builds it for any system without that system's kit.
TEST_F(Targets, EverySystemGetsALibraryAndSources) {
    for (const auto& [target, triple, format] :
         std::vector<std::array<std::string, 3>>{{"arm-64-android", "aarch64-linux-android21", "elf64-littleaarch64"},
                                                 {"arm-32-android", "armv7a-linux-androideabi21", "elf32-littlearm"},
                                                 {"x86-64-android", "x86_64-linux-android21", "elf64-x86-64"},
                                                 {"arm-64-windows", "aarch64-w64-mingw32", "coff-arm64"},
                                                 {"arm-64-osx", "", "mach-o arm64"},
                                                 {"x86-64-osx", "", "mach-o 64-bit x86-64"},
                                                 {"arm-64-ios", "", "mach-o arm64"},
                                                 {"arm-64-noos", "", "elf64-littleaarch64"},
                                                 {"arm-32-noos", "", "elf32-littlearm"},
                                                 {"x86-64-noos", "", "elf64-x86-64"}}) {
        const Outcome formats = succeed(fmt::format(
            "CC=/nowhere halation compile 'blur --sigma 1' --name f --backend cpu --target {0} --emit sources "
            "--out-dir {0}; "
            "{1} halation compile 'blur --sigma 1' --name f --backend cpu --target {0} --freestanding --out-dir {0}; "
            "test -s {0}/halation_driver.c; llvm-objdump -h {0}/libf.a {0}/*.o* | sed -n 's/.*file format //p' | sort "
            "-u",
            target, triple.empty() ? "" : "CC='clang --target=" + triple + "'"));
        EXPECT_EQ(formats.out, format + "\n") << target;
    }
}

TEST_F(Targets, SourcesDoNotReplaceAFileOfTheUsers) {
    save("f.c", "int main(void) {}\n");
    refuse("halation compile sharpen --name f --out-dir . --emit sources", 2, "was not written by compile");
    refuse("halation compile sharpen --name g --out-dir . --emit sources --shared", 2, "not both");
    succeed("for turn in 1 2; do halation compile sharpen --name g --out-dir . --backend cpu --emit sources; done");
}

}  // namespace
}  // namespace halation::testing

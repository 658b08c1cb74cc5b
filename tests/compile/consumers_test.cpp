// Builds copies of the projects in examples/ as their authors would.
#include <fmt/core.h>

#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Consumers : public InFolder {
protected:
    void install_and_move() const { succeed("cmake --install $BUILD --prefix first; mv first 'moved prefix'"); }

    static std::string configure(const std::string& example, const std::string& flags = "") {
        return fmt::format(
            "cp -r $SOURCE/examples/{} app; cmake -S app -B out -G Ninja -DCMAKE_BUILD_TYPE=Release "
            "-DCMAKE_PREFIX_PATH=\"$PWD/moved prefix\" -DHalide_DIR='{}' {};",
            example, HALATION_HALIDE_DIR, flags);
    }
};

TEST_F(Consumers, PrebuiltFiltersByCMakeAndPkgConfig) {
    install_and_move();
    make_image("in.png", {40, 30, 3});
    succeed(configure("prebuilt") +
            "ninja -C out; out/soften in.png a.png; halation blur in.png b.png --sigma 2; cmp a.png b.png");
    succeed(
        "mv 'moved prefix' p; export PKG_CONFIG_PATH=$(dirname $(find p -name halation.pc)); "
        "c++ app/soften.cpp $(pkg-config --cflags --libs halation); "
        "LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. ./a.out in.png c.png; cmp c.png b.png");
}

TEST_F(Consumers, TwoCompiledFiltersBesideTheLibrary) {
    install_and_move();
    succeed(configure("compiled") + "ninja -C out; grep -q __kernel out/soft_edges.generated/soft_edges.cl");
    Image dot({33, 33});
    auto* pixels = static_cast<std::uint8_t*>(dot.data());
    std::fill_n(pixels, 33 * 33, 0);
    pixels[16 * 33 + 16] = 240;
    const double slope = reference("blur --sigma 2 | gradient", dot.view()).at(18, 16, 0);
    EXPECT_EQ(succeed("out/two_filters").out,
              fmt::format("smooth: 60\ncompiled: {0:.2f}\ncompiled: {0:.2f}\nprebuilt: {0:.2f}\n", slope));

    EXPECT_THAT(succeed("ninja -C out").out, HasSubstr("no work to do"));
    EXPECT_THAT(succeed("echo 1,2,1 >app/smooth.txt; ninja -C out; out/two_filters").out,
                AllOf(HasSubstr("smooth: 120"), Not(HasSubstr("filter soft_edges"))));
    const Outcome broken = shell("echo 1,,1 >app/smooth.txt; ninja -C out");
    EXPECT_NE(broken.status, 0);
    EXPECT_THAT(broken.out, HasSubstr("column 2"));
}

TEST_F(Consumers, ProgramsFromAFileAndFromText) {
    install_and_move();
    succeed("mkdir -p 'app/my programs'; cd app; echo 2 >'my programs/k.txt'; echo 5 >k.txt");
    save("app/my programs/p.txt", "input mask\nparam lift = 0\nout = (in | convolve -k k.txt) + mask + lift\n");
    save("app/CMakeLists.txt", R"cmake(cmake_minimum_required(VERSION 3.28)
        project(Programs C)
        find_package(Halation REQUIRED)
        halation_add_filter(filed CHAIN "@my programs/p.txt" WITH mask=u8x1 CHANNELS 1 TYPE u8 BACKENDS cpu)
        halation_add_filter(written CHAIN [[param n = 1
            a = in | convolve -k k.txt | convolve -k '$n;0;0' --border clamp]] SET n=3 CHANNELS 1 TYPE u8 BACKENDS cpu)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE filed written))cmake");
    save("app/main.c", R"(#include <stdio.h>
        #include "filed.h"
        #include "written.h"
        int main(void) {
            uint8_t in = 10, mask = 1, a, b;
            return filed(&in, 1, &mask, 1, &a, 1, 1, 1, 100) || written(&in, 1, &b, 1, 1, 1) ||
                   printf("%d %d", a, b) < 0;
        })");
    succeed("cmake -S app -B out -G Ninja -DCMAKE_PREFIX_PATH=\"$PWD/moved prefix\"");
    const auto printed_after = [&](const std::string& edit) {
        return succeed(edit + "; ninja -C out >&2; out/app").out;
    };
    EXPECT_EQ(printed_after("true"), "121 150");
    EXPECT_THAT(succeed("ninja -C out").out, HasSubstr("no work to do"));
    EXPECT_EQ(printed_after("sed -i 's/+ mask/- mask/' app/my*/p.txt"), "119 150");
    EXPECT_EQ(printed_after("echo 3 >'app/my programs/k.txt'"), "129 150");
    EXPECT_THAT(shell("echo 'a = otu' >>'app/my programs/p.txt'; ninja -C out").out, HasSubstr("line 4, column 5"));
}

TEST_F(Consumers, TheCameraRunsOnArmWithoutAllocationOrThreads) {
    install_and_move();
    succeed("cp -r $SOURCE/examples/programs .");
    for (const auto& [bits, emulator] : {std::pair("64", "qemu-aarch64"), {"32", "qemu-arm"}}) {
        succeed("rm -rf app out;" + configure("camera", fmt::format("--toolchain $PWD/app/arm-{}.cmake", bits)) +
                "ninja -C out");
        EXPECT_EQ(succeed(fmt::format("{} out/frames", emulator)).out,
                  "frame 0, sigma 0.5: a corner at 40, 30\nframe 1, sigma 1.0: a corner at 91, 61\n"
                  "frame 2, sigma 1.5: a corner at 141, 91\nframe 3, sigma 2.0: a corner at 191, 121\n");
        EXPECT_THAT(succeed("nm -u out/camera.generated/libcamera.a").out,
                    AllOf(HasSubstr("memcpy"), Not(::testing::ContainsRegex("alloc|free|pthread|getenv"))));
    }
}

TEST_F(Consumers, TheWebPagesModuleRunsInNode) {
    const Samples input = make_image("in.png", {150, 70, 4});
    std::string bytes(input.values.size(), 0);
    std::ranges::transform(input.values, bytes.begin(),
                           [](double value) { return static_cast<char>(static_cast<int>(value)); });
    save("in", bytes);
    save("run.mjs", R"(import { readFileSync, writeFileSync } from "node:fs";
        import { loadSketch } from "./sketch.mjs";
        const sketch = await loadSketch(readFileSync("sketch.wasm"));
        writeFileSync("out", sketch(readFileSync("in"), 150, 70, 1.5));
        try { sketch(readFileSync("in"), 150, 70, 6); } catch (error) { console.log(error.message); })");
    const Outcome run = succeed(
        "cp $SOURCE/examples/web/* .; $(sed -n 's|^// *halation|halation|p' sketch.mjs); "
        "halation apply @sketch.txt --set sigma=1.5 in.png expected.png; node run.mjs");
    EXPECT_THAT(run.out, HasSubstr("outside its range"));
    const std::string out = contents_of("out");
    ASSERT_EQ(out.size(), bytes.size());
    EXPECT_TRUE(is_near(samples_of({out.data(), {150, 70, 4}}), samples_in("expected.png"), SampleType::u8, 1));
}

TEST_F(Consumers, ASharedFilterForEachConfigurationAndForWindows) {
    install_and_move();
    succeed("mkdir app; cp $SOURCE/examples/fetched/average.c app");
    save("app/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.28)
        project(Shared C)
        find_package(Halation REQUIRED)
        halation_add_filter(box3 CHAIN "blur --box 3" CHANNELS 1 BACKENDS cpu SHARED EMIT assembly)
        add_executable(average average.c)
        target_link_libraries(average PRIVATE box3))");
    const std::string start = "cmake -S app -DCMAKE_PREFIX_PATH=\"$PWD/moved prefix\" ";
    succeed(start +
            "-B out -G 'Ninja Multi-Config'; cmake --build out --config Debug; cmake --build out --config Release");
    EXPECT_EQ(succeed("out/Release/average").out, "20 10 50 40\n");
    EXPECT_THAT(succeed("ldd out/Debug/average").out, HasSubstr("box3.generated/Debug/libbox3.so"));
    EXPECT_THAT(succeed("objdump -h out/box3.generated/Debug/libbox3.a").out, HasSubstr(".debug_info"));
    EXPECT_THAT(succeed("cd out/box3.generated/Release; test -s box3_cpu.s; objdump -h libbox3.a").out,
                Not(HasSubstr(".debug_info")));
    succeed(start +
            "-B windows -G Ninja -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 "
            "-DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc; ninja -C windows");
    EXPECT_THAT(succeed("x86_64-w64-mingw32-objdump -p windows/average.exe").out, HasSubstr("box3.dll"));
}

TEST_F(Consumers, TheProjectsCFlagsReachTheLibrary) {
    install_and_move();
    succeed("mkdir app; cp $SOURCE/examples/fetched/average.c app");
    save("app/my mark.h", "__attribute__((weak)) int MARK;\n");
    save("app/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.28)
        project(Flags C)
        set(CMAKE_C_FLAGS "-std=c99 -Wall -pedantic -Werror -flto -include \"${PROJECT_SOURCE_DIR}/my mark.h\"")
        add_compile_options(-DMARK=${MARK} "$<$<COMPILE_LANGUAGE:CXX>:-fno-rtti;-no-such-flag>")
        find_package(Halation REQUIRED)
        halation_add_filter(box3 CHAIN "blur --box 3" CHANNELS 1 BACKENDS cpu)
        add_executable(average average.c)
        target_link_libraries(average PRIVATE box3))");
    for (const std::string mark : {"first_mark", "second_mark"}) {
        succeed("cmake -S app -B out -G Ninja -DCMAKE_PREFIX_PATH=\"$PWD/moved prefix\" -DMARK=" + mark +
                "; ninja -C out");
        EXPECT_THAT(succeed("nm out/box3.generated/libbox3.a").out, HasSubstr(mark));
        EXPECT_EQ(succeed("out/average").out, "20 10 50 40\n");
    }
}

TEST_F(Consumers, AGeneratorOfOnesOwn) {
    install_and_move();
    succeed(configure("generator", "-DCMAKE_BUILD_TYPE=") +
            "ninja -C out; grep -q _kernel_brighter out/opencl/brighten.cl");
    EXPECT_EQ(succeed("out/try_brighten").out, "123 on the host\n123 on the device\n");
    succeed("sed -i s/saturating_add/saturating_sub/ app/brighten_generator.cpp; ninja -C out");
    EXPECT_EQ(succeed("out/try_brighten").out, "77 on the host\n77 on the device\n");
}

TEST_F(Consumers, FetchContent) {
    succeed(
        "mkdir origin; cd origin; cp -r $SOURCE/{CMakeLists.txt,requirements.txt,apps,cmake,generators,runtime} .; "
        "git init -qb main; git add .; git -c user.name=test -c user.email=test@example.com commit -qm Copy");
    // Generating every pipeline once more would take minutes. Those left out here are generated, and the rest copied.
    succeed(
        "mkdir built; cp -rs $BUILD/{generators,opencl} built; cd built/generators/prebuilt; "
        "rm halide_runtime.o prebuilt_table.cpp $(ls *_opencl.o | sed -n 1,3p)");
    // Clang is the quicker compiler without optimisation, and the other tests use GCC.
    const Outcome build = succeed(configure("fetched",
                                            "-DHALATION_URL=file://$PWD/origin -DHALATION_TAG=main -DCMAKE_BUILD_TYPE= "
                                            "-DHALATION_PIPELINES_FROM=$PWD/built -DCMAKE_CXX_COMPILER=clang++") +
                                  "CCACHE_BASEDIR=$PWD ninja -C out average");
    EXPECT_THAT(build.out, ::testing::ContainsRegex("Generating [a-z0-9_]+_opencl\n"));
    EXPECT_EQ(succeed("out/average").out, "20 10 50 40\n");
}

TEST_F(Consumers, PackagesWorkWithoutHalideOrTheBuildFolder) {
    make_image("in.png", {40, 30, 3});
    succeed(
        "cpack --config $BUILD/CPackConfig.cmake -B packages; mkdir tar; tar -xf packages/*.tar.gz -C tar "
        "--strip-components 1; dpkg-deb --extract packages/*.deb deb; halation sharpen in.png expected.png");
    for (const char* prefix : {"tar", "deb/usr"}) {
        const Outcome run =
            succeed(fmt::format("LD_DEBUG=libs {0}/bin/halation sharpen in.png out.png; cmp out.png expected.png; "
                                "test -s {0}/share/man/man1/halation.1; test -s {0}/share/halation/opencl/ramp_i32.cl",
                                prefix));
        EXPECT_THAT(run.err, AllOf(Not(HasSubstr("libHalide")), Not(HasSubstr(succeed("printf %s $BUILD").out))));
    }
    succeed("cd tar/share; test -s bash-completion/completions/halation; cd doc/halation; test -s docs/recipes.md");
    EXPECT_THAT(succeed("tar/bin/halation-compile --help").out, HasSubstr("--out-dir"));
    refuse("Halide_DIR=/nowhere tar/bin/halation compile sharpen --name f --out-dir f", 1, "pip install");
}

}  // namespace
}  // namespace halation::testing

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/names.h"
#include "io/filtering/job.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Commands = InFolder;

TEST_F(Commands, EachBackendRunsAndGivesTheLibrarysResult) {
    const Samples input = make_image("in.png", {90, 60, 3});
    const Samples expected = run_on(Backend::cpu, "convolve -k -1,0,1 --bias 9", image_of(input, u8).view());
    for (const Backend backend : tested_backends()) {
        const Outcome run = succeed(fmt::format(
            "halation convolve in.png out.png -k -1,0,1 --bias 9 --verbose --backend {}", name_of(backend)));
        EXPECT_THAT(run.err, AllOf(HasSubstr(fmt::format("backend: {}\n", name_of(backend))), HasSubstr("dense 3x1")));
        EXPECT_TRUE(is_same(samples_in("out.png"), expected));
    }
}

TEST_F(Commands, PipesAndInPlace) {
    make_image("in.png", {90, 60, 4, u16});
    EXPECT_EQ(succeed("halation sharpen in.png out.png; cat in.png | halation apply sharpen - - | cmp - out.png;"
                      "halation sharpen in.png in.png; cmp in.png out.png")
                  .err,
              "");
}

TEST_F(Commands, BandsOfAnySizeGiveTheWholeImagesResult) {
    const Image input = image_of(make_image("in.npy", {70, 700, 3}), u8);
    for (const char* chain : {"blur --sigma 2", "blur --sigma 9 --border crop", "blur --box 41 --border wrap",
                              "convolve -k disk:15 | sharpen", "edges"}) {
        const io::Job job{.pipeline = Pipeline(chain), .band_bytes = 1};
        io::run_job(job, "in.npy", "out.npy", false);
        EXPECT_TRUE(is_same(samples_in("out.npy"), samples_of(apply_chain(parse_chain(chain), input.view()).view())))
            << chain;
    }
}

TEST_F(Commands, NotesSayWhatAFormatCannotHold) {
    io::write("real.npy", image_of({3, 1, 1, {0.5, 1, 2}}, f32).view());
    EXPECT_THAT(succeed("halation convolve real.npy out.png -k 1").err, HasSubstr("1 samples were clipped"));
    EXPECT_THAT(samples_in("out.png").values, ElementsAre(32768, 65535, 65535));
    io::write("clear.png", image_of({1, 1, 2, {0, 51}}, u8).view());
    EXPECT_THAT(succeed("halation convolve clear.png out.pgm -k 1").err, HasSubstr("over white"));
    EXPECT_THAT(samples_in("out.pgm").values, ElementsAre(204));
    EXPECT_THAT(succeed("halation convolve clear.png out.png -k 1,2,1").err, HasSubstr("--normalize"));
}

TEST_F(Commands, ClippingASignedResultGetsAHintUnlessItWasAskedFor) {
    make_image("in.png", {9, 9});
    for (const std::string chain : {"convolve -k log:2", "convolve -k sobel-x | blur --box 3", "convolve -k -1"}) {
        EXPECT_THAT(succeed("halation apply '" + chain + "' in.png out.png").err, HasSubstr("--type f32")) << chain;
    }
    for (const std::string flags :
         {"sharpen", "laplacian --bias 128", "laplacian --view raw", "laplacian --type i16"}) {
        EXPECT_EQ(succeed("halation convolve in.png out.tif -k " + flags).err, "") << flags;
    }
}

TEST_F(Commands, LosingAChannelByAccidentGetsAHint) {
    make_image("rgba.png", {9, 9, 4});
    make_image("bands.npy", {9, 9, 4});
    make_image("two.npy", {9, 9, 2});
    refuse("halation gradient two.npy out.npy", 2, "2 bands have no luma");
    EXPECT_THAT(succeed("halation gradient bands.npy out.npy").err, HasSubstr("last channel was ignored"));
    for (const std::string fine :
         {"apply 'out = 2 * in - (in | blur --box 3)' rgba.png", "apply 'out = 255 - in(x, y, 0)' rgba.png",
          "gradient rgba.png", "gradient --per-channel bands.npy", "edges --alpha auto bands.npy"}) {
        EXPECT_EQ(succeed("halation " + fine + " out.tif").err, "") << fine;
    }
}

TEST_F(Commands, MissingSamplesStayMarkedForTheNextCommand) {
    succeed("halation apply 'out = select(x == 1, -9999, 5)' holes.tif --size 3x1");
    succeed("halation blur holes.tif once.tif --sigma 1 --nodata -9999; halation blur once.tif twice.tif --sigma 1");
    EXPECT_TRUE(is_near(samples_in("twice.tif"), {3, 1, 1, {5, -9999, 5}}, SampleType::f32, 1e-4));
    EXPECT_EQ(succeed("halation blur holes.tif once.npy --sigma 1 --nodata -9999").err, "");
}

TEST_F(Commands, Ramp) {
    succeed("halation ramp out.npy --size 3x2");
    EXPECT_EQ(io::read("out.npy").image.shape().type, i32);
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(0, 1, 2, 1, 2, 3));
}

TEST_F(Commands, ABatchGoesOnPastABadFile) {
    make_image("a b.png", {9, 9});
    make_image("c.tif", {9, 9});
    save("bad.png", "no image");
    const Outcome run =
        shell("halation blur 'a b.png' bad.png c.tif --box 3 --out-dir done --format jpg --backend opencl");
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("bad.png"));
    EXPECT_EQ(succeed("ls -A done").out, "a b.jpg\nc.jpg\n");
    refuse("halation blur c.tif done/c.jpg --box 3 --out-dir again --format png", 2, "would both be written");
}

TEST_F(Commands, WrongUsage) {
    make_image("in.png", {9, 9});
    refuse("halation", 2, "--help");
    refuse("halation blur in.png --sigma 1", 2, "IN and OUT");
    refuse("halation blur in.png out.png", 2, "--sigma");
    refuse("halation blur in.png out.gif --sigma 1", 2, "out.gif");
    refuse("halation blur in.png out.png --sigma 1 --backend metal", 2, "opencl");
    refuse("halation blur in.png out.png --sigma 1 --type f32", 2, "cannot hold f32");
    refuse("halation convolve in.png out.png -k '1,2;3'", 2, "row 2");
    refuse("halation blur missing.png out.png --sigma 1", 1, "missing.png");
}

TEST_F(Commands, WithoutOpenCl) {
    make_image("in.png", {9, 9});
    const std::string without = "OCL_ICD_VENDORS=/nowhere ";
    refuse(without + "halation blur in.png out.png --sigma 1 --backend opencl", 1, "OpenCL");
    const auto devices = nlohmann::json::parse(succeed(without + "halation devices --json").out);
    EXPECT_TRUE(devices["opencl_devices"].empty());
    EXPECT_EQ(devices["backends"].at(3), (nlohmann::json{{"name", "opencl"}, {"available", false}, {"auto", false}}));
    EXPECT_THAT(
        succeed("LD_DEBUG=libs halation blur in.png out.png --sigma 1").err,
        AllOf(HasSubstr("libpng"), Not(HasSubstr("libOpenCL")), Not(HasSubstr("libHalide")), Not(HasSubstr("LLVM"))));
}

TEST_F(Commands, BenchRunsEachBackend) {
    const auto json = nlohmann::json::parse(succeed("halation bench sharpen --size 64x48 --json").out);
    ASSERT_EQ(json["results"].size(), tested_backends().size());
    EXPECT_EQ(json["results"].back()["backend"], name_of(tested_backends().back()));
    EXPECT_GT(json["results"].back()["upload_ms"], 0);
}

#if defined(__x86_64__) && !defined(HALATION_SANITIZE)
TEST_F(Commands, OlderProcessorsGetTheirBackendAndTheSameBytes) {
    make_image("in.png", {150, 60, 3});
    for (const char* chain : {"blur --sigma 2", "convolve -k log:1", "blur --box 21", "gradient --component x"}) {
        succeed(fmt::format("halation apply '{}' in.png native.png", chain));
        for (const auto& [processor, backend] :
             {std::pair("Nehalem", "cpu"), {"Haswell", "avx2"}, {"Haswell,-xsave", "cpu"}}) {
            const Outcome run = succeed(fmt::format(
                "qemu-x86_64 -cpu {} $BUILD/bin/halation apply '{}' in.png out.png --verbose; cmp out.png native.png",
                processor, chain));
            EXPECT_THAT(run.err, HasSubstr(fmt::format("backend: {}\n", backend)));
        }
    }
    refuse("qemu-x86_64 -cpu Nehalem $BUILD/bin/halation sharpen in.png out.png --backend avx2", 1,
           "lacks those instructions");
}
#endif

}  // namespace
}  // namespace halation::testing

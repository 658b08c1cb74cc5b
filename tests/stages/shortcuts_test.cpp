// Paths that only some shapes and contents of an image take, against the formulas.
#include "stages/checks.h"

namespace halation::testing {
namespace {

using enum SampleType;

TEST(ThinImage, IsFilteredInPiecesSideBySide) {
    Random random;
    const std::vector<Edge> edges = every_edge(9);
    std::size_t turn = 0;
    for (const char* stages : {"blur --sigma 2", "blur --box 7", "convolve -k emboss --bias 9", "median --size 5",
                               "erode --size 3x41", "dilate --size 5", "bilateral --sigma 1 --range 90",
                               "median --size 3 | sharpen", "gradient --component y --per-channel | blur --box 3x1"}) {
        for (const SampleType type : {u8, f32}) {
            const Edge& edge = edges.at(turn++ % (edges.size() - 1));
            const std::string chain = stages + edge.flags();
            const Samples image = noise({random.integer(1, 6), 2500, turn % 3 == 0 ? 3 : 1, type}, random);
            expect_result(chain, image, type, reference(chain, image_of(image, type).view()), type == u8 ? 1 : 0.02,
                          {.threads = 2, .view = View::raw});
        }
    }
}

/// The heights leave each possible remainder of a group of rows.
TEST(Frame, HasItsEdgesMadeSideBySide) {
    Random random;
    int height = 101;
    for (const char* stages : {"blur --sigma 1", "blur --box 17", "convolve -k emboss --bias 9", "median --size 3",
                               "convolve -k disk:1.3 --divisor 1.01", "dilate --size 5x8"}) {
        for (const Edge& edge : every_edge(9)) {
            const std::string chain = stages + edge.flags();
            ++height;
            const Samples image = noise({random.integer(150, 230), height, height % 3 == 0 ? 3 : 1}, random);
            expect_result(chain, image, u8, reference(chain, image_of(image, u8).view()), 1);
        }
    }
}

/// A running mean rises and falls fastest where whole rows turn from black to white and back.
TEST(Box, IsExactAcrossTheSteepestSteps) {
    Random random;
    const Samples stripes =
        tabulated_like(noise({140, 150, 1}, random), [](int, int y, int) { return y / 45 % 2 * 255; });
    for (const char* size : {"17x2", "128x1", "41x41", "60x28", "6x257", "16x17"}) {
        const std::string chain = std::string("blur --box ") + size;
        expect_result(chain, stripes, u8, reference(chain, image_of(stripes, u8).view()), 0);
    }
}

/// From the left: opaque, clear, translucent and noisy, with one faint pixel among the opaque ones.
Samples cut_out(Random& random) {
    Samples image = noise({900, 150, 4}, random);
    for (int y = 0; y < image.height; ++y) {
        for (int x = 0; x + y < 800; ++x) {
            image.at(x, y, 3) = x + y < 330 ? 255 : x + y < 600 ? 0 : random.integer(1, 3);
        }
    }
    image.at(70, 69, 3) = 254;
    return image;
}

TEST(CutOut, GetsTheSameBytesWhateverItsTiles) {
    Random random;
    const Samples image = cut_out(random);
    const Image input = image_of(image, u8);
    for (const Edge& edge : every_edge(0)) {
        const std::string chain = "blur --sigma 2,1.1" + edge.flags();
        const Samples truth = reference(chain, input.view());
        // OpenCL knows no shortcut.
        const Samples expected = run_on(Backend::opencl, chain, input.view());
        EXPECT_TRUE(is_near(expected, truth, u8, 1)) << chain;
        expect_result(chain, image, u8, expected, 0, {.threads = 3});
    }
}

TEST(CutOut, ShowsNoHiddenColour) {
    Random random;
    const Samples image = cut_out(random);
    const auto repainted = [&](int x, int y, int channel) {
        return image.at(x, y, 3) == 0 && channel < 3 ? 255 - image.at(x, y, channel) : image.at(x, y, channel);
    };
    for (const char* chain : {"blur --sigma 0.4", "blur --sigma 1 --radius 7", "blur --sigma 4"}) {
        for (const Backend backend : tested_backends()) {
            EXPECT_TRUE(is_same(run_on(backend, chain, image_of(tabulated_like(image, repainted), u8).view()),
                                run_on(backend, chain, image_of(image, u8).view())))
                << chain << " on " << name_of(backend);
        }
    }
}

Samples black_and_white(const Shape& shape, Random& random) {
    return tabulated(shape.width, shape.height, shape.channels,
                     [&](int, int, int) { return 255 * random.integer(0, 1); });
}

void expect_resized(const Samples& image, int width, int height, const std::string& filter, double tolerance) {
    expect_result(fmt::format("resize --width {} --height {} --filter {} --alpha separate", width, height, filter),
                  image, u8, resized(image, width, height, filter), tolerance, {.threads = 2});
}

TEST(ResizeOfBytes, HasEveryFilterAtAnyRatio) {
    Random random;
    int channels = 0;
    for (const std::string filter : {"lanczos", "cubic", "linear", "box", "nearest"}) {
        for (const auto& [width, height] : {std::pair{410, 70}, {1001, 95}, {600, 33}, {51, 7}, {17, 150}, {1, 1}}) {
            expect_resized(black_and_white({600, 70, 1 + channels++ % 5}, random), width, height, filter,
                           filter == "nearest" ? 0 : 1);
        }
    }
    expect_resized(black_and_white({5, 9000, 3}, random), 7, 4, "lanczos", 1);
    expect_resized(black_and_white({40000, 3, 1}, random), 3, 2000, "cubic", 1);
    expect_resized(black_and_white({3, 4000, 2}, random), 2000, 3, "cubic", 1);
}

TEST(ResizeOfBytes, KeepsAFlatImageFlat) {
    const auto flat = [](int width, int height) {
        return tabulated(width, height, 3, [](int, int, int channel) { return 1 + 127 * channel; });
    };
    for (const int width : {1, 188, 200, 1000, 1999, 3500}) {
        for (const auto& [filter, height] : {std::pair{"lanczos", 1 + width % 57}, {"box", 8}}) {
            expect_result(fmt::format("resize --width {} --height {} --filter {}", width, height, filter),
                          flat(3000, 40), u8, flat(width, height), 0);
        }
    }
}

TEST(ResizeOfBytes, TakesMeansOfWholeBlocks) {
    Random random;
    for (const int channels : {1, 2, 3, 4}) {
        for (const auto& [across, down] : {std::pair{2, 2}, {4, 4}, {1, 2}, {8, 8}, {3, 3}, {5, 2}}) {
            const bool is_exact = (across * down & (across * down - 1)) == 0;
            expect_resized(noise({301 * across, 19 * down, channels}, random), 301, 19, "box", is_exact ? 0 : 1);
        }
    }
}

TEST(BilateralOfBytes, StaysWithinOneAtTheEndsOfItsRanges) {
    Random random;
    // Lone dark pixels have many neighbours of small weight, all on one side of them.
    const Samples specks =
        tabulated(300, 24, 3, [&](int x, int y, int) { return x % 15 == 7 && y == 11 ? 0 : x * 255 / 299; });
    for (const Samples& image : {specks, noise({300, 24, 3}, random), noise_between(0, 30, {300, 24, 1}, random)}) {
        for (const double range : {4, 30, 170, 1000}) {
            const std::string chain = fmt::format("bilateral --sigma 20 --radius 7 --range {}", range);
            EXPECT_THAT(plan_of(chain, {300, 24, image.channels}), ::testing::HasSubstr("_bytes]"));
            expect_result(chain, image, u8, bilateral_of(image, 20, range, 7, {}), 1);
        }
    }
}

TEST(WideBlur, StaysWithinOneWhereItsKernelIsCutOff) {
    // A fit errs most beside a step that lies under an end of the kernel, and linear light magnifies that near black.
    const Samples square = tabulated(420, 330, 1, [](int x, int y, int) { return x > 131 && y > 140 ? 255 : 0; });
    for (const char* chain : {"blur --sigma 30", "blur --sigma 30 --linear", "blur --sigma 30 | convolve -k sharpen"}) {
        expect_result(chain, square, u8, reference(chain, image_of(square, u8).view()), 1, {.threads = 2});
    }
}

}  // namespace
}  // namespace halation::testing

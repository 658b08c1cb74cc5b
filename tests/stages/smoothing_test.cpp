// Gaussian derivatives, the bilateral filter and deconvolution.
#include "stages/checks.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::HasSubstr;

TEST(Derivative, HasEveryOrder) {
    Random random;
    for (int orders = 0; orders < 16; ++orders) {
        const SampleType type = std::array{u8, u16, i16, f32}.at(orders % 3 + orders / 15);
        const Samples image = noise({33, 21, 3, type}, random);
        const Edge edge = every_edge(5).at(orders % 6);
        expect_result(fmt::format("derivative --sigma 1.3 --order {},{}{}", orders % 4, orders / 4, edge.flags()),
                      image, type, derivative_of(image, 1.3, orders % 4, orders / 4, edge),
                      1e-5 * std::max(100.0, white_of(type)), {.type = f32});
    }
    EXPECT_EQ(Pipeline("derivative --sigma 1 --order 1,0").plan({8, 8}).output_shape().type, f32);
}

TEST(GradientAtAScale, GivesASlopeOfOneAsOne) {
    const Samples plane = tabulated(40, 30, 1, [](int x, int y, int) { return 3 * x + 4 * y; });
    const Samples slopes = tabulated(24, 14, 3, [](int, int, int channel) { return 3 + channel; });
    expect_result("gradient --sigma 2 --component x,y,magnitude --border crop", plane, u8, slopes, 0.005,
                  {.type = f32});
}

TEST(GradientAtAScale, IsOfLuma) {
    Random random;
    const Samples image = noise({35, 28, 3, u8}, random);
    const Samples luma = tabulated(35, 28, 1, [&](int x, int y, int) {
        return 0.299 * image.at(x, y, 0) + 0.587 * image.at(x, y, 1) + 0.114 * image.at(x, y, 2);
    });
    for (const Edge& edge : every_edge(50)) {
        const Samples across = derivative_of(luma, 1.5, 1, 0, edge);
        const Samples down = derivative_of(luma, 1.5, 0, 1, edge);
        const Samples magnitude =
            tabulated_like(across, [&](int x, int y, int) { return std::hypot(across.at(x, y, 0), down.at(x, y, 0)); });
        expect_result("gradient --sigma 1.5" + edge.flags(), image, u8, magnitude, 2e-3, {.type = f32});
        expect_result("gradient --sigma 1.5 --component y" + edge.flags(), image, u8, down, 2e-3, {.type = f32});
    }
    expect_result("gradient --sigma 1.5 --component x --per-channel", image, u8, derivative_of(image, 1.5, 1, 0, {}), 1,
                  {.type = i16});
}

TEST(Bilateral, TakesAnyChannelsAndBorder) {
    Random random;
    for (const int channels : {1, 2, 3, 4, 5}) {
        for (const Edge& edge : every_edge(120)) {
            const Samples image = noise_between(100, 160, {23, 14, channels}, random);
            const Samples truth = bilateral_of(image, 1.4, 30, 3, edge, channels == 2 || channels == 4);
            expect_result("bilateral --sigma 1.4 --range 30" + edge.flags(), image, u8, truth, 1);
            expect_result("bilateral --sigma 1.4 --range 30" + edge.flags(), image, f32, truth, 1.6e-3);
        }
    }
}

TEST(Bilateral, TakesEveryTypeAcrossTiles) {
    Random random;
    for (const SampleType type : {u16, i16, i32, f64}) {
        const Samples image = noise({type == u16 ? 700 : 30, 9, 3, type}, random);
        const double range = std::max(100.0, white_of(type));
        expect_result(fmt::format("bilateral --sigma 3 --range {} --radius 2", range), image, type,
                      bilateral_of(image, 3, range, 2, {}), type == f64 ? 1e-11 : 1);
    }
}

TEST(Bilateral, KeepsAStepAndAlpha) {
    const Samples step = tabulated(20, 8, 2, [](int x, int y, int channel) {
        return channel == 1 ? 10 * y + x : x < 10 ? 30 : 220;
    });
    expect_result("bilateral --sigma 4 --range 5 --alpha keep", step, u8, step, 0);
    expect_result("bilateral --sigma 4 --range 5 --alpha keep --linear", step, u8, step, 0);
    expect_result(
        "bilateral --sigma 0 --range 500", step, f32,
        tabulated_like(step, [&](int x, int y, int channel) { return x + y == 0 ? 0 : step.at(x, y, channel); }), 0);
}

TEST(Deconvolve, IsRichardsonLucy) {
    Random random;
    const Cells psf{4, 3, {1, 2, 0, 1, 5, 9, 3, 1, 0, 4, 1, 2}};
    for (const Edge& edge : every_edge(0)) {
        const Samples image = noise_between(0, 200, {41, 30, 3}, random);
        const std::string chain = "deconvolve --iterations 4 -k " + psf.text() + edge.flags();
        expect_result(chain, image, u8, deconvolved(image, psf, 4, edge), 1);
        expect_result(chain, image, f64, deconvolved(image, psf, 4, edge), 1e-9);
    }
}

TEST(Deconvolve, SharpensAStarOnBlack) {
    const Cells psf = Cells::outer({0.25, 0.5, 0.25}, {0.25, 0.5, 0.25});
    const Samples blurred =
        correlated(tabulated(15, 15, 1, [](int x, int y, int) { return x == 7 && y == 7 ? 1600 : 0; }), psf, {});
    const Samples truth = deconvolved(blurred, psf, 20, {});
    EXPECT_GT(truth.at(7, 7, 0), 1400);
    expect_result("deconvolve -k " + psf.text(), blurred, f32, truth, 0.02);
}

TEST(Smoothing, IsRefusedByName) {
    EXPECT_THAT(refusal_of("derivative --sigma 1"), HasSubstr("--order X,Y"));
    EXPECT_THAT(refusal_of("derivative --sigma 1 --order 4,0"), HasSubstr("0 to 3"));
    EXPECT_THAT(refusal_of("derivative --sigma 1,0 --order 0,1"), HasSubstr("at least 0.1"));
    EXPECT_THAT(refusal_of("gradient --sigma 1 --operator sobel"), HasSubstr("not both"));
    EXPECT_THAT(error_of([] { std::ignore = parse_chain("gradient --sigma 1"); }), HasSubstr("Pipeline"));
    EXPECT_THAT(refusal_of("bilateral --sigma 33 --range 9"), HasSubstr("limit of 64"));
    EXPECT_THAT(refusal_of("bilateral --sigma 3 --range 0"), HasSubstr("above 0"));
    EXPECT_THAT(refusal_of("deconvolve -k laplacian"), HasSubstr("sum above 0"));
    EXPECT_THAT(refusal_of("deconvolve -k box:3 --iterations 1001"), HasSubstr("0 to 1000"));
}

}  // namespace
}  // namespace halation::testing

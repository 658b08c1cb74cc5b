// Promises that a comparison with the reference does not cover.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/names.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;

Samples drawn(int width, int height, const std::function<double(int, int)>& value) {
    Samples samples{width, height};
    for (int at = 0; at < width * height; ++at) {
        samples.values[at] = value(at % width, at / width);
    }
    return samples;
}

class OnBackend : public ::testing::TestWithParam<Backend> {
protected:
    static Samples run(const std::string& chain, const Samples& input, SampleType type = u8,
                       const Options& options = {}) {
        return run_on(GetParam(), chain, image_of(input, type).view(), options);
    }

    const Samples step_{6, 1, 1, {0, 0, 255, 255, 0, 0}};
    Random random_;
};

TEST_P(OnBackend, FlatStaysFlat) {
    for (const std::string& chain :
         {std::string("blur --sigma 0.4"), std::string("blur --sigma 5"), std::string("blur --sigma 33"),
          std::string("blur --box 1025"), std::string("sharpen --sigma 2"),
          "convolve --normalize -k " + random_.kernel(13, 15, 0, 1),
          "convolve --normalize -k " + random_.kernel(40, 40, 0, 1)}) {
        for (const double level : {1, 127, 254, 255}) {
            EXPECT_THAT(run(chain, drawn(9, 70, [&](int, int) { return level; })).values, Each(level))
                << chain.substr(0, 40);
        }
        EXPECT_THAT(run(chain, drawn(9, 70, [&](int, int) { return 65535; }), u16).values, Each(65535))
            << chain.substr(0, 40);
    }
}

TEST_P(OnBackend, RoundingHasNoBias) {
    const Image input = image_of(drawn(300, 200, [&](int, int) { return random_.integer(0, 255); }), u8);
    for (const std::string& chain :
         {std::string("blur --sigma 1"), std::string("blur --sigma 5"), std::string("blur --sigma 7"),
          "convolve --normalize -k " + random_.kernel(7, 7, 0, 1)}) {
        const Samples result = run_on(GetParam(), chain, input.view());
        const Samples truth = reference(chain, input.view());
        double bias = 0;
        for (std::size_t at = 0; at < truth.values.size(); ++at) {
            bias += (result.values[at] - rounded(truth.values[at], u8)) / static_cast<double>(truth.values.size());
        }
        EXPECT_NEAR(bias, 0, 0.02) << chain.substr(0, 40);
    }
}

TEST_P(OnBackend, WhatIsNotFiniteStaysInItsWindow) {
    const std::vector<std::pair<std::string, int>> windows = {{"convolve -k " + random_.kernel(5, 6, 1, 2), 30},
                                                              {"convolve -k " + random_.kernel(31, 31, 1, 2), 961},
                                                              {"blur --sigma 1", 81},
                                                              {"blur --sigma 5", 41 * 41},
                                                              {"blur --box 67x19", 67 * 19},
                                                              {"sharpen", 81}};
    for (const double poison : {NAN, INFINITY}) {
        const Samples input =
            drawn(150, 90, [&](int x, int y) { return x == 70 && y == 45 ? poison : random_.real(); });
        for (const auto& [chain, cells] : windows) {
            EXPECT_EQ(std::ranges::count_if(run(chain, input, f32).values,
                                            [](double value) { return !std::isfinite(value); }),
                      cells)
                << chain.substr(0, 40);
        }
    }
}

TEST_P(OnBackend, RoundsHalfUpAndSaturates) {
    const Samples input{9, 1, 1, {-1e10, -2.5, -0.5, 0.49999997, 0.5, 2.5, 8388609, 1e10, NAN}};
    EXPECT_THAT(run("convolve -k 1", input, f32, {.type = u8}).values, ElementsAre(0, 0, 0, 0, 1, 3, 255, 255, 0));
    EXPECT_THAT(run("convolve -k 1", input, f32, {.type = u16}).values, ElementsAre(0, 0, 0, 0, 1, 3, 65535, 65535, 0));
    EXPECT_THAT(run("convolve -k 1", input, f32, {.type = i32}).values,
                ElementsAre(-2147483648.0, -2, 0, 0, 1, 3, 8388609, 2147483647, 0));
}

TEST_P(OnBackend, ConstantBorderMayLieOutsideTheType) {
    EXPECT_THAT(run("convolve -k 1,0,1 --border-value -100.5", {2, 1, 1, {200, 150}}).values, ElementsAre(50, 100));
    EXPECT_THAT(run("convolve -k 1/2,0,1/2 --border-value 300", {2, 1, 1, {20, 10}}).values, ElementsAre(155, 160));
}

TEST_P(OnBackend, Views) {
    const auto view = [&](const std::string& chain, View which) {
        return run(chain, step_, u8, {.view = which, .type = u8}).values;
    };
    EXPECT_THAT(view("gradient --component x", View::automatic), ElementsAre(128, 255, 255, 0, 0, 128));
    EXPECT_THAT(view("gradient --component x", View::abs), ElementsAre(0, 255, 255, 255, 255, 0));
    EXPECT_THAT(view("gradient --component x", View::raw), ElementsAre(0, 255, 255, 0, 0, 0));
    EXPECT_THAT(view("gradient --operator prewitt", View::scaled), ElementsAre(0, 255, 255, 255, 255, 0));
    EXPECT_THAT(view("gradient --component angle", View::scaled), ElementsAre(128, 128, 128, 255, 255, 128));
    EXPECT_THAT(view("convolve -k sobel-x", View::scaled), ElementsAre(128, 255, 255, 0, 0, 128));
    EXPECT_THAT(view("convolve -k 1,2,1 --bias -4000", View::normalize), ElementsAre(0, 85, 255, 255, 85, 0));
    EXPECT_THAT(view("gradient", View::color),
                ElementsAre(0, 0, 0, 255, 0, 0, 255, 0, 0, 0, 255, 255, 0, 255, 255, 0, 0, 0));
}

TEST_P(OnBackend, AngleGoesAllTheWayRound) {
    const Image input = image_of(drawn(70, 50, [&](int, int) { return random_.integer(0, 255); }), u8);
    EXPECT_TRUE(is_near(run_on(GetParam(), "gradient --component angle", input.view()),
                        reference("gradient --component angle", input.view()), f32, 2e-6));
}

TEST_P(OnBackend, HiddenColourMakesNoEdge) {
    const Samples hidden{3, 1, 4, {255, 0, 0, 0, 0, 255, 0, 0, 9, 9, 9, 0}};
    EXPECT_THAT(run("gradient", hidden).values, Each(0));
    EXPECT_THAT(run("edges --sigma 0", hidden).values, Each(0));
}

TEST_P(OnBackend, ColourComesThroughTheSmallestWeights) {
    // Two pixels in a transparent image, so that each weight is somewhere the only one that counts, or one of two.
    Samples input{40, 30, 2};
    input.at(18, 14, 0) = input.at(18, 14, 1) = 255;
    input.at(21, 15, 0) = input.at(21, 15, 1) = 3;
    for (const char* chain :
         {"blur --sigma 0.05", "blur --sigma 0.1", "blur --sigma 0.34", "blur --sigma 0.67,0.87", "blur --sigma 1.01",
          "blur --sigma 1 --radius 7", "blur --sigma 3", "convolve -k gaussian:0.7",
          "convolve -k 1e-12,0.5,1e-13,1e-14,0.25", "convolve -k 0,0,1e-8,0;1e-8,0.5,0.5,3e-8;0,0,0,1e-9"}) {
        for (const SampleType type : {u8, u16, f32}) {
            const Image image = image_of(input, type);
            EXPECT_TRUE(is_near(run_on(GetParam(), chain, image.view()), reference(chain, image.view()), type,
                                type == f32 ? 255e-5 : 1))
                << chain << " of " << name_of(type);
        }
    }
}

TEST(WeightedAlpha, GivesTheSameBytesOnEveryBackend) {
    Random random;
    // Enough samples that some lie within a float's last bit of a half, where any other rounding shows.
    const Image input = random_image({700, 500, 4}, random);
    for (const std::string& chain :
         {std::string("blur --sigma 1.1"), std::string("blur --sigma 0.7 --border-value 80.3"),
          std::string("sharpen --alpha weighted"), "convolve --divisor 0.05 -k " + random.kernel(5, 4, 0, 1)}) {
        const Samples portable = run_on(Backend::cpu, chain, input.view(), {.type = u16});
        for (const Backend backend : tested_backends()) {
            EXPECT_TRUE(backend == Backend::cpu ||
                        is_same(run_on(backend, chain, input.view(), {.type = u16}), portable))
                << name_of(backend) << ": " << chain.substr(0, 40);
        }
    }
}

TEST_P(OnBackend, Ramps) {
    const Samples size{37, 5};
    EXPECT_TRUE(is_same(run("ramp", size), drawn(37, 5, [](int x, int y) { return x + y; })));
    EXPECT_TRUE(is_same(run("ramp --dx 0.1 --dy -3 --offset 100000000", size),
                        drawn(37, 5, [](int x, int y) { return 100000000 + (x + 5) / 10 - 3 * y; })));
    EXPECT_TRUE(is_same(run("ramp --dx 0.25", size, u8, {.type = f32}),
                        drawn(37, 5, [](int x, int y) { return 0.25 * x + y; })));
    EXPECT_THAT(run("ramp --dy 2 | gradient --component y --border crop", size).values, Each(DoubleNear(16, 1e-9)));
}

TEST_P(OnBackend, WeakEdgesCountOnlyBesideStrongOnes) {
    // The left step fades from strong to weak on its way down. The right one is weak throughout.
    const Samples input = drawn(40, 60, [](int x, int y) { return x < 10 ? 0 : (80 - y) + (x < 30 ? 0 : 25); });
    const Samples edges = run("edges --sigma 0 --low 60 --high 200 --border clamp", input);
    for (int y = 0; y < 60; ++y) {
        EXPECT_EQ(edges.at(9, y, 0) + edges.at(10, y, 0), 255) << y;
    }
    EXPECT_EQ(std::ranges::count(edges.values, 255), 60);
}

TEST_P(OnBackend, AutomaticThresholdsFindACircleInAnyType) {
    for (const SampleType type : {u8, u16, f32}) {
        const Samples input = drawn(90, 80, [&](int x, int y) {
            return white_of(type) * ((std::hypot(x - 45, y - 40) < 25 ? 0.8 : 0.2) + random_.real(0, 0.03));
        });
        const Samples edges = run("edges", input, type);
        EXPECT_NEAR(static_cast<double>(std::ranges::count(edges.values, 255)), 2 * std::numbers::pi * 25, 45);
        for (int at = 0; at < 90 * 80; ++at) {
            const int y = at / 90;
            ASSERT_TRUE(edges.values[at] == 0 || std::abs(std::hypot(at % 90 - 45, y - 40) - 25) < 1.5) << at;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Each, OnBackend, ::testing::ValuesIn(tested_backends()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

}  // namespace
}  // namespace halation::testing

// Inputs on which rounding shows: flat images, long sums, and floats from the smallest to infinity and NaN.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <span>

#include "core/names.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;

Samples flat(int width, int height, const std::vector<double>& pixel) {
    Samples samples{width, height, static_cast<int>(pixel.size())};
    for (std::size_t at = 0; at < samples.values.size(); ++at) {
        samples.values[at] = pixel[at % pixel.size()];
    }
    return samples;
}

class Extremes : public ::testing::TestWithParam<Backend> {
protected:
    static Samples run(const std::string& chain, const Samples& input, SampleType type, const Options& options = {}) {
        return run_on(GetParam(), chain, image_of(input, type).view(), options);
    }

    Samples noise(int width, int height, double least, double most) {
        Samples samples{width, height};
        std::ranges::generate(samples.values, [&] { return static_cast<float>(random_.real(least, most)); });
        return samples;
    }

    Random random_;
};

TEST_P(Extremes, LongSumsLeaveAFlatImageFlat) {
    for (const char* chain : {"convolve -k disk:100", "convolve -k disk:11", "blur --sigma 120", "blur --box 999",
                              "convolve -k motion:900,0"}) {
        for (const auto& [type, pixel] : {std::pair<SampleType, std::vector<double>>{u16, {65535, 40001, 123, 65535}},
                                          {u16, {65533}},
                                          {u8, {255, 131, 1, 255}},
                                          {i32, {2000000011}}}) {
            const Samples input = flat(9, 7, pixel);
            EXPECT_TRUE(is_same(run(chain, input, type), input)) << chain << " of " << name_of(type);
        }
    }
}

TEST_P(Extremes, AFlatColourHasNoEdgesAtAnyWidth) {
    for (int width = 1; width < 300; width += width < 40 ? 1 : 13) {
        const Samples input = flat(width, 9, {1.0 * random_.integer(0, 255), 1.0 * random_.integer(0, 255), 77, 255});
        ASSERT_THAT(run("edges", input, u8).values, Each(0)) << width;
        const Samples blurred = run("blur --sigma 1.3 --alpha separate", flat(width, 9, {0.7234}), f32);
        ASSERT_THAT(blurred.values, Each(blurred.values.front())) << width;
    }
}

TEST_P(Extremes, NormalizeLeavesAFlatImageBlack) {
    for (const char* chain : {"blur --sigma 2", "blur --sigma 40", "convolve -k disk:20", "blur --box 70"}) {
        for (const SampleType type : {u8, u16, f32}) {
            EXPECT_THAT(run(chain, flat(150, 200, {177}), type, {.view = View::normalize, .type = u8}).values, Each(0))
                << chain << " of " << name_of(type);
        }
    }
}

TEST_P(Extremes, StatisticsPassOverWhatIsNotFinite) {
    const Options normalize{.view = View::normalize, .type = u16};
    EXPECT_THAT(run("convolve -k 1", {6, 1, 1, {200, 400, 600, NAN, INFINITY, -INFINITY}}, f32, normalize).values,
                ElementsAre(0, 32768, 65535, 0, 65535, 0));
    EXPECT_THAT(run("convolve -k 1", {3, 1, 1, {-3e38, 0, 3e38}}, f32, normalize).values, ElementsAre(0, 32768, 65535));

    Samples scene{64, 32};
    for (int at = 0; at < 64 * 32; ++at) {
        scene.values[at] = at % 64 < 16 ? NAN : at % 64 < 48 ? 0 : 1;
    }
    EXPECT_EQ(std::ranges::count(run("edges", scene, f32).values, 255), 32);
}

TEST_P(Extremes, NormalizeIsTheReferenceStretched) {
    const Image input = random_image({300, 70, 3}, random_);
    Samples truth = reference("convolve -k 1,2,4 --divisor 1e6", input.view());
    const auto [least, most] = std::ranges::minmax(truth.values);
    for (double& value : truth.values) {
        value = (value - least) / (most - least) * 65535;
    }
    EXPECT_TRUE(is_near(
        run_on(GetParam(), "convolve -k 1,2,4 --divisor 1e6", input.view(), {.view = View::normalize, .type = u16}),
        truth, u16, 1));
}

TEST_P(Extremes, ScaledViewIsTheReferenceAroundMidGrey) {
    const Image input = random_image({200, 50, 3}, random_);
    Samples truth = reference("gradient --component y", input.view());
    for (double& value : truth.values) {
        value = (value / (4 * 255) + 1) * 255 / 2;
    }
    const Samples result = run_on(GetParam(), "gradient --component y", input.view(), {.type = u8});
    EXPECT_TRUE(is_near(result, truth, u8, 1));
    EXPECT_TRUE(is_same(result, run_on(Backend::cpu, "gradient --component y", input.view(), {.type = u8})));
}

TEST_P(Extremes, FloatsOfAnySizeKeepTheirDigits) {
    for (const double size : {1e-30, 1e-20, 1e20, 1e36}) {
        const Image input = image_of(noise(70, 50, -size, size), f32);
        for (const char* chain : {"blur --sigma 2", "blur --box 30", "convolve -k disk:13", "sharpen", "gradient"}) {
            EXPECT_TRUE(
                is_near(run_on(GetParam(), chain, input.view()), reference(chain, input.view()), f32, 1e-5 * size))
                << chain << " at " << size;
        }
    }
}

TEST_P(Extremes, MeansOfTheLargestFloatsDoNotOverflow) {
    for (const char* chain : {"blur --sigma 2", "blur --box 3", "blur --box 40", "convolve -k disk:2"}) {
        EXPECT_THAT(run(chain, flat(50, 50, {3e38}), f32).values, Each(DoubleNear(3e38, 3e33))) << chain;
    }
}

TEST_P(Extremes, AHugeSampleSpoilsOnlyItsOwnWindow) {
    for (const double huge : {-9999.0, 1e12, -3.4e38}) {
        Samples scene = flat(40, 100, {1});
        scene.at(5, 10, 0) = huge;
        const Image input = image_of(scene, f32);
        for (const char* chain : {"convolve -k disk:12", "blur --box 25", "blur --sigma 3"}) {
            const Samples result = run_on(GetParam(), chain, input.view());
            EXPECT_TRUE(is_near(result, reference(chain, input.view()), f32, 1e-5 * std::abs(huge))) << chain;
            EXPECT_THAT(std::span(result.values).subspan(40 * 23), Each(DoubleNear(1, 1e-5)))
                << chain << " beside " << huge;
        }
    }
}

TEST_P(Extremes, ABorderValueIsNotRounded) {
    EXPECT_THAT(run("convolve -k 10000,0,0 --border-value 0.3", flat(4, 1, {0}), u8, {.type = i16}).values,
                ElementsAre(0, 0, 0, 3000));
    EXPECT_THAT(run("convolve -k 100,0,0 --border-value 0.3", flat(2, 1, {0}), i32).values, ElementsAre(0, 30));
}

TEST_P(Extremes, SharpeningDecidesAtItsThreshold) {
    const Image input = image_of(noise(500, 400, 90, 160), u8);
    const Samples blurred = reference("blur --sigma 2", input.view());
    const Samples original = samples_of(input.view());
    const Samples result = run_on(GetParam(), "sharpen --sigma 2 --threshold 10", input.view());
    for (std::size_t at = 0; at < result.values.size(); ++at) {
        const double detail = original.values[at] - blurred.values[at];
        if (std::abs(std::abs(detail) - 10) > 1e-3) {
            ASSERT_NEAR(result.values[at], original.values[at] + (std::abs(detail) >= 10 ? detail : 0), 1) << at;
        }
    }
}

TEST_P(Extremes, HiddenColourLeavesNoRimAfterSharpening) {
    const Samples result = run("sharpen", {4, 1, 2, {100, 255, 100, 255, 255, 0, 255, 0}}, u8);
    EXPECT_THAT(std::span(result.values).first(4), ElementsAre(100, 255, 100, 255));
}

TEST_P(Extremes, LargeKernelsWithAlphaAreRightWhereverAlphaShows) {
    for (const SampleType type : {u8, u16}) {
        // A disc on a clear ground, whose hidden colour is noise.
        Samples input{120, 110, 2};
        for (int at = 0; at < 120 * 110; ++at) {
            input.values[2 * at] = std::floor(random_.real() * white_of(type));
            input.values[2 * at + 1] = std::hypot(at % 120 - 50, at / 120.0 - 60) < 20 ? white_of(type) : 0;
        }
        for (const char* chain : {"convolve -k disk:20", "blur --sigma 12"}) {
            const Samples truth = reference(chain, image_of(input, type).view());
            Samples result = run(chain, input, type);
            for (int at = 0; at < 120 * 110; ++at) {
                result.values[2 * at] = truth.values[2 * at + 1] < 0.5 ? truth.values[2 * at] : result.values[2 * at];
            }
            EXPECT_TRUE(is_near(result, truth, type, 1)) << chain << " of " << name_of(type);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Each, Extremes, ::testing::ValuesIn(tested_backends()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

}  // namespace
}  // namespace halation::testing

// --nodata and --fill.
#include "stages/checks.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::HasSubstr;

constexpr double marker = -9999;

Samples marked(Samples image, double with = marker) {
    std::ranges::replace_if(
        image.values, [](double value) { return std::isnan(value); }, with);
    return image;
}

class MissingData : public ::testing::Test {
protected:
    /// Single gaps, and a hole that is larger than the small windows.
    MissingData() {
        for (int index = 0; index < std::ssize(image_.values); ++index) {
            const bool is_hole = index / 3 % 31 < 6 && index / 3 / 31 < 6;
            image_.values[index] = is_hole || random_.real() < 0.03 ? NAN : image_.values[index];
        }
    }

    /// `filled` is the result with --fill.
    void check(const std::string& stage, const Samples& filled, double tolerance, bool crops = false,
               double marker_of_floats = marker) const {
        const int lost_x = crops ? (image_.width - filled.width + 1) / 2 : 0;
        const int lost_y = crops ? (image_.height - filled.height + 1) / 2 : 0;
        const Samples kept = tabulated_like(filled, [&](int x, int y, int channel) {
            return std::isnan(image_.at(x + lost_x, y + lost_y, channel)) ? NAN : filled.at(x, y, channel);
        });
        expect_result(stage + " --nodata nan", image_, f32, kept, tolerance);
        expect_result(stage + " --nodata -9999 --fill", marked(image_), f32, marked(filled, marker_of_floats),
                      tolerance);
        expect_result(stage + " --nodata -9999", marked(image_), i16, marked(kept), tolerance == 0 ? 0 : 1);
    }

    Random random_;
    Samples image_ = noise_between(1, 250, {31, 22, 3}, random_);
};

TEST_F(MissingData, AMeanDividesByTheWeightThatIsLeft) {
    const std::vector<double> taps = gaussian_derivative(1, 0, 4);
    for (const Edge& edge : every_edge(40)) {
        check("blur --sigma 1" + edge.flags(), correlated(image_, Cells::outer(taps, taps), edge, true), 3e-3,
              edge.border == Border::crop);
    }
    check("blur --box 3x2", correlated(image_, {3, 2, std::vector(6, 1.0 / 6)}, {}, true), 3e-3);
    check("blur --box 60x1", correlated(image_, {60, 1, std::vector(60, 1.0 / 60)}, {}, true), 3e-3);
    check("convolve --correlate -k 1,0,2", correlated(image_, {3, 1, {1, 0, 2}}, {}, true), 1e-2, false, NAN);
}

TEST_F(MissingData, AMeanOfEqualSamplesIsThatSample) {
    const Samples flat =
        tabulated_like(image_, [&](int x, int y, int channel) { return image_.at(x, y, channel) * 0 + 0.1F; });
    for (const char* stage : {"blur --box 3", "blur --sigma 1.3", "sharpen"}) {
        expect_result(std::string(stage) + " --nodata nan", flat, f32, flat, 0);
    }
}

TEST_F(MissingData, ABorderCanBeMissingToo) {
    const Samples row{3, 1, 1, {10, 21, 0}};
    expect_result("blur --box 3 --border constant --nodata 0", row, u8, {3, 1, 1, {16, 16, 0}}, 0);
    expect_result("erode --size 3 --border constant --nodata 0 --fill", row, u8, {3, 1, 1, {10, 10, 21}}, 0);
    expect_result("pad --by 1,0,0,0 --border constant --nodata 0", row, u8, {4, 1, 1, {0, 10, 21, 0}}, 0);
}

TEST_F(MissingData, ARankIsOfWhatIsLeft) {
    for (const Cells& footprint : {Cells{3, 3}, Cells::disk(2), Cells{9, 8}}) {
        for (const double percentile : {0, 30, 50, 99, 100}) {
            check(fmt::format("median --percentile {} --footprint {}", percentile, footprint.text()),
                  percentile_of(image_, footprint, percentile, {}, true), 0);
        }
    }
}

TEST_F(MissingData, NegativeWeightsSpreadIt) {
    const Cells sharpen{3, 3, {0, -1, 0, -1, 5, -1, 0, -1, 0}};
    const Samples in_window = correlated(image_, {3, 3}, {});
    const auto spread = [&](const Samples& result) {
        return tabulated_like(result, [&](int x, int y, int channel) {
            return result.at(x, y, channel) + 0 * in_window.at(x, y, channel);
        });
    };
    check("convolve -k sharpen", spread(correlated(image_, sharpen, {})), 1e-2);
    check("gradient --operator central --component x --per-channel", spread(correlated(image_, {3, 1, {-1, 0, 1}}, {})),
          1e-2, false, NAN);

    const Samples line = tabulated(13, 1, 1, [](int x, int, int) { return x == 6 ? 255 : 9; });
    const auto within = [&](int reach, double elsewhere) {
        return tabulated_like(line, [&](int x, int, int) { return std::abs(x - 6) <= reach ? 255 : elsewhere; });
    };
    expect_result("edges --sigma 0 --nodata 255", line, u8, within(2, 0), 0);
    expect_result("gradient --nodata 255", line, u8, within(1, 0), 0);
}

TEST_F(MissingData, BilateralAndDeconvolveLeaveItOut) {
    const Cells psf{3, 2, {1, 4, 2, 1, 3, 1}};
    expect_result("deconvolve --iterations 3 --nodata -9999 -k " + psf.text(), marked(image_), f32,
                  marked(deconvolved(image_, psf, 3, {}, true)), 0.02);
    const Samples grey = tabulated(31, 22, 1, [&](int x, int y, int) { return image_.at(x, y, 0); });
    expect_result("bilateral --sigma 1 --range 80 --nodata -9999", marked(grey), f32,
                  marked(bilateral_of(grey, 1, 80, 2, {})), 3e-3);
    for (const char* stage : {"bilateral --sigma 1 --range 5", "deconvolve -k 1,2,1"}) {
        expect_result(std::string(stage) + " --nodata 0 --fill", {4, 1, 1, {80, 80, 0, 80}}, u8,
                      {4, 1, 1, {80, 80, 80, 80}}, 0);
    }
}

TEST_F(MissingData, SharpeningTakesItsDetailFromWhatIsLeft) {
    const std::vector<double> taps = gaussian_derivative(1, 0, 4);
    const Samples blurred = correlated(image_, Cells::outer(taps, taps), {}, true);
    const Samples filled = tabulated_like(image_, [&](int x, int y, int channel) {
        const double own = image_.at(x, y, channel), around = blurred.at(x, y, channel);
        return std::isnan(own) ? around : own + 2 * (own - around);
    });
    check("sharpen --amount 2", filled, 1e-2);
}

TEST_F(MissingData, ResizingNeedsHalfOfTheWeight) {
    const Samples row{8, 1, 1, {10, 20, marker, 40, marker, marker, 50, 70}};
    expect_result("resize --width 4 --filter box --nodata -9999", row, i16, {4, 1, 1, {15, 40, marker, 60}}, 0);
    expect_result("resize --width 1 --filter box --nodata 0", {3, 1, 1, {0, 0, 9}}, u8, {1, 1, 1, {0}}, 0);
    expect_result("resize --width 1 --filter box --nodata 0 --fill", {3, 1, 1, {0, 0, 9}}, u8, {1, 1, 1, {9}}, 0);
    const Samples present =
        tabulated_like(image_, [&](int x, int y, int c) { return std::isnan(image_.at(x, y, c)) ? 0 : 1; });
    for (const std::string filter : {"lanczos", "cubic", "linear"}) {
        for (const int width : {19, 50}) {
            const auto mean = [&](const std::string& name, double least) {
                const Samples sums = resized(marked(image_, 0), width, 13, name),
                              left = resized(present, width, 13, name);
                return tabulated_like(sums, [&](int x, int y, int c) {
                    return left.at(x, y, c) > least ? sums.at(x, y, c) / left.at(x, y, c) : NAN;
                });
            };
            const Samples kept = mean(filter, 0.5 - 1e-5), near = mean("linear", 0);
            const Samples filled = tabulated_like(
                kept, [&](int x, int y, int c) { return (std::isnan(kept.at(x, y, c)) ? near : kept).at(x, y, c); });
            const std::string stage =
                fmt::format("resize --width {} --height 13 --filter {} --nodata -9999", width, filter);
            expect_result(stage, marked(image_), f32, marked(kept), 1e-2);
            expect_result(stage + " --fill", marked(image_), f32, marked(filled), 1e-2);
        }
    }
}

TEST_F(MissingData, AValidResultMakesWayForTheMarker) {
    const std::string sharpen = "convolve -k -1,3,-1 --border clamp";
    const Samples step{6, 1, 1, {5, 5, 5, 250, 250, 250}};
    expect_result(sharpen + " --nodata 0", step, u8, {6, 1, 1, {5, 5, 1, 255, 250, 250}}, 0);
    expect_result(sharpen + " --nodata 255", step, u8, {6, 1, 1, {5, 5, 0, 254, 250, 250}}, 0);
    const Samples pairs{4, 1, 1, {-1, 1, 0, -0.5}};
    expect_result("resize --width 2 --filter box --nodata 0", pairs, f32, {2, 1, 1, {1, -1}}, 0, {.type = i16});
    expect_result("resize --width 2 --filter box --nodata 0", pairs, f32, {2, 1, 1, {0x1p-126, -0.5}}, 0);
    const Samples mean =
        run_on(Backend::cpu, "resize --width 1 --filter box --nodata 50", image_of({2, 1, 1, {49, 51}}, f32).view());
    EXPECT_THAT(mean.values[0], ::testing::AllOf(::testing::Gt(50.0005), ::testing::Lt(50.001)));
}

TEST_F(MissingData, StaysApartFromValidSamplesThroughAChain) {
    const Samples row{7, 1, 1, {0, 9, 9, 9, 9, 9, 9}};
    for (const char* again : {"", " --nodata 0"}) {
        expect_result(std::string("gradient --nodata 0 | blur --box 3") + again, row, u8,
                      {7, 1, 1, {NAN, NAN, 0, 0, 0, 0, 0}}, 0, {.type = f32});
    }
    expect_result("median --size 3 --nodata 0 | blur --box 3", row, u8, row, 0);
    expect_result("median --size 3 --nodata 0 | blur --box 3 --nodata none", row, u8, {7, 1, 1, {6, 6, 9, 9, 9, 9, 9}},
                  0);
}

TEST_F(MissingData, AMaskedImageIsFilteredAsItsOwnType) {
    const Image input = image_of({5, 1, 1, {NAN, 10, 21, 250, 250}}, f32);
    const Filter filter = Pipeline("sharpen --amount 4").plan(input.shape(), {.unrounded = true}, {.masked_type = u8});
    Image output(filter.output_shape());
    filter.run(input.view(), output.view());
    EXPECT_THAT(samples_of(output.view()).values,
                ::testing::ElementsAre(::testing::IsNan(), ::testing::Lt(0), ::testing::Lt(0), ::testing::Gt(255),
                                       ::testing::Gt(255)));
    EXPECT_TRUE(filter.output_meaning().has_missing);
    EXPECT_EQ(Pipeline("sharpen").plan(input.shape(), {}, {.masked_type = u8}).output_shape().type, u8);
}

TEST_F(MissingData, TakesTheMarkersThatFilesHave) {
    const double lowest = std::numeric_limits<float>::lowest();
    expect_result("blur --box 3x1 --nodata -3.4028235e38", {3, 1, 1, {4, lowest, 8}}, f32, {3, 1, 1, {4, lowest, 8}},
                  1e-5);
    for (const double tag : {-3.40282e38, -3.4e38}) {
        expect_result(fmt::format("blur --box 3x1 --fill --nodata {}", tag), {3, 1, 1, {4, lowest, 8}}, f32,
                      {3, 1, 1, {4, 6, 8}}, 1e-5);
    }
    expect_result("blur --box 3x1 --fill --nodata -9999.9", {3, 1, 1, {4, -9999.9F, 8}}, f64, {3, 1, 1, {4, 6, 8}},
                  1e-9);
    expect_result("median --size 3x1 --nodata 4294967295 --fill", {3, 1, 1, {4294967294, 4294967295, 7}}, u32,
                  {3, 1, 1, {4294967294, 4294967294, 7}}, 0);
    EXPECT_EQ(plan_of("blur --sigma 2 --nodata -9999", {50, 50}), plan_of("blur --sigma 2", {50, 50}));
    expect_result("blur --box 2x1 --nodata 1 --border clamp", {2, 1, 2, {200, 50, 100, 150}}, u8,
                  {2, 1, 2, {200, 50, 125, 100}}, 0);
}

TEST_F(MissingData, IsRefusedByName) {
    EXPECT_THAT(refusal_of("blur --sigma 1 --fill"), HasSubstr("--fill needs --nodata"));
    EXPECT_THAT(refusal_of("blur --sigma 1 --nodata void"), HasSubstr("--nodata"));
}

}  // namespace
}  // namespace halation::testing

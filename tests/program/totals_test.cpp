// Totals of whole images, histograms and scans, against plain loops.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "program/sampling.h"
#include "support/stage_references.h"

namespace halation::testing {
namespace {

using enum SampleType;

/// The sum, mean, minimum and maximum, and the percentiles 0, 30, 50 and 100, of what is not NaN.
std::vector<double> totals_of(const Samples& image, int channel) {
    std::vector<double> known;
    for (std::size_t at = channel; at < image.values.size(); at += image.channels) {
        std::isnan(image.values[at]) ? void() : known.push_back(image.values[at]);
    }
    if (known.empty()) {
        return {0, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    }
    std::ranges::sort(known);
    const double sum = std::accumulate(known.begin(), known.end(), 0.0);
    return {sum,           sum / static_cast<double>(known.size()), known.front(),           known.back(),
            known.front(), known[known.size() * 30 / 100],          known[known.size() / 2], known.back()};
}

class Totals : public ::testing::TestWithParam<Way> {
protected:
    /// A marker stands for each NaN of `input`.
    static void expect_totals(const Samples& input, SampleType type, std::optional<double> marker = {}) {
        Samples given = input;
        std::ranges::replace_if(
            given.values, [](double value) { return std::isnan(value); }, marker.value_or(0));
        const Samples totals = GetParam().run(
            "out = stack(sum(in), mean(in), minimum(in), maximum(in), percentile(in, 0),"
            " percentile(in, 30), percentile(in, 50), percentile(in, 100))",
            given, type, {.last_channel = LastChannel::data, .nodata = marker}, f64);
        const Samples truth = tabulated(1, 1, 8 * input.channels, [&](int, int, int place) {
            return totals_of(input, place % input.channels).at(place / input.channels);
        });
        EXPECT_TRUE(is_near(totals, truth, f64, 1e-9))
            << fmt::format("{}x{}x{} of type {}", input.width, input.height, input.channels, static_cast<int>(type));
    }

    static void expect_chain(const std::string& chain, const Samples& input, SampleType type, double tolerance) {
        EXPECT_TRUE(is_near(GetParam().run(chain, input, type, {LastChannel::data}, f32),
                            reference(chain, image_of(input, type).view()), f32, tolerance))
            << fmt::format("{} on {}x{}x{}", chain, input.width, input.height, input.channels);
    }

    /// Sixteenths of both signs, whose sums are exact.
    Samples reals(int width, int height, int channels) {
        return tabulated(width, height, channels, [&](int, int, int) { return random_.integer(-9000, 9000) / 16.0; });
    }

    Random random_;
};

/// Fused too.
class NestedTotals : public Totals {};

TEST_P(Totals, OfEachChannelForAnyTypeAndSize) {
    for (const auto& [width, height, channels] : {std::tuple(1, 1, 3), {1, 70, 3}, {131, 1, 3}, {37, 101, 3}}) {
        for (const SampleType type : {u8, i32}) {
            expect_totals(random_levels(width, height, channels, random_), type);
        }
        for (const SampleType type : {f32, f64}) {
            expect_totals(reals(width, height, channels), type);
        }
    }
}

TEST_P(Totals, LeaveOutMissingSamples) {
    Samples input = random_levels(19, 40, 3, random_);
    for (std::size_t at = 0; at < input.values.size(); ++at) {
        input.values[at] = at % 3 == 2 || input.values[at] < 100 ? NAN : input.values[at];
    }
    expect_totals(input, u8, 7);
    expect_totals(input, i16, -9999);
    expect_totals(input, f32, NAN);
    expect_totals(input, f64, -1);
}

TEST_P(Totals, APercentileIsOneOfTheSamples) {
    const std::vector<double> sorted = {-HUGE_VAL, -1e30F, -1 - 0x1p-23, -1,    -0x1p-100,
                                        0,         1,      1 + 0x1p-23,  1e30F, HUGE_VAL};
    for (const SampleType type : {f32, f64}) {
        for (int rank = 0; rank < 10; ++rank) {
            EXPECT_THAT(GetParam()
                            .run(fmt::format("out = percentile(in, {})", 10 * rank + 5),
                                 {5, 2, 1, {sorted.rbegin(), sorted.rend()}}, type)
                            .values,
                        ::testing::ElementsAre(sorted[rank]));
        }
    }
    EXPECT_THAT(GetParam().run("out = percentile(in, 50)", {3, 1, 1, {1 + 0x1p-51, 1, 1 + 0x1p-52}}, f64).values,
                ::testing::ElementsAre(1 + 0x1p-52));
}

TEST_P(Totals, AreSummedInF64) {
    Samples input = tabulated(100, 100, 1, [](int, int, int) { return 1; });
    input.values.front() = 0x1p40;
    input.values.back() = -0x1p40;
    EXPECT_THAT(GetParam().run("out = sum(in)", input).values, ::testing::ElementsAre(9998));
}

TEST_P(Totals, StandForAnySizeAndLeaveOutClearPixels) {
    const auto values_of = [](const std::string& text, const Samples& input) {
        return GetParam().run(text, input, u8, {}).values;
    };
    using ::testing::ElementsAre;
    const Samples row{4, 1, 1, {1, 2, 4, 9}};
    EXPECT_THAT(values_of("m = mean(in)\nout = in - m + m(x + 5, y - 1) * 2", row), ElementsAre(5, 6, 8, 13));
    EXPECT_THAT(values_of("out = mean((in - mean(in))^2)", row), ElementsAre(9.5));
    EXPECT_THAT(values_of("out = image(2, 1, x + maximum(in))", row), ElementsAre(9, 10));
    EXPECT_THAT(values_of("out = sum(x) + sum(1) + sum(image(3, 5, 2))", row), ElementsAre(40));
    EXPECT_THAT(values_of("out = in(x + minimum(in), y)", row), ElementsAre(2, 4, 9, 4));
    EXPECT_THAT(values_of("out = mean(in)", {3, 1, 2, {10, 255, 99, 0, 20, 255}}), ElementsAre(15));
    EXPECT_THAT(values_of("out = in | histogram --bins 3", {3, 1, 2, {1, 255, 2, 0, 1, 9}}), ElementsAre(0, 2, 0));
}

TEST_P(Totals, AHistogramCountsEachChannel) {
    for (const auto& [width, height] : {std::pair(1, 1), {7, 300}, {1031, 3}}) {
        const Samples levels = random_levels(width, height, 3, random_);
        for (const char* flags : {"--bins 256", "--bins 1", "--bins 100", "--bins 5000", "--bins 8 --range 64,192"}) {
            expect_chain(std::string("histogram ") + flags, levels, u8, 0);
        }
        expect_chain("histogram --bins 256 | crop --area 75,0,114,1", levels, u8, 0);
        Samples floats = reals(width, height, 3);
        std::ranges::copy(std::array<double, 3>{NAN, HUGE_VAL, -HUGE_VAL}, floats.values.begin());
        expect_chain("histogram --bins 300", floats, f32, 0);
        expect_chain("histogram --bins 300 | crop --area 3,0,9,1", floats, f32, 0);
        expect_chain("histogram --bins 64 --range -256,256", floats, f64, 0);
    }
    EXPECT_THAT(GetParam().run("out = in | histogram --bins 3", {4, 1, 1, {0, 1, 2, 2}}, u8, {.nodata = 1}).values,
                ::testing::ElementsAre(1, 0, 2));
}

TEST_P(Totals, AScanRunsEitherWayAlongEitherAxis) {
    for (const auto& [width, height, channels] : {std::tuple(1, 1, 1), {131, 3, 3}, {5, 150, 2}, {40, 33, 5}}) {
        const Samples input = random_levels(width, height, channels, random_);
        for (const std::string chain : {"scan --along x", "scan --along y"}) {
            for (const std::string way : {"", " --reverse"}) {
                expect_chain(chain + way, input, u8, 0);
                expect_chain(chain + way + " --decay 0.9", input, f32, 2e-3);
                expect_chain(chain + way + " --decay -1", input, f64, 0);
            }
        }
    }
}

TEST_P(NestedTotals, AreAsThePlainLoops) {
    const std::string text = "out = stack(mean((in - mean(in))^2), maximum(in), percentile(in, 30))";
    for (const auto& [width, height] : {std::pair(1, 1), {37, 101}}) {
        const Samples input = random_levels(width, height, 1, random_);
        const std::vector<double> totals = totals_of(input, 0);
        const Samples squares =
            tabulated_like(input, [&](int x, int y, int) { return std::pow(input.at(x, y, 0) - totals[1], 2); });
        EXPECT_TRUE(is_near(GetParam().run(text, input, u8),
                            {1, 1, 3, {totals_of(squares, 0)[1], totals[3], totals[5]}}, f32, 0.01));
    }
}

INSTANTIATE_TEST_SUITE_P(All, NestedTotals, ::testing::ValuesIn(ways()), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(All, Totals, ::testing::ValuesIn(prebuilt_ways()), ::testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Totals);

}  // namespace
}  // namespace halation::testing

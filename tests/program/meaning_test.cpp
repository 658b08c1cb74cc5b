// How a program passes on alpha, missing samples, units and precision.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/names.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using enum SampleType;
using Values = std::vector<double>;

class ProgramMeaning : public ::testing::TestWithParam<Backend> {
protected:
    static void expect(const std::string& text, const Samples& input, SampleType type, const InputMeaning& meaning,
                       const Values& values) {
        const Image image = image_of(input, type);
        const Filter filter = Pipeline(text).plan(image.shape(), {.backend = GetParam()}, meaning);
        Image output(filter.output_shape());
        EXPECT_EQ(filter.run(image.view(), output.view()).backend, GetParam());
        EXPECT_THAT(samples_of(output.view()).values,
                    ::testing::Pointwise(::testing::NanSensitiveDoubleNear(1e-3), values))
            << text;
    }
};

TEST_P(ProgramMeaning, WhatIsComputedFromAMissingSampleIsMissing) {
    const std::vector<std::pair<std::string, Values>> cases = {
        {"in > 3", {NAN, 0, 1}},
        {"in == 5", {NAN, 0, 1}},
        {"in != 5", {NAN, 1, 0}},
        {"not in", {NAN, 0, 0}},
        {"(in > 3) == 0", {NAN, 1, 0}},
        {"min(in, 3) + max(in, 3)", {NAN, 5, 8}},
        {"clamp(3, in, 4)", {NAN, 3, 4}},
        {"in > 3 or 1", {NAN, 1, 1}},
        {"select(in > 3, 7, 8)", {NAN, 8, 7}},
        {"in^0 + 1^in", {NAN, 2, 2}},
        {"round(log(exp(in)))", {NAN, 2, 5}},
        {"maximum(i = 0..1, in(x + i, y))", {NAN, 5, 5}},
        {"in - in", {NAN, 0, 0}},
        {"(in | blur --box 3x1) * 2", {NAN, 7, 6}},
        {"in | blur --box 3x1 --nodata none", {4.0 / 3, 7.0 / 3, 3}},
        {"isnan(in) + 2 * (in == 0) + 4 * (in != 0)", {3, 4, 4}},
        {"select(in == 0, 7, in)", {7, 2, 5}},
        {"select(in == 0 or in > 3, 7, in)", {7, 2, 7}},
        {"not isnan(in) and in > 3", {0, 0, 1}},
        {"select(in == zero, 7, in) + (in(x + 1, y) == five)", {7, 3, 5}},
        {"in == five", {NAN, 0, 1}}};
    for (const auto& [text, values] : cases) {
        expect("param zero = 0\nparam five = 5\nout = " + text, {3, 1, 1, {0, 2, 5}}, u8, {.nodata = 0}, values);
    }
    const Samples heights{3, 1, 1, {-9999, 2, 5}};
    expect("out = select(in > 3, -9999, in)", heights, i16, {.nodata = -9999}, {NAN, 2, NAN});
    expect("twice = 2 * in\nout = select(twice == -9999, 1, twice)", heights, i16, {.nodata = -9999}, {1, 4, 10});
    expect("out = in > 3", {2, 1, 1, {NAN, 5}}, f32, {}, {0, 1});
}

TEST_P(ProgramMeaning, ArithmeticWorksOnColours) {
    const std::vector<std::pair<std::string, Values>> cases = {
        {"255 - in", {245, 235, 225, 200, 215, 205, 195, 100}},
        {"in(x, y, 0) + in(x, y, 1)", {30, 200, 90, 100}},
        {"in(x, y, 3) / 2", {100, 50}},
        {"in * in(x, y, 3) / 100", {20, 40, 60, 200, 40, 50, 60, 100}},
        {"in(x + 1, y, 0) - in(x, y, 0)", {30, 200, -30, 100}},
        {"in(x + 1, y, 2)", {60, 100, 30, 200}},
        {"other + in", {11, 21, 31, 9, 41, 51, 61, 9}},
        {"in > other", {1, 1, 1, 200, 1, 1, 1, 100}},
        {"other(x + 1, y) + in", {11, 21, 31, 200, 41, 51, 61, 100}},
        {"(in | blur --box 1) * 0 + other", {1, 1, 1, 200, 1, 1, 1, 100}},
        {"stack(in(x, y, 2), green)", {30, 20, 60, 50}},
        {"stack(in) / 10", {1, 2, 3, 20, 4, 5, 6, 10}},
        {"with_alpha(in / 10, green)", {1, 2, 3, 20, 4, 5, 6, 50}},
        {"with_alpha(255 - stack(in(x, y, 0), green), in(x, y, 3))", {245, 235, 200, 215, 205, 100}}};
    for (const auto& [text, values] : cases) {
        expect("other = with_alpha(1, 9)\ngreen = in(x, y, 1)\nout = " + text,
               {2, 1, 4, {10, 20, 30, 200, 40, 50, 60, 100}}, u8, {}, values);
    }
    expect("out = 255 - in", {1, 1, 2, {10, 20}}, u8, {LastChannel::data}, {245, 235});
    expect("out = with_alpha(100, 255) + in", {2, 1, 2, {10, 20, 77, 0}}, u8, {}, {110, 255, 100, 255});
    expect("border constant\nout = in + in(x + 1, y)", {2, 1, 2, {10, 255, 30, 255}}, u8, {}, {40, 255, 30, 255});
}

TEST_P(ProgramMeaning, LargeIntegersKeepTheirDigits) {
    expect("out = in + 2", {1, 1, 1, {16777217}}, i32, {}, {16777219});
    expect("out = in - 1 | crop --area 0,0,1,1", {1, 1, 1, {4294967295}}, u32, {}, {4294967294});
    expect("resize --scale 2 --filter nearest | crop --area 1,1,1,1", {1, 1, 1, {2147483645}}, i32, {}, {2147483645});
}

INSTANTIATE_TEST_SUITE_P(All, ProgramMeaning, ::testing::ValuesIn(tested_backends()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST(Units, StayOnlyWhileTheyDescribeTheSamples) {
    const std::vector<int> kept = {0, 1, 2}, lost = {-1, -1, -1};
    const std::vector<std::pair<std::string, std::vector<int>>> cases = {
        {"sharpen | resize --scale 2 | median --size 3", kept},
        {"convolve -k 0.333,0.333,0.333", kept},
        {"convolve -k 1,2,1", lost},
        {"convolve -k 1 --bias 3", lost},
        {"gradient --per-channel | blur --box 3", lost},
        {"out = (in(x - 1, y) + in(x + 1, y)) / 2 | blur --box 3", kept},
        {"detail = in - (in | blur --box 3)\nout = round(in + x * detail)", kept},
        {"out = clamp(select(isnan(in), 7, in), 0, 99)", kept},
        {"out = in * 0.02 - 273.15", lost},
        {"out = in + 2", lost},
        {"param k = 1\nout = k * in", lost},
        {"out = in > 9", lost},
        {"out = stack(in(x, y, 2), 2 * in(x, y, 1), in(x, y, 0), in(x, y, 0) - in(x, y, 1))", {2, -1, 0, -1}}};
    for (const auto& [text, bands] : cases) {
        EXPECT_EQ(Pipeline(text).plan({8, 8, 3}).output_meaning().bands, bands) << text;
    }
    EXPECT_EQ(Pipeline("blur --box 3").plan({8, 8, 3}, {.view = View::normalize}).output_meaning().bands, lost);
    for (const auto& [text, is_picture] :
         {std::pair("out = 255 - in", true), {"out = 255 * (in > 9)", false}, {"out = 2 * (in | gradient)", false}}) {
        EXPECT_EQ(Pipeline(text).plan({8, 8, 3}).output_meaning().is_picture, is_picture) << text;
    }
}

}  // namespace
}  // namespace halation::testing

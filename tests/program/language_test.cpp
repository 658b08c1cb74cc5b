// What each part of the language means, with values worked out by hand, and what its mistakes are told.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/names.h"
#include "program/random_program.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;

std::string repeated(const std::string& pattern, int count) {
    std::string text;
    for (int index = 0; index < count; ++index) {
        text += fmt::format(fmt::runtime(pattern), index);
    }
    return text;
}

std::string complaint_about(const std::string& text, const PipelineOptions& options = {}) {
    return error_of([&] { std::ignore = Pipeline(text, options).plan({8, 6, 3}); });
}

class Programs : public ::testing::TestWithParam<Backend> {
protected:
    static Samples run(const std::string& text, const Samples& input, SampleType type = u8,
                       const Options& options = {}) {
        return run_on(GetParam(), text, image_of(input, type).view(), options);
    }

    const Samples row_{4, 1, 1, {1, 2, 4, 8}};
};

TEST_P(Programs, RandomOnesAgreeWithTheReferenceWholeAndInBands) {
    for (int index = 0; index < 25; ++index) {
        expect_random_program_is_right(std::to_string(index), GetParam(), false);
    }
}

TEST_P(Programs, ExpressionsMeanTheSameForNumbersAndForSamples) {
    const std::vector<std::pair<std::string, double>> cases = {
        {"1 + {0} * 3 - 8 / {0} / 4", 6},
        {"-{0}^2", -4},
        {"{0}^3^{0}", 512},
        {"{0} ** -1", 0.5},
        {"(-{0})^({0} + 1)", -8},
        {"(-{0})^({0} / 4)", NAN},
        {"({0} - 2)^({0} - 2)", 1},
        {"(1 < {0} < 3) + 2 * (3 > {0} > 2) + 4 * ({0} == 2) + 8 * ({0} != 2)", 5},
        {"not {0} > 3 and {0} or 0", 1},
        {"round({0} / 4) + round(-{0} / 4) + floor(-{0} / 4)", 0},
        {"clamp(5, 0, {0}) + min(3, {0}, 4) + max(1, {0}) + abs(-{0})", 8},
        {"atan2({0} - 2, -{0}) + cos({0} * pi) + sin({0} * pi / 4)", std::numbers::pi + 2},
        {"hypot({0} * 1.5, 4) + sqrt({0} * 8) + log(exp({0}))", 11},
        {"isnan(sqrt(-{0})) + 2 * isnan({0})", 1},
        {"exp(-{0} * 1e9) + select({0} - 2, 5, 7)", 7},
        {"log({0} - 2)", -HUGE_VAL},
        {"sum(i = 1..3, j = -1..0, i * {0} + j) + minimum(i = -1..2, i * {0})", 19}};
    for (const auto& [pattern, value] : cases) {
        for (const char* two : {"2", "in"}) {
            const std::string text = "out = " + fmt::format(fmt::runtime(pattern), two);
            EXPECT_TRUE(is_near(run(text, {1, 1, 1, {2}}), {1, 1, 1, {value}}, f32, 1e-3)) << text;
        }
    }
}

TEST_P(Programs, ABorderHoldsFromItsLineOn) {
    const std::vector<std::pair<std::string, std::vector<double>>> cases = {
        {"reflect101", {4, 2, 1, 2}}, {"symmetric", {2, 1, 1, 2}},     {"clamp", {1, 1, 1, 2}},
        {"wrap", {4, 8, 1, 2}},       {"constant -7", {-7, -7, 1, 2}}, {"crop", {1, 2}}};
    for (const auto& [rule, values] : cases) {
        EXPECT_THAT(run("border " + rule + "\nout = in(x - 2, y)", row_).values, ElementsAreArray(values)) << rule;
    }
    EXPECT_THAT(run("a = in(x + 1, y)\nborder constant\nb = a(x - 1, y)", row_).values, ElementsAre(0, 2, 4, 8));
    EXPECT_THAT(run("border constant\nout = in | convolve -k 1,0,0", row_).values, ElementsAre(2, 4, 8, 4));
}

TEST_P(Programs, OnlyTheOutputIsRounded) {
    EXPECT_THAT(run("a = in / 8\nb = a * 300 + 0.25", row_, u8, {.type = u8}).values, ElementsAre(38, 75, 150, 255));
    EXPECT_THAT(run("out = in + 2^-40", row_, f64).values, ::testing::Contains(1 + 0x1p-40));
}

TEST_P(Programs, AlphaWeighsABlurOnlyWhereAnImageHasIt) {
    const Samples pair{2, 1, 2, {100, 255, 0, 0}};
    const std::string blur = " | blur --box 3x1 --border clamp";
    for (const char* with_alpha : {"in * 1", "with_alpha(in(x, y, 0), in(x, y, 1))"}) {
        EXPECT_TRUE(is_near(run("out = " + (with_alpha + blur), pair), {2, 1, 2, {100, 170, 100, 85}}, f32, 1e-3));
    }
    EXPECT_TRUE(is_near(run("out = stack(in)" + blur, pair), {2, 1, 2, {200.0 / 3, 170, 100.0 / 3, 85}}, f32, 1e-3));
}

TEST_P(Programs, ANanReachesOnlyThePixelsThatReadIt) {
    const Samples result = run("out = in(x - 1, y) + in(x + 1, y)", {5, 1, 1, {1, 2, NAN, 4, 5}}, f32);
    EXPECT_TRUE(is_same(result, {5, 1, 1, {4, NAN, 6, NAN, 8}}));
}

TEST_P(Programs, LongOnesRun) {
    const std::string images = repeated("a{0} = in + {0}\n", 200) + "out = 0" + repeated(" + a{}", 200);
    EXPECT_THAT(run(images, row_).values, ElementsAre(20100, 20300, 20700, 21500));
    EXPECT_THAT(run("border wrap\nout = maximum(i = 1..64, j = 1..64, in(x + i, y + j) + i)", row_).values,
                ElementsAre(71, 70, 69, 72));
}

INSTANTIATE_TEST_SUITE_P(All, Programs, ::testing::ValuesIn(tested_backends()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST(RandomPrograms, AllowSoLittleErrorThatAWrongSampleShows) {
    Random random;
    const Image in = random_image({20, 20, 3}, random), mask = random_image({20, 20}, random);
    int tight = 0;
    for (int index = 0; index < 100; ++index) {
        const RandomProgram program = draw_program(std::to_string(index), in.view(), mask.view());
        const int at = random.integer(0, 399);
        tight += program.allowed_errors.values[at] < 1e-3 + 0.01 * std::abs(program.truth.values[at]) ? 1 : 0;
    }
    EXPECT_GT(tight, 50);
}

TEST(ProgramText, MayBeSavedAsEditorsDo) {
    const Image input = image_of({2, 1, 1, {3, 5}}, u8);
    for (const char* text :
         {"a = in - 1\nb = a * 2", "\uFEFF# Title\r\n\r\na = in - 1 # less\r\n\tb(x, y) = a(x, y) * 2\r\n",
          "a\u00A0= in \u2212 1\rb = (a *\n  2)", "version 1\nkernel = in - 1\nfloat = kernel * 2\n"}) {
        EXPECT_THAT(run_on(Backend::cpu, text, input.view()).values, ElementsAre(4, 8)) << text;
    }
}

TEST(ProgramText, AnErrorShowsItsPlaceAndTheNearestName) {
    EXPECT_EQ(complaint_about("soft = in | blur --sigma 1\r\nout = in - sotf"),
              "line 2, column 12: 'sotf' is not defined before this; did you mean 'soft'?\n"
              "    out = in - sotf\n"
              "               ^");
}

TEST(ProgramText, MistakesAreNamed) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"a = in +", "column 9: expected a number"},
        {"a = (in\nb = a", "line 1, column 5: this bracket is never closed"},
        {"a = a + 1", "made from itself"},
        {"a = in\na = in", "defined twice"},
        {"width = in", "word of the language"},
        {"a = in(y, x)", "x plus a whole offset"},
        {"a = in(x, y + 0.5)", "y plus a whole offset"},
        {"a = in(x, y, 3)", "has no channel 3"},
        {"a = in + stack(x, y)", "has 3 channels"},
        {"a = in + (in | blur --box 3 --border crop)", "must have one size"},
        {"a = clamp(in, 1)", "takes 3 arguments"},
        {"a = in > 1 && in < 9", "write 'and'"},
        {"a = sum(i = 2..1, i)", "is empty"},
        {"a = with_alpha(in, in)", "alpha has 3 channels"},
        {"a = in\nb = a | blur --sigam 2", "line 2, column 9"},
        {"param size = 3\na = in | blur --box $sise", "did you mean 'size'"},
        {"border mirror\na = in", "reflect101 (cb|abcd) or symmetric"},
        {"param k = 1", "defines no image"},
        {"version 2\na = in", "version 1, not 2"},
        {"input mask\na = in * mask", "further images: mask"},
        {"a = in(x + 513, y)", "limit of 512"},
        {"a = " + std::string(65, '-') + "in", "limit of 64"},
        {"a = sum(i = 0..256, sum(j = 1..256, i + j))", "limit of 65536"},
        {repeated("a{} = in\n", 257), "limit of 256"},
        {"a = in" + std::string(1 << 20, ' '), "limit of 1 MiB"}};
    for (const auto& [text, complaint] : cases) {
        EXPECT_THAT(complaint_about(text), HasSubstr(complaint)) << text.substr(0, 80);
    }
    EXPECT_THAT(complaint_about("param gain = 1\na = in", {.params = {{"gian", 2}}}), HasSubstr("did you mean 'gain'"));
}

}  // namespace
}  // namespace halation::testing

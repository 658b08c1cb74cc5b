// What each part of the language means, with values worked out by hand, and what its mistakes are told.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/backends.h"
#include "core/names.h"
#include "program/random_program.h"
#include "program/sampling.h"

namespace halation::testing {

bool tests_fused_code() {
    return false;
}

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
    // OpenCL builds several kernels for each.
    for (int index = 0; index < (is_gpu(GetParam()) ? 12 : 25); ++index) {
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
        {"7 // {0} + 10 * (-7 // {0}) + 100 * (7 // -{0})", -437},
        {"7 % {0} + 10 * (-7 % {0}) + 100 * (7 % -{0})", -89},
        {"-{0} // 3 + 10 * (-{0} % 3) + 100 * ({0} % -3) + 1000 * (-{0} % 4)", 1909},
        {"({0} + 3.5) % 0.75 + ({0} + 3.5) // 0.75", 7.25},
        {"1 + {0} * 7 % 4 // 2", 2},
        {"{0} % 0", NAN},
        {"{0} // 0", HUGE_VAL},
        {"{0} % ({0} / 0) + {0} // ({0} / 0)", 2},
        {"({0} / 0) % 3", NAN},
        {"tan({0} * pi / 8) + tan(-{0})", 1 + std::tan(-2)},
        {"tanh({0} / 4) + tanh({0} * 1e30) - tanh(-{0} / 0)", std::tanh(0.5) + 2},
        {"1e9 * tanh({0} * 1e-9)", 2},
        {"ceil({0} / 4) + 10 * ceil(-{0} * 0.75) + 100 * ceil({0})", 191},
        {"sign({0}) + 10 * sign(-{0} * 1e-30) + 100 * sign({0} - 2)", -9},
        {"sign(sqrt(-{0}))", NAN},
        {"floor(log2({0} * 4)) + ceil(log2({0} * 512)) + log2({0} / 8)", 11},
        {"log2({0} - 2)", -HUGE_VAL},
        {"log2(-{0})", NAN},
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

TEST(ProgramText, AnErrorInAFunctionOrALoopShowsWhereItWasReached) {
    const std::string in_function = complaint_about("def f(a) = a + gian\nb = in\nout = 2 * f(b)");
    EXPECT_THAT(in_function, ::testing::StartsWith("line 1, column 16"));
    EXPECT_THAT(in_function, HasSubstr("line 3"));
    const std::string in_loop = complaint_about("a[0] = in\nfor i = 1..3\n  a[i] = a[2 * i - 2]\nend");
    EXPECT_THAT(in_loop, ::testing::StartsWith("line 3, column 10"));
    EXPECT_THAT(in_loop, HasSubstr("i = 2"));
    const std::string in_plan = complaint_about("def f(a, n) = a | blur --box $n\nfor i = 2..0\n  b = f(in, i)\nend");
    EXPECT_THAT(in_plan, ::testing::StartsWith("line 1, column 19"));
    EXPECT_THAT(in_plan, HasSubstr("line 3"));
    EXPECT_THAT(in_plan, HasSubstr("i = 0"));
}

TEST(ProgramText, ANameOfItsOwnWinsOverALaterWord) {
    const Image input = image_of({2, 1, 1, {3, 5}}, u8);
    for (const char* word : {"tan", "tanh", "ceil", "sign", "log2", "image", "mean", "percentile", "channels", "c",
                             "for", "end", "def", "output", "interpolate", "within"}) {
        for (const char* pattern :
             {"{0} = in + 1\nout = {0}(x, y) + {0}", "{0}(x, y) = 2 * in + 2", "param {0} = 2\nout = {0} * in + {0}",
              "out = sum({0} = 1..2, in + {0}) - 1", "{0} = in + 1\nout = {0}(0 + x, y, 0) * 2 | blur --box 1"}) {
            const std::string text = fmt::format(fmt::runtime(pattern), word);
            EXPECT_THAT(run_on(Backend::cpu, text, input.view()).values, ElementsAre(8, 12)) << text;
        }
    }
}

TEST(ProgramText, MistakesAreNamed) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"a = in +", "column 9: expected a number"},
        {"a = (in\nb = a", "line 1, column 5: this bracket is never closed"},
        {"a = a + 1", "made from itself"},
        {"a = in\na = in", "defined twice"},
        {"width = in", "word of the language"},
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
        {"version 3\na = in", "version 2, not 3"},
        {"input mask\na = in * mask", "further images: mask"},
        {"a = " + std::string(65, '-') + "in", "limit of 64"},
        {"a = sum(i = 0..1024, sum(j = 1..1024, i + j))", "limit of 1048576"},
        {repeated("a{} = in\n", 4097), "limit of 4096"},
        {repeated("param p{} = 1\n", 257), "limit of 256"},
        {repeated("a{0} = in\noutput a{0}\n", 17), "limit of 16 outputs"},
        {"for i = 0..100000\nend\na = in", "line 1, column 1: this is past the limit of 100000 turns"},
        {"for i = 1..1000\nfor j = 1..1000\na = in\nend\nend", "limit of 100000 turns"},
        {"a = in\nfor i = 1..99999\na = a + i\nend", "written out, this is past the limit of 4096"},
        {"a = in\nfor i = 1..9999\na = a | pad --by 1,0,0,0\nend", "keep their sizes"},
        {repeated("for i{} = 1..1\n", 65), "limit of 64 levels"},
        {"def g(a) = g(a)\nb = g(in)", "cannot use itself"},
        {"def f(a) = a + b\nb = in\nd = f(in)", "not defined before this function"},
        {"def f(a, b) = a\nd = f(in)", "line 2, column 5: f takes 2 arguments, not 1"},
        {"def f(a, a) = a", "cannot be an argument"},
        {"def f(a) = a\nb = f", "f is a function"},
        {"for i = 1..2\na = in", "line 1, column 1: this loop has no 'end'"},
        {"a = in\nend", "line 2, column 1: this 'end' has no 'for'"},
        {"for i = 1..2\nparam p = 1\nend", "put it outside the loop"},
        {"for i = 1..2\ni = in\nend", "defined twice"},
        {"for i = 1..2.5\nend", "whole number"},
        {"a[1] = in\nb = a[2]", "'a[2]' is not defined"},
        {"a[x] = in", "the same for all pixels"},
        {"a = c", "only within image"},
        {"a = image(0, 1, 1)", "column 11: an image's width must be a whole number from 1"},
        {"a = image(width(in) / 3, 1, 1)", "divide with //"},
        {"a = image(x, 1, 1)", "must be made of numbers"},
        {"a = image(1, 1, 1e9, 1)", "channels must be a whole number from 1"},
        {"a = image(2, 2, 2, in)", "has 2 channels"},
        {"a = in(stack(x, y), y)", "2 channels cannot read 3"},
        {"border crop\na = in(y, x)", "choose another border"},
        {"interpolate qubic\na = in", "did you mean 'cubic'"},
        {"a = percentile(in, 101)", "from 0 to 100"},
        {"a = mean(in, in)", "takes one image"},
        {"a = in | histogram", "needs --bins"},
        {"a = in | histogram --bins 65537", "limit of 65536"},
        {"a = in | histogram --bins 4 --range 1,1", "the lower first"},
        {"a = in | scan --along z", "--along x or --along y"},
        {"a = in\noutput b", "'b' is not defined"},
        {"a = in\noutput a\noutput a", "an output already"},
        {"a = in\noutput a u7", "is not one of"},
        {"param p = 3 within 0..2\na = in", "must be within 0..2, not 3"},
        {"a = in" + std::string(1 << 20, ' '), "limit of 1 MiB"}};
    for (const auto& [text, complaint] : cases) {
        EXPECT_THAT(complaint_about(text), HasSubstr(complaint)) << text.substr(0, 80);
    }
    EXPECT_THAT(complaint_about("param gain = 1\na = in", {.params = {{"gian", 2}}}), HasSubstr("did you mean 'gain'"));
}

}  // namespace
}  // namespace halation::testing

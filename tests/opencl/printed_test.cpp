// Formulas that are printed as OpenCL C at run time.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numeric>

#include "support/images.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::HasSubstr;

std::vector<OpenClProgram> programs_of(const std::string& text, const Shape& shape) {
    return Pipeline(text).opencl_programs(shape);
}

TEST(PrintedFormula, TakesItsConversionsIn) {
    const std::vector<OpenClProgram> programs = Pipeline("out = 2 * in + 1").opencl_programs({9, 9, 3}, {.type = u16});
    ASSERT_EQ(programs.size(), 1);
    EXPECT_THAT(programs.front().source, HasSubstr("uchar* restrict input"));
    EXPECT_THAT(programs.front().source, HasSubstr("convert_ushort_sat"));
}

TEST(PrintedFormula, ServesEveryValueOfAParam) {
    const auto name_for = [](const char* value) {
        return programs_of(fmt::format("param gain = {}\nout = gain * in", value), {9, 9, 1, f32}).front().name;
    };
    EXPECT_EQ(name_for("2"), name_for("0.3"));
}

TEST(PrintedFormula, ServesAllTermsOfALongSum) {
    const std::string text =
        "out = sum(i = -2..2, j = -2..2, ((in - in(x + i, y + j))^2 | blur --box 3) * in(x + i, y + j))";
    EXPECT_LT(programs_of(text, {30, 20, 1, f32}).size(), 16);
    Random random;
    const Image input = random_image({30, 20, 1, f32}, random);
    EXPECT_TRUE(
        is_near(run_on(Backend::opencl, text, input.view()), run_on(Backend::cpu, text, input.view()), f32, 1e-4));
}

TEST(PrintedFormula, ALongOneIsCutIntoAFewShortPrograms) {
    Random random;
    const std::string one = "sum(i = -9..9, j = -9..9, abs(in(x + i, y + j{0}) - i * j))";
    for (const std::string& text :
         {"out = " + fmt::format(fmt::runtime(one), ""), "out = stack(" + fmt::format(fmt::runtime(one), ", 2") + ", " +
                                                             fmt::format(fmt::runtime(one), ", 0") + ")"}) {
        const Image input = random_image({30, 20, 3}, random);
        const std::vector<OpenClProgram> programs = programs_of(text, input.shape());
        EXPECT_LT(programs.size(), 16);
        for (const OpenClProgram& program : programs) {
            EXPECT_LT(std::ranges::count(program.source, '\n'), 600);
        }
        EXPECT_TRUE(is_same(run_on(Backend::opencl, text, input.view()), run_on(Backend::cpu, text, input.view())));
    }
}

TEST(PrintedFormula, TakesInWindowsOfFewTapsWithTheirBorders) {
    Random random;
    const std::string text =
        "a = in * in | convolve -k '1,2;3,-4;5,6' --bias 2 --border {}\n"
        "b = in + 1 | blur --box 3 --border symmetric\nout = a * b - in";
    for (const int channels : {1, 3}) {
        const Image input = random_image({21, 13, channels, f32}, random);
        for (const char* border : {"clamp", "reflect101", "wrap", "constant"}) {
            const std::string program = fmt::format(fmt::runtime(text), border);
            // The border of a product is not the product of constant borders.
            EXPECT_EQ(programs_of(program, input.shape()).size() == 1, border != std::string_view("constant"));
            EXPECT_TRUE(is_near(run_on(Backend::opencl, program, input.view()),
                                run_on(Backend::cpu, program, input.view()), f32, 1e-4))
                << border;
        }
    }
    const Image levels = random_image({3, 40, 1, f32}, random);
    const std::string flat = "row = in(x, y) * 0 + 0.7\nout = row | blur --box 3";
    EXPECT_EQ(programs_of(flat, levels.shape()).size(), 1);
    EXPECT_THAT(run_on(Backend::opencl, flat, levels.view()).values, ::testing::Each(0.7F));
}

/// OpenCL allows errors that a floor would show.
TEST(PrintedFormula, HasTheCpusQuotientsAndRoots) {
    Image input({256, 256, 1, u16});
    std::iota(static_cast<std::uint16_t*>(input.data()), static_cast<std::uint16_t*>(input.data()) + 256 * 256, 0);
    for (const char* text : {"out = floor(in / 41)", "out = floor(sqrt(in * 49))", "out = in / (x + 1) + sqrt(in)"}) {
        EXPECT_TRUE(is_same(run_on(Backend::opencl, text, input.view()), run_on(Backend::cpu, text, input.view())))
            << text;
    }
}

}  // namespace
}  // namespace halation::testing

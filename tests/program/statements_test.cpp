// Functions, loops, indices and outputs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "program/sampling.h"
#include "support/stage_references.h"

namespace halation::testing {
namespace {

using enum SampleType;

class Statements : public ::testing::TestWithParam<Way> {
protected:
    /// Runs each program on the row 1, 2, 4, 8.
    static void expect_rows(const std::vector<std::pair<std::string, std::vector<double>>>& cases) {
        for (const auto& [text, values] : cases) {
            EXPECT_EQ(GetParam().run(text, {4, 1, 1, {1, 2, 4, 8}}, u8).values, values) << text;
        }
    }

    static bool stays_a_loop(const std::string& text) {
        return Pipeline(text).plan({4, 1}).describe().find("loop") != std::string::npos;
    }

    Random random_;
};

/// Fused too.
class LongStatements : public Statements {};

TEST_P(Statements, AFunctionSeesItsArgumentsAndWhatCameBefore) {
    expect_rows({{"def f(a, b) = a - 2 * b\nout = f(f(in, 1), x)", {-1, -2, -2, 0}},
                 {"def f() = in + x\nout = f() * f()", {1, 9, 36, 121}},
                 {"a = in * 10\ndef f(a) = a + 1\nout = f(in) + a", {12, 23, 45, 89}},
                 {"def next(f) = f(x + 1, y) - f\nout = next(in * in + x)", {4, 13, 49, -49}},
                 {"def next(f) = f + f(x + 1, y)\ndef twice(f) = next(next(f))\nout = twice(in)", {9, 18, 24, 24}},
                 {"border constant\ndef next(f) = f(x + 1, y)\nout = next(in + 1) + next(7)", {10, 12, 16, 0}},
                 {"def box(f, n) = f | dilate --size $n\nout = box(in + 1, 3) - box(in, 1)", {2, 3, 5, 1}},
                 {"def at(i) = in(i, y)\nout = sum(i = 0..1, at(x + i) * (i + 1))", {5, 10, 20, 16}},
                 {"def half(f) = image(width(f) // 2, height(f), f(2 * x + 1, y))\nout = half(half(in + x))", {11}},
                 {"def centred(f) = f - minimum(f)\nout = centred(2 * in)", {0, 2, 6, 14}},
                 {"def abs(a) = a + 1\nout = abs(-in)", {0, -1, -3, -7}},
                 {"for i = 1..2\nk = in * i\ndef f(a) = a + k\nk = k * 100\nend\nout = f(1)", {3, 5, 9, 17}}});
}

TEST_P(Statements, ALoopRunsUpOrDownWithBothEnds) {
    expect_rows(
        {{"a = in\nfor i = 1..3\na = a * 10 + i\nend", {1123, 2123, 4123, 8123}},
         {"a = in\nfor i = 3..1\na = a * 10 + i\nend", {1321, 2321, 4321, 8321}},
         {"a = in\nfor i = 5..5\na = a + i\nend", {6, 7, 9, 13}},
         {"a = 0\nfor i = 1..3\nfor j = 1..i\na = a + j * in\nend\nend", {10, 20, 40, 80}},
         {"a[-1] = in\nfor i = 0..2\na[i] = a[i - 1] * 2\nend\nout = sum(i = -1..2, a[i])", {15, 30, 60, 120}},
         {"param n = 2\na = in\nfor i = 1..n\na = a(x + i, y)\nend", {8, 4, 8, 4}},
         {"a = in\nfor i = 1..2\nn = 2 * i - 1\na = a | dilate --size $n\nend", {2, 4, 8, 8}},
         {"p[0] = in\nfor i = 1..2\np[i] = image(width(p[i - 1]) // 2, 1, p[i - 1](2 * x, y) + p[i - 1](2 * x + 1, "
          "y))\nend\nfor i = 1..0\np[i] = image(width(p[i]), 1, p[i] + p[i + 1](x // 2, y))\nend",
          {19, 20, 31, 35}}});
}

TEST_P(Statements, ALongLoopCarriesEveryName) {
    const std::vector<std::pair<std::string, std::vector<double>>> loops = {
        {"a = in\nfor i = 1..65\na = a + in\nend", {66, 132, 264, 528}},
        {"a = in\nfor i = 1..66\na = a + 1\nend\nout = a - in", {66, 66, 66, 66}},
        {"a = 0\nfor i = 1..100\na = a + in\nend", {100, 200, 400, 800}},
        {"a = in\nb = x\nfor i = 1..101\nt = a\na = b\nb = t\nend\nout = 10 * a + b", {1, 12, 24, 38}},
        {"a = in\nb = in\nfor i = 1..70\nb = a\na = a + 1\nend\nout = b", {70, 71, 73, 77}},
        {"a = in\nb = in\nfor i = 1..70\na = a + 1\nb = a\nend\nout = a + b", {142, 144, 148, 156}},
        // The last names of the queue stand still in the first turns.
        {"a = in\nb = a\nd = a\ne = a\ns = a\nfor i = 1..70\ns = s + e\ne = d\nd = b\nb = a\na = a + 1\nend\n"
         "out = 100 * s + e",
         {228268, 235369, 249571, 277975}},
        {"a = 0\nb = 0\nd = 0\nfor i = 1..70\nd = b\nb = a\na = a + in\nend\nout = d", {68, 136, 272, 544}},
        {"border wrap\na = in\nfor i = 1..99\na = a(x + 1, y)\nend", {8, 1, 2, 4}},
        {"a = in\nfor i = 1..99\na = a(3 - x, y) + 1\nend", {107, 103, 101, 100}},
        {"a = in\nfor i = 1..80\na = a + (maximum(a) - minimum(a))\nend", {561, 562, 564, 568}},
        {"s = sum(in)\nfor i = 1..80\ns = s + minimum(in)\nend\nout = in + s", {96, 97, 99, 103}},
        {"a = in\nfor i = 1..80\na = a + 1 | dilate --size 3\nend", {88, 88, 88, 88}},
        {"a = in\nfor i = 1..70\nfor j = 1..70\na = a + 1\nend\na = a - 69\nend", {71, 72, 74, 78}},
        {"a = in\nfor i = 1..3\nfor j = 1..70\na = a + i\nend\nend", {421, 422, 424, 428}},
        {"a = in\nfor i = 1..70\na = a + 1\nend\nfor i = 1..70\na = a + in\nend", {141, 212, 354, 638}},
        {"def f(v) = v + 1\na = in\nfor i = 1..70\nb = f(in)\na = a + b\nend\nout = a - b", {139, 209, 349, 629}}};
    expect_rows(loops);
    for (const auto& [text, values] : loops) {
        EXPECT_TRUE(stays_a_loop(text)) << text;
    }
}

TEST_P(Statements, ALongLoopThatCountsOrChangesShapesIsWrittenOut) {
    const std::vector<std::pair<std::string, std::vector<double>>> loops = {
        {"a = in\nfor i = 1..70\na = a + i\nend", {2486, 2487, 2489, 2493}},
        {"a = in\nb = a + 1\nn = 2\nd = x\ne = y\nfor i = 1..70\ne = d\nd = b\nb = n\nend\nout = in + e",
         {3, 4, 6, 10}},
        {"n = 0\nfor i = 1..70\nn = n + 1\nend\nout = in + n", {71, 72, 74, 78}},
        {"a = in\nfor i = 1..70\na = image(width(a) + 1, 1, a(x - 1, y))\nend\nout = image(4, 1, a(x + 70, y))",
         {1, 2, 4, 8}},
        {"a = in\nfor i = 1..70\na = a | pad --by 0,0,1,0 --border clamp\nend\nout = sum(a)", {575}}};
    expect_rows(loops);
    for (const auto& [text, values] : loops) {
        EXPECT_FALSE(stays_a_loop(text)) << text;
    }
}

TEST_P(Statements, ABorderThatALongLoopSetsHoldsInItsNextTurn) {
    expect_rows({{"a = in\nfor i = 1..70\na = a(x + 1, y)\nborder wrap\nend", {4, 8, 4, 2}}});
}

TEST_P(LongStatements, AWaveSpreadsForManyTurns) {
    const std::string text =
        "border wrap\nbefore = in\nnow = in\nfor i = 1..75\n"
        "next = (now(x - 1, y) + now(x + 1, y) + now(x, y - 1) + now(x, y + 1)) / 4 + (now - before) / 2\n"
        "before = now\nnow = next\nend\nout = now";
    ASSERT_TRUE(stays_a_loop(text));
    for (const auto& [width, height] : {std::pair(1, 1), {53, 70}}) {
        const Samples input = random_levels(width, height, 1, random_);
        Samples before = input, now = input;
        for (int turn = 0; turn < 75; ++turn) {
            Samples next = tabulated_like(now, [&](int x, int y, int) {
                const auto at = [&](int dx, int dy) {
                    return now.at((x + dx + now.width) % now.width, (y + dy + now.height) % now.height, 0);
                };
                return (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)) / 4 + (at(0, 0) - before.at(x, y, 0)) / 2;
            });
            before = std::exchange(now, std::move(next));
        }
        EXPECT_TRUE(is_near(GetParam().run(text, input, u8), now, f32, 0.01));
    }
}

TEST_P(LongStatements, OneCallMakesOutputsOfAnySizesAndTypes) {
    const Pipeline pipeline(
        "twice = 2 * in\nhalf = image((width + 1) // 2, height, twice(2 * x, y, 1))\ntop = maximum(twice)\n"
        "same = twice\noutput twice u8\noutput half i16\noutput top\noutput same\noutput in",
        {.jit = GetParam().jit});
    EXPECT_THAT(pipeline.outputs(), ::testing::ElementsAre("twice", "half", "top", "same", "in"));
    for (const auto& [width, height] : {std::pair(1, 1), {45, 150}}) {
        const Samples input = random_levels(width, height, 3, random_);
        const Samples twice = tabulated_like(input, [&](int x, int y, int c) { return 2 * input.at(x, y, c); });
        Samples top{1, 1, 3};
        for (std::size_t at = 0; at < twice.values.size(); ++at) {
            top.values[at % 3] = std::max(top.values[at % 3], twice.values[at]);
        }
        const std::vector<std::pair<Samples, SampleType>> truths = {
            {twice, u8},
            {tabulated((width + 1) / 2, height, 1, [&](int x, int y, int) { return twice.at(2 * x, y, 1); }), i16},
            {top, f32},
            {twice, f32},
            {input, f32}};
        std::vector<Image> outputs;
        std::vector<ImageView> views;
        views.reserve(truths.size());
        for (const auto& [truth, type] : truths) {
            views.push_back(outputs.emplace_back(Shape{truth.width, truth.height, truth.channels, type}).view());
        }
        // The first output replaces the input.
        outputs.front() = image_of(input, u8);
        views.front() = outputs.front().view();
        const Filter filter = pipeline.with_all_outputs().plan(views.front().shape, {.backend = GetParam().backend});
        EXPECT_EQ(filter.run_all(std::array<ConstImageView, 1>{views.front()}, views).backend, GetParam().backend);
        for (std::size_t index = 0; index < truths.size(); ++index) {
            EXPECT_TRUE(is_near(samples_of(views[index]), truths[index].first, truths[index].second, 0)) << index;
        }
        EXPECT_THAT(
            error_of([&] { filter.run_all(std::array<ConstImageView, 1>{views.front()}, std::span(views).first(2)); }),
            ::testing::HasSubstr("5"));
        EXPECT_EQ(Pipeline("a = in\nb = sum(in)\noutput a\noutput b u16")
                      .with_output("b")
                      .plan(views.front().shape)
                      .output_shape(),
                  (Shape{1, 1, 3, u16}));
    }
}

INSTANTIATE_TEST_SUITE_P(All, LongStatements, ::testing::ValuesIn(ways()), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(All, Statements, ::testing::ValuesIn(prebuilt_ways()), ::testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Statements);

}  // namespace
}  // namespace halation::testing

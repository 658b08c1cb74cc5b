// Medians, percentiles and morphology.
#include "stages/checks.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::HasSubstr;

struct RankCase {
    const char* name;
    Cells footprint;
    double percentile;
    /// How the pipeline's name starts, for u8, u16 and f32.
    const char* pipeline;
};

void PrintTo(const RankCase& each, std::ostream* out) {
    *out << each.name;
}

const Cells hook{3, 4, {1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1}};

/// A few cells in groups of rows that lie far apart, as a window across a stack of images has them.
Cells stacked(int side, int planes, int pitch) {
    const int height = (planes - 1) * pitch + side;
    return {side, height, tabulated(side, height, 1, [&](int, int y, int) { return y % pitch < side ? 1 : 0; }).values};
}

class Ranks : public ::testing::TestWithParam<RankCase> {
protected:
    void check(const Shape& shape, const Edge& edge) {
        const RankCase& each = GetParam();
        const Samples image = noise(shape, random_);
        const std::string chain = fmt::format("median --alpha separate --percentile {} --footprint {}{}",
                                              each.percentile, each.footprint.text(), edge.flags());
        expect_result(chain, image, shape.type, percentile_of(image, each.footprint, each.percentile, edge), 0);
        if (shape.type == u8 || shape.type == u16 || shape.type == f32) {
            EXPECT_THAT(plan_of(chain, {999, 999, shape.channels, shape.type}),
                        HasSubstr(fmt::format("[{}", each.pipeline)));
        }
    }

    Random random_;
};

TEST_P(Ranks, AreExactForEveryType) {
    for (const SampleType type : {u8, u16, i16, i32, u32, f32, f64}) {
        check({random_.integer(20, 40), random_.integer(5, 20), random_.integer(1, 3), type}, {});
    }
}

TEST_P(Ranks, TakeEveryBorder) {
    const Cells& footprint = GetParam().footprint;
    for (const Edge& edge : every_edge(7)) {
        const bool crops = edge.border == Border::crop;
        check({11 + (crops ? footprint.width : 0), 6 + (crops ? footprint.height : 0), 2, u16}, edge);
    }
    check({1, 1, 1, u8}, {});
}

INSTANTIATE_TEST_SUITE_P(
    Each, Ranks,
    ::testing::Values(
        RankCase{"median3", {3, 3}, 50, "median_3x3"}, RankCase{"median5", {5, 5}, 50, "median_5x5"},
        RankCase{"median7", {7, 7}, 50, "median_7x7"}, RankCase{"quartile", {5, 5}, 25, "rank_network"},
        RankCase{"even", {4, 2}, 50, "rank_network"}, RankCase{"row", {19, 1}, 50, "rank_network"},
        RankCase{"hook", hook, 50, "rank_network"}, RankCase{"disk", Cells::disk(4.5), 90, "rank_network"},
        RankCase{"stack", stacked(3, 3, 60), 50, "rank_network"}, RankCase{"large", {41, 26}, 50, "rank_histograms"},
        RankCase{"large_disk", Cells::disk(19), 10, "rank_histograms"},
        RankCase{"large_stack", stacked(19, 3, 110), 70, "rank_histograms"},
        RankCase{"least3", {3, 3}, 0, "extreme_3x3"}, RankCase{"greatest3", {3, 3}, 100, "extreme_3x3"},
        RankCase{"one", {1, 1}, 50, "extreme"}, RankCase{"least", {22, 6}, 0, "small_extreme"},
        RankCase{"greatest", {5, 21}, 100, "small_extreme"}, RankCase{"least_of_two_rows", {17, 2}, 0, "extreme"},
        RankCase{"least_hook", hook, 0, "chords"}, RankCase{"greatest_disk", Cells::disk(8), 100, "chords"}),
    ::testing::PrintToStringParamName());

TEST(RankTiles, JoinWithoutSeams) {
    Random random;
    const Samples image = noise({1400, 150, 1, u16}, random);
    for (const auto& [chain, footprint, percentile] : {std::tuple{"median --size 3", Cells{3, 3}, 50},
                                                       {"median --size 2x5", {2, 5}, 50},
                                                       {"erode --radius 2", Cells::disk(2), 0}}) {
        expect_result(chain, image, u16, percentile_of(image, footprint, percentile, {}), 0, {.threads = 3});
    }
    for (const SampleType type : {u8, u16}) {
        const Samples small = noise({150, 140, 1, type}, random);
        const Samples truth = percentile_of(small, {33, 33}, 50, {});
        EXPECT_TRUE(
            is_same(run_on(Backend::cpu, "median --size 33", image_of(small, type).view(), {.threads = 1}), truth));
    }
}

TEST(Morphology, TakesEveryLengthOfRun) {
    Random random;
    const Samples image = noise({700, 3, 2, f32}, random);
    const Samples upright = noise({3, 700, 2, f32}, random);
    for (const int length : {2, 5, 6, 20, 21, 80, 81, 320, 321, 1025}) {
        const Edge edge{Border::clamp};
        expect_result(fmt::format("erode --size {}x2 --border clamp --alpha separate", length), image, f32,
                      percentile_of(image, {length, 2}, 0, edge), 0);
        expect_result(fmt::format("dilate --size 1x{} --border clamp --alpha separate", length), upright, f32,
                      percentile_of(upright, Cells{1, length}.mirrored(), 100, edge), 0);
    }
}

TEST(Morphology, DilationMirrorsTheFootprint) {
    Random random;
    const Samples image = noise({37, 23, 1, u8}, random);
    for (const Cells& footprint : {hook, Cells{4, 6}}) {
        for (const Edge& edge : every_edge(200)) {
            const auto eroded = [&](const Samples& of) { return percentile_of(of, footprint, 0, edge); };
            const auto dilated = [&](const Samples& of) { return percentile_of(of, footprint.mirrored(), 100, edge); };
            const std::string flags = " --footprint " + footprint.text() + edge.flags();
            expect_result("dilate" + flags, image, u8, dilated(image), 0);
            expect_result("open" + flags, image, u8, dilated(eroded(image)), 0);
            expect_result("close" + flags, image, u8, eroded(dilated(image)), 0);
        }
    }
}

TEST(RankOrder, NanSortsLast) {
    Random random;
    Samples image = noise({45, 30, 1, f32}, random);
    for (double& value : image.values) {
        const std::array<double, 6> wild = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0};
        value = random.real() < 0.3 ? wild.at(random.integer(0, 5)) : value;
    }
    for (const Cells& footprint : {Cells{3, 3}, Cells{2, 4}, Cells::disk(2), Cells{33, 33}}) {
        for (const double percentile : {0, 50, 90, 100}) {
            expect_result(fmt::format("median --percentile {} --footprint {}", percentile, footprint.text()), image,
                          f32, percentile_of(image, footprint, percentile, {}), 0);
        }
    }
}

TEST(RankOrder, ABorderNeedNotFitTheType) {
    const Samples image{3, 1, 1, {10, 20, 30}};
    expect_result("dilate --size 3x1 --border-value 300.5", image, u8, {3, 1, 1, {300.5, 30, 300.5}}, 0, {.type = f32});
    expect_result("erode --size 3x1 --border-value -4", image, u8, {3, 1, 1, {0, 10, 0}}, 0);
}

TEST(RankFlags, PickTheCellAndTheSample) {
    const Samples image{4, 1, 1, {5, 1, 9, 3}};
    expect_result("median --size 3x1 --anchor 0,0 --rank 2 --border clamp", image, u8, {4, 1, 1, {9, 9, 9, 3}}, 0);
    const Samples pairs{2, 1, 2, {5, 200, 1, 100}};
    expect_result("erode --size 3", pairs, u8, {2, 1, 2, {1, 100, 1, 100}}, 0);
    expect_result("erode --size 3 --alpha keep", pairs, u8, {2, 1, 2, {1, 200, 1, 100}}, 0);
}

TEST(RankFlags, TheTypeIsKeptThroughAChain) {
    EXPECT_THAT(plan_of("median --size 3 | open --size 9", {99, 99, 3, u16}), ::testing::Not(HasSubstr("f32")));
    EXPECT_THAT(plan_of("median --size 3 | blur --sigma 2", {99, 99, 3, u8}), HasSubstr("13x13"));
}

TEST(RankFlags, AreRefusedByName) {
    EXPECT_THAT(refusal_of("median"), HasSubstr("needs a window"));
    EXPECT_THAT(refusal_of("median --size 256"), HasSubstr("limit of 255"));
    EXPECT_THAT(refusal_of("median --radius 1e30"), HasSubstr("limit of 255"));
    EXPECT_THAT(refusal_of("open --radius 513"), HasSubstr("limit of 1025"));
    EXPECT_THAT(refusal_of("erode --size 3 --radius 1"), HasSubstr("not both"));
    EXPECT_THAT(refusal_of("erode --footprint 0,0"), HasSubstr("empty"));
    EXPECT_THAT(refusal_of("erode --size 3 --anchor 3,0"), HasSubstr("outside"));
    EXPECT_THAT(refusal_of("median --size 3 --percentile 101"), HasSubstr("0 to 100"));
    EXPECT_THAT(refusal_of("median --size 3 --rank 9"), HasSubstr("0 to 8"));
    EXPECT_THAT(refusal_of("median --size 3 --alpha weighted"), HasSubstr("no weights"));
}

}  // namespace
}  // namespace halation::testing

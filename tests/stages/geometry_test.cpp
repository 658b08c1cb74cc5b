// resize, crop and pad.
#include "stages/checks.h"

namespace halation::testing {
namespace {

using enum SampleType;
using ::testing::HasSubstr;

std::string resize_to(int width, int height, const std::string& filter = "lanczos") {
    return fmt::format("resize --width {} --height {} --filter {}", width, height, filter);
}

TEST(Resize, HasEveryFilterAtAnyRatio) {
    Random random;
    const Samples image = noise({60, 44, 3, f32}, random);
    for (const std::string filter : {"lanczos", "cubic", "linear", "box", "nearest"}) {
        for (const auto& [width, height] : {std::pair{23, 17}, {131, 70}, {60, 11}, {90, 44}, {30, 88}, {1, 1}}) {
            expect_result(resize_to(width, height, filter), image, f32, resized(image, width, height, filter), 1e-3);
        }
    }
    expect_result(resize_to(5, 3), {1, 1, 1, {7}}, u8, tabulated(5, 3, 1, [](int, int, int) { return 7; }), 0);
}

TEST(Resize, TakesEveryType) {
    Random random;
    for (const SampleType type : {u8, u16, i16, i32, u32, f64}) {
        const Samples image = noise({83, 51, 5, type}, random);
        const Samples truth = resized(image, 37, 60, "lanczos");
        expect_result(resize_to(37, 60), image, type, truth, type == f64 ? 1e-11 : 1);
        expect_result(resize_to(37, 60), image, type, truth, 1e-5 * std::max(100.0, white_of(type)), {.type = f32});
        expect_result(resize_to(37, 60, "nearest"), image, type, resized(image, 37, 60, "nearest"), 0);
    }
}

TEST(Resize, JoinsTilesWithoutSeams) {
    Random random;
    const Samples image = noise({1500, 300, 1, u8}, random);
    const Cells box{3, 3, std::vector(9, 1.0 / 9)};
    expect_result(resize_to(1300, 170), image, u8, resized(image, 1300, 170, "lanczos"), 1, {.threads = 3});
    expect_result("blur --box 3 | " + resize_to(2200, 130, "cubic") + " | blur --box 3", image, u8,
                  correlated(resized(correlated(image, box, {}), 2200, 130, "cubic"), box, {}), 1, {.threads = 3});
}

TEST(Resize, KeepsALongSumFlat) {
    const Samples flat = tabulated(20000, 2, 1, [](int, int, int) { return 65533; });
    expect_result(resize_to(1, 1), flat, u16, {1, 1, 1, {65533}}, 0);
}

TEST(Resize, WorksOutItsSize) {
    for (const auto& [flags, width, height] : {std::tuple{"--width 15", 15, 5},
                                               {"--height 4", 12, 4},
                                               {"--width 5", 5, 2},
                                               {"--width 1", 1, 1},
                                               {"--scale 0.15", 5, 2},
                                               {"--scale 1/3", 10, 3},
                                               {"--scale 2.5", 75, 25},
                                               {"--scale 0.001", 1, 1},
                                               {"--fit 100x100", 30, 10},
                                               {"--fit 9", 9, 3},
                                               {"--fit 100x5", 15, 5}}) {
        const Filter filter = Pipeline(std::string("resize ") + flags).plan({30, 10});
        EXPECT_EQ(filter.output_shape(), (Shape{width, height})) << flags;
        EXPECT_EQ(filter.output_meaning().placement, (Placement{0, 0, 30.0 / width, 10.0 / height})) << flags;
    }
}

TEST(Resize, WeighsByAlphaAndInLinearLight) {
    const Samples image{2, 1, 2, {200, 255, 40, 0}};
    expect_result("resize --width 1 --filter box", image, u8, {1, 1, 2, {200, 127.5}}, 1);
    expect_result("resize --width 1 --filter box --alpha separate", image, u8, {1, 1, 2, {120, 127.5}}, 1);
    expect_result("resize --width 1 --filter box --linear", {2, 1, 1, {255, 0}}, u8, {1, 1, 1, {187.5}}, 1);
    expect_result("resize --width 1", {2, 1, 4, {9, 9, 9, 0, 7, 7, 7, 0}}, u8, {1, 1, 4, {0, 0, 0, 0}}, 0);
}

TEST(Resize, NanReachesOnlyItsWindows) {
    Samples image = tabulated(40, 40, 1, [](int x, int y, int) { return x + y; });
    image.at(20, 20, 0) = NAN;
    expect_result(resize_to(17, 23), image, f32, resized(image, 17, 23, "lanczos"), 1e-3);
}

TEST(Pad, HasEveryBorderAtAnyWidth) {
    Random random;
    for (const SampleType type : {u8, i32, f64}) {
        const Samples image = noise({7, 5, 3, type}, random);
        for (const Edge& edge : every_edge(9)) {
            if (edge.border != Border::crop) {
                expect_result("pad --by 2" + edge.flags(), image, type, area_of(image, -2, -2, 11, 9, edge), 0);
                expect_result("pad --by 40,0,1,170" + edge.flags(), image, type, area_of(image, -40, 0, 48, 175, edge),
                              0);
            }
        }
    }
    expect_result("pad --by 1,0,0,0 --border-value -0.5", {1, 1, 1, {3}}, u8, {2, 1, 1, {-0.5, 3}}, 0, {.type = f32});
}

TEST(Crop, SeesItsRealNeighboursAndNoMore) {
    Random random;
    const Samples image = noise({300, 90, 2, u16}, random);
    expect_result("crop --area 299,89,1,1", image, u16, area_of(image, 299, 89, 1, 1), 0);
    expect_result("median --size 5 | crop --area 100,40,150,20 | erode --size 3", image, u16,
                  percentile_of(area_of(percentile_of(image, {5, 5}, 50, {}), 100, 40, 150, 20), {3, 3}, 0, {}), 0);
    expect_result(resize_to(500, 60) + " --alpha separate | crop --area 320,41,170,9", image, u16,
                  area_of(resized(image, 500, 60, "lanczos"), 320, 41, 170, 9), 1);
    EXPECT_EQ(Pipeline("median --size 5 | crop --area 100,40,150,20").plan({300, 90}).input_rows({0, 20}),
              (Rows{38, 24}));
}

TEST(Placement, FollowsTheWholeChain) {
    const Filter filter =
        Pipeline("crop --area 10,20,80,40 | resize --scale 0.25 | pad --by 1,2,0,0 | erode --size 5x1 --border crop")
            .plan({100, 100});
    EXPECT_EQ(filter.output_meaning().placement, (Placement{14, 12, 4, 4}));
}

TEST(Geometry, IsRefusedByName) {
    EXPECT_THAT(refusal_of("resize"), HasSubstr("needs --width"));
    EXPECT_THAT(refusal_of("resize --width 0"), HasSubstr("--width must be 1 or more"));
    EXPECT_THAT(refusal_of("resize --scale -1"), HasSubstr("--scale must be above 0"));
    EXPECT_THAT(refusal_of("resize --scale 1e6"), HasSubstr("limit"));
    EXPECT_THAT(refusal_of("resize --scale 2 --fit 9"), HasSubstr("not both"));
    EXPECT_THAT(refusal_of("resize --scale 2 --filter lanzcos"), HasSubstr("did you mean 'lanczos'"));
    EXPECT_THAT(refusal_of("crop --area 1,2,3"), HasSubstr("X,Y,W,H"));
    EXPECT_THAT(refusal_of("crop --area 0,0,0,1"), HasSubstr("1 or more"));
    EXPECT_THAT(refusal_of("crop --area 5,0,16,1"), HasSubstr("passes the edge of an image of 20x10"));
    EXPECT_THAT(refusal_of("pad --by -1"), HasSubstr("0 or more"));
    EXPECT_THAT(refusal_of("pad --by 1000000"), HasSubstr("limit"));
    EXPECT_THAT(refusal_of("pad --by 1 --border crop"), HasSubstr("nothing to add"));
}

}  // namespace
}  // namespace halation::testing

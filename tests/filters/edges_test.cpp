// Canny's detector against a scalar reference.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numeric>

#include "core/names.h"
#include "support/images.h"
#include "support/stage_references.h"

namespace halation::testing {
namespace {

using enum SampleType;

class Canny : public ::testing::TestWithParam<Backend> {
protected:
    Random random_;
};

TEST_P(Canny, EdgesOfBytesAreExactlyTheReference) {
    for (const char* border : {"clamp", "reflect101", "wrap", "constant"}) {
        const Image input = random_image({random_.integer(200, 400), random_.integer(300, 500)}, random_);
        const Samples slopes = reference(fmt::format("gradient --component x,y --border {}", border), input.view());
        EXPECT_TRUE(
            is_same(run_on(GetParam(), fmt::format("edges --sigma 0 --low 150.5 --high 700.5 --border {}", border),
                           input.view(), {.threads = 3}),
                    canny(slopes, 150.5, 700.5)))
            << border;
    }
}

TEST_P(Canny, EdgesOfBlurredColoursDifferOnlyAtTies) {
    for (const SampleType type : {u8, u16, f32}) {
        Samples noise{150, 130, 3};
        std::ranges::generate(noise.values, [&] { return random_.real() * white_of(type); });
        const Image input = image_of(noise, type);
        const double unit = white_of(type) / 255;
        const Samples truth =
            canny(reference("blur --sigma 1.4 | gradient --component x,y", input.view()), 30 * unit, 70 * unit);
        const Samples edges =
            run_on(GetParam(), fmt::format("edges --low {} --high {}", 30 * unit, 70 * unit), input.view());
        EXPECT_GT(std::ranges::count(truth.values, 255), 1000);
        EXPECT_LE(std::inner_product(truth.values.begin(), truth.values.end(), edges.values.begin(), 0, std::plus{},
                                     std::not_equal_to{}),
                  10)
            << name_of(type);
    }
}

TEST_P(Canny, EdgesFollowAWeakSpiralThroughEveryTile) {
    // A faint band winds inwards, and only its outer end is bright.
    constexpr int side = 600;
    Samples picture{side, side};
    for (int x = 6, y = 6, turn = 0, length = side - 16; length > 12; length -= ++turn > 1 && turn % 2 == 1 ? 12 : 0) {
        for (int step = 0; step < length; ++step) {
            x += std::array{1, 0, -1, 0}.at(turn % 4);
            y += std::array{0, 1, 0, -1}.at(turn % 4);
            for (int cell = 0; cell < 25; ++cell) {
                picture.at(x + cell % 5, y + cell / 5, 0) = turn == 0 ? std::max(20, 100 - step) : 20;
            }
        }
    }
    const Image input = image_of(picture, u8);
    const Samples truth = canny(reference("gradient --component x,y", input.view()), 30, 200);
    ASSERT_GT(std::ranges::count(truth.values, 255), 40000);
    EXPECT_TRUE(
        is_same(run_on(GetParam(), "edges --sigma 0 --low 30 --high 200", input.view(), {.threads = 4}), truth));
}

INSTANTIATE_TEST_SUITE_P(Each, Canny, ::testing::ValuesIn(tested_backends()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

}  // namespace
}  // namespace halation::testing

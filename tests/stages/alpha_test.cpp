// Hidden colour, and the transfer curve of linear light.
#include "stages/checks.h"

namespace halation::testing {
namespace {

using enum SampleType;

/// A disk of `colour(x, y, channel)` with a soft rim and a hole, on clear pixels whose colour is `hidden`.
template <typename Colour>
Samples logo(int channels, double hidden, const Colour& colour) {
    return tabulated(28, 24, channels, [&](int x, int y, int channel) -> double {
        const double alpha =
            x == 12 && y == 11 ? 0 : std::clamp(std::round(100 * (8 - std::hypot(x - 13, y - 12))), 0.0, 255.0);
        return channel == channels - 1 ? alpha : alpha > 0 ? colour(x, y, channel) : hidden;
    });
}

Samples visible_part(const Samples& image) {
    return tabulated_like(image, [&](int x, int y, int channel) {
        return image.at(x, y, image.channels - 1) >= 0.5 ? image.at(x, y, channel) : 0;
    });
}

class HiddenColour : public ::testing::TestWithParam<const char*> {};

TEST_P(HiddenColour, ChangesNoVisiblePixelAndLeavesNoRim) {
    const std::string text = GetParam();
    const auto pattern = [](int x, int y, int channel) { return (x * 37 + y * 91 + channel * 50) % 256; };
    for (const auto& [channels, type] : {std::pair(4, u8), std::pair(2, f32)}) {
        const auto run = [&, type = type](Backend backend, const Samples& image) {
            return visible_part(run_on(backend, text, image_of(image, type).view(), {.type = type}));
        };
        for (const Backend backend : tested_backends()) {
            EXPECT_TRUE(is_same(run(backend, logo(channels, 255, pattern)), run(backend, logo(channels, 3, pattern))))
                << name_of(backend);
            const Samples flat = run(backend, logo(channels, 255, [](int, int, int) { return 128; }));
            const Samples expected = tabulated_like(flat, [&](int x, int y, int channel) {
                const double alpha = flat.at(x, y, flat.channels - 1);
                return channel == flat.channels - 1 ? alpha : alpha > 0 ? 128 : 0;
            });
            EXPECT_TRUE(is_near(flat, expected, type, 1)) << name_of(backend);
            EXPECT_GT(std::ranges::max(flat.values), 127);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(
    All, HiddenColour,
    ::testing::Values("convolve -k sharpen", "convolve -k -0.3,1.6,-0.3 --linear", "median --size 3",
                      "median --radius 2 --percentile 20", "median --size 4 --alpha keep", "erode --size 3",
                      "dilate --radius 2", "open --size 3", "close --size 5 --border constant",
                      "dilate --size 3 --nodata nan", "bilateral --sigma 1 --range 90",
                      "bilateral --sigma 1 --range 90 --nodata nan", "deconvolve -k gaussian:1 --iterations 3",
                      "sharpen --nodata nan", "resize --scale 1.5 | blur --sigma 1",
                      "resize --scale 1.5 --nodata nan | blur --sigma 1", "resize --scale 1.5 | dilate --size 3",
                      "blur --box 3 | convolve -k sharpen", "out = (in(x - 1, y) + in + in(x + 2, y + 1)) / 3",
                      "out = max(in(x + 1, y, 0), in(x + 3, y, 0))",
                      "border constant 7\nout = sum(i = -2..2, j = -2..2, in(x + i, y + j)) / 25",
                      "out = in + (in - (in | open --size 5))"));

TEST(RanksWithAlpha, AreOfTheVisibleColoursAndOfAllAlphas) {
    Random random;
    const Samples image = logo(4, 200, [&](int, int, int) { return random.integer(0, 255); });
    const Samples shown = tabulated_like(image, [&](int x, int y, int channel) {
        return channel < 3 && image.at(x, y, 3) == 0 ? NAN : image.at(x, y, channel);
    });
    for (const double percentile : {0, 30, 50, 100}) {
        const Samples truth = visible_part(percentile_of(shown, {5, 3}, percentile, {}, true));
        for (const Backend backend : tested_backends()) {
            const std::string stage = fmt::format("median --size 5x3 --percentile {}", percentile);
            EXPECT_TRUE(is_same(visible_part(run_on(backend, stage, image_of(image, u8).view())), truth)) << stage;
        }
    }
}

TEST(Normalizing, StretchesOnlyWhatIsVisible) {
    const Image image = image_of({3, 1, 2, {10, 255, 20, 255, 250, 0}}, u8);
    EXPECT_THAT(
        visible_part(run_on(Backend::cpu, "blur --box 1 --alpha keep", image.view(), {.view = View::normalize})).values,
        ::testing::ElementsAre(0, 255, 255, 255, 0, 0));
}

TEST(LinearLight, FollowsTheInputsCurve) {
    const Image image = image_of({4, 1, 1, {0, 255, 10, 14}}, u8);
    const TransferCurve rec709{1 / 0.45, 0.099, 0.081, 1 / 4.5};
    const std::vector<std::pair<TransferCurve, std::vector<double>>> cases = {
        {{}, {187.516, 12.108}}, {{1, 0, 0}, {127.5, 12}}, {{2, 0, 0}, {180.312, 12.166}}, {rec709, {179.906, 12}}};
    for (const auto& [curve, means] : cases) {
        for (const Backend backend : tested_backends()) {
            const Filter filter = Pipeline("resize --width 2 --filter box --linear")
                                      .plan(image.shape(), {.backend = backend, .type = f32}, {.curve = curve});
            Image output(filter.output_shape());
            EXPECT_EQ(filter.run(image.view(), output.view()).backend, backend);
            EXPECT_TRUE(is_near(samples_of(output.view()), {2, 1, 1, means}, f32, 0.03)) << curve.gamma;
        }
    }
    EXPECT_THAT(error_of([&] { std::ignore = Pipeline("sharpen").plan(image.shape(), {}, {.curve = {0}}); }),
                ::testing::HasSubstr("gamma"));
}

}  // namespace
}  // namespace halation::testing

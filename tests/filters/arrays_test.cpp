#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "core/views.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Pages of u16 with their axes in a random order, some flipped, and with gaps that may leave samples unaligned.
class ScatteredPages {
public:
    ScatteredPages(const Shape& shape, int outer_pages, int inner_pages, Random& random) {
        std::string order = "01234";
        for (int axis = random.integer(0, 1) * 4; axis > 0; --axis) {
            std::swap(order[axis], order[random.integer(0, axis)]);
        }
        view = {
            nullptr, SampleType::u16, "nnyxc", {outer_pages, inner_pages, shape.height, shape.width, shape.channels}};
        view.strides.resize(5);
        std::ptrdiff_t bytes = 2, first = 0;
        for (int place = 4; place >= 0; --place) {
            const int axis = order[place] - '0';
            bytes += std::max(0, random.integer(-6, 2));
            const bool is_flipped = random.integer(0, 4) == 0;
            view.strides[axis] = is_flipped ? -bytes : bytes;
            first += is_flipped ? bytes * (view.lengths[axis] - 1) : 0;
            bytes *= view.lengths[axis];
        }
        memory_.resize(bytes);
        std::ranges::generate(memory_, [&] { return static_cast<std::byte>(random.integer(0, 255)); });
        view.data = memory_.data() + first;
    }

    [[nodiscard]] Image page(int outer, int inner) const {
        Image image(view.page_shape());
        auto* to = static_cast<std::uint16_t*>(image.data());
        for (int y = 0; y < view.lengths[2]; ++y) {
            for (int x = 0; x < view.lengths[3]; ++x) {
                for (int channel = 0; channel < view.lengths[4]; ++channel) {
                    const std::array at = {outer, inner, y, x, channel};
                    const auto offset =
                        std::inner_product(at.begin(), at.end(), view.strides.begin(), std::ptrdiff_t{});
                    std::memcpy(to++, static_cast<std::byte*>(view.data) + offset, sizeof *to);
                }
            }
        }
        return image;
    }

    ArrayView view;

private:
    std::vector<std::byte> memory_;
};

TEST(Arrays, AnyStridesGiveTheResultOfEachPackedPage) {
    Random random;
    for (const Backend backend : tested_backends()) {
        for (int round = 0; round < 40; ++round) {
            // The last round has enough pages to share among threads.
            const int outer_pages = round == 39 ? 2000 : random.integer(1, 3), inner_pages = random.integer(1, 2);
            const Shape shape{random.integer(round == 39 ? 9 : 1, 12), 9, random.integer(1, 3), SampleType::u16};
            const ScatteredPages input(shape, outer_pages, inner_pages, random);
            const Filter filter =
                Pipeline("convolve -k emboss | pad --by 1,0,2,1").plan(shape, {.backend = backend, .threads = 3});
            const ScatteredPages output(filter.output_shape(), outer_pages, inner_pages, random);
            EXPECT_EQ(filter.run_array(input.view, output.view).backend, backend);
            Image expected(filter.output_shape());
            for (int page = 0; page < outer_pages * inner_pages; page += 1 + page / 8) {
                filter.run(input.page(page / inner_pages, page % inner_pages).view(), expected.view());
                ASSERT_TRUE(is_same(samples_of(output.page(page / inner_pages, page % inner_pages).view()),
                                    samples_of(expected.view())));
            }
        }
    }
}

TEST(Arrays, OnePageServesForAllAndPagesMayOverlap) {
    std::array<float, 8> samples = {1, 2, 3, 4, 5, 6, 7, 8};
    const float dark = 1;
    const ConstArrayView first_three{samples.data(), SampleType::f32, "nyx", {3, 1, 2}};
    const ConstArrayView broadcast{&dark, SampleType::f32, "yx", {1, 2}, {0, 0}};
    const std::array further = {FurtherImage{broadcast.page_shape()}};
    const Filter filter =
        Pipeline("input dark\nout = 10 * (in - dark)").plan(first_three.page_shape(), {}, {}, further);
    filter.run_with(std::array{first_three, broadcast}, ArrayView{&samples[2], SampleType::f32, "nyx", {3, 1, 2}});
    EXPECT_THAT(samples, ElementsAre(1, 2, 0, 10, 20, 30, 40, 50));
}

TEST(Arrays, RefusesWhatDoesNotFit) {
    std::array<std::uint8_t, 24> samples = {};
    const ArrayView good{samples.data(), SampleType::u8, "nyx", {2, 3, 4}};
    const Filter filter = Pipeline("blur --box 3").plan(good.page_shape());
    const auto error_with = [&](const std::string& axes, const std::vector<int>& lengths,
                                const std::vector<std::ptrdiff_t>& strides = {}) {
        return error_of([&] { filter.run_array(good, {samples.data(), SampleType::u8, axes, lengths, strides}); });
    };
    EXPECT_THAT(error_with("tyx", {2, 3, 4}), HasSubstr("axes are y and x"));
    EXPECT_THAT(error_with("nyx", {3, 4}), HasSubstr("a length for each"));
    EXPECT_THAT(error_with("nyx", {2, 3, 4}, {1}), HasSubstr("a stride for each"));
    EXPECT_THAT(error_with("nyx", {0, 3, 4}), HasSubstr("1 or more"));
    EXPECT_THAT(error_with("nxy", {2, 3, 4}), HasSubstr("must be 4x3"));
    EXPECT_THAT(error_with("yx", {3, 4}), HasSubstr("has 2 pages"));
    EXPECT_THAT(error_with("nyx", {2, 3, 4}, {0, 4, 1}), HasSubstr("stride of 0"));
    EXPECT_THAT(error_with("nnyx", {1 << 20, 1 << 20, 3, 4}), HasSubstr("2^30 pages"));
    EXPECT_THAT(error_of([&] { filter.run_array({nullptr, SampleType::u8, "yx", {3, 4}}, good); }), HasSubstr("null"));
}

}  // namespace
}  // namespace halation::testing

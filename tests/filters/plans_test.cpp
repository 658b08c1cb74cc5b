// Every plan against the reference, on every backend, with seeded random sizes, strides, kernels and borders.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/names.h"
#include "core/views.h"
#include "support/cases.h"

namespace halation::testing {
namespace {

using enum SampleType;

class Plans : public ::testing::TestWithParam<Case> {
protected:
    /// With one image that is a pixel or two wide or tall, and one that is wider than a tile.
    Shape shape_for(Border border) {
        const Case& each = GetParam();
        const int channels = each.channels.empty()
                                 ? random_.integer(1, 4)
                                 : each.channels[random_.integer(0, static_cast<int>(each.channels.size()) - 1)];
        if (channels > 4) {
            return {random_.integer(10, 50), random_.integer(10, 30), channels, each.input};
        }
        if (border == Border::crop) {
            return {random_.integer(245, 290), random_.integer(245, 290), channels, each.input};
        }
        const int kind = (static_cast<int>(border) + first_kind_) % 5;
        return {kind == 0   ? random_.integer(1, 3)
                : kind == 1 ? random_.integer(1100, 1300)
                            : random_.integer(4, 150),
                kind == 1 ? random_.integer(1, 3) : random_.integer(1, 110), channels, each.input};
    }

    Random random_;
    int first_kind_ = random_.integer(0, 4);
};

TEST_P(Plans, KeepTheirPromise) {
    const Case& each = GetParam();
    for (const Border border :
         {Border::clamp, Border::reflect101, Border::symmetric, Border::wrap, Border::constant, Border::crop}) {
        std::string chain = fmt::format("{} --border {}", each.chain(random_), name_of(border));
        chain += each.channels.empty() ? " --alpha separate" : "";
        chain += border == Border::constant
                     ? fmt::format(" --border-value {}", random_.integer(0, is_float(each.input) ? 1 : 255))
                     : "";
        const GuardedImage input(shape_for(border), random_);
        fill(input.view(), random_);
        SCOPED_TRACE(describe(input.view().shape) + ": " +
                     chain.substr(chain.size() - std::min<std::size_t>(chain.size(), 160)));

        const Options options{.threads = random_.integer(1, 3), .view = View::raw, .type = each.output};
        if (border == Border::clamp) {
            const Options on_device{.backend = Backend::opencl, .view = View::raw, .type = each.output};
            EXPECT_THAT(Filter(parse_chain(chain), input.view().shape, on_device).describe(),
                        ::testing::HasSubstr("[" + each.pipeline));
        }
        const Samples truth = reference(parse_chain(chain), input.view());
        const double tolerance = each.promise == Promise::exact ? 0
                                 : is_float(each.output)
                                     ? (each.output == f64 ? 1e-13 : 1e-5) * each.gain * white_of(each.input)
                                     : 1;
        std::optional<Samples> first;
        for (const Backend backend : tested_backends()) {
            const Samples result = run_on(backend, chain, input.view(), options);
            EXPECT_TRUE(is_near(result, truth, each.output, tolerance)) << name_of(backend);
            EXPECT_TRUE(each.promise == Promise::close || is_same(result, first.value_or(result))) << name_of(backend);
            first = result;
        }
    }
}

TEST_P(Plans, GiveTheSameResultInAnyBands) {
    const Case& each = GetParam();
    const std::string chain = each.chain(random_) + (each.channels.empty() ? " --alpha separate" : "");
    const Image input = random_image(
        {random_.integer(60, 90), 150, each.channels.empty() ? 3 : each.channels.back(), each.input}, random_);
    for (const Backend backend : tested_backends()) {
        const Filter filter(parse_chain(chain), input.shape(), {.backend = backend, .type = each.output});
        Image whole(filter.output_shape());
        Image banded(filter.output_shape());
        filter.run(input.view(), whole.view());
        for (Rows band; band.end() < whole.shape().height;) {
            // Heights of 4n + 1 start the bands at every row of a block of four.
            band = {band.end(), std::min(4 * random_.integer(0, 9) + 1, whole.shape().height - band.end())};
            const Rows needed = filter.input_rows(band);
            const GuardedImage rows(rows_of(input.view(), needed).shape, random_);
            copy_rows(rows_of(input.view(), needed), rows.view());
            ASSERT_EQ(filter.run_band(rows.view(), needed.first, rows_of(banded.view(), band), band.first).backend,
                      backend);
        }
        EXPECT_TRUE(is_same(samples_of(banded.view()), samples_of(whole.view()))) << name_of(backend);
    }
}

INSTANTIATE_TEST_SUITE_P(Each, Plans, ::testing::ValuesIn(cases()), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace halation::testing

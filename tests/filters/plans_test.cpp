// Every plan against the reference, on every backend, with seeded random sizes, strides, kernels and borders.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "core/names.h"
#include "core/views.h"
#include "stages/stage_syntax.h"
#include "support/cases.h"

namespace halation::testing {
namespace {

class Plans : public ::testing::TestWithParam<Case> {
protected:
    /// With one image that is a pixel or two wide or tall, and one that is wider than a tile.
    Shape shape_for(Border border, const std::string& chain) {
        const Case& each = GetParam();
        const int channels = each.some_channels(random_);
        if (channels > 4) {
            return {random_.integer(10, 50), random_.integer(10, 30), channels, each.input};
        }
        if (border == Border::crop) {
            constexpr int side = 600;
            const Shape left = Pipeline(chain).plan({side, side, channels, each.input}).output_shape();
            return {std::max(0, side - left.width) + random_.integer(1, 150),
                    std::max(0, side - left.height) + random_.integer(1, 110), channels, each.input};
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
        const std::string chain = each.chain_with(border, random_);
        const GuardedImage input(shape_for(border, chain), random_);
        fill(input.view(), random_);
        SCOPED_TRACE(describe(input.view().shape) + ": " +
                     chain.substr(chain.size() - std::min<std::size_t>(chain.size(), 160)));

        const Options options{.threads = random_.integer(1, 3), .view = each.view, .type = each.output};
        if (border == Border::clamp) {
            const Options on_device{.backend = Backend::opencl, .view = each.view, .type = each.output};
            // A window is shortened to what an image can show it.
            const Shape roomy{300, 300, input.view().shape.channels, each.input};
            EXPECT_THAT(Pipeline(chain).plan(roomy, on_device).describe(), ::testing::HasSubstr("[" + each.pipeline));
        }
        const Samples portable = run_on(Backend::cpu, chain, input.view(), options);
        const Samples truth = each.promise == Promise::alike ? portable : reference(chain, input.view());
        for (const Backend backend : tested_backends()) {
            const Samples result = backend == Backend::cpu ? portable : run_on(backend, chain, input.view(), options);
            EXPECT_TRUE(is_near(result, truth, each.output, each.tolerance())) << name_of(backend);
            EXPECT_TRUE(each.promise != Promise::same_bytes || is_same(result, portable)) << name_of(backend);
        }
    }
}

TEST_P(Plans, GiveTheSameResultInAnyBands) {
    const Case& each = GetParam();
    const std::string chain = each.chain_with(Border::reflect101, random_);
    const Image input = random_image({random_.integer(60, 90), 150, each.some_channels(random_), each.input}, random_);
    for (const Backend backend : tested_backends()) {
        const Filter filter =
            Pipeline(chain).plan(input.shape(), {.backend = backend, .view = each.view, .type = each.output});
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

TEST(ProgramCases, AreAlikeOnEveryBackend) {
    Random random;
    for (const ProgramCase& each : program_cases()) {
        const GuardedImage input({47, 19, each.channels, each.input}, random);
        fill(input.view(), random);
        const Samples portable = run_on(Backend::cpu, each.text, input.view(), {.type = each.output});
        for (const Backend backend : tested_backends()) {
            EXPECT_TRUE(is_near(run_on(backend, each.text, input.view(), {.type = each.output}), portable, each.output,
                                1e-5 * white_of(each.input)))
                << name_of(backend) << ": " << each.text;
        }
    }
}

TEST(Cases, NameAPipelineAndHoldEveryFilterAgainstItsFormula) {
    Random random;
    std::set<std::string> checked;
    for (const Case& each : cases()) {
        EXPECT_FALSE(each.pipeline.empty()) << each.name;
        if (each.promise != Promise::alike) {
            checked.insert(split_chain(each.chain(random)).back().name);
        }
    }
    for (const FilterKind& kind : filter_kinds()) {
        EXPECT_TRUE(checked.contains(kind.syntax.name)) << "add a case that ends in " << kind.syntax.name;
    }
}

}  // namespace
}  // namespace halation::testing

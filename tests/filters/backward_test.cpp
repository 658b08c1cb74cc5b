// Params that come as images, and backward passes, on every backend. The tests of halation.torch check the derivatives
// of formulas.
#include "support/backward.h"

#include <gmock/gmock.h>

#include <numeric>

namespace halation::testing {
namespace {

double inner_product_of(const Samples& a, const Samples& b) {
    return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

TEST(GivenSigma, IsThatConstantSigma) {
    Random random;
    for (const BackwardCase& each : backward_cases()) {
        const Image input = random_image({150, 37, 3, each.type}, random);
        for (const Backend backend : tested_backends()) {
            for (const char* sigma : {"0", "0.75", "1.5"}) {
                const Samples expected =
                    run_on(Backend::cpu, std::string("blur --border clamp --sigma ") + sigma, input.view());
                EXPECT_TRUE(is_near(each.run(input, std::stod(sigma), {.backend = backend}), expected, each.type,
                                    (each.type == SampleType::f64 ? 1e-13 : 1e-5) * std::ranges::max(expected.values)));
            }
            EXPECT_THAT(each.run(input, 13, {.backend = backend}).values, ::testing::Each(::testing::IsNan()));
        }
    }
}

/// For a linear filter A and any x and g, the product of A x and g is that of x and the gradient.
TEST(Backward, IsTheTranspose) {
    Random random;
    for (const char* filter : {"in | blur --sigma $s", "in | derivative --sigma $s --order 1,2 --border symmetric",
                               "in | resize --width 170 --height 9", "in | pad --by 200,3,0,1 --border wrap",
                               "in(x + 2, y - 1) * s - in | crop --area 3,2,100,9"}) {
        const BackwardCase each{std::string("param s = 1 within 0.5..2\nout = ") + filter, SampleType::f64};
        const Image input = random_image({141, 23, 2, each.type}, random);
        const Samples made = each.run(input, 1.5, {.backend = Backend::cpu});
        const Image gradient = random_image({made.width, made.height, made.channels, each.type}, random);
        const double expected = inner_product_of(made, samples_of(gradient.view()));
        for (const Backend backend : tested_backends()) {
            EXPECT_NEAR(
                inner_product_of(samples_of(input.view()), each.run(input, 1.5, gradient, {.backend = backend})),
                expected, 1e-9 * std::abs(expected))
                << filter;
        }
    }
}

}  // namespace
}  // namespace halation::testing

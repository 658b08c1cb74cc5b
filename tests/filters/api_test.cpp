#include <gmock/gmock.h>
#include <malloc.h>

#include <thread>

#include "core/views.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;

TEST(Api, InputMayBeOutput) {
    Random random;
    for (const Backend backend : tested_backends()) {
        Image image = random_image({300, 200, 3}, random);
        const Samples expected = run_on(backend, "blur --sigma 3", image.view());
        apply_chain(parse_chain("blur --sigma 3"), image.view(), image.view(), {.backend = backend});
        EXPECT_TRUE(is_same(samples_of(image.view()), expected));
    }
}

TEST(Api, RowsLongerThanATileOrAGrid) {
    Random random;
    const Image input = random_image({70001, 3, 3}, random);
    for (const char* chain : {"convolve -k emboss", "blur --sigma 2", "blur --box 9", "gradient --component x"}) {
        const Samples truth = reference(chain, input.view());
        for (const Backend backend : tested_backends()) {
            const Samples result = run_on(backend, chain, input.view(), {.view = View::raw, .type = SampleType::u8});
            EXPECT_TRUE(is_near(result, truth, SampleType::u8, 1)) << chain;
        }
    }
    for (const Backend backend : tested_backends()) {
        EXPECT_EQ(run_on(backend, "ramp", input.view()).values.back(), 70002);
    }
}

TEST(Api, ThreadCountChangesNothing) {
    Random random;
    const Image input = random_image({900, 700, 3}, random);
    for (const char* chain : {"blur --sigma 2", "blur --sigma 12", "blur --box 40", "convolve -k disk:14", "edges",
                              "blur --sigma 1 | gradient"}) {
        const Image one = apply_chain(parse_chain(chain), input.view(), {.threads = 1});
        Image many(one.shape());
        EXPECT_GT(apply_chain(parse_chain(chain), input.view(), many.view(), {.threads = 7}).threads, 1);
        EXPECT_TRUE(is_same(samples_of(many.view()), samples_of(one.view()))) << chain;
    }
}

TEST(Api, RefusesWhatDoesNotFit) {
    Image image({8, 8, 1, SampleType::u16});
    const Filter filter({{BoxBlur{}}}, image.shape());
    const auto error_with = [&](ImageView output) { return error_of([&] { filter.run(image.view(), output); }); };
    EXPECT_THAT(error_with({image.data(), {8, 7, 1, SampleType::u16}}), HasSubstr("must be 8x8"));
    EXPECT_THAT(error_with({nullptr, image.shape()}), HasSubstr("null"));
    EXPECT_THAT(error_with({image.data(), image.shape(), 14}), HasSubstr("row stride"));
    EXPECT_THAT(error_with({image.data(), image.shape(), 17}), HasSubstr("row stride"));
    EXPECT_THAT(error_of([&] {
                    filter.run_band(rows_of(image.view(), {2, 2}), 2, rows_of(image.view(), {2, 2}), 2);
                }),
                HasSubstr("input_rows()"));
    EXPECT_THAT(error_of([&] { Filter(parse_chain("blur --box 9 --border crop"), image.shape()); }),
                HasSubstr("leaves no pixel"));
    EXPECT_THAT(error_of([&] { Filter({{BoxBlur{}}}, {1 << 21, 1}); }), HasSubstr("limit"));
    EXPECT_THAT(error_of([&] { Filter({{Convolve{Kernel{2, 2}}}}, image.shape()); }), HasSubstr("has 1 weights"));
    EXPECT_THAT(error_of([&] { Filter({}, image.shape()); }), HasSubstr("no stage"));
}

TEST(Api, AChainIsItsText) {
    Random random;
    const Image input = random_image({31, 23, 4, SampleType::f64}, random);
    for (const char* text :
         {"convolve -k 1,2,4;0,-1,3 --anchor 0,1 --divisor 7/3 --bias 1e-30 | convolve -k 1,5 --correlate --normalize",
          "blur --sigma 1/3,7/9 --radius 2 --border-value -1/7 --alpha separate | blur --box 3x5 --border crop",
          "sharpen --sigma 5/7 --amount -1/3 --threshold 1/9 --linear --alpha keep | sharpen",
          "gradient --operator scharr --component y,angle --per-channel --border wrap", "gradient",
          "edges --sigma 2/3 --low 1/7 --high 1/3", "edges", "ramp --dx 1/3 --offset -2/7 | blur --sigma 1"}) {
        const Filter filter = Pipeline(text).plan(input.shape(), {.type = SampleType::f64});
        Image expected(filter.output_shape());
        filter.run(input.view(), expected.view());
        const Image result = apply_chain(parse_chain(text), input.view(), {.type = SampleType::f64});
        EXPECT_TRUE(is_same(samples_of(result.view()), samples_of(expected.view()))) << text;
    }
}

TEST(Api, AChainIsChecked) {
    const auto error_with = [](const Stage& stage) { return error_of([&] { Pipeline(Chain{stage}); }); };
    EXPECT_THAT(error_with({GaussianBlur{.sigma_y = NAN}}), HasSubstr("--sigma must be a finite number"));
    EXPECT_THAT(error_with({Edges{.low = 1}}), HasSubstr("both --low and --high"));
    EXPECT_THAT(error_with({Gradient{.components = {}}}), HasSubstr("at least one component"));
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
    EXPECT_THAT(error_with({Ramp{}, static_cast<Border>(9)}), HasSubstr("the border is 9"));
    // A value that no border uses is no error, though the flag would be one.
    EXPECT_NO_THROW(Pipeline(Chain{{BoxBlur{}, Border::clamp, 5}}));
    for (const char* text : {"median --size 3", "blur --sigma 1 --nodata none", "blur --box 3 --indices"}) {
        EXPECT_THAT(error_of([&] { std::ignore = parse_chain(text); }), HasSubstr("make a Pipeline")) << text;
    }
}

TEST(Api, EightThreadsOnMixedBackends) {
    Random random;
    const Image input = random_image({200, 120, 3}, random);
    const Chain chain = parse_chain("blur --sigma 2");
    const Samples expected = samples_of(apply_chain(chain, input.view()).view());
    const std::vector<Backend> backends = tested_backends();
    const Filter shared(chain, input.shape(), {.backend = Backend::opencl});
    std::vector<std::jthread> threads;
    for (std::size_t thread = 0; thread < 8; ++thread) {
        threads.emplace_back([&, thread] {
            for (std::size_t call = 0; call < 20; ++call) {
                const Backend backend = backends[(thread + call) % backends.size()];
                Image output(input.shape());
                const Report report = backend == Backend::opencl && call % 3 == 0
                                          ? shared.run(input.view(), output.view())
                                          : apply_chain(chain, input.view(), output.view(), {.backend = backend});
                EXPECT_EQ(report.backend, backend);
                EXPECT_TRUE(is_same(samples_of(output.view()), expected));
            }
        });
    }
}

TEST(Api, TenThousandCallsKeepNoHostMemory) {
    Random random;
    const Image input = random_image({24, 20, 3}, random);
    const Chain chain = parse_chain("blur --box 9 | gradient");
    const auto in_use_after = [&](int calls) {
        for (int call = 0; call < calls; ++call) {
            std::ignore =
                apply_chain(chain, input.view(), {.backend = call % 10 == 0 ? Backend::opencl : Backend::automatic});
        }
        return static_cast<double>(mallinfo2().uordblks);
    };
    const double settled = in_use_after(200);
    EXPECT_LT(in_use_after(10000) - settled, 100000);
}

}  // namespace
}  // namespace halation::testing

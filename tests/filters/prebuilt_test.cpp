// The table of prebuilt pipelines, and how plans are cut into them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/backends.h"
#include "core/names.h"
#include "dispatch/calls.h"
#include "driver/processor.h"
#include "support/backward.h"
#include "support/cases.h"

namespace halation::testing {
namespace {

using enum SampleType;

bool can_run(const Prebuilt& pipeline) {
    return std::ranges::count(tested_backends(), pipeline.backend) != 0 &&
           (!pipeline.needs_vnni || instruction_set_for(pipeline.backend) == halation_vnni);
}

TEST(Prebuilt, EachBackendHoldsItsOwnCode) {
    ASSERT_FALSE(all_prebuilt().empty());
    for (const Prebuilt& each : all_prebuilt()) {
        const std::string target = each.metadata()->target;
        const auto has = [&](const char* feature) { return target.find(feature) != std::string::npos; };
        EXPECT_EQ(has("opencl"), each.backend == Backend::opencl) << each.name << " is " << target;
        // Resizing bytes is faster in 256 bits.
        EXPECT_EQ(has("avx512"), each.backend == Backend::avx512 && each.name != "resize_u8")
            << each.name << " is " << target;
        EXPECT_EQ(has("avx2"), each.backend == Backend::avx2 || each.backend == Backend::avx512)
            << each.name << " is " << target;
        EXPECT_THAT(each.metadata()->name, ::testing::StartsWith(std::string(each.name)));
    }
}

/// CTest runs this by itself too, so that its summary shows when a backend went untested.
TEST(Prebuilt, ThisProcessorRunsEveryBackend) {
    for (const Prebuilt& each : all_prebuilt()) {
        if (!can_run(each)) {
            GTEST_SKIP() << "this processor cannot run " << each.name << " on " << name_of(each.backend);
        }
    }
}

/// `Plans` and `ProgramCases` run these plans. For OpenCL, `EveryPipeline` watches the launches themselves.
TEST(Prebuilt, SomeCaseRunsEachPipelineOfTheCpu) {
    Random random;
    std::vector<Backend> backends = tested_backends();
    std::erase_if(backends, is_gpu);
    for (const Backend backend : backends) {
        std::string plans;
        for (const Case& each : cases()) {
            const Shape shape{47, 19, each.channels.empty() ? 3 : each.channels.back(), each.input};
            const Options options{.backend = backend, .view = each.view, .type = each.output};
            plans += Pipeline(each.chain_with(Border::clamp, random)).plan(shape, options).describe();
        }
        for (const ProgramCase& each : program_cases()) {
            plans += Pipeline(each.text)
                         .plan({47, 19, each.channels, each.input}, {.backend = backend, .type = each.output})
                         .describe();
        }
        for (const BackwardCase& each : backward_cases()) {
            plans += each.plan({47, 19, 3, each.type}, {.backend = backend}).describe();
        }
        for (const Prebuilt& each : all_prebuilt()) {
            // `Volume` and `EveryPipeline` run the steps that only volumes have.
            const bool is_for_volumes = each.name.starts_with("listed_") || each.name.starts_with("transform_planes") ||
                                        each.name == "spectral_complex";
            if (each.backend == backend && !is_for_volumes && can_run(each)) {
                EXPECT_NE(plans.find(fmt::format("[{}]", each.name)), std::string::npos)
                    << "add a case that uses " << each.name << " on " << name_of(backend);
            }
        }
    }
}

TEST(Prebuilt, PointwiseWorkIsFoldedIntoTheWindowBesideIt) {
    for (const auto& [chain, channels] : {std::pair{"blur --sigma 2", 4},
                                          {"blur --sigma 2 --linear", 3},
                                          {"blur --sigma 2 --linear", 4},
                                          {"sharpen", 3},
                                          {"sharpen", 4},
                                          {"gradient --component x", 3}}) {
        for (const Backend backend : tested_backends()) {
            const std::string plan =
                Pipeline(chain).plan({640, 480, channels}, {.backend = backend, .type = u8}).describe();
            EXPECT_EQ(std::ranges::count(plan, '\n'), 1) << plan;
        }
    }
}

TEST(Prebuilt, EveryPairOfTypesHasAPlan) {
    const std::vector types = {u8, u16, i16, i32, u32, f32, f64};
    for (const char* chain : {"blur --sigma 1", "blur --sigma 30", "blur --box 40x2", "blur --box 50 --linear",
                              "convolve -k disk:20", "convolve -k sharpen --border-value 0.5", "sharpen --threshold 2",
                              "gradient --component angle,x", "edges | blur --box 3", "ramp --dx 3 | blur --sigma 2"}) {
        const Pipeline pipeline(chain);
        for (const SampleType input : types) {
            for (const SampleType output : types) {
                for (const auto& [channels, view] : {std::pair{1, View::raw}, {4, View::normalize}}) {
                    const Filter filter = pipeline.plan({300, 300, channels, input}, {.view = view, .type = output});
                    EXPECT_EQ(filter.output_shape().type, output) << chain;
                }
            }
        }
    }
}

TEST(Prebuilt, NumbersThatAreNoTypeAreRefused) {
    const Pipeline blur("blur --sigma 1");
    const auto unknown = static_cast<SampleType>(99);
    EXPECT_THAT(error_of([&] { std::ignore = blur.plan({4, 4, 1, unknown}); }), ::testing::HasSubstr("sample type"));
    EXPECT_THAT(error_of([&] {
                    std::ignore = blur.plan({4, 4}, {.type = unknown});
                }),
                ::testing::HasSubstr("output type"));
}

}  // namespace
}  // namespace halation::testing

// Runs every OpenCL pipeline on a small image of odd size. CI runs this under Oclgrind too.
#include <gmock/gmock.h>

#include <set>

#include "api/filter_state.h"
#include "dispatch/prebuilt.h"
#include "dispatch/printed.h"
#include "gpu/own_kernels.h"
#include "inspect/readable/readable.h"
#include "opencl/driver.h"
#include "plan/methods.h"
#include "plan/transforms.h"
#include "support/backward.h"
#include "support/cases.h"

namespace halation::testing {
namespace {

using enum SampleType;

class Rewriter final : public gpu::Observer {
public:
    explicit Rewriter(bool rewrites) : rewrites_(rewrites) {}

    std::string source_to_build(const std::string& program, std::string_view embedded) override {
        std::string readable = inspect::readable_source(embedded);
        // Source that is not Halide's is passed through.
        const auto lines_saved = std::ranges::count(embedded, '\n') - std::ranges::count(readable, '\n');
        EXPECT_EQ(lines_saved > 0, !is_printed_name(program) && program != gpu::hysteresis_program.name &&
                                       program != gpu::copy_planes_program.name)
            << program;
        EXPECT_THAT(readable, ::testing::Not(::testing::HasSubstr("__address_space_"))) << program;
        return rewrites_ ? readable : std::string(embedded);
    }
    void built(const std::string& /*program*/, const std::string& /*options*/, double /*milliseconds*/) override {}
    void created(int /*buffer*/, std::size_t /*bytes*/) override {}
    void transferred(const gpu::Transfer& /*transfer*/) override {}
    void launched(const gpu::Launch& launch) override { programs.insert(launch.program); }

    std::set<std::string> programs;

private:
    bool rewrites_;
};

/// The steps that only volumes have. Only `halation.ndimage` plans the maximum of listed cells.
void compare_volumes(const Device& device, Random& random) {
    const Window window = Window::centred(2, 1, Border::wrap).deepened(2);
    const Numbers weights = {0.1, 0.2, 0.3, 0.4};
    const auto compare = [&](SampleType type, const std::function<int(PlanBuilder&, int)>& add) {
        const Image input = random_image({60, 1, 1, type}, random);
        const auto run = [&](const Options& options) {
            PlanBuilder plan;
            const int made = add(plan, plan.add_input({5, 4, 1, type}, 3));
            Image output(input.shape());
            const Filter filter = Filter::State::make(plan.finish(made), {.depth = 3}, options);
            EXPECT_EQ(filter.run_array({input.data(), type, "zyx", {3, 4, 5}}, {output.data(), type, "zyx", {3, 4, 5}})
                          .backend,
                      options.backend);
            return samples_of(output.view());
        };
        EXPECT_TRUE(
            is_near(run({.backend = Backend::opencl, .device = device}), run({.backend = Backend::cpu}), f32, 1e-5));
    };
    const Listed sum = listed(window, weights, [](double) { return true; });
    Listed mean = sum, maximum = sum;
    mean.snap.ulps = 4;
    maximum.takes_maximum = true;
    for (const SampleType type : {f32, f64}) {
        for (const Listed& step : {sum, mean, maximum}) {
            compare(type, [&](PlanBuilder& plan, int input) { return plan.add(step, {window.on(input)}, type, ""); });
        }
    }
    compare(f64, [&](PlanBuilder& plan, int input) { return add_transform(plan, input, {window, weights}); });
}

/// With the CPU, or where the device `rewrites` the source, with the source as it is.
void compare(const std::string& chain, const Image& input, Options options, const Device& device, bool rewrites) {
    const Samples expected = run_on(rewrites ? Backend::opencl : Backend::cpu, chain, input.view(), options);
    options.device = device;
    const Samples actual = run_on(Backend::opencl, chain, input.view(), options);
    const double largest =
        std::abs(std::ranges::max(expected.values, {}, [](double value) { return std::abs(value); }));
    EXPECT_TRUE(
        is_near(actual, expected, f32, rewrites ? 0 : 1e-5 * largest + (is_float(options.type.value()) ? 0 : 1)));
}

void compare_every_pipeline(bool rewrites) {
    Random random;
    const auto rewriter = std::make_shared<Rewriter>(rewrites);
    const Device device = gpu::Access::device_for(std::make_shared<opencl::Context>(opencl::find_device(""), rewriter));
    for (const Case& each : cases()) {
        SCOPED_TRACE(each.name);
        const std::string chain = each.chain_with(Border::reflect101, random);
        const Options options{.view = each.view, .type = each.output};
        // Here each pixel goes through a thousand samples or more, which takes Oclgrind up to a second.
        const bool is_costly = each.name.starts_with("wide_bilateral") || each.name.starts_with("rank_histograms");
        const Shape size = rewrites ? Shape{47, 19} : is_costly ? Shape{5, 3} : Shape{13, 7};
        const auto shape_with = [&](int channels) { return Shape{size.width, size.height, channels, each.input}; };
        const Shape usual = shape_with(each.channels.empty() ? 3 : each.channels.back());
        compare(chain, random_image(usual, random), options, device, rewrites);
        // A kernel for RGB has one for grey beside it, and one for any other number of channels.
        const auto is_for_rgb = [](const OpenClProgram& program) {
            return program.name.ends_with("_rgb") && !program.name.starts_with("bilateral") &&
                   !program.name.starts_with("edge");
        };
        if (std::ranges::any_of(Pipeline(chain).opencl_programs(usual, options), is_for_rgb)) {
            for (const int channels : {1, 2, 5}) {
                compare(each.channels.empty() ? chain : chain + " --alpha separate",
                        random_image(shape_with(channels), random), options, device, rewrites);
            }
        }
    }
    for (const ProgramCase& each : program_cases()) {
        SCOPED_TRACE(each.text);
        compare(each.text, random_image({13, 7, each.channels, each.input}, random), {.type = each.output}, device,
                rewrites);
    }
    for (const BackwardCase& each : backward_cases()) {
        const Image input = random_image({13, 7, 2, each.type}, random);
        const Samples expected = each.run(input, 1.25, input, {.backend = Backend::cpu});
        EXPECT_TRUE(is_near(each.run(input, 1.25, input, {.backend = Backend::opencl, .device = device}), expected, f32,
                            1e-5 * std::abs(std::ranges::max(expected.values))));
    }
    compare_volumes(device, random);
    for (const Prebuilt& pipeline : all_prebuilt()) {
        EXPECT_TRUE(pipeline.backend != Backend::opencl || rewriter->programs.contains(std::string(pipeline.name)))
            << "add a case that uses " << pipeline.name;
    }
}

TEST(EveryPipeline, AgreesWithTheCpu) {
    compare_every_pipeline(false);
}

TEST(EveryPipeline, GivesTheSameBytesInItsReadableForm) {
    compare_every_pipeline(true);
}

}  // namespace
}  // namespace halation::testing

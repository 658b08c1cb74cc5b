// Runs every OpenCL pipeline on a small image of odd size. CI runs this under Oclgrind too.
#include <gmock/gmock.h>

#include <set>

#include "dispatch/prebuilt.h"
#include "inspect/readable/readable.h"
#include "opencl/context.h"
#include "opencl/hysteresis.h"
#include "support/cases.h"
#include "volumes/volume_filter.h"

namespace halation::testing {
namespace {

using enum SampleType;

class Rewriter final : public opencl::Observer {
public:
    explicit Rewriter(bool rewrites) : rewrites_(rewrites) {}

    std::string source_to_build(const std::string& program, std::string_view embedded) override {
        std::string readable = inspect::readable_source(embedded);
        // Source that is not Halide's is passed through.
        const auto lines_saved = std::ranges::count(embedded, '\n') - std::ranges::count(readable, '\n');
        EXPECT_EQ(lines_saved > 0, program != opencl::hysteresis_name) << program;
        EXPECT_THAT(readable, ::testing::Not(::testing::HasSubstr("__address_space_"))) << program;
        return rewrites_ ? readable : std::string(embedded);
    }
    void built(const std::string& /*program*/, const std::string& /*options*/, double /*milliseconds*/) override {}
    void created(int /*buffer*/, std::size_t /*bytes*/) override {}
    void transferred(const opencl::Transfer& /*transfer*/) override {}
    void launched(const opencl::Launch& launch) override { programs.insert(launch.program); }

    std::set<std::string> programs;

private:
    bool rewrites_;
};

struct Run {
    std::string chain;
    SampleType input;
    SampleType output;
    int channels = 1;
    View view = View::raw;
};

std::vector<Run> runs(Random& random) {
    std::vector<Run> all = {{"edges", u8, u8},
                            {"edges", u8, u8, 3},
                            {"edges --low 40 --high 90", u8, u8},
                            {"edges --sigma 0", u8, u8},
                            {"edges --sigma 0 --low 40 --high 90", u8, u8},
                            {"edges --sigma 1 --low 0.1 --high 0.2", f32, u8, 3},
                            {"gradient", u8, u8, 3, View::scaled},
                            {"gradient", f32, u8, 1, View::scaled},
                            {"gradient", f32, u8, 1, View::normalize},
                            {"gradient --component x", u8, u8, 1, View::scaled},
                            {"gradient --component x", u8, u8, 3, View::scaled},
                            {"gradient --component angle", f32, f32},
                            {"blur --sigma 1 --border-value 7", u8, u8, 4},
                            {"blur --sigma 1 --border-value 7", f32, f32, 4},
                            {"blur --sigma 1 --border-value 7", i32, f32, 4},
                            {"ramp", u8, i32},
                            {"ramp --dx 0.5", u8, i32},
                            {"ramp --dx 0.5", u8, f32},
                            {"gradient", u8, u8, 1, View::color},
                            {"gradient", u8, u8, 1, View::scaled},
                            {"gradient", f32, i32, 3, View::normalize}};
    for (const SampleType type : {u8, u16, f32, f64}) {
        for (const char* chain : {"erode --size 3", "erode --size 9", "erode --radius 4", "median --size 3",
                                  "median --size 4", "median --size 5", "median --size 7", "median --size 41"}) {
            all.push_back({chain, type, type});
        }
        all.push_back({"resize --scale 0.5", type, type == f64 ? f64 : f32});
    }
    for (const SampleType type : {u16, i16, i32, u32}) {
        all.push_back({"pad --by 2", type, type});
    }
    for (const int channels : {1, 3, 4, 5}) {
        all.push_back({"bilateral --sigma 1 --range 0.3", f32, f32, channels});
    }
    all.insert(all.end(), {{"bilateral --sigma 1 --range 0.3", f64, f64},
                           {"deconvolve -k gaussian:1 --iterations 1", f32, f32},
                           {"median --size 3 --nodata nan", f32, f32},
                           {"median --size 3 --nodata nan", f64, f64},
                           {"median --size 3", u8, u8, 4},
                           {"dilate --size 3", u8, u8, 4},
                           {"resize --scale 0.5", u8, u8},
                           {"resize --scale 0.5", u8, u8, 4},
                           {"gradient --component magnitude,angle", f32, f32}});
    for (const Case& each : cases()) {
        all.push_back({each.chain(random) + (each.channels.empty() ? " --alpha separate" : ""), each.input, each.output,
                       each.channels.empty() ? 3 : each.channels.back()});
    }
    return all;
}

/// No stage plans the steps whose windows span the planes of a volume.
void compare_volumes(const Device& device, Random& random) {
    using volumes::Action;
    const volumes::Sides shape = {3, 4, 5};
    for (const SampleType type : {f32, f64}) {
        const Image input = random_image({60, 1, 1, type}, random);
        const auto block_of = [&](const Image& image) {
            const auto sample = static_cast<std::ptrdiff_t>(sample_bytes(type));
            return volumes::Block{static_cast<std::byte*>(const_cast<void*>(image.data())),
                                  type,
                                  volumes::bounds_of(shape),
                                  {20 * sample, 5 * sample, sample}};
        };
        for (const auto& [action, cells] : {std::pair<Action, Numbers>{Action::weigh, {0.5, 0.25, -1, 2}},
                                            {Action::weigh, {0.1, 0.2, 0.3, 0.4}},
                                            {Action::greatest_sum, {0.5, 0.25, -1, 2}}}) {
            const volumes::VolumeStep step{action, {0}, type, type, 0, {2, 1, 2}, {1, 0, 0}, cells};
            const auto run = [&](const Options& options) {
                const Image output(input.shape());
                EXPECT_EQ(volumes::VolumeFilter({step}, shape, type, options).run(block_of(input), block_of(output)),
                          options.backend);
                return samples_of(output.view());
            };
            EXPECT_TRUE(is_near(run({.backend = Backend::opencl, .device = device}), run({.backend = Backend::cpu}),
                                f32, 1e-5));
        }
    }
}

void compare_every_pipeline(bool rewrites) {
    Random random;
    const auto rewriter = std::make_shared<Rewriter>(rewrites);
    const Device device =
        opencl::Access::device_for(std::make_shared<opencl::Context>(opencl::find_device(""), rewriter));
    for (const Run& run : runs(random)) {
        SCOPED_TRACE(run.chain.substr(0, 60));
        const Image input = random_image({rewrites ? 47 : 13, rewrites ? 19 : 7, run.channels, run.input}, random);
        const Options options{.view = run.view, .type = run.output};
        const Samples expected = run_on(rewrites ? Backend::opencl : Backend::cpu, run.chain, input.view(), options);
        const Samples actual =
            run_on(Backend::opencl, run.chain, input.view(), {.device = device, .view = run.view, .type = run.output});
        const double largest =
            std::abs(std::ranges::max(expected.values, {}, [](double value) { return std::abs(value); }));
        EXPECT_TRUE(is_near(actual, expected, f32, rewrites ? 0 : 1e-5 * largest + (is_float(run.output) ? 0 : 1)));
    }
    compare_volumes(device, random);
    for (const Prebuilt& pipeline : all_prebuilt()) {
        EXPECT_TRUE(pipeline.backend != Backend::opencl || rewriter->programs.contains(std::string(pipeline.name)))
            << "add a run that uses " << pipeline.name;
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

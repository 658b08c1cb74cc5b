// Volumes in memory, against plain loops.
#include <gmock/gmock.h>

#include <fmt/format.h>

#include <numeric>

#include "core/names.h"
#include "opencl/driver.h"
#include "steps/geometry.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;

constexpr int volume_depth = 11, volume_height = 70, volume_width = 9;

ArrayView planes_of(std::vector<float>& samples, Rows planes = {0, volume_depth}) {
    return {&samples[std::size_t{1} * planes.first * volume_height * volume_width],
            SampleType::f32,
            "zyx",
            {planes.count, volume_height, volume_width}};
}

/// Replaces each sample by what `reduce` makes of the 3x3x3 around it.
std::vector<float> reduced(const std::vector<float>& samples, Border border, float (*reduce)(std::vector<float>&)) {
    const auto near = [&](int at, int step, int length) {
        return halation_stand_in(at + step - 1, length, static_cast<int>(border));
    };
    std::vector<float> result;
    for (int at = 0; at < std::ssize(samples); ++at) {
        std::vector<float> window;
        for (int cell = 0; cell < 27; ++cell) {
            const int x = near(at % volume_width, cell % 3, volume_width),
                      y = near(at / volume_width % volume_height, cell / 3 % 3, volume_height);
            const int z = near(at / volume_width / volume_height, cell / 9, volume_depth);
            window.push_back(std::min({x, y, z}) < 0 ? 0 : samples[(z * volume_height + y) * volume_width + x]);
        }
        std::ranges::sort(window);
        result.push_back(reduce(window));
    }
    return result;
}

TEST(Volume, AnySlabOnEveryBackend) {
    Random random;
    std::vector<float> input(std::size_t{volume_depth} * volume_height * volume_width), output(input.size());
    std::ranges::generate(input, [&] { return static_cast<float>(random.real()); });
    for (const Border border : {Border::reflect101, Border::wrap, Border::constant}) {
        std::vector<float> truth = reduced(input, border, [](auto& window) { return window[13]; });
        truth = reduced(truth, border,
                        [](auto& window) { return std::accumulate(window.begin(), window.end(), 0.0F) / 27; });
        truth = reduced(truth, border, [](auto& window) { return window.back(); });
        const Pipeline pipeline(
            fmt::format("median --size 3 --border {0} | blur --box 3 --border {0} | dilate --size 3 --border {0}",
                        name_of(border)));
        for (const Backend backend : tested_backends()) {
            const Filter filter = pipeline.plan({volume_width, volume_height, 1, SampleType::f32}, {.backend = backend},
                                                {.depth = volume_depth});
            std::ranges::fill(output, -1);
            for (const Rows slab : {Rows{0, 1}, Rows{1, 4}, Rows{5, 2}, Rows{7, 4}}) {
                const Rows needed = filter.input_planes(slab);
                EXPECT_TRUE(border == Border::wrap || needed.count <= slab.count + 7);
                EXPECT_EQ(filter.run_slab(planes_of(input, needed), needed.first, planes_of(output, slab), slab.first)
                              .backend,
                          backend);
            }
            EXPECT_THAT(output, ::testing::Pointwise(::testing::FloatNear(1e-5F), truth))
                << name_of(backend) << name_of(border);
        }
    }
}

class TransferCounter final : public gpu::Observer {
public:
    std::string source_to_build(const std::string& /*program*/, std::string_view embedded) override {
        return std::string(embedded);
    }
    void built(const std::string& /*program*/, const std::string& /*options*/, double /*milliseconds*/) override {}
    void created(int /*buffer*/, std::size_t /*bytes*/) override {}
    void transferred(const gpu::Transfer& transfer) override {
        (transfer.to_device ? uploads : downloads).push_back(transfer.bytes.size());
    }
    void launched(const gpu::Launch& /*launch*/) override {}

    std::vector<std::size_t> uploads, downloads;
};

TEST(Volume, GoesToTheDeviceAndBackOnce) {
    const auto counter = std::make_shared<TransferCounter>();
    const Device device = gpu::Access::device_for(std::make_shared<opencl::Context>(opencl::find_device(""), counter));
    const Filter filter = Pipeline("median --size 3 | blur --box 3 | dilate --size 3")
                              .plan({volume_width, volume_height, 1, SampleType::f32},
                                    {.backend = Backend::opencl, .device = device}, {.depth = volume_depth});
    // Planning has uploaded the kernels' tables.
    counter->uploads.clear();
    std::vector<float> samples(std::size_t{volume_depth} * volume_height * volume_width);
    EXPECT_EQ(filter.run_array(planes_of(samples), planes_of(samples)).backend, Backend::opencl);
    EXPECT_THAT(counter->uploads, ::testing::ElementsAre(samples.size() * sizeof(float)));
    EXPECT_EQ(counter->downloads, counter->uploads);
}

TEST(Volume, ArraysMustBeWhatWasPlanned) {
    std::vector<float> samples(std::size_t{volume_depth} * volume_height * volume_width);
    const Shape shape{volume_width, volume_height, 1, SampleType::f32};
    const Pipeline pipeline("dilate --size 3");
    const Filter filter = pipeline.plan(shape, {}, {.depth = volume_depth});
    const ArrayView all = planes_of(samples), some = planes_of(samples, {0, 2});
    EXPECT_THAT(error_of([&] { pipeline.plan(shape).run_array(all, all); }), HasSubstr("axis z"));
    EXPECT_THAT(error_of([&] { filter.run_array(some, all); }), HasSubstr("has 2 planes"));
    EXPECT_THAT(error_of([&] { filter.run_slab(all, 0, some, 10); }), HasSubstr("from plane 10"));
    EXPECT_THAT(error_of([&] { filter.run_slab(some, 0, some, 0); }), HasSubstr("input_planes"));
    EXPECT_THAT(error_of([&] {
                    filter.run({samples.data(), shape}, {samples.data(), shape});
                }),
                HasSubstr("run_array"));
    EXPECT_THAT(error_of([&] { (void)pipeline.plan(shape, {}, {.depth = 0}); }), HasSubstr("planes"));
}

}  // namespace
}  // namespace halation::testing

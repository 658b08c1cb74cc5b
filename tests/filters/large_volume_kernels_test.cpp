// Kernels that take a volume through the frequency domain, against plain loops.
#include <gmock/gmock.h>

#include <cmath>

#include "core/names.h"
#include "steps/geometry.h"
#include "support/images.h"

namespace halation::testing {
namespace {

/// Planes below one another.
struct Stack {
    Samples samples;
    int depth = 1;

    [[nodiscard]] int height() const { return samples.height / depth; }
};

class LargeVolumeKernel : public ::testing::Test {
protected:
    LargeVolumeKernel() {
        kernel_.weights.resize(std::size_t{1} * kernel_.width * kernel_.height * kernel_.depth);
        std::ranges::generate(kernel_.weights, [&] { return random_.real(0.1, 1); });
    }

    Stack noise(int width, int height, int depth, int channels) {
        Stack stack{{width, height * depth, channels}, depth};
        std::ranges::generate(stack.samples.values, [&] { return random_.integer(0, 200); });
        return stack;
    }

    [[nodiscard]] Samples correlated(const Stack& input, Border border, double border_value = 0) const {
        const auto near = [&](int at, int cell, int cells, int length) {
            return border == Border::crop ? at + cell
                                          : halation_stand_in(at + cell - cells / 2, length, static_cast<int>(border));
        };
        const auto left = [&](int length, int cells) { return length - (border == Border::crop ? cells - 1 : 0); };
        const int height = left(input.height(), kernel_.height);
        Samples sums{left(input.samples.width, kernel_.width), height * left(input.depth, kernel_.depth),
                     input.samples.channels};
        for (int at = 0; at < std::ssize(sums.values); ++at) {
            const int pixel = at / sums.channels;
            double total = 0;
            for (int cell = 0; cell < std::ssize(kernel_.weights); ++cell) {
                const int row = cell / kernel_.width;
                const int x = near(pixel % sums.width, cell % kernel_.width, kernel_.width, input.samples.width);
                const int y = near(pixel / sums.width % height, row % kernel_.height, kernel_.height, input.height());
                const int z = near(pixel / sums.width / height, row / kernel_.height, kernel_.depth, input.depth);
                total += kernel_.weights[cell];
                sums.values[at] +=
                    kernel_.weights[cell] * (std::min({x, y, z}) < 0
                                                 ? border_value
                                                 : input.samples.at(x, z * input.height() + y, at % sums.channels));
            }
            sums.values[at] /= total;
        }
        return sums;
    }

    /// In two slabs, the second of which starts within a block of planes.
    [[nodiscard]] Samples run(const std::string& flags, const Stack& input, SampleType type, Backend backend) const {
        const Pipeline pipeline("convolve -k psf --correlate --normalize --alpha separate " + flags,
                                {.load_kernel = [&](std::string_view) { return kernel_; }});
        const Shape shape{input.samples.width, input.height(), input.samples.channels, type};
        const Filter filter = pipeline.plan(shape, {.backend = backend}, {.depth = input.depth});
        EXPECT_THAT(filter.describe(), ::testing::HasSubstr("[transform_planes]"));
        const Shape made = filter.output_shape();
        const int depth = filter.output_meaning().depth.value_or(0);
        Image image = image_of(input.samples, type), output({made.width, made.height * depth, made.channels, type});
        const auto planes = [](Image& all, const Shape& plane, Rows some) {
            return ArrayView{static_cast<char*>(all.view().data) + plane.row_bytes() * plane.height * some.first,
                             plane.type,
                             "zyxc",
                             {some.count, plane.height, plane.width, plane.channels}};
        };
        for (const Rows slab : {Rows{0, 3}, Rows{3, depth - 3}}) {
            const Rows needed = filter.input_planes(slab);
            EXPECT_EQ(
                filter.run_slab(planes(image, shape, needed), needed.first, planes(output, made, slab), slab.first)
                    .backend,
                backend);
        }
        return samples_of(output.view());
    }

    Random random_;
    Kernel kernel_{.width = 12, .height = 11, .depth = 8};
};

TEST_F(LargeVolumeKernel, TakesEveryBorder) {
    int turn = 0;
    for (const Border border :
         {Border::clamp, Border::reflect101, Border::symmetric, Border::wrap, Border::constant, Border::crop}) {
        const SampleType type = std::array{SampleType::f32, SampleType::u16, SampleType::f64}.at(turn++ % 3);
        const Stack input = border == Border::clamp ? noise(3, 2, 70, 1) : noise(14, 13, 12, 1 + turn % 2);
        const Samples truth = correlated(input, border, 7);
        const std::string flags =
            "--border " + std::string(name_of(border)) + (border == Border::constant ? " --border-value 7" : "");
        for (const Backend backend : tested_backends()) {
            EXPECT_TRUE(is_near(run(flags, input, type, backend), truth, type,
                                type == SampleType::u16   ? 1
                                : type == SampleType::f32 ? 1e-4
                                                          : 1e-10))
                << name_of(border) << " on " << name_of(backend);
        }
    }
}

TEST_F(LargeVolumeKernel, KeepsWildSamplesAndNoiseInTheirWindows) {
    // From the front: noise with a NaN and a huge sample, then zeros, and then a flat level.
    Stack input = noise(15, 90, 27, 1);
    const auto plane = [&](int z) { return input.samples.values.begin() + std::ptrdiff_t{15} * 90 * z; };
    std::fill(plane(9), plane(18), 0);
    std::fill(plane(18), plane(27), static_cast<float>(0.3));
    input.samples.at(1, 90 + 2, 0) = NAN;
    input.samples.at(13, 2 * 90 + 70, 0) = 0x1p80;
    const Samples truth = correlated(input, Border::clamp);
    for (const Backend backend : tested_backends()) {
        const Samples result = run("--border clamp", input, SampleType::f32, backend);
        for (std::size_t at = 0; at < truth.values.size(); ++at) {
            const double wanted = static_cast<float>(truth.values[at]), got = result.values[at];
            const bool is_exact = wanted == 0 || wanted == static_cast<float>(0.3);
            ASSERT_TRUE(std::isnan(wanted) ? std::isnan(got) : std::abs(got - wanted) <= (is_exact ? 0 : 1e-6 * wanted))
                << name_of(backend) << " gives " << got << " for " << wanted << " at " << at;
        }
    }
}

}  // namespace
}  // namespace halation::testing

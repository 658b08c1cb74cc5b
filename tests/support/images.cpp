#include "support/images.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/backends.h"
#include "core/views.h"
#include "core/words.h"
#include "io/samples.h"

namespace halation::testing {
namespace {

constexpr std::size_t page = 1 << 16;
constexpr std::byte untouched{0xA5};

}  // namespace

Random::Random(const std::string& salt) {
    const char* seed = std::getenv("HALATION_SEED");
    const ::testing::TestInfo* test = ::testing::UnitTest::GetInstance()->current_test_info();
    const std::string name = std::string(test != nullptr ? test->name() : "") + (seed != nullptr ? seed : "") + salt;
    std::seed_seq sequence(name.begin(), name.end());
    engine_.seed(sequence);
}

std::string Random::kernel(int width, int height, double least, double most, bool whole) {
    std::string text;
    for (int cell = 0; cell < width * height; ++cell) {
        const double weight = real(least, most);
        text += fmt::format("{}{}",
                            cell == 0           ? ""
                            : cell % width == 0 ? ";"
                                                : ",",
                            whole ? std::round(weight) : weight);
    }
    return text;
}

GuardedImage::GuardedImage(const Shape& shape, Random& random) {
    const std::size_t stride =
        shape.row_bytes() + random.integer(0, 1) * random.integer(1, 9) * sample_bytes(shape.type);
    const std::size_t bytes = stride * (shape.height - 1) + shape.row_bytes();
    const std::size_t usable = (bytes / page + 1) * page;
    mapped_bytes_ = usable + 2 * page;
    mapping_ = static_cast<std::byte*>(mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE);
    std::fill_n(mapping_ + page, usable, untouched);
    view_ = {mapping_ + page + random.integer(0, 1) * (usable - bytes), shape, static_cast<std::ptrdiff_t>(stride)};
    if (random.integer(0, 3) == 0) {
        view_ = {row_of(view_, shape.height - 1), shape, -view_.row_stride};
    }
}

GuardedImage::~GuardedImage() {
    for (int y = 0; y < view_.shape.height; ++y) {
        std::fill_n(row_of(view_, y), view_.shape.row_bytes(), untouched);
    }
    EXPECT_TRUE(std::all_of(mapping_ + page, mapping_ + mapped_bytes_ - page, [](std::byte byte) {
        return byte == untouched;
    })) << "bytes outside the image were written";
    munmap(mapping_, mapped_bytes_);
}

void fill(const ImageView& image, Random& random) {
    const int side = random.integer(4, 40);
    const int phase = random.integer(0, 3);
    io::with_sample_type(image.shape.type, [&]<typename Sample>(Sample) {
        for (int y = 0; y < image.shape.height; ++y) {
            for (int at = 0; at < image.shape.width * image.shape.channels; ++at) {
                const int block = (at / image.shape.channels / side + 3 * (y / side) + phase) % 5;
                const double least = std::is_signed_v<Sample> && std::is_integral_v<Sample> ? -1 : 0;
                const double level = block == 3 ? least : block == 4 ? 1 : random.real(least, 1);
                reinterpret_cast<Sample*>(row_of(image, y))[at] = static_cast<Sample>(level * io::white<Sample>);
            }
        }
    });
}

Image random_image(const Shape& shape, Random& random) {
    Image image(shape);
    fill(image.view(), random);
    return image;
}

Image image_of(const Samples& samples, SampleType type) {
    Image image({samples.width, samples.height, samples.channels, type});
    io::with_sample_type(type, [&]<typename Sample>(Sample) {
        std::ranges::transform(samples.values, static_cast<Sample*>(image.data()),
                               [](double value) { return static_cast<Sample>(value); });
    });
    return image;
}

std::vector<Backend> compiled_backends() {
    std::vector<Backend> backends = {Backend::cpu, Backend::avx2, Backend::avx512};
    std::erase_if(backends, [](Backend backend) { return !is_available(backend); });
    backends.push_back(Backend::opencl);
    return backends;
}

std::vector<Backend> tested_backends() {
    std::vector<Backend> backends = compiled_backends();
    if (const char* only = std::getenv("HALATION_TEST_GPU"); only != nullptr) {
        backends.back() = parse_name<Backend>("HALATION_TEST_GPU", only);
    } else if (is_available(Backend::cuda)) {
        backends.push_back(Backend::cuda);
    }
    return backends;
}

Samples run_on(Backend backend, const std::string& chain, const ConstImageView& input, Options options) {
    // Seeded by the request, so that the strides do not depend on which tests ran before.
    Random layouts(chain + describe(input.shape));
    options.backend = backend;
    const Filter filter = Pipeline(chain).plan(input.shape, options);
    const GuardedImage output(filter.output_shape(), layouts);
    const Report report = filter.run(input, output.view());
    EXPECT_EQ(report.backend, backend);
    EXPECT_EQ(report.download_ms + report.kernel_ms > 0, is_gpu(backend));
    return samples_of(output.view());
}

::testing::AssertionResult is_near(const Samples& actual, const Samples& truth, SampleType type, double tolerance) {
    if (actual.width != truth.width || actual.height != truth.height || actual.channels != truth.channels) {
        return ::testing::AssertionFailure()
               << fmt::format("the size is {}x{}x{}, not {}x{}x{}", actual.width, actual.height, actual.channels,
                              truth.width, truth.height, truth.channels);
    }
    for (std::size_t at = 0; at < truth.values.size(); ++at) {
        const double value = actual.values[at];
        const double wanted = rounded(truth.values[at], type);
        if (!(std::abs(value - wanted) <= tolerance) && value != wanted && !(std::isnan(value) && std::isnan(wanted))) {
            const std::size_t pixel = at / truth.channels;
            return ::testing::AssertionFailure()
                   << fmt::format("({}, {}) channel {} is {}, not {}", pixel % truth.width, pixel / truth.width,
                                  at % truth.channels, value, truth.values[at]);
        }
    }
    return ::testing::AssertionSuccess();
}

std::string error_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace halation::testing

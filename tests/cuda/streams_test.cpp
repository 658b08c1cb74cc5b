// The C++ API on a CUDA device. The other tests of backends take `cuda` in by themselves.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include "cuda/driver.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;

TEST(WithoutCuda, TheErrorSaysWhatToInstall) {
    if (is_available(Backend::cuda)) {
        GTEST_SKIP() << "this machine has CUDA";
    }
    EXPECT_THAT(error_of([] {
                    std::ignore = Pipeline("blur --box 3").plan({4, 4}, {.backend = Backend::cuda});
                }),
                ::testing::ContainsRegex("install|nvidia-smi"));
    EXPECT_THAT(error_of([] { std::ignore = Device::wrap_cuda(nullptr); }), HasSubstr("CUDA cannot be used"));
}

TEST(Devices, OneOfOpenClServesNothingOfCuda) {
    const Device device = Device::open();
    EXPECT_THAT(error_of([&] {
                    std::ignore = Pipeline("blur --box 3").plan({4, 4}, {Backend::cuda, device});
                }),
                HasSubstr("is for the backend opencl"));
    int sample = 0;
    EXPECT_THAT(error_of([&] {
                    std::ignore = DeviceImage::wrap_cuda(device, &sample, {1, 1});
                }),
                HasSubstr("CUDA device"));
}

/// A stream and memory of the caller's own.
class Cuda : public ::testing::Test {
protected:
    void SetUp() override {
        if (!is_available(Backend::cuda)) {
            GTEST_SKIP() << cuda::why_unavailable();
        }
        use_.emplace(cuda::Card::of(0));
        stream_ = cuda::new_stream();
    }

    /// For functions that the library has no use for.
    template <typename... Arguments>
    static void call(const char* name, Arguments... arguments) {
        ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...),
                  0)
            << name;
    }

    char* allocated(std::size_t bytes) {
        return static_cast<char*>(memory_.emplace_back(cuda::Card::of(0).allocate(bytes)).get());
    }

    static Samples downloaded(const DeviceImage& image) {
        Image copy(image.shape());
        image.download(copy.view());
        return samples_of(copy.view());
    }

    Random random_;
    std::optional<cuda::Card::Use> use_;
    cuda::Stream stream_ = nullptr;
    std::vector<std::shared_ptr<void>> memory_;
};

TEST_F(Cuda, TakesTheCallersMemoryAtAnyOffsetAndStride) {
    for (const Device& device : {Device::wrap_cuda(stream_), Device::wrap_cuda(nullptr), Device::open_cuda()}) {
        for (const char* chain : {"convolve -k sharpen", "blur --box 19x5 | median --size 3", "edges"}) {
            for (const int offset : {0, 1, 6}) {
                const Image input = random_image({171, 39, 3}, random_);
                const Filter filter = Pipeline(chain).plan(input.shape(), {.backend = Backend::cuda, .device = device});
                const auto wrapped = [&](const Shape& shape) {
                    const std::size_t stride = shape.row_bytes() + random_.integer(0, 7);
                    const std::size_t bytes = offset + stride * (shape.height - 1) + shape.row_bytes();
                    return DeviceImage::wrap_cuda(device, allocated(bytes) + offset, shape, stride);
                };
                DeviceImage source = wrapped(input.shape()), target = wrapped(filter.output_shape());
                source.upload(input.view());
                EXPECT_EQ(filter.run(source, target).backend, Backend::cuda);
                EXPECT_TRUE(is_same(downloaded(target), run_on(Backend::cpu, chain, input.view()))) << chain << offset;
            }
        }
    }
}

TEST_F(Cuda, RefusesMemoryThatCannotServe) {
    const Device device = Device::wrap_cuda(stream_);
    std::array<char, 16> on_host = {};
    char* const block = allocated(4096);
    const auto error_for = [&](void* pointer, const Shape& shape) {
        return error_of([&] { std::ignore = DeviceImage::wrap_cuda(device, pointer, shape); });
    };
    EXPECT_THAT(error_for(on_host.data(), {4, 4}), HasSubstr("must lie in the memory"));
    EXPECT_THAT(error_for(block, {60000, 60000}), HasSubstr("cannot hold"));
    EXPECT_THAT(error_for(block + 1, {4, 4, 1, SampleType::f32}), HasSubstr("multiple"));
    DeviceImage first = DeviceImage::wrap_cuda(device, block, {16, 16}),
                second = DeviceImage::wrap_cuda(device, block + 32, {16, 16});
    const Filter filter = Pipeline("blur --box 3").plan({16, 16}, {.backend = Backend::cuda, .device = device});
    EXPECT_THAT(error_of([&] { filter.run(first, second); }), HasSubstr("both"));
}

TEST_F(Cuda, ACapturedGraphOutlivesItsFilter) {
    const std::string chain = "blur --sigma 1.5 | resize --scale 0.5 | median --size 3";
    const Image input = random_image({200, 90, 1, SampleType::f32}, random_);
    const Device device = Device::wrap_cuda(stream_);
    DeviceImage source(device, input.shape()), target(device, {100, 45, 1, SampleType::f32});
    void *graph = nullptr, *launchable = nullptr;
    call("cuStreamBeginCapture_v2", stream_, 0);
    Pipeline(chain).plan(input.shape(), {.backend = Backend::cuda, .device = device}).run(source, target);
    call("cuStreamEndCapture", stream_, &graph);
    call("cuGraphInstantiateWithFlags", &launchable, graph, 0ULL);
    // Its tables would take the place of those that were freed.
    std::ignore = run_on(Backend::cuda, "blur --sigma 1.2", input.view());
    source.upload(input.view());
    call("cuGraphLaunch", launchable, stream_);
    EXPECT_TRUE(is_same(downloaded(target), run_on(Backend::cuda, chain, input.view())));
}

TEST_F(Cuda, TakesMoreRowsThanAGridHas) {
    const std::string program = "out = in(x + 0.5, y * 0.75)";
    const Image input = random_image({3, 300000, 1, SampleType::f32}, random_);
    const Device device = Device::open_cuda();
    DeviceImage source(device, input.shape()), target(device, input.shape());
    source.upload(input.view());
    Pipeline(program).plan(input.shape(), {.backend = Backend::cuda, .device = device}).run(source, target);
    EXPECT_TRUE(is_same(downloaded(target), run_on(Backend::cpu, program, input.view())));
}

}  // namespace
}  // namespace halation::testing

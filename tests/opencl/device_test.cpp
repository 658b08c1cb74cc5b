#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/views.h"
#include "opencl/driver.h"
#include "opencl/programs.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using opencl::cl;
using ::testing::HasSubstr;

TEST(Ptx, OnlyANegationThatAnExtremeTakesIsRewritten) {
    const std::string kept = "\tneg.s32 \t%r1, %r9;\n", extreme = "\tmax.s32 \t%r3, %r11, %r12;\n";
    EXPECT_EQ(gpu::without_negated_extremes(kept + extreme), kept + extreme);
    EXPECT_THAT(gpu::without_negated_extremes(kept + "\tneg.s32 \t%r12, %r8;\n" + extreme),
                ::testing::MatchesRegex(kept + "[{][^\n]* sub.s32 %r12, z, +%r8; [}]\n" + extreme));
}

/// Replaces some of the driver's functions for one test. `real` still has the driver's own.
class OpenCl : public ::testing::Test {
protected:
    OpenCl() { real = cl(); }
    ~OpenCl() override { api() = real; }

    static opencl::Api& api() { return *opencl::loaded_api(); }
    /// With no program built and no memory pooled.
    static Device fresh_device() {
        return gpu::Access::device_for(std::make_shared<opencl::Context>(opencl::find_device(""), nullptr));
    }

    [[nodiscard]] ::testing::AssertionResult blurs_rightly(const Device& device) const {
        return is_same(run_on(Backend::opencl, chain_, input_.view(), {.device = device}), expected_);
    }

    static inline opencl::Api real;
    static inline int count = 0;
    Random random_;
    const std::string chain_ = "blur --box 11";
    Image input_ = random_image({67, 41, 3}, random_);
    const Samples expected_ = run_on(Backend::cpu, chain_, input_.view());
};

TEST_F(OpenCl, PrefersAGpuAndFindsDevicesByNameOrIndex) {
    const std::vector<DeviceInfo> devices = Device::list();
    ASSERT_FALSE(devices.empty());
    EXPECT_EQ(Device::open().info().is_gpu, std::ranges::any_of(devices, &DeviceInfo::is_gpu));
    EXPECT_EQ(Device::open("0").info().name, devices.front().name);
    EXPECT_EQ(Device::open(devices.back().name.substr(1)).info().name, devices.back().name);
    EXPECT_THAT(error_of([] { std::ignore = Device::open("no such thing"); }), HasSubstr("--device no such thing"));
}

TEST_F(OpenCl, KeepsImagesOnTheDevice) {
    const Device device = Device::open();
    DeviceImage source(device, input_.shape());
    DeviceImage target(device, input_.shape());
    source.upload(input_.view());
    const Filter filter(parse_chain(chain_), input_.shape(), {.backend = Backend::opencl, .device = device});
    const Report report = filter.run(source, target);
    EXPECT_GT(report.kernel_ms, 0);
    EXPECT_EQ(report.upload_ms + report.download_ms, 0);
    Image pinned = device.pinned_image(input_.shape());
    target.download(pinned.view());
    EXPECT_TRUE(is_same(samples_of(pinned.view()), expected_));

    DeviceImage elsewhere(fresh_device(), input_.shape());
    EXPECT_THAT(error_of([&] { filter.run(source, elsewhere); }), HasSubstr("filter's device"));
    EXPECT_THAT(error_of([&] { filter.run(source, source); }), HasSubstr("both"));
}

TEST_F(OpenCl, WorksInTheCallersQueueAndBuffers) {
    cl_device_id id = opencl::find_device("");
    const auto context = opencl::create("", cl().clCreateContext, nullptr, 1, &id, nullptr, nullptr);
    const auto queue = opencl::create("", cl().clCreateCommandQueue, context.get(), id, 0);
    constexpr std::size_t stride = 256;
    const auto memory = opencl::create("", cl().clCreateBuffer, context.get(), CL_MEM_READ_WRITE, stride * 41, nullptr);

    const Device device = Device::wrap(queue.get());
    DeviceImage source(device, input_.shape());
    DeviceImage target = DeviceImage::wrap(device, memory.get(), input_.shape(), stride);
    source.upload(input_.view());
    Filter(parse_chain(chain_), input_.shape(), {.backend = Backend::opencl, .device = device}).run(source, target);
    std::vector<std::uint8_t> rows(stride * 41);
    ASSERT_EQ(
        cl().clEnqueueReadBuffer(queue.get(), memory.get(), CL_TRUE, 0, rows.size(), rows.data(), 0, nullptr, nullptr),
        CL_SUCCESS);
    EXPECT_TRUE(is_same(samples_of({rows.data(), input_.shape(), stride}), expected_));
    EXPECT_THAT(error_of([&] { std::ignore = DeviceImage::wrap(device, memory.get(), input_.shape(), 2 * stride); }),
                HasSubstr("cannot hold"));
    EXPECT_THAT(error_of([&] { std::ignore = DeviceImage::wrap(Device::open(), memory.get(), input_.shape()); }),
                HasSubstr("context"));
}

TEST_F(OpenCl, LargeImagesGoInBands) {
    const Image large = random_image({4000, 3000, 3}, random_);
    const Image on_cpu = apply_chain(parse_chain("convolve -k sharpen"), large.view());
    count = 0;
    api().clEnqueueNDRangeKernel = [](auto... arguments) { return ++count, real.clEnqueueNDRangeKernel(arguments...); };
    const Image on_device = apply_chain(parse_chain("convolve -k sharpen"), large.view(), {.backend = Backend::opencl});
    EXPECT_GT(count, 2);
    EXPECT_EQ(std::memcmp(on_cpu.data(), on_device.data(), large.shape().row_bytes() * 3000), 0);
}

TEST_F(OpenCl, AChainDownloadsOnce) {
    count = 0;
    api().clEnqueueReadBuffer = [](auto... arguments) { return ++count, real.clEnqueueReadBuffer(arguments...); };
    for (const char* chain : {"blur --sigma 1 | sharpen | gradient", "blur --sigma 1 | edges"}) {
        std::ignore = apply_chain(parse_chain(chain), input_.view(), {.backend = Backend::opencl});
        EXPECT_EQ(std::exchange(count, 0), 1) << chain;
    }
}

TEST_F(OpenCl, TenThousandCallsKeepNoDeviceMemory) {
    const Device device = fresh_device();
    const Image tiny = random_image({9, 9}, random_);
    const auto call = [&] {
        std::ignore = apply_chain(parse_chain("convolve -k sharpen"), tiny.view(),
                                  {.backend = Backend::opencl, .device = device});
    };
    call();
    static int created = 0;
    count = 0;
    api().clCreateBuffer = [](auto... arguments) { return ++created, ++count, real.clCreateBuffer(arguments...); };
    api().clReleaseMemObject = [](cl_mem memory) { return --count, real.clReleaseMemObject(memory); };
    for (int turn = 0; turn < 10000; ++turn) {
        call();
    }
    EXPECT_EQ(count, 0);
    EXPECT_EQ(created, 10000) << "each new filter uploads its weights, and images come from the pool";
}

TEST_F(OpenCl, RecoversFromEachFailedAllocation) {
    api().clCreateBuffer = [](cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                              cl_int* status) -> cl_mem {
        *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return count-- == 0 ? nullptr : real.clCreateBuffer(context, flags, size, host, status);
    };
    // The weights, the input and the output.
    for (int allowed = 0; allowed < 3; ++allowed) {
        const Device device = fresh_device();
        count = allowed;
        EXPECT_THAT(error_of([&] { std::ignore = blurs_rightly(device); }), HasSubstr("out of memory"));
        EXPECT_TRUE(blurs_rightly(device));
    }
}

TEST_F(OpenCl, RecoversFromAFailedBuild) {
    const Device device = fresh_device();
    api().clBuildProgram = [](auto...) { return cl_int{CL_OUT_OF_HOST_MEMORY}; };
    EXPECT_THAT(error_of([&] { std::ignore = blurs_rightly(device); }), HasSubstr("building a program"));
    api() = real;
    EXPECT_TRUE(blurs_rightly(device));
}

TEST_F(OpenCl, NamesALimitOfTheDevice) {
    api().clGetKernelWorkGroupInfo = [](cl_kernel, cl_device_id, cl_kernel_work_group_info, std::size_t, void* answer,
                                        std::size_t*) {
        *static_cast<std::size_t*>(answer) = 16;
        return cl_int{CL_SUCCESS};
    };
    EXPECT_THAT(error_of([&] { std::ignore = blurs_rightly(fresh_device()); }), HasSubstr("allows 16"));
}

TEST_F(OpenCl, StagingMemoryStaysWithinTheLargestBuffer) {
    static const cl_ulong limit = 100'000;
    api().clGetDeviceInfo = [](cl_device_id device, cl_device_info what, std::size_t size, void* answer,
                               std::size_t* written) {
        const cl_int status = real.clGetDeviceInfo(device, what, size, answer, written);
        if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
            *static_cast<cl_ulong*>(answer) = limit;
        }
        return status;
    };
    count = 0;
    api().clCreateBuffer = [](cl_context context, cl_mem_flags flags, std::size_t size, auto... rest) {
        EXPECT_LE(size, limit);
        count += (flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? 1 : 0;
        return real.clCreateBuffer(context, flags, size, rest...);
    };
    const Device device = fresh_device();
    const Image image = random_image({1000, 100}, random_);
    // Rows that run upwards are staged on every device.
    DeviceImage(device, image.shape()).upload({row_of(image.view(), 99), image.shape(), -1000});
    EXPECT_EQ(count, 1);
    EXPECT_THAT(error_of([&] { std::ignore = device.pinned_image({1000, 101}); }), HasSubstr("past the limit"));
}

TEST_F(OpenCl, AForkedChildGetsAnErrorAndKeepsTheCpu) {
    std::optional<Filter> filter(std::in_place, parse_chain(chain_), input_.shape(),
                                 Options{.backend = Backend::opencl});
    Image output = Device::open().pinned_image(input_.shape());
    filter->run(input_.view(), output.view());
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        Image result(input_.shape());
        const bool is_refused =
            error_of([&] { filter->run(input_.view(), result.view()); }).find("fork") != std::string::npos &&
            error_of([] { std::ignore = Device::open(); }).find("fork") != std::string::npos;
        filter.reset();
        output = Image();
        const bool cpu_works = is_same(run_on(Backend::cpu, chain_, input_.view()), expected_);
        _exit(is_refused && cpu_works && !is_available(Backend::opencl) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(blurs_rightly(Device::open()));
}

TEST_F(OpenCl, SaysWhyADriverListsNoDevice) {
    api().clGetPlatformInfo = [](cl_platform_id, cl_platform_info, std::size_t, void* answer, std::size_t* size) {
        if (answer != nullptr) {
            std::memcpy(answer, "rusticl", sizeof "rusticl");
        } else {
            *size = sizeof "rusticl";
        }
        return cl_int{CL_SUCCESS};
    };
    EXPECT_THAT(opencl::why_no_device(), HasSubstr("RUSTICL_ENABLE"));
    api().clGetPlatformIDs = [](auto...) { return cl_int{CL_INVALID_VALUE}; };
    EXPECT_THAT(opencl::why_no_device(), HasSubstr("install a GPU driver"));
}

TEST_F(OpenCl, CachesProgramsOnDisk) {
    namespace fs = std::filesystem;
    const fs::path folder = fs::temp_directory_path() / ("halation-cache-" + std::to_string(getpid()));
    api().clCreateProgramWithSource = [](auto... arguments) {
        return ++count, real.clCreateProgramWithSource(arguments...);
    };
    const auto builds_from_source = [&](const fs::path& cache) {
        const char* before = std::getenv("HALATION_CACHE");
        const std::optional<std::string> saved = before != nullptr ? std::optional(before) : std::nullopt;
        setenv("HALATION_CACHE", cache.c_str(), 1);
        count = 0;
        EXPECT_TRUE(blurs_rightly(fresh_device()));
        saved ? setenv("HALATION_CACHE", saved->c_str(), 1) : unsetenv("HALATION_CACHE");
        return count > 0;
    };
    EXPECT_TRUE(builds_from_source(folder));
    EXPECT_FALSE(builds_from_source(folder));
    const fs::path entry = *fs::directory_iterator(folder);
    std::fstream(entry, std::ios::in | std::ios::out).seekp(-200, std::ios::end) << "damage";
    EXPECT_TRUE(builds_from_source(folder));
    EXPECT_FALSE(builds_from_source(folder));
    EXPECT_TRUE(builds_from_source(entry / "not a folder"));
    fs::remove_all(folder);
}

}  // namespace
}  // namespace halation::testing

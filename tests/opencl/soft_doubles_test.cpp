// Devices without double precision, of which this one is made to seem one.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "opencl/driver.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using enum SampleType;

class WithoutDoubles : public ::testing::Test {
protected:
    WithoutDoubles() {
        driver = opencl::cl();
        opencl::loaded_api()->clGetDeviceInfo = [](cl_device_id device, cl_device_info what, std::size_t size,
                                                   void* value, std::size_t* needed) {
            const cl_int status = driver.clGetDeviceInfo(device, what, size, value, needed);
            if (char* name = what == CL_DEVICE_EXTENSIONS && value != nullptr
                                 ? std::strstr(static_cast<char*>(value), "khr_fp64")
                                 : nullptr) {
                *name = 'x';
            }
            return status;
        };
        opencl::loaded_api()->clCreateProgramWithSource = [](cl_context context, cl_uint count, const char** texts,
                                                             const std::size_t* lengths, cl_int* status) {
            EXPECT_THAT(*texts, ::testing::Not(::testing::ContainsRegex("khr_fp64|double [_*]|\\(double\\)")));
            return driver.clCreateProgramWithSource(context, count, texts, lengths, status);
        };
    }
    ~WithoutDoubles() override { *opencl::loaded_api() = driver; }

    static Samples run(const std::string& chain, const Image& input) {
        const Device device =
            gpu::Access::device_for(std::make_shared<opencl::Context>(opencl::find_device(""), nullptr));
        EXPECT_THAT(Pipeline(chain).opencl_programs(input.shape()),
                    ::testing::Contains(::testing::Field(&OpenClProgram::source, ::testing::HasSubstr("khr_fp64"))))
            << chain;
        return run_on(Backend::opencl, chain, input.view(), {.device = device});
    }

    static inline opencl::Api driver;
};

TEST_F(WithoutDoubles, OrdinaryFiltersGiveTheCpusResults) {
    Random random;
    for (const auto& [chain, shape] :
         std::vector<std::pair<std::string, Shape>>{{"blur --sigma 40", {30, 9, 1, f32}},
                                                    {"blur --box 15", {30, 20, 4}},
                                                    {"convolve -k disk:12", {20, 9, 1, f32}},
                                                    {"resize --width 2", {400, 300, 1, f32}}}) {
        const Image input = random_image(shape, random);
        EXPECT_TRUE(is_near(run(chain, input), run_on(Backend::cpu, chain, input.view()), f32, 1e-6)) << chain;
    }
}

TEST_F(WithoutDoubles, ArithmeticIsThatOfIeee) {
    Random random;
    const std::vector<double> special = {0,       -0.0,     1,         -1.5,         5e-324, -2e-308,
                                         1.7e308, HUGE_VAL, -HUGE_VAL, std::nan(""), 0x1p52, 1 + 0x1p-52};
    Image input({200, 200, 1, f64});
    for (double& sample : std::span(static_cast<double*>(input.data()), 200 * 200)) {
        const int kind = random.integer(0, 3), most = kind == 1 ? 1070 : 4;
        sample =
            kind == 0 ? special.at(random.integer(0, 11)) : std::ldexp(random.real(-1, 1), random.integer(-most, most));
    }
    const std::string text =
        "a = in(x + 1, y)\nout = stack(in + a, in - a, in * a, in / a, floor(in), in < a, in == a, min(in, a))";
    EXPECT_TRUE(is_near(run(text, input), run_on(Backend::cpu, text, input.view()), f64, 0));
}

TEST_F(WithoutDoubles, AFunctionOfADoubleIsRefusedByName) {
    EXPECT_THAT(error_of([] {
                    std::ignore = run("out = exp(in)", Image({4, 4, 1, f64}));
                }),
                ::testing::HasSubstr("cl_khr_fp64"));
}

}  // namespace
}  // namespace halation::testing

#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "support/reference.h"

namespace halation::testing {

/// Seeded by the running test's name, if one runs, and by the environment variable HALATION_SEED.
class Random {
public:
    explicit Random(const std::string& salt = "");

    /// Both ends included.
    int integer(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }
    double real(double least = 0, double most = 1) { return std::uniform_real_distribution(least, most)(engine_); }
    /// In the form that `--kernel` takes.
    std::string kernel(int width, int height, double least, double most, bool whole = false);

private:
    std::mt19937 engine_;
};

/// Pixels between two pages that may not be touched, which catches generated code too. The first or the last row lies
/// against one of them. Rows may be padded and upside down, and the padding is checked when the image is destroyed.
class GuardedImage {
public:
    GuardedImage(const Shape& shape, Random& random);
    GuardedImage(const GuardedImage&) = delete;
    GuardedImage& operator=(const GuardedImage&) = delete;
    ~GuardedImage();

    [[nodiscard]] const ImageView& view() const { return view_; }

private:
    std::byte* mapping_;
    std::size_t mapped_bytes_;
    ImageView view_;
};

/// Blocks of black, of white and of noise, since the extremes are what overflows.
void fill(const ImageView& image, Random& random);
[[nodiscard]] Image random_image(const Shape& shape, Random& random);
[[nodiscard]] Image image_of(const Samples& samples, SampleType type);

/// Those that this processor has, and OpenCL whether it is installed or not.
[[nodiscard]] std::vector<Backend> compiled_backends();
/// Those, and CUDA where there is a card. `HALATION_TEST_GPU` names the only GPU backend to take.
[[nodiscard]] std::vector<Backend> tested_backends();

/// Also asserts that the backend ran.
[[nodiscard]] Samples run_on(Backend backend, const std::string& chain, const ConstImageView& input,
                             Options options = {});

/// Each sample lies within `tolerance` of the truth as `type` holds it. NaN equals NaN.
[[nodiscard]] ::testing::AssertionResult is_near(const Samples& actual, const Samples& truth, SampleType type,
                                                 double tolerance);
[[nodiscard]] inline ::testing::AssertionResult is_same(const Samples& actual, const Samples& expected) {
    return is_near(actual, expected, SampleType::f32, 0);
}

/// The message of the `Error` that `work` throws, or "no error".
[[nodiscard]] std::string error_of(const std::function<void()>& work);

}  // namespace halation::testing

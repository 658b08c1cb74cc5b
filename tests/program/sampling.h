#pragma once

#include <algorithm>
#include <string>

#include "core/backends.h"
#include "support/images.h"

namespace halation::testing {

/// What a program's `border` and `interpolate` lines say.
struct ReadRule {
    Border border = Border::reflect101;
    /// 1 for nearest, 2 for linear and 4 for cubic.
    int taps = 2;
    /// Of a constant border.
    double outside = 3;

    [[nodiscard]] std::string lines() const;
};

/// The manual's `f(X, Y, C)` for a whole C, in float64. A pixel whose weight is 0 is not read.
[[nodiscard]] double read_at(const Samples& image, double x, double y, int channel, const ReadRule& rule);

/// A backend, and whether `--jit` builds the program for it.
struct Way {
    Backend backend = Backend::cpu;
    bool jit = false;

    /// Whether each new program costs a compiler's time.
    [[nodiscard]] bool builds() const { return jit || is_gpu(backend); }

    /// All of a list, or where it `builds`, `count` neighbours from anywhere in it.
    template <typename Item>
    [[nodiscard]] std::vector<Item> some_of(std::vector<Item> all, int count, Random& random) const {
        std::rotate(all.begin(), all.begin() + random.integer(0, static_cast<int>(all.size()) - 1), all.end());
        all.erase(builds() ? all.begin() + count : all.end(), all.end());
        return all;
    }

    /// Also asserts that this backend ran.
    [[nodiscard]] Samples run(const std::string& text, const Samples& input, SampleType type = SampleType::f32,
                              const InputMeaning& meaning = {LastChannel::data},
                              std::optional<SampleType> output_type = {}) const;
};

void PrintTo(const Way& way, std::ostream* out);

/// Each test program defines this.
[[nodiscard]] bool tests_fused_code();

/// Every backend prebuilt, or else OpenCL and the best of the others fused.
[[nodiscard]] std::vector<Way> ways();
/// The same, but none that is fused.
[[nodiscard]] std::vector<Way> prebuilt_ways();

/// Whole numbers from 0 to 255.
[[nodiscard]] Samples random_levels(int width, int height, int channels, Random& random);

}  // namespace halation::testing

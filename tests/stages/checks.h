#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/names.h"
#include "core/views.h"
#include "support/images.h"
#include "support/stage_references.h"

namespace halation::testing {

/// Noise that the type holds exactly. Signed types get both signs, and wide ones more digits than an f32 has.
inline Samples noise(const Shape& shape, Random& random) {
    const double most = is_float(shape.type) ? 100 : white_of(shape.type);
    return tabulated(shape.width, shape.height, shape.channels, [&](int, int, int) {
        const double value = random.real(is_unsigned(shape.type) ? 0 : -most, most);
        return shape.type == SampleType::f32 ? static_cast<float>(value) : rounded(value, shape.type);
    });
}

inline Samples noise_between(double least, double most, const Shape& shape, Random& random) {
    return tabulated(shape.width, shape.height, shape.channels,
                     [&](int, int, int) { return std::round(random.real(least, most)); });
}

/// Runs a chain on every backend, from guarded memory. The result has the input's type, unless `options` say otherwise.
inline void expect_result(const std::string& chain, const Samples& input, SampleType type, const Samples& truth,
                          double tolerance, Options options = {}) {
    Random layouts(chain);
    const Image packed = image_of(input, type);
    const GuardedImage guarded(packed.shape(), layouts);
    copy_rows(packed.view(), guarded.view());
    options.type = options.type.value_or(type);
    for (const Backend backend : tested_backends()) {
        EXPECT_TRUE(is_near(run_on(backend, chain, guarded.view(), options), truth, *options.type, tolerance))
            << chain.substr(0, 200) << " on " << describe(packed.shape()) << " with " << name_of(backend);
    }
}

inline std::string plan_of(const std::string& chain, const Shape& shape) {
    return Pipeline(chain).plan(shape).describe();
}

inline std::string refusal_of(const std::string& chain, const Shape& shape = {20, 10}) {
    return error_of([&] { plan_of(chain, shape); });
}

}  // namespace halation::testing

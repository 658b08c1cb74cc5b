#include "program/sampling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/backends.h"
#include "core/names.h"
#include "core/views.h"
#include "support/stage_references.h"

namespace halation::testing {
namespace {

/// The pixel that stands in for the one at `at`, or -1.
int pixel_for(double at, int size, Border border) {
    if (const bool is_inside = at >= 0 && at < size; is_inside || border == Border::constant) {
        return is_inside ? static_cast<int>(at) : -1;
    }
    if (border == Border::clamp || size == 1) {
        return static_cast<int>(std::clamp(at, 0.0, size - 1.0));
    }
    const int period = border == Border::wrap ? size : border == Border::symmetric ? 2 * size : 2 * size - 2;
    const int place = static_cast<int>(at - period * std::floor(at / period));
    return place < size ? place : period - place - (border == Border::symmetric ? 1 : 0);
}

/// Of the pixel that is `tap` past the one before the address.
double weight_of(int tap, double address, int taps) {
    const double t = address - std::floor(address);
    if (taps < 4) {
        return tap == 0 ? 1 - t : tap == 1 ? t : 0;
    }
    return tap == -1  ? (-t * t * t + 2 * t * t - t) / 2
           : tap == 0 ? (3 * t * t * t - 5 * t * t + 2) / 2
           : tap == 1 ? (-3 * t * t * t + 4 * t * t + t) / 2
                      : (t * t * t - t * t) / 2;
}

}  // namespace

std::string ReadRule::lines() const {
    return fmt::format("border {} {}\ninterpolate {}\n", name_of(border),
                       border == Border::constant ? fmt::format("{}", outside) : "",
                       taps == 1   ? "nearest"
                       : taps == 2 ? "linear"
                                   : "cubic");
}

double read_at(const Samples& image, double x, double y, int channel, const ReadRule& rule) {
    if (std::isnan(x) || std::isnan(y)) {
        return NAN;
    }
    if (rule.taps == 1 || (x == std::floor(x) && y == std::floor(y))) {
        const int column = pixel_for(std::floor(x + 0.5), image.width, rule.border);
        const int row = pixel_for(std::floor(y + 0.5), image.height, rule.border);
        return column < 0 || row < 0 ? rule.outside : image.at(column, row, channel);
    }
    double sum = 0;
    for (int dy = 1 - rule.taps / 2; dy <= rule.taps / 2; ++dy) {
        for (int dx = 1 - rule.taps / 2; dx <= rule.taps / 2; ++dx) {
            const double weight = weight_of(dx, x, rule.taps) * weight_of(dy, y, rule.taps);
            sum += weight == 0 ? 0 : weight * read_at(image, std::floor(x) + dx, std::floor(y) + dy, channel, rule);
        }
    }
    return sum;
}

Samples Way::run(const std::string& text, const Samples& input, SampleType type, const InputMeaning& meaning,
                 std::optional<SampleType> output_type) const {
    Random layouts(text);
    const Image image = image_of(input, type);
    const GuardedImage guarded(image.shape(), layouts);
    copy_rows(image.view(), guarded.view());
    const Filter filter =
        Pipeline(text, {.jit = jit}).plan(image.shape(), {.backend = backend, .type = output_type}, meaning);
    const GuardedImage output(filter.output_shape(), layouts);
    const Report report = filter.run(guarded.view(), output.view());
    EXPECT_EQ(report.backend, backend);
    EXPECT_EQ(report.download_ms + report.kernel_ms > 0, is_gpu(backend));
    EXPECT_EQ(filter.describe().find("[fused") != std::string::npos, jit) << filter.describe();
    return samples_of(output.view());
}

void PrintTo(const Way& way, std::ostream* out) {
    *out << name_of(way.backend);
}

std::vector<Way> ways() {
    const bool jit = tests_fused_code();
    std::vector<Way> all;
    for (const Backend backend : tested_backends()) {
        all.push_back({backend, jit});
    }
    all.erase(all.begin(), jit ? all.end() - 2 : all.begin());
    return all;
}

std::vector<Way> prebuilt_ways() {
    return tests_fused_code() ? std::vector<Way>() : ways();
}

Samples random_levels(int width, int height, int channels, Random& random) {
    return tabulated(width, height, channels, [&](int, int, int) { return random.integer(0, 255); });
}

}  // namespace halation::testing

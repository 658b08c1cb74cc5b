#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <random>
#include <vector>

#include "core/stopwatch.h"
#include "halation/pipeline.h"
#include "io/samples.h"

namespace halation {

/// `in` and a program's further images, filled with noise from 0 to white that is the same on every run.
class NoiseInputs {
public:
    NoiseInputs(const Shape& input, std::span<const FurtherImage> further) {
        add(input);
        for (const FurtherImage& each : further) {
            add(each.shape);
        }
    }

    [[nodiscard]] std::span<const ConstImageView> views() const { return views_; }

private:
    void add(const Shape& shape) {
        const ImageView image = images_.emplace_back(shape).view();
        views_.push_back(image);
        std::minstd_rand random;
        io::with_sample_type(shape.type, [&]<typename Sample>(Sample) {
            std::generate_n(static_cast<Sample*>(image.data), shape.row_bytes() / sizeof(Sample) * shape.height, [&] {
                const double unit = static_cast<double>(random()) / 0x1p31;
                return static_cast<Sample>(std::is_integral_v<Sample> ? unit * (io::white<Sample> + 1.0) : unit);
            });
        });
    }

    std::list<Image> images_;
    std::vector<ConstImageView> views_;
};

/// After one call to warm up, of at least 5 calls and as many as fit the budget.
inline double median_milliseconds(const std::function<void()>& work, double budget_ms = 400) {
    work();
    std::vector<double> times;
    for (const Stopwatch all; times.size() < 5 || (all.milliseconds() < budget_ms && times.size() < 2000);) {
        const Stopwatch one;
        work();
        times.push_back(one.milliseconds());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

}  // namespace halation

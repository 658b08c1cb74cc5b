#pragma once

#include <memory>

#include "dispatch/bound_step.h"
#include "halation/filter.h"
#include "plan/plan.h"

namespace halation {

/// Runs one plan on one backend, for any number of threads at once. `Filter` has checked every argument.
class Runner {
public:
    Runner() = default;
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    virtual ~Runner() = default;

    /// As `Filter::run_band`, with views that do not overlap and have their strides filled in.
    /// A plan that needs the whole image is asked only for all of it. `Filter` fills in the backend and total time.
    [[nodiscard]] virtual Report run(ConstImageView input, int input_top, ImageView output, int output_top) const = 0;
    [[nodiscard]] virtual Report run(const DeviceImage& input, DeviceImage& output) const = 0;
};

[[nodiscard]] std::unique_ptr<Runner> make_cpu_runner(std::shared_ptr<const Plan> plan, Backend backend, int threads);
[[nodiscard]] std::unique_ptr<Runner> make_opencl_runner(std::shared_ptr<const Plan> plan, const Device& device);

/// Runs a hysteresis step on host memory.
void join_edges(const Storage& classes, const Storage& edges, int width);

}  // namespace halation

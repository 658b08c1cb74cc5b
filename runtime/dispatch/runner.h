#pragma once

#include <span>

#include "dispatch/bound_call.h"
#include "halation/filter.h"

namespace halation {

/// Rows of an image, from row `top` on, with the stride filled in.
struct Band {
    ConstImageView rows;
    int top = 0;
};

/// Runs one plan on one backend, for any number of threads at once. `Filter` has checked every argument.
class Runner {
public:
    Runner() = default;
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    virtual ~Runner() = default;

    /// As `Filter::run_band`, with a band for each input of the plan. None overlaps the output.
    /// A plan that needs the whole image is asked only for all of it. `Filter` fills in the total time.
    [[nodiscard]] virtual Report run(std::span<const Band> inputs, ImageView output, int output_top) const = 0;
    [[nodiscard]] virtual Report run(std::span<const DeviceImage* const> inputs, DeviceImage& output) const = 0;
    /// One line for each call.
    [[nodiscard]] virtual std::string describe() const = 0;
};

}  // namespace halation

#pragma once

#include <exception>
#include <memory>
#include <span>

#include "dispatch/calls.h"

namespace halation {

/// What a kernel receives as its user context. A GPU derives its own.
struct CallContext {
    /// The first failure during a call. Generated code cannot be unwound.
    std::exception_ptr failure;

    /// Throws that failure, or else one for a `status` that is not 0.
    void check(int status) const;
};

/// Rows of an image, from row `top` on. The stride has been filled in.
[[nodiscard]] inline halation_view view_of(const ConstImageView& rows, int top = 0) {
    const auto pixel = static_cast<std::ptrdiff_t>(rows.shape.channels * sample_bytes(rows.shape.type));
    return {static_cast<char*>(const_cast<void*>(rows.data)),
            0,
            {pixel, rows.row_stride, 0},
            {{{0, rows.shape.width}, {top, rows.shape.height}, {0, 1}}}};
}

/// Runs one plan on one backend, for any number of threads at once. `Filter` has checked every argument.
class Runner {
public:
    Runner() = default;
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    virtual ~Runner() = default;

    /// Makes a band of whole rows. There is a view for each input and each output of the plan, and no output overlaps
    /// another view. A plan that needs the whole image is asked only for all of it. `Filter` fills in the total time.
    [[nodiscard]] virtual Report run(std::span<const halation_view> inputs,
                                     std::span<const halation_view> outputs) const = 0;
    [[nodiscard]] virtual Report run(std::span<const DeviceImage* const> inputs, DeviceImage& output) const = 0;
    /// One line for each call.
    [[nodiscard]] virtual std::string describe() const = 0;
};

/// With 0 threads it uses all.
[[nodiscard]] std::unique_ptr<Runner> make_cpu_runner(Calls calls, Backend backend, int threads);

}  // namespace halation

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/limits.h"
#include "halation/error.h"
#include "plan/plan.h"

namespace halation {
namespace {

void require(bool condition, const std::string& complaint) {
    if (!condition) {
        throw Error(Error::Kind::usage, complaint);
    }
}

/// Pipelines work in f32, so a number beyond that is as useless as an infinity.
void check_number(std::string_view flag, double value) {
    require(std::abs(value) <= std::numeric_limits<float>::max(),
            fmt::format("{} must be a finite number within the range of f32, not {}", flag, value));
}

void check_not_negative(std::string_view flag, double value) {
    check_number(flag, value);
    require(value >= 0, fmt::format("{} must be 0 or more, not {}", flag, value));
}

void check_sigma(double sigma) {
    check_not_negative("--sigma", sigma);
    require(sigma <= max_sigma, fmt::format("--sigma {} is past the limit of {}", sigma, max_sigma));
}

void check_sides(std::string_view what, int width, int height) {
    require(width >= 1 && height >= 1, fmt::format("{} of {}x{} is empty", what, width, height));
    require(std::max(width, height) <= max_kernel_side,
            fmt::format("{} of {}x{} is past the limit of {} a side", what, width, height, max_kernel_side));
}

void check(const Convolve& convolve) {
    const Kernel& kernel = convolve.kernel;
    check_sides("a kernel", kernel.width, kernel.height);
    require(std::ssize(kernel.weights) == kernel.width * kernel.height,
            fmt::format("a kernel of {}x{} has {} weights", kernel.width, kernel.height, kernel.weights.size()));
    check_number("--divisor", kernel.divisor);
    require(kernel.divisor != 0, "--divisor must not be 0");
    for (const double weight : kernel.weights) {
        if (!(std::abs(weight / kernel.divisor) <= std::numeric_limits<float>::max())) {
            check_number("each weight over the divisor", weight / kernel.divisor);
        }
    }
    check_number("--bias", kernel.bias);
    const Anchor anchor = kernel.anchor.value_or(Anchor{});
    require(anchor.x >= 0 && anchor.x < kernel.width && anchor.y >= 0 && anchor.y < kernel.height,
            fmt::format("--anchor {},{} lies outside the {}x{} kernel; cells count from 0", anchor.x, anchor.y,
                        kernel.width, kernel.height));
}

void check(const GaussianBlur& blur) {
    check_sigma(blur.sigma);
    check_sigma(blur.sigma_y.value_or(0));
    const int radius = blur.radius.value_or(0);
    check_not_negative("--radius", radius);
    require(radius <= 4 * max_sigma, fmt::format("--radius {} is past the limit of {}", radius, 4 * max_sigma));
}

void check(const BoxBlur& box) {
    check_sides("--box", box.width, box.height);
}

void check(const Sharpen& sharpen) {
    check_sigma(sharpen.sigma);
    check_number("--amount", sharpen.amount);
    check_not_negative("--threshold", sharpen.threshold);
}

void check(const Gradient& gradient) {
    require(!gradient.components.empty() && std::ssize(gradient.components) <= max_channels,
            fmt::format("--component takes 1 to {} names, which is the limit of channels", max_channels));
}

void check(const Edges& edges) {
    check_sigma(edges.sigma);
    require(edges.low.has_value() == edges.high.has_value(), "give both --low and --high, or neither");
    const double low = edges.low.value_or(0);
    const double high = edges.high.value_or(0);
    check_not_negative("--low", low);
    check_not_negative("--high", high);
    require(low <= high, fmt::format("--low {} is above --high {}", low, high));
}

void check(const Ramp& ramp) {
    check_number("--dx", ramp.dx);
    check_number("--dy", ramp.dy);
    check_number("--offset", ramp.offset);
}

}  // namespace

void check_chain(const Chain& chain) {
    require(!chain.empty(), "the chain has no stage");
    require(std::ssize(chain) <= max_stages,
            fmt::format("a chain of {} stages is past the limit of {}", chain.size(), max_stages));
    for (const Stage& stage : chain) {
        std::visit([](const auto& filter) { check(filter); }, stage.filter);
        check_number("--border-value", stage.border_value);
        require(&stage == &chain.front() || !std::holds_alternative<Ramp>(stage.filter),
                "ramp reads no pixels, so it can only start a chain");
    }
}

}  // namespace halation

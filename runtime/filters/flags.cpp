#include "filters/flags.h"

#include <cmath>
#include <limits>

#include "core/limits.h"

namespace halation {

std::optional<double> Flags::number(const std::string& flag) const {
    return has(flag) ? std::optional(parse_number(flag, text(flag))) : std::nullopt;
}

std::optional<int> Flags::integer(const std::string& flag) const {
    return has(flag) ? std::optional(parse_integer(flag, text(flag))) : std::nullopt;
}

std::pair<double, std::optional<double>> Flags::one_or_two_numbers(const std::string& flag) const {
    const std::string_view both = text(flag);
    const std::size_t comma = both.find(',');
    require(comma == both.rfind(','), flag + " takes one number or two, for x and y");
    return {parse_number(flag, both.substr(0, comma)),
            comma == std::string_view::npos ? std::nullopt : std::optional(parse_number(flag, both.substr(comma + 1)))};
}

std::vector<int> Flags::integers(const std::string& flag, std::string_view form) const {
    const std::vector<std::string_view> parts = split(text(flag), ",");
    require(parts.size() == split(form, ",").size(),
            fmt::format("{}: {} is not {}", flag, in_quotes(text(flag)), form));
    std::vector<int> numbers(parts.size());
    std::ranges::transform(parts, numbers.begin(), [&](std::string_view part) { return parse_integer(flag, part); });
    return numbers;
}

void Flags::exclude(std::string_view one, std::string_view other) const {
    require(!has(one) || !has(other), fmt::format("give {} or {}, not both", one, other));
}

void require(bool condition, const std::string& complaint) {
    if (!condition) {
        throw Error(Error::Kind::usage, complaint);
    }
}

void check_number(std::string_view flag, double value) {
    if (!(std::abs(value) <= std::numeric_limits<float>::max())) {
        throw Error(Error::Kind::usage,
                    fmt::format("{} must be a finite number within the range of f32, not {}", flag, value));
    }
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

void check_kernel(const Kernel& kernel) {
    check_sides("a kernel", kernel.width, kernel.height);
    require(std::ssize(kernel.weights) == kernel.width * kernel.height,
            fmt::format("a kernel of {}x{} has {} weights", kernel.width, kernel.height, kernel.weights.size()));
    check_number("--divisor", kernel.divisor);
    require(kernel.divisor != 0, "--divisor must not be 0");
    for (const double weight : kernel.weights) {
        check_number("each weight over the divisor", weight / kernel.divisor);
    }
    check_number("--bias", kernel.bias);
    const Anchor anchor = kernel.anchor.value_or(Anchor{});
    require(anchor.x >= 0 && anchor.x < kernel.width && anchor.y >= 0 && anchor.y < kernel.height,
            fmt::format("--anchor {},{} lies outside the {}x{} kernel; cells count from 0", anchor.x, anchor.y,
                        kernel.width, kernel.height));
}

}  // namespace halation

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

PerAxis Flags::per_axis(const std::string& flag) const {
    const std::vector<std::string_view> parts = split(text(flag), ",");
    require(parts.size() <= 3, flag + " takes one number or two, for x and y, or in a volume three");
    std::vector<double> numbers(parts.size());
    std::ranges::transform(parts, numbers.begin(), [&](std::string_view part) { return parse_number(flag, part); });
    return {numbers};
}

Adjustable Flags::adjustable_in(const std::string& flag, std::string_view word) const {
    const auto is_meant = [&](const Adjustable& each) {
        return trimmed(word) == fmt::format("${}", &each - stage_.adjustables.data());
    };
    const auto found = std::ranges::find_if(stage_.adjustables, is_meant);
    Adjustable number = found != stage_.adjustables.end() ? *found : parse_number(flag, word);
    check_number(flag, number.value);
    return number;
}

std::optional<Adjustable> Flags::adjustable(const std::string& flag) const {
    return has(flag) ? std::optional(adjustable_in(flag, text(flag))) : std::nullopt;
}

std::vector<Adjustable> Flags::adjustables(const std::string& flag) const {
    std::vector<Adjustable> numbers;
    for (const std::string_view part : split(text(flag), ",")) {
        numbers.push_back(adjustable_in(flag, part));
    }
    return numbers;
}

Sigmas Flags::sigmas(std::size_t most) const {
    Sigmas read{most == 1 ? std::vector{adjustable_in("--sigma", text("--sigma"))} : adjustables("--sigma")};
    require(read.numbers.size() <= most, "--sigma takes one number or two, for x and y, or in a volume three");
    for (const Adjustable& sigma : read.numbers) {
        std::ranges::for_each(sigma.ends(), check_sigma);
    }
    return read;
}

void Flags::require_order(const Adjustable& low, const Adjustable& high, bool is_strict,
                          const std::string& complaint) const {
    require(is_strict ? low.least < high.most : low.least <= high.most, complaint);
    if (low.most >= high.least && (low.varies() || high.varies())) {
        conditions_.push_back(fmt::format("{} {} {}", low.text(), is_strict ? "<" : "<=", high.text()));
    }
}

PerAxis Flags::sides(const std::string& flag, int longest) const {
    const std::vector<std::string_view> parts = split(text(flag), "xX");
    require(parts.size() <= 3 && text(flag).find(',') == std::string::npos,
            fmt::format("{}: {} is not a size such as 5x3", flag, in_quotes(text(flag))));
    PerAxis sides{std::vector<double>(parts.size())};
    std::ranges::transform(parts, sides.numbers.begin(),
                           [&](std::string_view part) { return parse_integer(flag, part); });
    check_sides(flag, sides.window(false), longest);
    return sides;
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

void check_sides(std::string_view what, const Window& window, int longest) {
    const auto [least, most] = std::minmax({window.width, window.height, window.depth});
    require(least >= 1, fmt::format("{} of {} is empty", what, window.size()));
    require(most <= longest, fmt::format("{} of {} is past the limit of {} a side", what, window.size(), longest));
}

Window check_kernel(const Kernel& kernel) {
    Window window = Window::centred(kernel.width, kernel.height).deepened(kernel.depth);
    check_sides("a kernel", window, max_kernel_side);
    require(std::ssize(kernel.weights) == window.cells(),
            fmt::format("a kernel of {} has {} weights", window.size(), kernel.weights.size()));
    check_number("--divisor", kernel.divisor);
    require(kernel.divisor != 0, "--divisor must not be 0");
    for (const double weight : kernel.weights) {
        check_number("each weight over the divisor", weight / kernel.divisor);
    }
    check_number("--bias", kernel.bias);
    const Anchor anchor = kernel.anchor.value_or(Anchor{-window.left, -window.top});
    require(anchor.x >= 0 && anchor.x < kernel.width && anchor.y >= 0 && anchor.y < kernel.height,
            fmt::format("--anchor {},{} lies outside the {}x{} kernel; cells count from 0", anchor.x, anchor.y,
                        kernel.width, kernel.height));
    window.left = -anchor.x;
    window.top = -anchor.y;
    return window;
}

}  // namespace halation

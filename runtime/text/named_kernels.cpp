#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <span>

#include "core/limits.h"
#include "core/words.h"
#include "text/kernel_text.h"

namespace halation {
namespace {

using Parameters = std::vector<double>;

double sum_of(const Kernel& kernel) {
    return std::accumulate(kernel.weights.begin(), kernel.weights.end(), 0.0);
}

int checked_side(double side) {
    if (side > max_kernel_side) {
        throw Error(Error::Kind::usage,
                    fmt::format("--kernel: a side of {} is past the limit of {}", side, max_kernel_side));
    }
    return static_cast<int>(side);
}

/// `weight` takes the squared distance from the centre.
Kernel radial(double radius, const std::function<double(double)>& weight) {
    const int side = checked_side(2 * radius + 1);
    Kernel kernel{side, side, {}};
    for (int y = -side / 2; y <= side / 2; ++y) {
        for (int x = -side / 2; x <= side / 2; ++x) {
            kernel.weights.push_back(weight(x * x + y * y));
        }
    }
    return kernel;
}

Kernel gaussian(double sigma, double radius) {
    Kernel kernel = radial(std::ceil(radius),
                           [&](double squared) { return squared == 0 ? 1 : std::exp(-squared / (2 * sigma * sigma)); });
    std::ranges::for_each(kernel.weights, [sum = sum_of(kernel)](double& weight) { weight /= sum; });
    return kernel;
}

/// The Gaussian times (r^2 - its mean) / sigma^4. The mean is 2 sigma^2 but for the cut, and makes the sum 0.
Kernel laplacian_of_gaussian(const Parameters& sigma) {
    Kernel kernel = gaussian(sigma[0], 4 * sigma[0]);
    const Kernel squared = radial(std::ceil(4 * sigma[0]), [](double distance) { return distance; });
    const double mean = std::inner_product(kernel.weights.begin(), kernel.weights.end(), squared.weights.begin(), 0.0);
    for (std::size_t cell = 0; cell < kernel.weights.size(); ++cell) {
        kernel.weights[cell] *= (squared.weights[cell] - mean) / std::pow(sigma[0], 4);
    }
    return kernel;
}

Kernel difference_of_gaussians(const Parameters& sigmas) {
    const double radius = 4 * std::max(sigmas[0], sigmas[1]);
    Kernel kernel = gaussian(sigmas[0], radius);
    std::ranges::transform(kernel.weights, gaussian(sigmas[1], radius).weights, kernel.weights.begin(), std::minus());
    return kernel;
}

Kernel box(const Parameters& size) {
    if (size[0] != std::floor(size[0])) {
        throw Error(Error::Kind::usage, fmt::format("--kernel: the side of a box is a whole number, not {}", size[0]));
    }
    const int side = checked_side(size[0]);
    return {.width = side, .height = side, .weights = Parameters(side * side, 1), .divisor = size[0] * size[0]};
}

Kernel disk(const Parameters& radius) {
    Kernel kernel =
        radial(std::floor(radius[0]), [&](double squared) { return squared <= radius[0] * radius[0] ? 1 : 0; });
    kernel.divisor = sum_of(kernel);
    return kernel;
}

/// Points along a line through the centre, anticlockwise from the x axis, each shared among its four nearest cells.
Kernel motion(const Parameters& line) {
    const int points = checked_side(std::ceil(line[0]));
    const double half = std::max(0.0, line[0] - 1) / 2;
    const auto snapped = [](double value) { return std::round(value * 1e9) / 1e9; };
    const double reach_x = snapped(half * std::cos(line[1] * std::numbers::pi / 180));
    const double reach_y = snapped(-half * std::sin(line[1] * std::numbers::pi / 180));
    const auto radius_x = static_cast<int>(std::ceil(std::abs(reach_x)));
    const auto radius_y = static_cast<int>(std::ceil(std::abs(reach_y)));
    Kernel kernel{2 * radius_x + 1, 2 * radius_y + 1, Parameters((2 * radius_x + 1) * (2 * radius_y + 1))};
    for (int point = 0; point < points; ++point) {
        const double along = points == 1 ? 0 : 2.0 * point / (points - 1) - 1;
        const double x = snapped(radius_x + along * reach_x);
        const double y = snapped(radius_y + along * reach_y);
        for (auto j = static_cast<int>(y); j < y + 1; ++j) {
            for (auto i = static_cast<int>(x); i < x + 1; ++i) {
                kernel.weights.at(j * kernel.width + i) += (1 - std::abs(x - i)) * (1 - std::abs(y - j));
            }
        }
    }
    kernel.divisor = points;
    return kernel;
}

struct NamedKernel {
    std::string_view spelling;
    /// A kernel without parameters has its weights instead.
    Kernel (*make)(const Parameters&) = nullptr;
    std::string_view weights = {};

    [[nodiscard]] std::string_view name() const { return spelling.substr(0, spelling.find(':')); }
};

// `convolve` flips a kernel, so the two Sobel kernels are written mirrored.
constexpr std::array<NamedKernel, 12> named_kernels = {{
    {.spelling = "identity", .weights = "1"},
    {.spelling = "sharpen", .weights = "0,-1,0;-1,5,-1;0,-1,0"},
    {.spelling = "emboss", .weights = "-2,-1,0;-1,1,1;0,1,2"},
    {.spelling = "laplacian", .weights = "0,1,0;1,-4,1;0,1,0"},
    {.spelling = "sobel-x", .weights = "1,0,-1;2,0,-2;1,0,-1"},
    {.spelling = "sobel-y", .weights = "1,2,1;0,0,0;-1,-2,-1"},
    {"box:N", box},
    {"gaussian:S", [](const Parameters& sigma) { return gaussian(sigma[0], 3 * sigma[0]); }},
    {"log:S", laplacian_of_gaussian},
    {"dog:S1,S2", difference_of_gaussians},
    {"disk:R", disk},
    {"motion:LENGTH,DEGREES", motion},
}};

const NamedKernel* find_named(std::string_view text) {
    const std::string name = lower_case(trimmed(text.substr(0, text.find(':'))));
    const auto* found = std::ranges::find(named_kernels, name, &NamedKernel::name);
    return found == named_kernels.end() ? nullptr : found;
}

Parameters parameters_of(std::string_view text) {
    Parameters parameters;
    if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
        for (const std::string_view number : split(text.substr(colon + 1), ",")) {
            parameters.push_back(parse_number("--kernel", number));
        }
    }
    return parameters;
}

}  // namespace

bool is_kernel_name(std::string_view text) {
    return find_named(text) != nullptr && trimmed(text).find('\n') == std::string_view::npos;
}

std::string kernel_names() {
    std::string list;
    for (const NamedKernel& kernel : named_kernels) {
        list.append(list.empty() ? "" : ", ").append(kernel.spelling);
    }
    return list;
}

Kernel named_kernel(std::string_view text) {
    const NamedKernel& named = *find_named(text);
    const Parameters parameters = parameters_of(text);
    if (parameters.size() + 1 != split(named.spelling, ":,").size()) {
        throw Error(Error::Kind::usage, fmt::format("--kernel: {} is written {}", in_quotes(text), named.spelling));
    }
    const bool may_be_zero = named.name() == "gaussian" || named.name() == "dog" || named.name() == "disk";
    for (const double size : std::span(parameters).first(named.name() == "motion" ? 1 : parameters.size())) {
        if (size < 0 || (size == 0 && !may_be_zero)) {
            throw Error(Error::Kind::usage, fmt::format("--kernel: {} needs a size above 0", in_quotes(text)));
        }
    }
    return named.make != nullptr ? named.make(parameters) : parse_kernel(named.weights);
}

}  // namespace halation

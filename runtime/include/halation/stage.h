#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "halation/kernel.h"

namespace halation {

struct Convolve {
    Kernel kernel = {};
    bool correlate = false;
    bool normalize = false;  ///< Divides by the sum of the weights, unless that is 0, and not by `kernel.divisor`.
};

struct GaussianBlur {
    double sigma = 1;
    std::optional<double> sigma_y = {};  ///< Default: `sigma`.
    std::optional<int> radius = {};      ///< Default: ceil(3 sigma) for u8 input, else ceil(4 sigma).
};

struct BoxBlur {
    int width = 3;
    int height = 3;
};

struct Sharpen {
    double sigma = 1;
    double amount = 1;
    double threshold = 0;
};

struct Gradient {
    enum class Operator { sobel, scharr, prewitt, central };
    enum class Component { magnitude, x, y, angle };

    Operator op = Operator::sobel;
    std::vector<Component> components = {Component::magnitude};  ///< One output channel each.
    bool per_channel = false;                                    ///< Otherwise colour becomes Rec. 601 luma first.
};

/// Canny's edge detector. Give both thresholds, or neither to have them chosen from the image.
struct Edges {
    double sigma = 1.4;
    std::optional<double> low = {};
    std::optional<double> high = {};
};

/// offset + dx * x + dy * y. It reads no pixels, so it can only start a chain.
struct Ramp {
    double dx = 1;
    double dy = 1;
    double offset = 0;
};

/// What lies to the left of `abcd`.
enum class Border {
    clamp,       ///< aa|abcd
    reflect101,  ///< cb|abcd
    symmetric,   ///< ba|abcd
    wrap,        ///< cd|abcd
    constant,    ///< `Stage::border_value`
    crop,        ///< Nothing: the output keeps only pixels whose whole window is inside.
};

enum class Alpha {
    automatic,  ///< `weighted` when no weight is negative. Else, and for `Sharpen`, `keep` without hidden colour.
    weighted,   ///< A pixel's colour counts in proportion to its alpha.
    keep,       ///< Colour is filtered and alpha copied.
    separate,   ///< Alpha is one more channel of plain data.
};

struct Stage {
    std::variant<Convolve, GaussianBlur, BoxBlur, Sharpen, Gradient, Edges, Ramp> filter;
    Border border = Border::reflect101;
    double border_value = 0;
    Alpha alpha = Alpha::automatic;
    bool linear = false;  ///< Filters in linear light, by sRGB's curve unless the input has another.
};

/// Stages run one after another in f32, and the result is rounded once.
using Chain = std::vector<Stage>;

/// Turns the value of a `--kernel` flag into a kernel. `io::load_kernel` also opens files.
using KernelLoader = std::function<Kernel(std::string_view)>;

/// Reads text such as "blur --sigma 2 | gradient --component x".
[[nodiscard]] Chain parse_chain(std::string_view text, const KernelLoader& load_kernel = parse_kernel);

}  // namespace halation

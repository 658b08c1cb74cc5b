#include "support/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "core/views.h"
#include "io/samples.h"
#include "stages/stage_syntax.h"
#include "support/stage_references.h"

namespace halation::testing {
namespace {

/// A stage as it was typed, and what its input is.
struct Request {
    std::string name;
    Flags flags;
    /// The input is still the bytes of the image, which shortens a Gaussian.
    bool is_u8;
    double white;
    Edge edge = {flags.name("--border", flags.has("--border-value") ? Border::constant : Border::reflect101),
                 number("--border-value", 0)};
    Alpha alpha = flags.name("--alpha", Alpha::automatic);
    bool linear = flags.has("--linear");

    [[nodiscard]] double number(const char* flag, double otherwise) const {
        return flags.number(flag).value_or(otherwise);
    }
    /// Of a flag that must be there.
    [[nodiscard]] double number(const char* flag) const { return parse_number(flag, flags.text(flag)); }
};

/// Cell (i, j) weighs the pixel at (x + i - anchor.x, y + j - anchor.y).
struct Mask {
    int width, height;
    Anchor anchor;
    std::vector<double> weights;
    /// If not empty, `weights` is only a row, and this the column.
    std::vector<double> column = {};
    double divisor = 1;
};

Samples padded(const Samples& image, const Mask& mask, const Edge& edge) {
    return edge.border == Border::crop ? image
                                       : area_of(image, -mask.anchor.x, -mask.anchor.y, image.width + mask.width - 1,
                                                 image.height + mask.height - 1, edge);
}

/// Without the division, and only where the whole mask is inside.
Samples correlate(const Samples& image, const Mask& mask) {
    if (!mask.column.empty()) {
        return correlate(correlate(image, {mask.width, 1, {}, mask.weights}), {1, mask.height, {}, mask.column});
    }
    Samples result{image.width - mask.width + 1, image.height - mask.height + 1, image.channels};
    const int row = result.width * result.channels;
    for (int y = 0; y < result.height; ++y) {
        for (int cell = 0; cell < mask.width * mask.height; ++cell) {
            const double* from =
                &image.values[((y + cell / mask.width) * image.width + cell % mask.width) * image.channels];
            for (int at = 0; at < row; ++at) {
                result.values[y * row + at] += mask.weights[cell] * from[at];
            }
        }
    }
    return result;
}

double sum_of(const std::vector<double>& weights) {
    return std::accumulate(weights.begin(), weights.end(), 0.0);
}

Mask gaussian(double sigma_x, double sigma_y, std::optional<int> given_radius, bool is_u8) {
    const auto taps = [&](double sigma) {
        const int radius = sigma == 0 ? 0 : given_radius.value_or(static_cast<int>(std::ceil(sigma * (is_u8 ? 3 : 4))));
        std::vector<double> weights;
        for (int x = -radius; x <= radius; ++x) {
            weights.push_back(x == 0 ? 1 : std::exp(-x * x / (2 * sigma * sigma)));
        }
        return weights;
    };
    Mask mask{0, 0, {}, taps(sigma_x), taps(sigma_y)};
    mask.width = static_cast<int>(mask.weights.size());
    mask.height = static_cast<int>(mask.column.size());
    mask.anchor = {mask.width / 2, mask.height / 2};
    mask.divisor = sum_of(mask.weights) * sum_of(mask.column);
    return mask;
}

Mask mask_of(const Request& stage) {
    const Flags& flags = stage.flags;
    if (flags.has("--kernel")) {
        const Kernel kernel = flags.kernel("--kernel");
        Mask mask{kernel.width, kernel.height, kernel.anchor.value_or(Anchor{kernel.width / 2, kernel.height / 2}),
                  kernel.weights};
        if (flags.has("--anchor")) {
            const std::vector<int> cell = flags.integers("--anchor", "X,Y");
            mask.anchor = {cell[0], cell[1]};
        }
        mask.divisor = flags.has("--normalize") && sum_of(mask.weights) != 0
                           ? sum_of(mask.weights)
                           : kernel.divisor * stage.number("--divisor", 1);
        if (!flags.has("--correlate")) {
            std::ranges::reverse(mask.weights);
            mask.anchor = {mask.width - 1 - mask.anchor.x, mask.height - 1 - mask.anchor.y};
        }
        return mask;
    }
    if (flags.has("--box")) {
        const auto [width, height] = parse_size("--box", flags.text("--box"));
        return {width,
                height,
                {width / 2, height / 2},
                std::vector<double>(width, 1),
                std::vector<double>(height, 1),
                1.0 * width * height};
    }
    const std::vector<std::string_view> sigmas =
        split(flags.has("--sigma") ? std::string_view(flags.text("--sigma")) : "1", ",");
    return gaussian(parse_number("--sigma", sigmas.front()), parse_number("--sigma", sigmas.back()),
                    flags.integer("--radius"), stage.is_u8);
}

double decoded(double value, double white) {
    const double level = std::abs(value) / white;
    return std::copysign(white * (level <= 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4)), value);
}

double encoded(double value, double white) {
    const double level = std::abs(value) / white;
    return std::copysign(white * (level <= 0.0031308 ? level * 12.92 : 1.055 * std::pow(level, 1 / 2.4) - 0.055),
                         value);
}

/// Decodes the first `colours` channels and multiplies them by alpha, as the flags say.
void prepare(Samples& image, int colours, bool linear, bool weighted, double white) {
    for (std::size_t at = 0; at < image.values.size(); ++at) {
        if (const auto channel = static_cast<int>(at % image.channels); channel < colours) {
            image.values[at] = (linear ? decoded(image.values[at], white) : image.values[at]) *
                               (weighted ? image.values[at - channel + colours] : 1);
        }
    }
}

Samples linear_stage(const Samples& input, const Request& stage) {
    const Mask mask = mask_of(stage);
    const bool sharpens = stage.name == "sharpen";
    const double white = stage.white;
    const double amount = stage.number("--amount", 1);
    const double threshold = stage.number("--threshold", 0);
    const double bias = stage.number("--bias", 0);
    Alpha alpha = (input.channels == 2 || input.channels == 4) ? stage.alpha : Alpha::separate;
    if (alpha == Alpha::automatic) {
        const bool has_negative =
            std::ranges::any_of(mask.weights, [&](double weight) { return weight / mask.divisor < 0; });
        alpha = has_negative ? Alpha::keep : Alpha::weighted;
    }
    const bool keeps_alpha = alpha == Alpha::keep || (sharpens && stage.alpha == Alpha::automatic);
    const int colours = input.channels - (alpha == Alpha::separate ? 0 : 1);
    Samples source = padded(input, mask, stage.edge);
    prepare(source, colours, stage.linear, false, white);
    Samples weighted = source;
    prepare(weighted, colours, false, alpha == Alpha::weighted, white);
    // Without weights, a clear pixel counts with the colour of the one that is being made. The last channel counts
    // them.
    const bool replaces_hidden = alpha == Alpha::keep && stage.alpha == Alpha::automatic;
    for (std::size_t at = 0; replaces_hidden && at < source.values.size(); at += input.channels) {
        const auto pixel = static_cast<int>(at / input.channels);
        const int x = pixel % source.width - mask.anchor.x, y = pixel / source.width - mask.anchor.y;
        const bool is_black_border = stage.edge.border == Border::constant && stage.edge.value == 0 &&
                                     (x < 0 || y < 0 || x >= input.width || y >= input.height);
        const bool is_clear = source.values[at + colours] < white * 0x1p-17 && !is_black_border;
        weighted.values[at + colours] = is_clear ? 1 : 0;
        for (int channel = 0; is_clear && channel < colours; ++channel) {
            weighted.values[at + channel] = source.values[at + channel] = 0;
        }
    }
    Samples result = correlate(weighted, mask);
    const double total = sum_of(mask.weights) * (mask.column.empty() ? 1 : sum_of(mask.column));

    for (int y = 0; y < result.height; ++y) {
        for (int x = 0; x < result.width; ++x) {
            const auto own = [&](int channel) { return source.at(x + mask.anchor.x, y + mask.anchor.y, channel); };
            const double alpha_sum = result.at(x, y, input.channels - 1);
            for (int channel = 0; channel < colours; ++channel) {
                result.at(x, y, channel) += replaces_hidden ? alpha_sum * own(channel) : 0;
                const bool is_clear = alpha == Alpha::weighted && alpha_sum == 0;
                double value = is_clear ? 0
                               : alpha == Alpha::weighted
                                   ? result.at(x, y, channel) * total / (alpha_sum * mask.divisor)
                                   : result.at(x, y, channel) / mask.divisor;
                if (sharpens) {
                    const double detail = own(channel) - value;
                    value = own(channel) + (std::abs(detail) >= threshold ? amount * detail : 0);
                }
                value += bias;
                result.at(x, y, channel) = is_clear && !sharpens ? 0 : stage.linear ? encoded(value, white) : value;
            }
            if (alpha != Alpha::separate) {
                result.at(x, y, colours) = keeps_alpha ? own(colours) : alpha_sum / total;
            }
        }
    }
    return result;
}

Samples gradient_stage(const Samples& input, const Request& stage) {
    const double white = stage.white;
    const bool per_channel = stage.flags.has("--per-channel");
    const std::string names = stage.flags.has("--component") ? stage.flags.text("--component") : "magnitude";
    std::vector<Gradient::Component> components;
    for (const std::string_view name : split(names, ",")) {
        components.push_back(parse_name<Gradient::Component>("--component", name));
    }
    const std::vector<double> smoothing =
        std::array<std::vector<double>, 4>{{{1, 2, 1}, {3, 10, 3}, {1, 1, 1}, {0, 1, 0}}}.at(
            static_cast<std::size_t>(stage.flags.name("--operator", Gradient::Operator::sobel)));
    const Mask across{3, 3, {1, 1}, {-1, 0, 1}, smoothing};
    const bool has_alpha = (input.channels == 2 || input.channels == 4) && stage.alpha != Alpha::separate;
    const bool weighted = has_alpha && stage.alpha != Alpha::keep;
    const int colours = input.channels - (has_alpha ? 1 : 0);
    Samples source = padded(input, across, stage.edge);
    prepare(source, colours, stage.linear, weighted, white);
    const Samples along_x = correlate(source, across);
    const Samples along_y = correlate(source, {3, 3, {1, 1}, smoothing, {-1, 0, 1}});

    const int taken = per_channel ? colours : 1;
    Samples result{along_x.width, along_x.height, taken * static_cast<int>(components.size())};
    auto out = result.values.begin();
    for (int pixel = 0; pixel < result.width * result.height; ++pixel) {
        for (int channel = 0; channel < taken; ++channel) {
            const auto slope = [&](const Samples& slopes) {
                const double* at = &slopes.values[pixel * input.channels];
                const double unit = weighted ? white : 1;
                return per_channel || colours < 3 ? at[channel] / unit
                                                  : (299 * at[0] + 587 * at[1] + 114 * at[2]) / (1000 * unit);
            };
            const double x = slope(along_x);
            const double y = slope(along_y);
            for (const Gradient::Component component : components) {
                const double value =
                    std::array{std::hypot(x, y), x, y, std::atan2(y, x)}.at(static_cast<std::size_t>(component));
                *out++ = stage.linear && component != Gradient::Component::angle ? encoded(value, white) : value;
            }
        }
    }
    return result;
}

Cells cells_of(const Kernel& kernel) {
    return {kernel.width, kernel.height, kernel.weights};
}

Cells footprint_of(const Request& stage) {
    if (stage.flags.has("--size")) {
        const auto [width, height] = parse_size("--size", stage.flags.text("--size"));
        return {width, height};
    }
    return stage.flags.has("--radius") ? Cells::disk(stage.number("--radius"))
                                       : cells_of(stage.flags.kernel("--footprint"));
}

Samples median_stage(const Samples& input, const Request& stage) {
    return percentile_of(input, footprint_of(stage), stage.number("--percentile", 50), stage.edge);
}

Samples erode_stage(const Samples& input, const Request& stage) {
    return percentile_of(input, footprint_of(stage), 0, stage.edge);
}

Samples dilate_stage(const Samples& input, const Request& stage) {
    return percentile_of(input, footprint_of(stage).mirrored(), 100, stage.edge);
}

Samples derivative_stage(const Samples& input, const Request& stage) {
    const std::vector<int> orders = stage.flags.integers("--order", "X,Y");
    return derivative_of(input, stage.number("--sigma"), orders[0], orders[1], stage.edge);
}

/// Only for grey images, with `--sigma 0` and both thresholds.
Samples edges_stage(const Samples& input, const Request& stage) {
    const Samples across = correlated(input, Cells::outer({-1, 0, 1}, {1, 2, 1}), stage.edge);
    const Samples down = correlated(input, Cells::outer({1, 2, 1}, {-1, 0, 1}), stage.edge);
    const Samples slopes = tabulated(across.width, across.height, 2,
                                     [&](int x, int y, int axis) { return (axis == 0 ? across : down).at(x, y, 0); });
    return canny(slopes, stage.number("--low"), stage.number("--high"), stage.edge.border == Border::crop ? 1 : 0);
}

Samples bilateral_stage(const Samples& input, const Request& stage) {
    const double sigma = stage.number("--sigma");
    return bilateral_of(input, sigma, stage.number("--range"), static_cast<int>(std::ceil(2 * sigma)), stage.edge,
                        (input.channels == 2 || input.channels == 4) && stage.alpha != Alpha::separate);
}

Samples deconvolve_stage(const Samples& input, const Request& stage) {
    return deconvolved(input, cells_of(stage.flags.kernel("--kernel")),
                       stage.flags.integer("--iterations").value_or(20), stage.edge);
}

Samples resize_stage(const Samples& input, const Request& stage) {
    const auto side = [&](int before) {
        return std::max(1, static_cast<int>(std::floor(before * stage.number("--scale") + 0.5)));
    };
    return resized(input, side(input.width), side(input.height),
                   stage.flags.has("--filter") ? stage.flags.text("--filter") : "lanczos");
}

Samples crop_stage(const Samples& input, const Request& stage) {
    const std::vector<int> area = stage.flags.integers("--area", "X,Y,W,H");
    return area_of(input, area[0], area[1], area[2], area[3]);
}

Samples pad_stage(const Samples& input, const Request& stage) {
    const std::vector<int> by = stage.flags.integers("--by", "L,T,R,B");
    return area_of(input, -by[0], -by[1], input.width + by[0] + by[2], input.height + by[1] + by[3], stage.edge);
}

Samples ramp_stage(const Samples& input, const Request& stage) {
    const double dx = stage.number("--dx", 1), dy = stage.number("--dy", 1), offset = stage.number("--offset", 0);
    return tabulated(input.width, input.height, 1, [&](int x, int y, int) { return offset + dx * x + dy * y; });
}

Samples histogram_stage(const Samples& input, const Request& stage) {
    Samples counts{stage.flags.integer("--bins").value_or(1), 1, input.channels};
    double low = -0.5, high = counts.width - 0.5;
    if (stage.flags.has("--range")) {
        const std::vector<std::string_view> ends = split(stage.flags.text("--range"), ",");
        low = parse_number("--range", ends.front());
        high = parse_number("--range", ends.back());
    }
    for (int at = 0; at < std::ssize(input.values); ++at) {
        if (const double bin = std::floor((input.values[at] - low) * counts.width / (high - low)); !std::isnan(bin)) {
            ++counts.at(static_cast<int>(std::clamp(bin, 0.0, counts.width - 1.0)), 0, at % input.channels);
        }
    }
    return counts;
}

Samples scan_stage(const Samples& input, const Request& stage) {
    const int step = stage.flags.has("--reverse") ? -1 : 1;
    const int dx = stage.flags.text("--along") == "x" ? step : 0, dy = step - dx;
    const double decay = stage.number("--decay", 1);
    Samples sums = input;
    const int count = static_cast<int>(sums.values.size());
    for (int at = step > 0 ? 0 : count - 1; at >= 0 && at < count; at += step) {
        const int x = at / sums.channels % sums.width - dx, y = at / sums.channels / sums.width - dy;
        if (x >= 0 && x < sums.width && y >= 0 && y < sums.height) {
            sums.values[at] += decay * sums.at(x, y, at % sums.channels);
        }
    }
    return sums;
}

const std::map<std::string, Samples (*)(const Samples&, const Request&)> formulas = {
    {"convolve", linear_stage},
    {"blur", linear_stage},
    {"sharpen", linear_stage},
    {"gradient", gradient_stage},
    {"derivative", derivative_stage},
    {"edges", edges_stage},
    {"median", median_stage},
    {"erode", erode_stage},
    {"dilate", dilate_stage},
    {"open", [](const Samples& input, const Request& stage) { return dilate_stage(erode_stage(input, stage), stage); }},
    {"close",
     [](const Samples& input, const Request& stage) { return erode_stage(dilate_stage(input, stage), stage); }},
    {"bilateral", bilateral_stage},
    {"deconvolve", deconvolve_stage},
    {"resize", resize_stage},
    {"crop", crop_stage},
    {"pad", pad_stage},
    {"histogram", histogram_stage},
    {"scan", scan_stage},
    {"ramp", ramp_stage}};

}  // namespace

Samples samples_of(const ConstImageView& image) {
    Samples samples{image.shape.width, image.shape.height, image.shape.channels};
    io::with_sample_type(image.shape.type, [&]<typename Sample>(Sample) {
        for (int y = 0; y < samples.height; ++y) {
            std::copy_n(reinterpret_cast<const Sample*>(row_of(image, y)), samples.width * samples.channels,
                        &samples.at(0, y, 0));
        }
    });
    return samples;
}

double rounded(double value, SampleType type) {
    const bool is_signed = type == SampleType::i16 || type == SampleType::i32;
    return is_float(type) ? value
                          : std::clamp(std::floor(value + 0.5), is_signed ? -white_of(type) - 1 : 0, white_of(type));
}

Samples reference(std::string_view chain, const ConstImageView& input) {
    const KernelLoader load_kernel = parse_kernel;
    Samples samples = samples_of(input);
    bool is_u8 = input.shape.type == SampleType::u8;
    for (const WrittenStage& stage : split_chain(chain)) {
        samples = formulas.at(stage.name)(samples,
                                          {stage.name, Flags(stage, load_kernel), is_u8, white_of(input.shape.type)});
        is_u8 = false;
    }
    return samples;
}

}  // namespace halation::testing

#include "support/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/views.h"
#include "io/samples.h"

namespace halation::testing {
namespace {

/// -1 for a constant border.
int source_of(int at, int size, Border border) {
    while (at < 0 || at >= size) {
        if (border == Border::constant) {
            return -1;
        }
        const int edge = border == Border::symmetric ? 1 : 0;
        const int mirrored = at < 0 ? -at - edge : 2 * size - 2 + edge - at;
        at = border == Border::wrap                 ? at + (at < 0 ? size : -size)
             : border == Border::clamp || size == 1 ? std::clamp(at, 0, size - 1)
                                                    : mirrored;
    }
    return at;
}

/// Cell (i, j) weighs the pixel at (x + i - anchor.x, y + j - anchor.y).
struct Mask {
    int width, height;
    Anchor anchor;
    std::vector<double> weights;
    /// If not empty, `weights` is only a row, and this the column.
    std::vector<double> column = {};
    double divisor = 1;
};

Samples padded(const Samples& image, const Mask& mask, const Stage& stage) {
    if (stage.border == Border::crop) {
        return image;
    }
    Samples result{image.width + mask.width - 1, image.height + mask.height - 1, image.channels};
    for (int y = 0; y < result.height; ++y) {
        for (int x = 0; x < result.width; ++x) {
            const int from_x = source_of(x - mask.anchor.x, image.width, stage.border);
            const int from_y = source_of(y - mask.anchor.y, image.height, stage.border);
            for (int channel = 0; channel < image.channels; ++channel) {
                result.at(x, y, channel) =
                    from_x < 0 || from_y < 0 ? stage.border_value : image.at(from_x, from_y, channel);
            }
        }
    }
    return result;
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

Mask gaussian(const GaussianBlur& blur, bool is_u8) {
    const auto taps = [&](double sigma) {
        const int radius = sigma == 0 ? 0 : blur.radius.value_or(static_cast<int>(std::ceil(sigma * (is_u8 ? 3 : 4))));
        std::vector<double> weights;
        for (int x = -radius; x <= radius; ++x) {
            weights.push_back(x == 0 ? 1 : std::exp(-x * x / (2 * sigma * sigma)));
        }
        return weights;
    };
    Mask mask{0, 0, {}, taps(blur.sigma), taps(blur.sigma_y.value_or(blur.sigma))};
    mask.width = static_cast<int>(mask.weights.size());
    mask.height = static_cast<int>(mask.column.size());
    mask.anchor = {mask.width / 2, mask.height / 2};
    mask.divisor = sum_of(mask.weights) * sum_of(mask.column);
    return mask;
}

Mask mask_of(const Stage& stage, bool is_u8) {
    if (const auto* convolve = std::get_if<Convolve>(&stage.filter)) {
        const Kernel& kernel = convolve->kernel;
        Mask mask{kernel.width, kernel.height, kernel.anchor.value_or(Anchor{kernel.width / 2, kernel.height / 2}),
                  kernel.weights};
        mask.divisor = convolve->normalize && sum_of(mask.weights) != 0 ? sum_of(mask.weights) : kernel.divisor;
        if (!convolve->correlate) {
            std::ranges::reverse(mask.weights);
            mask.anchor = {mask.width - 1 - mask.anchor.x, mask.height - 1 - mask.anchor.y};
        }
        return mask;
    }
    if (const auto* box = std::get_if<BoxBlur>(&stage.filter)) {
        return {box->width,
                box->height,
                {box->width / 2, box->height / 2},
                std::vector<double>(box->width, 1),
                std::vector<double>(box->height, 1),
                1.0 * box->width * box->height};
    }
    const auto* blur = std::get_if<GaussianBlur>(&stage.filter);
    return gaussian(blur != nullptr ? *blur : GaussianBlur{std::get<Sharpen>(stage.filter).sigma}, is_u8);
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

Samples linear_stage(const Samples& input, const Stage& stage, bool is_u8, double white) {
    const Mask mask = mask_of(stage, is_u8);
    const auto* sharpen = std::get_if<Sharpen>(&stage.filter);
    const auto* convolve = std::get_if<Convolve>(&stage.filter);
    Alpha alpha = (input.channels == 2 || input.channels == 4) ? stage.alpha : Alpha::separate;
    if (alpha == Alpha::automatic) {
        const bool has_negative =
            std::ranges::any_of(mask.weights, [&](double weight) { return weight / mask.divisor < 0; });
        alpha = has_negative ? Alpha::keep : Alpha::weighted;
    }
    const bool keeps_alpha = alpha == Alpha::keep || (sharpen != nullptr && stage.alpha == Alpha::automatic);
    const int colours = input.channels - (alpha == Alpha::separate ? 0 : 1);
    Samples source = padded(input, mask, stage);
    prepare(source, colours, stage.linear, false, white);
    Samples weighted = source;
    prepare(weighted, colours, false, alpha == Alpha::weighted, white);
    // Without weights, a clear pixel counts with the colour of the one that is being made. The last channel counts
    // them.
    const bool replaces_hidden = alpha == Alpha::keep && stage.alpha == Alpha::automatic;
    for (std::size_t at = 0; replaces_hidden && at < source.values.size(); at += input.channels) {
        const auto pixel = static_cast<int>(at / input.channels);
        const int x = pixel % source.width - mask.anchor.x, y = pixel / source.width - mask.anchor.y;
        const bool is_black_border = stage.border == Border::constant && stage.border_value == 0 &&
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
                if (sharpen != nullptr) {
                    const double detail = own(channel) - value;
                    value = own(channel) + (std::abs(detail) >= sharpen->threshold ? sharpen->amount * detail : 0);
                }
                value += convolve != nullptr ? convolve->kernel.bias : 0;
                result.at(x, y, channel) = is_clear && sharpen == nullptr ? 0
                                           : stage.linear                 ? encoded(value, white)
                                                                          : value;
            }
            if (alpha != Alpha::separate) {
                result.at(x, y, colours) = keeps_alpha ? own(colours) : alpha_sum / total;
            }
        }
    }
    return result;
}

Samples gradient_stage(const Samples& input, const Stage& stage, double white) {
    const auto& gradient = std::get<Gradient>(stage.filter);
    const std::vector<double> smoothing =
        std::array<std::vector<double>, 4>{{{1, 2, 1}, {3, 10, 3}, {1, 1, 1}, {0, 1, 0}}}.at(
            static_cast<std::size_t>(gradient.op));
    const Mask across{3, 3, {1, 1}, {-1, 0, 1}, smoothing};
    const bool has_alpha = (input.channels == 2 || input.channels == 4) && stage.alpha != Alpha::separate;
    const bool weighted = has_alpha && stage.alpha != Alpha::keep;
    const int colours = input.channels - (has_alpha ? 1 : 0);
    Samples source = padded(input, across, stage);
    prepare(source, colours, stage.linear, weighted, white);
    const Samples along_x = correlate(source, across);
    const Samples along_y = correlate(source, {3, 3, {1, 1}, smoothing, {-1, 0, 1}});

    const int taken = gradient.per_channel ? colours : 1;
    Samples result{along_x.width, along_x.height, taken * static_cast<int>(gradient.components.size())};
    auto out = result.values.begin();
    for (int pixel = 0; pixel < result.width * result.height; ++pixel) {
        for (int channel = 0; channel < taken; ++channel) {
            const auto slope = [&](const Samples& slopes) {
                const double* at = &slopes.values[pixel * input.channels];
                const double unit = weighted ? white : 1;
                return gradient.per_channel || colours < 3 ? at[channel] / unit
                                                           : (299 * at[0] + 587 * at[1] + 114 * at[2]) / (1000 * unit);
            };
            const double x = slope(along_x);
            const double y = slope(along_y);
            for (const Gradient::Component component : gradient.components) {
                const double value =
                    std::array{std::hypot(x, y), x, y, std::atan2(y, x)}.at(static_cast<std::size_t>(component));
                *out++ = stage.linear && component != Gradient::Component::angle ? encoded(value, white) : value;
            }
        }
    }
    return result;
}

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

Samples reference(const Chain& chain, const ConstImageView& input) {
    Samples samples = samples_of(input);
    const double white = white_of(input.shape.type);
    for (const Stage& stage : chain) {
        const bool is_u8 = &stage == &chain.front() && input.shape.type == SampleType::u8;
        samples = std::holds_alternative<Gradient>(stage.filter) ? gradient_stage(samples, stage, white)
                                                                 : linear_stage(samples, stage, is_u8, white);
    }
    return samples;
}

}  // namespace halation::testing

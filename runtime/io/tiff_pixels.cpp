#include "io/tiff_pixels.h"

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace halation::io {
namespace {

template <typename Stored>
double load(const std::uint8_t* row, std::size_t index) {
    Stored value{};
    std::memcpy(&value, row + index * sizeof value, sizeof value);
    return value;
}

double from_half_float(unsigned bits) {
    const int exponent = static_cast<int>(bits >> 10U & 31U);
    const unsigned fraction = bits & 1023U;
    const double size = exponent == 31
                            ? (fraction == 0 ? HUGE_VAL : NAN)
                            : std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
    return bits >> 15U != 0 ? -size : size;
}

}  // namespace

std::optional<SampleType> TiffPixels::type() const {
    if (sample_format == SAMPLEFORMAT_IEEEFP) {
        return bits == 16 || bits == 32 || bits == 64 ? std::optional(SampleType::f32) : std::nullopt;
    }
    if (sample_format == SAMPLEFORMAT_INT) {
        return bits == 32 ? SampleType::i32 : bits == 8 || bits == 16 ? std::optional(SampleType::i16) : std::nullopt;
    }
    if ((sample_format != SAMPLEFORMAT_UINT && sample_format != SAMPLEFORMAT_VOID) || bits < 1 || bits > 16) {
        return std::nullopt;
    }
    return bits <= 8 || photometric == PHOTOMETRIC_PALETTE ? SampleType::u8 : SampleType::u16;
}

int TiffPixels::stored_colours() const {
    return photometric == PHOTOMETRIC_SEPARATED ? 4 : photometric == PHOTOMETRIC_RGB ? 3 : 1;
}

int TiffPixels::channels() const {
    return (stored_colours() > 1 || photometric == PHOTOMETRIC_PALETTE ? 3 : 1) + (has_alpha ? 1 : 0);
}

bool TiffPixels::is_plain() const {
    return (photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_MINISBLACK) && !is_premultiplied &&
           stored_channels == channels() &&
           static_cast<std::size_t>(bits) == 8 * sample_bytes(type().value_or(SampleType::u8));
}

double TiffPixels::sample(const std::uint8_t* row, std::size_t index) const {
    if (sample_format == SAMPLEFORMAT_IEEEFP) {
        return bits == 64   ? load<double>(row, index)
               : bits == 32 ? load<float>(row, index)
                            : from_half_float(static_cast<unsigned>(load<std::uint16_t>(row, index)));
    }
    if (sample_format == SAMPLEFORMAT_INT) {
        return bits == 32   ? load<std::int32_t>(row, index)
               : bits == 16 ? load<std::int16_t>(row, index)
                            : load<std::int8_t>(row, index);
    }
    if (bits == 8 || bits == 16) {
        return bits == 8 ? row[index] : load<std::uint16_t>(row, index);
    }
    unsigned value = 0;
    for (std::size_t bit = index * bits; bit < (index + 1) * bits; ++bit) {
        value = value << 1U | (row[bit / 8] >> (7 - bit % 8) & 1U);
    }
    return value;
}

void TiffPixels::convert(std::span<double, 5> pixel) const {
    const bool is_float = sample_format == SAMPLEFORMAT_IEEEFP;
    const bool is_signed = sample_format == SAMPLEFORMAT_INT;
    const double stored_white = is_float ? 1 : static_cast<double>((1ULL << (is_signed ? bits - 1 : bits)) - 1);
    const double white = is_float || is_signed ? stored_white : type() == SampleType::u8 ? 255 : 65535;
    const double alpha = pixel[stored_colours()];
    const double first = pixel[0];
    const double black_ink = pixel[3];
    const int colours = channels() - (has_alpha ? 1 : 0);
    for (int channel = 0; channel < colours; ++channel) {
        double value = pixel[channel];
        if (photometric == PHOTOMETRIC_PALETTE) {
            value = (palette.at(channel)[static_cast<std::size_t>(first)] >> palette_shift) * stored_white / white;
        } else if (photometric == PHOTOMETRIC_SEPARATED) {
            value = (stored_white - value) * (stored_white - black_ink) / stored_white;
        } else if (photometric == PHOTOMETRIC_MINISWHITE) {
            value = (is_signed ? -1 : stored_white) - value;
        }
        if (is_premultiplied && alpha > 0) {
            value = is_float ? value / alpha : std::clamp(value * stored_white / alpha, -stored_white, stored_white);
        }
        pixel[channel] = value;
    }
    pixel[colours] = alpha;
    for (double& value : pixel.first(is_float ? 0 : channels())) {
        value = std::floor(value * white / stored_white + 0.5);
    }
}

}  // namespace halation::io

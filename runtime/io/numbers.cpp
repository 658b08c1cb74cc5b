#include "io/numbers.h"

#include <algorithm>
#include <cmath>

#include "core/names.h"
#include "io/bytes.h"
#include "io/samples.h"

namespace halation::io {
namespace {

double from_half_float(unsigned bits) {
    const int exponent = static_cast<int>(bits >> 10U & 31U);
    const unsigned fraction = bits & 1023U;
    const double size = exponent == 31
                            ? (fraction == 0 ? HUGE_VAL : NAN)
                            : std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
    return bits >> 15U != 0 ? -size : size;
}

}  // namespace

bool NumberKind::is_readable() const {
    const bool is_wide = bytes == 2 || bytes == 4 || bytes == 8;
    return letter == 'u' || letter == 'i' ? bytes == 1 || is_wide
           : letter == 'f'                ? is_wide
                                          : letter == 'b' && bytes == 1;
}

NumberKind kind_of(SampleType type) {
    return {halation::name_of(type).front(), sample_bytes(type)};
}

std::optional<SampleType> reading_type(NumberKind kind, bool keeps_f64) {
    if (!kind.is_readable()) {
        return std::nullopt;
    }
    if (kind.letter == 'f' && (kind.bytes < 8 || !keeps_f64)) {
        return SampleType::f32;
    }
    if (kind.bytes == 1) {
        return kind.letter == 'i' ? SampleType::i16 : SampleType::u8;
    }
    const auto* found = std::ranges::find(names<SampleType>, kind.name());
    return found == names<SampleType>.end() ? std::nullopt
                                            : std::optional(static_cast<SampleType>(found - names<SampleType>.begin()));
}

std::uint16_t half_float_bits(double value, bool rounds_towards_zero) {
    constexpr double infinity = 0x7C00, not_a_number = 0x7E00, overflow = 65536;
    const double size = std::abs(value);
    double bits = std::isnan(value) ? not_a_number : infinity;
    if (size < overflow) {
        // Each binade from 2^-14 on has 1024 steps, and so has all that lies below. A carry moves on to the next.
        const int exponent = std::max(size > 0 ? std::ilogb(size) : -14, -14);
        const double steps = std::ldexp(size, 10 - exponent);
        bits = (exponent + 14) * 1024 + (rounds_towards_zero ? std::floor(steps) : std::nearbyint(steps));
    }
    return static_cast<std::uint16_t>(bits + (std::signbit(value) ? 0x8000 : 0));
}

void to_doubles(NumberKind kind, const void* numbers, std::span<double> values) {
    const auto convert = [&](auto value_at) {
        for (std::size_t index = 0; index < values.size(); ++index) {
            values[index] = static_cast<double>(value_at(index));
        }
    };
    if (kind.letter == 'f') {
        kind.bytes == 8   ? convert([&](std::size_t at) { return load<double>(numbers, at); })
        : kind.bytes == 4 ? convert([&](std::size_t at) { return load<float>(numbers, at); })
                          : convert([&](std::size_t at) { return from_half_float(load<std::uint16_t>(numbers, at)); });
        return;
    }
    if (kind.letter == 'b') {
        // NumPy takes any byte but 0 for True.
        convert([&](std::size_t at) { return load<std::uint8_t>(numbers, at) != 0; });
        return;
    }
    with_word(kind.bytes, [&]<typename Word>(Word) {
        kind.letter == 'i' ? convert([&](std::size_t at) { return load<std::make_signed_t<Word>>(numbers, at); })
                           : convert([&](std::size_t at) { return load<Word>(numbers, at); });
    });
}

void from_doubles(std::span<const double> values, SampleType type, void* samples) {
    with_sample_type(type, [&]<typename Sample>(Sample) {
        std::ranges::transform(values, static_cast<Sample*>(samples),
                               [](double value) { return static_cast<Sample>(value); });
    });
}

void copy_strided(const void* from, std::size_t from_step, void* to, std::size_t to_step, std::size_t count,
                  std::size_t item_bytes) {
    with_word(item_bytes, [=]<typename Word>(Word) {
        for (std::size_t index = 0; index < count; ++index) {
            store(to, index * to_step, load<Word>(from, index * from_step));
        }
    });
}

void copy_from_rgba(const void* picture, int top, const ImageView& rows) {
    const std::size_t width = rows.shape.width, count = width * rows.shape.height;
    const std::byte* const from = static_cast<const std::byte*>(picture) + 4 * width * top;
    if (rows.shape.channels == 4) {
        std::memcpy(rows.data, from, 4 * count);
        return;
    }
    for (std::size_t pixel = 0; pixel < count; ++pixel) {
        std::memcpy(static_cast<std::byte*>(rows.data) + 3 * pixel, from + 4 * pixel, 3);
    }
}

}  // namespace halation::io

#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "halation/image.h"

namespace halation::io {

template <typename Sample>
inline constexpr Sample white = std::is_integral_v<Sample> ? std::numeric_limits<Sample>::max() : 1;

/// Calls `work` with a zero of the C++ type.
template <typename Work>
void with_sample_type(SampleType type, const Work& work) {
    switch (type) {
        case SampleType::u8:
            return work(std::uint8_t{});
        case SampleType::u16:
            return work(std::uint16_t{});
        case SampleType::i16:
            return work(std::int16_t{});
        case SampleType::i32:
            return work(std::int32_t{});
        case SampleType::f32:
            return work(float{});
    }
}

/// `value / from` in units of `1 / to`, rounded.
[[nodiscard]] constexpr std::uint32_t rescale(std::uint64_t value, std::uint64_t from, std::uint64_t to) {
    return static_cast<std::uint32_t>((2 * value * to + from) / (2 * from));
}

}  // namespace halation::io

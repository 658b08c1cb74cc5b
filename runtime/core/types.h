#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "halation/error.h"
#include "halation/image.h"

/// What the sample types can hold.
namespace halation {

/// Calls `work` with a value of the C++ type of a sample, and returns its result.
template <typename Work>
decltype(auto) with_sample_type(SampleType type, const Work& work) {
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
        case SampleType::f64:
            return work(double{});
        case SampleType::u32:
            return work(std::uint32_t{});
    }
    throw Error(Error::Kind::usage, "the sample type is none of the values of SampleType");
}

[[nodiscard]] constexpr bool is_float(SampleType type) {
    return type == SampleType::f32 || type == SampleType::f64;
}

[[nodiscard]] constexpr bool is_unsigned(SampleType type) {
    return type == SampleType::u8 || type == SampleType::u16 || type == SampleType::u32;
}

/// The largest integer, or 1 for a float.
[[nodiscard]] inline double white_of(SampleType type) {
    return with_sample_type(type, []<typename Sample>(Sample) {
        return std::is_integral_v<Sample> ? static_cast<double>(std::numeric_limits<Sample>::max()) : 1.0;
    });
}

[[nodiscard]] inline bool is_whole(double number) {
    return number == std::floor(number);
}

/// Whether a sample of this type can be that number. A float can be any, to within its rounding.
[[nodiscard]] inline bool holds(SampleType type, double number) {
    return is_float(type) ||
           (is_whole(number) && number <= white_of(type) && number >= (is_unsigned(type) ? 0 : -white_of(type) - 1));
}

}  // namespace halation

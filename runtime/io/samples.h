#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/types.h"

namespace halation::io {

template <typename Sample>
inline constexpr Sample white = std::is_integral_v<Sample> ? std::numeric_limits<Sample>::max() : 1;

using halation::with_sample_type;

/// `value / from` in units of `1 / to`, rounded.
[[nodiscard]] constexpr std::uint32_t rescale(std::uint64_t value, std::uint64_t from, std::uint64_t to) {
    return static_cast<std::uint32_t>((2 * value * to + from) / (2 * from));
}

}  // namespace halation::io

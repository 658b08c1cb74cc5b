#pragma once

#include <array>
#include <string_view>

#include "halation/filter.h"

namespace halation {

/// The words that users write for an enumeration, in the order of its values.
template <typename Enum>
inline constexpr std::array<std::string_view, 0> names{};

template <>
inline constexpr auto names<SampleType> = std::to_array<std::string_view>({"u8", "u16", "i16", "i32", "f32", "f64",
                                                                           "u32"});
template <>
inline constexpr auto names<Backend> = std::to_array<std::string_view>({"auto", "cpu", "avx2", "avx512", "opencl",
                                                                        "cuda"});
template <>
inline constexpr auto names<View> = std::to_array<std::string_view>({"auto", "raw", "scaled", "abs", "normalize",
                                                                     "color"});
template <>
inline constexpr auto names<Border> = std::to_array<std::string_view>({"clamp", "reflect101", "symmetric", "wrap",
                                                                       "constant", "crop"});
template <>
inline constexpr auto names<Alpha> = std::to_array<std::string_view>({"auto", "weighted", "keep", "separate"});
template <>
inline constexpr auto names<Gradient::Operator> = std::to_array<std::string_view>({"sobel", "scharr", "prewitt",
                                                                                   "central"});
template <>
inline constexpr auto names<Gradient::Component> = std::to_array<std::string_view>({"magnitude", "x", "y", "angle"});

template <typename Enum>
[[nodiscard]] constexpr std::string_view name_of(Enum value) {
    return names<Enum>.at(static_cast<std::size_t>(value));
}

}  // namespace halation

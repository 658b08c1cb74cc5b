#pragma once

#include <string_view>

#include "halation/stage.h"

/// The OpenCL C that both Halide's kernels and printed formulas call. OpenCL lets a quotient or a root be off by a few
/// units in the last place, which a `floor` would show. `build_options` asks a device to round them correctly, and then
/// defines ROUNDS_CORRECTLY. Elsewhere the remainder corrects them, which makes those that a float holds exact.
namespace halation {

struct OpenClFunction {
    std::string_view name, text;
};

inline constexpr OpenClFunction opencl_quotient = {"exact_quotient", R"(inline float exact_quotient(float a, float b) {
    const float near = a / b;
#ifdef ROUNDS_CORRECTLY
    return near;
#else
    const float change = fma(-near, b, a) / b;
    return isfinite(change) && change != 0 ? near + change : near;
#endif
}
)"};

inline constexpr OpenClFunction opencl_root = {"exact_root", R"(inline float exact_root(float a) {
    const float near = sqrt(a);
#ifdef ROUNDS_CORRECTLY
    return near;
#else
    const float change = fma(-near, near, a) / (2 * near);
    return isfinite(change) ? near + change : near;
#endif
}
)"};

/// The same for a whole divisor from 1 to 2^24. One step with the remainder makes the product with its reciprocal the
/// correctly rounded quotient (Brisebarre, Muller and Raina, 2004).
inline constexpr OpenClFunction opencl_whole_quotient = {
    "quotient_by_whole", R"(inline float quotient_by_whole(float a, float b, float reciprocal) {
    const float near = a * reciprocal, rest = fma(-near, b, a);
    return fabs(rest) > 0 ? fma(rest, reciprocal, near) : near;
}
)"};

/// `border` is a `Border`. A constant one is the caller's business.
inline constexpr OpenClFunction opencl_stand_in = {
    "stand_in",
    R"(// What is read for a sample outside a line of `size` pixels. Border 1 is cb|abcd, 2 ba|abcd, 3 cd|abcd, others aa|abcd.
__attribute__((noinline)) int beyond_edge(int at, int size, int channels, int border) {
    const int pixel = (at < 0 ? at - channels + 1 : at) / channels;
    const int period = border == 3 ? size : max(2 * (size + border - 2), 1);
    int phase = pixel < 0 ? pixel + period : pixel - (border == 3 ? size : 0);
    if ((uint)phase >= (uint)period) phase = phase % period + (phase % period < 0 ? period : 0);
    const int mirrored = phase < size ? phase : period + 1 - border - phase;
    return at + ((border >= 1 && border <= 3 ? mirrored : clamp(pixel, 0, size - 1)) - pixel) * channels;
}
inline int stand_in(int at, int size, int channels, int border) {
    return (uint)at < (uint)(size * channels) ? at : beyond_edge(at, size, channels, border);
}
)"};
static_assert(Border::reflect101 == Border{1} && Border::symmetric == Border{2} && Border::wrap == Border{3});

}  // namespace halation

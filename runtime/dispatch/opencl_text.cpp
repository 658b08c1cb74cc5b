#include "dispatch/opencl_text.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <map>

#include "steps/opencl_functions.h"

namespace halation {
namespace {

/// They mean what `operation` in generators/parts/arithmetic.cpp does. `real` is the formula's type.
constexpr std::array functions = {
    opencl_quotient,
    opencl_root,
    opencl_stand_in,
    OpenClFunction{"product", R"(// A compiler may fuse a plain product into a sum, which skips a rounding.
inline real product(real a, real b) {
    return fma(a, b, (real)0);
}
)"},
    OpenClFunction{"rounded", R"(inline real rounded(real a) {
    return floor(a) + (a - floor(a) >= 0.5f ? 1 : 0);
}
)"},
    OpenClFunction{"modulo", R"(inline real modulo(real a, real b) {
    const real rest = fmod(a, b);
    return (b < 0 ? 0 < rest : rest < 0) ? rest + b : rest + 0;
}
)"},
    OpenClFunction{"bounded", R"(// An address that an int holds. NaN becomes the lowest.
inline real bounded(real address) {
    return address > -1073741824.0f ? (address < 1073741824.0f ? address : 1073741824.0f) : -1073741824.0f;
}
)"},
    OpenClFunction{"linear", R"(inline real linear(real t, real a, real b) {
    const real rise = b - a;
    return t == 0 ? a : isfinite(rise) ? a + fma(t, rise, (real)0) : a + b;
}
)"},
    OpenClFunction{"cubic", R"(inline real cubic(real t, real a, real b, real c, real d) {
    const real near = t * (t * (2 - 1.5f * t) + 0.5f);
    const real outer = -0.5f * t * (1 - t);
    return t == 0 ? b : b + (near * (c - b) + outer * ((1 - t) * (a - b) + t * (d - b)));
}
)"},
    OpenClFunction{"digit_of_float", R"(inline float digit_of_float(float a, float first_bit) {
    const uint key = as_int(a) < 0 ? ~as_uint(a) : as_uint(a) | 1U << 31;
    return isnan(a) ? a : (float)(key >> (int)first_bit & 2047);
}
)"},
    OpenClFunction{"digit_of_double", R"(inline double digit_of_double(double a, double first_bit) {
    const ulong key = as_long(a) < 0 ? ~as_ulong(a) : as_ulong(a) | 1UL << 63;
    return isnan(a) ? a : (double)(key >> (int)first_bit & 2047);
}
)"},
    OpenClFunction{"decode_srgb", R"(inline real decode_srgb(real level) {
    const real curved = exp(log((min(fabs(level), (real)1e30f) * 1000 + 55) / 1055) * 12 / 5);
    return isfinite(level) && fabs(level) > (real)4045 / 100000 ? copysign(curved, level) : level * 100 / 1292;
}
)"},
    OpenClFunction{"encode_srgb", R"(inline real encode_srgb(real light) {
    const real curved = (1055 * exp(log(min(fabs(light), (real)1e30f)) * 5 / 12) - 55) / 1000;
    return isfinite(light) && fabs(light) > (real)31308 / 10000000 ? copysign(curved, light) : light * 1292 / 100;
}
)"}};

static_assert(digit_bits == 11);

}  // namespace

std::string_view c_name_of(SampleType type) {
    using enum SampleType;
    static const std::map<SampleType, std::string_view> all = {
        {u8, "uchar"}, {u16, "ushort"}, {i16, "short"}, {i32, "int"}, {u32, "uint"}, {f32, "float"}, {f64, "double"}};
    return all.at(type);
}

std::string_view pattern_of(Op op, bool is_f64) {
    using enum Op;
    static const std::map<Op, std::string_view> all = {
        {add, "{0} + {1}"},
        {subtract, "{0} - {1}"},
        {multiply, "product({0}, {1})"},
        {divide, "{0} / {1}"},
        {remainder, "modulo({0}, {1})"},
        {log2, "log2({0})"},
        {digit, "digit_of_double({0}, {1})"},
        {minimum, "{0} < {1} ? {0} : {1}"},
        {maximum, "{1} < {0} ? {0} : {1}"},
        {less, "{0} < {1}"},
        {less_equal, "{0} <= {1}"},
        {equal, "{0} == {1}"},
        {both, "{0} != 0 && {1} != 0"},
        {either, "{0} != 0 || {1} != 0"},
        {select, "{0} != 0 ? {1} : {2}"},
        {widen, "{0}"},
        {abs, "fabs({0})"},
        {floor, "floor({0})"},
        {sqrt, "sqrt({0})"},
        {hypot, "isunordered({0}, {1}) ? {0} + {1} : hypot({0}, {1})"},
        // Adding 0 turns -0 into 0, so that a level slope to the left has the angle pi.
        {atan2, "atan2({0} + 0, {1} + 0)"},
        {exp, "exp({0})"},
        {log, "log({0})"},
        {sin, "sin({0})"},
        {cos, "cos({0})"},
        {is_nan, "isnan({0})"},
        {decode_srgb, "decode_srgb({0})"},
        {encode_srgb, "encode_srgb({0})"}};
    return op == divide && !is_f64  ? "exact_quotient({0}, {1})"
           : op == digit && !is_f64 ? "digit_of_float({0}, {1})"
           : op == sqrt && !is_f64  ? "exact_root({0})"
                                    : all.at(op);
}

std::string functions_for(std::string_view code) {
    std::string text;
    for (const auto& [name, definition] : functions) {
        if (code.find(fmt::format("{}(", name)) != std::string::npos) {
            text += fmt::format("{}\n", definition);
        }
    }
    return text;
}

std::string literal_of(double value, bool is_f64) {
    const double number = is_f64 ? value : static_cast<float>(value);
    if (!std::isfinite(number)) {
        return std::isnan(number) ? "(real)NAN" : number < 0 ? "(real)-INFINITY" : "(real)INFINITY";
    }
    const std::string digits = is_f64 ? fmt::format("{}", number) : fmt::format("{}", static_cast<float>(number));
    return fmt::format("{}{}{}", digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "",
                       is_f64 ? "" : "f");
}

}  // namespace halation

#pragma once

#include "step.h"

namespace halation::generators {

/// `value / divisor` for a divisor of 1 to 4. A division by a variable would not vectorise.
inline Expr divide_by_small(const Expr& value, const Expr& divisor) {
    return select(divisor == 3, value / 3, divisor == 4, value / 4, divisor == 2, value / 2, value);
}

inline Expr remainder_by_small(const Expr& value, const Expr& divisor) {
    return value - divide_by_small(value, divisor) * divisor;
}

/// Whether a kernel's side is a constant, and so small that loops over it are unrolled.
inline bool is_small_constant(const Expr& side) {
    const std::optional<int64_t> cells = Internal::as_const_int(Internal::simplify(side));
    return cells && *cells <= 7;
}

/// For a count of 0 or more.
inline Expr divide_up(const Expr& count, const Expr& divisor) {
    return (count + divisor - 1) / divisor;
}

/// Looks at the bits, since Halide lets the compiler assume that floats are finite.
inline Expr has_finite_bits(const Expr& value) {
    return (reinterpret<int32_t>(value) & 0x7f800000) != 0x7f800000;
}

inline Expr has_nan_bits(const Expr& value) {
    return (reinterpret<int32_t>(value) & 0x7fffffff) > 0x7f800000;
}

/// Truncates and saturates a float below 2^31. Halide packs 256 bits at a time, so AVX-512 is better off clamping.
inline Expr to_byte(const Context& context, const Expr& value) {
    return context.target.has_feature(Target::AVX512_Skylake) ? u8(i32(min(max(value, 0.0F), 255.0F)))
                                                              : u8_sat(i32(value));
}

/// Rounds a finite float half up into an unsigned type, where truncation is `floor`. Leaves a float as it is.
inline Expr round_to(Type type, const Expr& value) {
    if (!type.is_uint() || !value.type().is_float()) {
        return cast(type, value);
    }
    return saturating_cast(type, i32(min(max(value + 0.5F, 0.0F), 65535.0F)));
}

/// The floor of the quotient of two wide numbers. Below 2^53 a rounded double quotient never reaches the next integer.
inline Expr floor_divide(const Expr& numerator, const Expr& positive_denominator) {
    const Expr quotient = numerator / positive_denominator;
    return numerator.type().is_float() ? strict_float(floor(quotient)) : quotient;
}

/// `select` that runs only the side it picks.
inline Expr branch(const Expr& condition, const Expr& if_true, const Expr& if_false) {
    using Internal::Call;
    return Call::make(if_true.type(), Call::if_then_else, {condition, if_true, if_false}, Call::PureIntrinsic);
}

}  // namespace halation::generators

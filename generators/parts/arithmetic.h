#pragma once

#include "parts/site.h"

namespace halation::generators {

/// More than any row has.
inline constexpr int max_row_samples = 1 << 30;

/// Whether a kernel's side is a constant, and so small that loops over it are unrolled.
inline bool is_small_constant(const Expr& side) {
    const std::optional<int64_t> cells = Internal::as_const_int(Internal::simplify(side));
    return cells && *cells <= 7;
}

/// For a count of 0 or more.
inline Expr divide_up(const Expr& count, const Expr& divisor) {
    return (count + divisor - 1) / divisor;
}

/// `count / divisor` for a count of 0 or more. A CPU has no vector division of integers, but one of f64 is as exact.
inline Expr quotient(const Machine& machine, const Expr& count, const Expr& divisor) {
    return machine.is_gpu() || Internal::is_const(divisor) ? count / divisor
                                                           : i32((f64(count) + Expr(0.5)) / f64(divisor));
}

inline Expr sum_of(int count, const std::function<Expr(int)>& term) {
    Expr total = term(0);
    for (int index = 1; index < count; ++index) {
        total += term(index);
    }
    return total;
}

/// By Horner's rule, from the highest power down.
[[nodiscard]] Expr polynomial(const Expr& x, std::initializer_list<float> terms);

/// `select` that runs only the side it picks.
inline Expr branch(const Expr& condition, const Expr& if_true, const Expr& if_false) {
    using Internal::Call;
    return Call::make(if_true.type(), Call::if_then_else, {condition, if_true, if_false}, Call::PureIntrinsic);
}

/// Floats as IEEE 754 has them. Halide's own operators may be reordered and fused, and assume that there is no NaN.
namespace ieee {

[[nodiscard]] Expr add(const Expr& a, const Expr& b);
[[nodiscard]] Expr subtract(const Expr& a, const Expr& b);
[[nodiscard]] Expr multiply(const Machine& machine, const Expr& a, const Expr& b);
/// With one rounding. Only for a GPU.
[[nodiscard]] Expr multiply_add(const Expr& a, const Expr& b, const Expr& c);
/// With one rounding where the machine can, and else with two. On a CPU `sum` must not be such a result itself, or LLVM
/// may reorder the two.
[[nodiscard]] Expr add_product(const Machine& machine, const Expr& sum, const Expr& a, const Expr& b);
[[nodiscard]] Expr divide(const Expr& a, const Expr& b);
[[nodiscard]] Expr less(const Expr& a, const Expr& b);
[[nodiscard]] Expr less_equal(const Expr& a, const Expr& b);
[[nodiscard]] Expr equal(const Expr& a, const Expr& b);
/// `b` where either is NaN.
[[nodiscard]] Expr minimum(const Expr& a, const Expr& b);
[[nodiscard]] Expr maximum(const Expr& a, const Expr& b);
[[nodiscard]] Expr floor(const Machine& machine, const Expr& value);
/// These look at the bits.
[[nodiscard]] Expr is_finite(const Expr& value);
[[nodiscard]] Expr is_nan(const Expr& value);

}  // namespace ieee

/// From a float to any type, and from any to a float. An integer gets the value rounded half up and saturated, and 0
/// for NaN.
[[nodiscard]] Expr converted(const Machine& machine, const Expr& value, Type to);

/// Truncates and saturates a float below 2^31.
[[nodiscard]] Expr truncated_to_byte(const Machine& machine, const Expr& value);

/// An operation of a formula on floats of one type. Comparisons give bools, and `select`, `both` and `either` take
/// them.
[[nodiscard]] Expr operation(const Machine& machine, Op op, const Expr& a, const Expr& b, const Expr& c);

}  // namespace halation::generators

#include "parts/arithmetic.h"

#include <numbers>

#include "core/types.h"
#include "lowering/lowering.h"

namespace halation::generators {
namespace {

using Internal::Call;

Expr like(const Expr& value, double number) {
    return Internal::make_const(value.type(), number);
}

Expr strict(Call::IntrinsicOp op, Type type, const Expr& a, const Expr& b) {
    return Call::make(type, op, {a, b}, Call::PureIntrinsic);
}

/// The bits of a float without its sign, and those of infinity.
std::pair<Expr, Expr> size_bits(const Expr& value) {
    const Type bits = Int(value.type().bits());
    const std::int64_t infinity = bits.bits() == 32 ? 0x7f800000 : 0x7ff0000000000000;
    return {reinterpret(bits, value) & bits.max(), Internal::make_const(bits, infinity)};
}

/// Scaling by a power of two is exact, and keeps the squares within the type's range.
Expr hypotenuse(const Machine& machine, const Expr& a, const Expr& b) {
    const double far = a.type().bits() == 32 ? 0x1p60 : 0x1p500;
    const double shift = a.type().bits() == 32 ? 0x1p90 : 0x1p600;
    const Expr larger = ieee::maximum(abs(a), abs(b));
    const Expr is_huge = ieee::less(like(a, far), larger), is_tiny = ieee::less(larger, like(a, 1 / far));
    const auto times = [&](const Expr& value, double if_huge) {
        return ieee::multiply(machine, value,
                              select(is_huge, like(a, if_huge), is_tiny, like(a, 1 / if_huge), like(a, 1)));
    };
    const auto squared = [&](const Expr& value) { return ieee::multiply(machine, value, value); };
    return times(sqrt(ieee::add(squared(times(a, 1 / shift)), squared(times(b, 1 / shift)))), shift);
}

/// To about 3e-7, in operations that vectorise. The odd polynomial is Abramowitz and Stegun's 4.4.49.
Expr angle_of(const Expr& y, const Expr& x) {
    if (x.type().bits() == 64) {
        // Adding 0 turns -0 into 0, so that a level slope to the left has the angle pi.
        return atan2(ieee::add(y, like(y, 0)), ieee::add(x, like(x, 0)));
    }
    const Expr across = abs(x), down = abs(y);
    const Expr larger = ieee::maximum(across, down);
    const Expr ratio = ieee::divide(ieee::minimum(across, down), select(ieee::equal(larger, 0.0F), 1.0F, larger));
    const Expr series = polynomial(ratio * ratio, {0.0028662257F, -0.0161657367F, 0.0429096138F, -0.0752896400F,
                                                   0.1065626393F, -0.1420889944F, 0.1999355085F, -0.3333314528F, 1.0F});
    constexpr float pi = std::numbers::pi_v<float>;
    const Expr in_quadrant = select(down > across, pi / 2 - series * ratio, series * ratio);
    const Expr in_half = select(x < 0, pi - in_quadrant, in_quadrant);
    const Expr either = ieee::add(across, down);
    return select(ieee::is_nan(either), either, y < 0, -in_half, in_half);
}

/// The curved part for a level up to 1, to within 1e-6. Roots take the bend out of the powers, which polynomials
/// then fit: x^2.4 is x^2 times sqrt(x)^0.8, and x^(1 / 2.4) is a fourth root to the power of 5/3.
Expr usual_srgb_curve(const Expr& level, bool decodes) {
    const Expr raised = level * (1 / 1.055F) + 0.055F / 1.055F;
    return decodes ? raised * raised *
                         polynomial(sqrt(raised), {0.156413287F, -0.81856662F, 1.86343956F, -2.43910575F, 2.07043433F,
                                                   -1.29523122F, 1.43496931F, 0.0276475195F})
                   : polynomial(sqrt(sqrt(level)), {0.0682103261F, -0.318504959F, 0.657446027F, -0.85325402F,
                                                    1.36608565F, 0.139560536F, -0.0595422201F});
}

/// Halide's vectorised curves assume finite arguments, so what is not finite takes the straight part.
Expr srgb_curve(const Machine& machine, const Expr& level, bool decodes) {
    const auto number = [&](double value) { return like(level, value); };
    const Expr size = min(max(abs(level), number(0.003)), number(1e30));
    const Expr curved = decodes ? exp(log((size + number(0.055)) * number(1 / 1.055)) * number(2.4))
                                : number(1.055) * exp(log(size) * number(1 / 2.4)) - number(0.055);
    const Expr knee = number(decodes ? 0.04045 : 0.0031308), straight = level * number(decodes ? 1 / 12.92 : 12.92);
    Expr any =
        select(ieee::is_finite(level) && ieee::less(knee, abs(level)), select(level < 0, -curved, curved), straight);
    if (machine.is_gpu() || level.type().bits() == 64) {
        return any;
    }
    // Sums of white may pass it by their rounding, and those of black be a little negative.
    const Expr is_usual = ieee::less(-knee, level) && ieee::less(level, 1.001F);
    const Expr usual = select(ieee::less(knee, level), usual_srgb_curve(ieee::maximum(level, knee), decodes), straight);
    return select(in_all_lanes(is_usual), usual, select(is_usual, usual, any));
}

/// f64 holds an f32's product with a quotient of up to 2^28 exactly, and C's function does the rest.
Expr remainder_of(const Machine& machine, const Expr& a, const Expr& b) {
    const bool is_single = a.type().bits() == 32;
    const Expr rest = Call::make(a.type(), is_single && !machine.is_gpu() ? "fmodf" : "fmod", {a, b}, Call::PureExtern);
    const Expr zero = like(a, 0),
               has_other_sign = select(ieee::less(b, zero), ieee::less(zero, rest), ieee::less(rest, zero));
    Expr any = select(has_other_sign, ieee::add(rest, b), ieee::add(rest, zero));
    if (machine.is_gpu() || !is_single) {
        return any;
    }
    const Expr is_usual = ieee::less(abs(a), ieee::multiply(machine, abs(b), 0x1p28F)) && ieee::is_finite(b);
    const Expr times = ieee::floor(machine, ieee::divide(f64(a), f64(b)));
    return select(in_all_lanes(is_usual), f32(ieee::subtract(f64(a), ieee::multiply(machine, times, f64(b)))), any);
}

/// The exponent is taken out first, and leaves a number from 0.75 to 1.5.
Expr binary_logarithm(const Machine& machine, const Expr& value) {
    if (machine.is_gpu() || value.type().bits() == 64) {
        return Call::make(value.type(), "log2", {value}, Call::PureExtern);
    }
    const Expr is_tiny = ieee::less(value, 0x1p-100F), is_positive = ieee::less(0.0F, value);
    const Expr bits = reinterpret<int32_t>(select(is_tiny, ieee::multiply(machine, value, 0x1p64F), value));
    const Expr exponent = select(is_positive, (bits - 0x3f400000) >> 23, 0);
    const Expr rest = log(reinterpret<float>(bits - (exponent << 23)));
    return ieee::add(f32(exponent - select(is_tiny, 64, 0)),
                     ieee::multiply(machine, rest, std::numbers::log2e_v<float>));
}

/// A float's bits sort as it does, once the sign is flipped, and with it all the other bits of a negative number.
Expr digit_of(const Expr& value, const Expr& first_bit) {
    const Type word = UInt(value.type().bits());
    const Expr bits = reinterpret(word, value),
               sign = Internal::make_const(word, std::uint64_t{1} << (word.bits() - 1U));
    const Expr key = select(bits >= sign, ~bits, bits | sign);
    const Expr digit = i32(key >> cast(word, i32(first_bit))) & ((1 << digit_bits) - 1);
    return select(ieee::is_nan(value), value, cast(value.type(), digit));
}

}  // namespace

Type type_of(SampleType type) {
    return with_sample_type(type, []<typename Sample>(Sample) { return Halide::type_of<Sample>(); });
}

Expr ieee::add(const Expr& a, const Expr& b) {
    return strict(Call::strict_add, a.type(), a, b);
}

Expr ieee::subtract(const Expr& a, const Expr& b) {
    return strict(Call::strict_sub, a.type(), a, b);
}

/// An OpenCL compiler may fuse a product into a sum, which skips a rounding. It cannot fuse a multiply-add again.
Expr ieee::multiply(const Machine& machine, const Expr& a, const Expr& b) {
    return machine.is_gpu() ? multiply_add(a, b, like(a, 0)) : strict(Call::strict_mul, a.type(), a, b);
}

Expr ieee::multiply_add(const Expr& a, const Expr& b, const Expr& c) {
    return Call::make(a.type(), "fma", {a, b, c}, Call::PureExtern);
}

Expr ieee::add_product(const Machine& machine, const Expr& sum, const Expr& a, const Expr& b) {
    return machine.is_gpu() ? multiply_add(a, b, sum) : contracted(a, b, sum);
}

Expr ieee::divide(const Expr& a, const Expr& b) {
    return strict(Call::strict_div, a.type(), a, b);
}

Expr ieee::less(const Expr& a, const Expr& b) {
    return strict(Call::strict_lt, Bool(), a, b);
}

/// For x86, Halide turns even a strict `a <= b` into `!(a > b)`, which is true for NaN. LLVM joins these two again.
Expr ieee::less_equal(const Expr& a, const Expr& b) {
    return less(a, b) || equal(a, b);
}

Expr ieee::equal(const Expr& a, const Expr& b) {
    return strict(Call::strict_eq, Bool(), a, b);
}

Expr ieee::minimum(const Expr& a, const Expr& b) {
    return select(less(a, b), a, b);
}

Expr ieee::maximum(const Expr& a, const Expr& b) {
    return select(less(b, a), a, b);
}

/// Before SSE4.1, x86 has no instruction for it. Adding a number whose last digit is a unit rounds to a whole one.
Expr ieee::floor(const Machine& machine, const Expr& value) {
    if (machine.is_gpu() || machine.target.arch != Target::X86 || machine.target.has_feature(Target::SSE41)) {
        return Halide::floor(value);
    }
    const double unit = value.type().bits() == 32 ? 0x1p23 : 0x1p52;
    const Expr shift = select(less(value, like(value, 0)), like(value, -unit), like(value, unit));
    const Expr nearest = select(less(abs(value), like(value, unit)), subtract(add(value, shift), shift), value);
    return select(less(value, nearest), subtract(nearest, like(value, 1)), nearest);
}

Expr ieee::is_finite(const Expr& value) {
    const auto [size, infinity] = size_bits(value);
    return size < infinity;
}

Expr ieee::is_nan(const Expr& value) {
    const auto [size, infinity] = size_bits(value);
    return size > infinity;
}

Expr polynomial(const Expr& x, std::initializer_list<float> terms) {
    Expr series = *terms.begin();
    for (const float term : std::span(terms).subspan(1)) {
        series = series * x + term;
    }
    return series;
}

Expr converted(const Machine& machine, const Expr& value, Type to) {
    if (to.is_float()) {
        return cast(to, value);
    }
    const auto number = [&](double constant) { return like(value, constant); };
    const double past_largest = std::ldexp(1, to.bits() - (to.is_int() ? 1 : 0));
    if (to.is_uint() && to.bits() < 32) {
        // With a full half, the float just below 0.5 would round up. Truncating a positive number is `floor`.
        const double almost_half = value.type().bits() == 32 ? 0.5 - 0x1p-25 : 0.5 - 0x1p-54;
        const Expr raised = ieee::maximum(ieee::add(value, number(almost_half)), number(0));
        const Expr whole = i32(ieee::minimum(raised, number(past_largest - 1)));
        // Halide packs 256 bits at a time, so AVX-512 is better off narrowing.
        return machine.is_gpu() || machine.target.has_feature(Target::AVX512_Skylake) ? cast(to, whole)
                                                                                      : saturating_cast(to, whole);
    }
    const double largest =
        value.type().bits() == 32 && to.bits() == 32 ? past_largest * (1 - 0x1p-24) : past_largest - 1;
    const Expr bounded = ieee::minimum(
        ieee::maximum(select(ieee::is_nan(value), number(0), value), number(to.is_int() ? -past_largest : 0)),
        number(largest));
    const Expr below = ieee::floor(machine, bounded);
    const Expr rounded =
        ieee::add(below, select(ieee::less(ieee::subtract(bounded, below), number(0.5)), number(0), number(1)));
    return to.bits() < 32 ? cast(to, i32(rounded))
                          : select(ieee::less(number(largest), value), to.max(), cast(to, rounded));
}

Expr truncated_to_byte(const Machine& machine, const Expr& value) {
    if (machine.is_gpu()) {
        return saturated_byte(value);
    }
    return machine.target.has_feature(Target::AVX512_Skylake) ? u8(i32(min(max(value, 0.0F), 255.0F)))
                                                              : u8_sat(i32(value));
}

Expr operation(const Machine& machine, Op op, const Expr& a, const Expr& b, const Expr& c) {
    switch (op) {
        case Op::add:
            return ieee::add(a, b);
        case Op::subtract:
            return ieee::subtract(a, b);
        case Op::multiply:
            return ieee::multiply(machine, a, b);
        case Op::divide:
            return ieee::divide(a, b);
        case Op::remainder:
            return remainder_of(machine, a, b);
        case Op::log2:
            return binary_logarithm(machine, a);
        case Op::digit:
            return digit_of(a, b);
        case Op::minimum:
            return ieee::minimum(a, b);
        case Op::maximum:
            return ieee::maximum(a, b);
        case Op::less:
            return ieee::less(a, b);
        case Op::less_equal:
            return ieee::less_equal(a, b);
        case Op::equal:
            return ieee::equal(a, b);
        case Op::both:
            return a && b;
        case Op::either:
            return a || b;
        case Op::select:
            return select(a, b, c);
        case Op::widen:
            return a;
        case Op::abs:
            return abs(a);
        case Op::floor:
            return ieee::floor(machine, a);
        case Op::sqrt:
            return sqrt(a);
        case Op::hypot:
            return hypotenuse(machine, a, b);
        case Op::atan2:
            return angle_of(a, b);
        case Op::exp:
            return exp(a);
        case Op::log:
            return log(a);
        case Op::sin:
            return sin(a);
        case Op::cos:
            return cos(a);
        case Op::is_nan:
            return ieee::is_nan(a);
        case Op::decode_srgb:
        case Op::encode_srgb:
            return srgb_curve(machine, a, op == Op::decode_srgb);
        case Op::literal:
        case Op::parameter:
        case Op::read:
        case Op::x:
        case Op::y:
        case Op::channel:
            break;
    }
    throw std::logic_error("a leaf of a formula is no operation");
}

}  // namespace halation::generators

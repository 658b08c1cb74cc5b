/* IEEE 754 doubles as the bits of a ulong, for a device that has none. Each operation rounds to the nearest, and to
   even at a tie. On the way a number is `mantissa * 2^exponent`, where the mantissa's last bit also stands for all
   that was shifted out. */

#define WIDE_SIGN 0x8000000000000000ul
#define WIDE_INFINITY 0x7ff0000000000000ul
#define WIDE_NAN 0x7ff8000000000000ul
/* A copy in each turn of an unrolled loop would take a driver a minute to build. */
#define NOT_INLINED __attribute__((noinline))

inline ulong wide_fabs(ulong a) { return a & ~WIDE_SIGN; }
inline int wide_isnan(ulong a) { return wide_fabs(a) > WIDE_INFINITY; }
inline int wide_isfinite(ulong a) { return wide_fabs(a) < WIDE_INFINITY; }
inline int wide_exponent(ulong a) { return max((int)(wide_fabs(a) >> 52), 1) - 1075; }
inline ulong wide_mantissa(ulong a) { return wide_fabs(a) - ((ulong)(wide_exponent(a) + 1074) << 52); }

/* The bits of a float without its sign, for a format with this many bits of fraction and this bias. */
inline ulong wide_pack(ulong mantissa, int exponent, int fraction, int bias) {
    const int lead = clz(mantissa), biased = exponent + 63 - lead + bias, dropped = 63 - fraction + max(1 - biased, 0);
    if (mantissa == 0 || dropped > 64) {
        return 0;
    }
    const ulong kept = mantissa << lead >> 1 >> (dropped - 1), rest = mantissa << lead << (64 - dropped);
    const ulong rounded = kept + (rest > WIDE_SIGN - (kept & 1));
    return biased > 2 * bias ? (ulong)(2 * bias + 1) << fraction : ((ulong)max(biased - 1, 0) << fraction) + rounded;
}

inline ulong wide_of(ulong sign, ulong mantissa, int exponent) {
    return (sign & WIDE_SIGN) | wide_pack(mantissa, exponent, 52, 1023);
}

inline ulong wide_from_long(long a) { return wide_of(a, abs(a), 0); }

NOT_INLINED ulong wide_from_float(float a) {
    const uint size = as_uint(a) & 0x7fffffff, biased = max(size >> 23, 1u);
    const ulong sign = (ulong)(as_uint(a) >> 31) << 63;
    return biased == 255 ? sign | (size > 0x7f800000 ? WIDE_NAN : WIDE_INFINITY)
                         : wide_of(sign, size - ((biased - 1) << 23), (int)biased - 150);
}

NOT_INLINED float wide_to_float(ulong a) {
    const uint size = wide_isnan(a) ? 0x7fc00000 : (uint)wide_pack(wide_mantissa(a), wide_exponent(a), 23, 127);
    return as_float((uint)(a >> 63) << 31 | size);
}

/* Truncates and saturates, and gives 0 for NaN. */
inline long wide_to_long(ulong a) {
    const int exponent = wide_exponent(a);
    const long size = exponent > 10 ? LONG_MAX : wide_mantissa(a) << max(exponent, 0) >> clamp(-exponent, 0, 63);
    return wide_isnan(a) ? 0 : a >= WIDE_SIGN ? -size : size;
}

inline long wide_order(ulong a) { return a >= WIDE_SIGN ? -(long)wide_fabs(a) : (long)a; }
inline int wide_less(ulong a, ulong b) { return !wide_isnan(a) && !wide_isnan(b) && wide_order(a) < wide_order(b); }
inline int wide_equal(ulong a, ulong b) { return !wide_isnan(a) && wide_order(a) == wide_order(b); }
inline int wide_less_equal(ulong a, ulong b) { return wide_less(a, b) || wide_equal(a, b); }
inline ulong wide_min(ulong a, ulong b) { return wide_less(b, a) ? b : a; }
inline ulong wide_max(ulong a, ulong b) { return wide_less(a, b) ? b : a; }

NOT_INLINED ulong wide_floor(ulong a) {
    const long whole = wide_to_long(a);
    const bool is_whole = wide_exponent(a) >= 0 || wide_fabs(a) == 0;
    return is_whole ? a : wide_from_long(whole - wide_less(a, wide_from_long(whole)));
}

NOT_INLINED ulong wide_add(ulong first, ulong second) {
    const ulong a = wide_fabs(first) < wide_fabs(second) ? second : first, b = a ^ first ^ second;
    if (!wide_isfinite(a)) {
        return a == (b ^ WIDE_SIGN) ? WIDE_NAN : a;
    }
    const int shift = min(wide_exponent(a) - wide_exponent(b), 63);
    const ulong large = wide_mantissa(a) << 10, all = wide_mantissa(b) << 10;
    const ulong small = all >> shift | (all >> shift << shift != all);
    const ulong sum = (a ^ b) >= WIDE_SIGN ? large - small : large + small;
    return wide_of(sum == 0 ? a & b : a, sum, wide_exponent(a) - 10);
}

inline ulong wide_subtract(ulong a, ulong b) { return wide_add(a, b ^ WIDE_SIGN); }

NOT_INLINED ulong wide_multiply(ulong a, ulong b) {
    if (!wide_isfinite(a) || !wide_isfinite(b)) {
        const bool is_nan = wide_isnan(a) || wide_isnan(b) || wide_fabs(a) == 0 || wide_fabs(b) == 0;
        return is_nan ? WIDE_NAN : ((a ^ b) & WIDE_SIGN) | WIDE_INFINITY;
    }
    const int lead_a = clz(wide_mantissa(a)), lead_b = clz(wide_mantissa(b));
    const ulong x = wide_mantissa(a) << lead_a, y = wide_mantissa(b) << lead_b;
    return wide_of(a ^ b, mul_hi(x, y) | (x * y != 0), wide_exponent(a) - lead_a + wide_exponent(b) - lead_b + 64);
}

/* It rounds twice. Kernels use it for a product that must not be fused, and where either way will do. */
inline ulong wide_fma(ulong a, ulong b, ulong c) { return wide_add(wide_multiply(a, b), c); }

NOT_INLINED ulong wide_divide(ulong a, ulong b) {
    const ulong size_a = wide_fabs(a), size_b = wide_fabs(b), sign = (a ^ b) & WIDE_SIGN;
    if (size_a == 0 || size_b == 0 || !wide_isfinite(a) || !wide_isfinite(b)) {
        return wide_isnan(a) || wide_isnan(b) || size_a == size_b ? WIDE_NAN : size_a > size_b ? sign | WIDE_INFINITY : sign;
    }
    const int lead_a = clz(wide_mantissa(a)) - 1, lead_b = clz(wide_mantissa(b)) - 1;
    const ulong divisor = wide_mantissa(b) << lead_b;
    ulong rest = wide_mantissa(a) << lead_a, quotient = 0;
    for (int bit = 0; bit < 58; bit++) {
        quotient = 2 * quotient + (rest >= divisor);
        rest = 2 * (rest >= divisor ? rest - divisor : rest);
    }
    return wide_of(sign, quotient | (rest != 0), wide_exponent(a) - lead_a - wide_exponent(b) + lead_b - 57);
}


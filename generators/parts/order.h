#pragma once

#include "parts/site.h"

/// Samples as unsigned keys of the same width and order. Keys are compared exactly and alike on every backend, whereas
/// a float's minimum is neither where there is a NaN.
namespace halation::generators {

class Order {
public:
    /// With `is_reversed`, which is 0 or 1, the greatest sample gets the least key.
    explicit Order(Type type, const Expr& is_reversed = 0)
        : type_(type), reversal_(Internal::simplify(cast(key_type(), 0 - is_reversed))) {}

    [[nodiscard]] Type key_type() const { return UInt(type_.bits()); }

    /// A negative float's bits count backwards, so they are inverted. That leaves the NaNs with a sign before minus
    /// infinity, and the subtraction wraps them round to the end.
    [[nodiscard]] Expr key(const Expr& sample) const {
        if (!type_.is_float()) {
            return sample ^ reversal_;
        }
        const Expr bits = reinterpret(key_type(), sample);
        return ((bits ^ (top_bit_everywhere(bits) | top_bit())) - nan_count()) ^ reversal_;
    }

    [[nodiscard]] Expr sample(const Expr& key) const {
        const Expr forward = cast(key_type(), key) ^ reversal_;
        if (!type_.is_float()) {
            return forward;
        }
        const Expr turned = forward + nan_count();
        return reinterpret(type_, turned ^ (~top_bit_everywhere(turned) | top_bit()));
    }

    /// The least key of a NaN, in the order that is not reversed. There are `nan_count` with each sign.
    [[nodiscard]] Expr first_nan() const { return Internal::simplify(key_type().max() - 2 * nan_count() + 1); }

private:
    [[nodiscard]] Expr bit(int place) const { return Internal::make_const(key_type(), std::uint64_t{1} << place); }
    [[nodiscard]] Expr top_bit() const { return bit(type_.bits() - 1); }
    [[nodiscard]] Expr nan_count() const { return bit(type_.bits() == 32 ? 23 : 52) - 1; }
    [[nodiscard]] Expr top_bit_everywhere(const Expr& bits) const {
        return reinterpret(key_type(), reinterpret(Int(type_.bits()), bits) >> (type_.bits() - 1));
    }

    Type type_;
    Expr reversal_;
};

}  // namespace halation::generators

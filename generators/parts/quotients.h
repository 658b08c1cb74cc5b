#pragma once

#include <map>

#include "parts/site.h"

/// Sums of quotients, such as that of `d / (1 + d^2)` over a window. A CPU divides six to twenty times more slowly than
/// it multiplies, so it brings every three terms to a common denominator.
namespace halation::generators {

/// For each largest sum whose terms can be joined, those terms: divisions, and differences of a sample from itself.
[[nodiscard]] std::map<int, std::vector<int>> quotient_sums_in(const Formula& formula);

/// Without a denominator it is a difference of a sample from itself: 0, or NaN.
struct Quotient {
    Expr numerator, denominator;
};

/// The sum within rounding. Where a product overflows or a term is not finite, it is `term_by_term`.
[[nodiscard]] Expr joined_sum(const Machine& machine, std::vector<Quotient> terms, const Expr& term_by_term);

}  // namespace halation::generators

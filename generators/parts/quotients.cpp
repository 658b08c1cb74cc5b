#include "parts/quotients.h"

#include <cmath>

#include "lowering/lowering.h"
#include "parts/arithmetic.h"

namespace halation::generators {
namespace {

constexpr std::size_t joined_terms = 3;
/// With no denominator below this, a product underflows only for quotients below 2^-96.
constexpr double least_denominator = 0x1p-10;

/// For each node, a number that it is never below.
std::vector<double> lower_bounds(const Formula& formula) {
    std::vector<double> bounds;
    for (const Node& node : formula.nodes) {
        const int a = node.arguments[0], b = node.arguments[1];
        const bool is_product = node.op == Op::multiply || node.op == Op::divide;
        const bool is_never_negative = node.op == Op::abs || node.op == Op::sqrt || node.op == Op::hypot ||
                                       node.op == Op::exp || (is_product && a == b) ||
                                       (is_product && bounds[a] >= 0 && bounds[b] > 0);
        bounds.push_back(node.op == Op::literal ? node.value
                         : node.op == Op::add   ? bounds[a] + bounds[b]
                         : is_never_negative    ? 0
                                                : -HUGE_VAL);
    }
    return bounds;
}

}  // namespace

std::map<int, std::vector<int>> quotient_sums_in(const Formula& formula) {
    const std::vector<double> bounds = lower_bounds(formula);
    std::map<int, std::vector<int>> sums;
    for (int index = 0; index < std::ssize(formula.nodes); ++index) {
        const Node& node = formula.nodes[index];
        const int a = node.arguments[0], b = node.arguments[1];
        const bool is_zero = node.op == Op::subtract && a == b;
        if (is_zero ||
            (node.op == Op::divide && bounds[b] >= least_denominator && formula.nodes[b].op != Op::literal)) {
            sums[index] = {index};
        } else if (node.op == Op::add && a != b && sums.contains(a) && sums.contains(b)) {
            std::vector<int>& terms = sums[index] = std::move(sums.extract(a).mapped());
            std::ranges::copy(sums.extract(b).mapped(), std::back_inserter(terms));
        }
    }
    std::erase_if(sums, [](const auto& sum) { return sum.second.size() < joined_terms; });
    return sums;
}

Expr joined_sum(const Machine& machine, std::vector<Quotient> terms, const Expr& term_by_term) {
    const auto times = [&](const Expr& a, const Expr& b) { return ieee::multiply(machine, a, b); };
    const auto plus = [](const Expr& sum, const Expr& term) { return sum.defined() ? ieee::add(sum, term) : term; };
    // `parts` is finite only if all that is divided is. Testing that does not have to wait for the divisions.
    Expr sum, parts;
    const auto is_zero = [](const Quotient& term) { return !term.denominator.defined(); };
    for (const Quotient& term : terms) {
        parts = is_zero(term) ? plus(parts, term.numerator) : parts;
    }
    std::erase_if(terms, is_zero);
    if (terms.empty()) {
        return parts;
    }
    for (std::size_t first = 0; first < terms.size(); first += joined_terms) {
        Quotient joined = terms[first];
        for (std::size_t next = first + 1; next < std::min(first + joined_terms, terms.size()); ++next) {
            const auto& [numerator, denominator] = terms[next];
            joined = {ieee::add_product(machine, times(numerator, joined.denominator), joined.numerator, denominator),
                      times(joined.denominator, denominator)};
        }
        sum = plus(sum, ieee::divide(joined.numerator, joined.denominator));
        parts = plus(parts, ieee::add(joined.numerator, joined.denominator));
    }
    const Expr is_finite = ieee::equal(ieee::subtract(parts, parts), Internal::make_zero(parts.type()));
    return select(in_all_lanes(is_finite), sum, term_by_term);
}

}  // namespace halation::generators

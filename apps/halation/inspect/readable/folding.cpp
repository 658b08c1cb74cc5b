// Works out what Halide's code generator leaves of constants, such as the index `0 >> 1` of a vector.
#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "inspect/readable/arithmetic.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// Of a literal of any integer type that is not negative.
std::optional<std::uint64_t> whole_number(Expr value) {
    std::uint64_t number = 0;
    const std::string& text = value->text;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool is_literal = value->kind == Kind::integer || value->kind == Kind::constant;
    return is_literal && error == std::errc() && std::string_view(end).find_first_not_of("ul") == std::string_view::npos
               ? std::optional(number)
               : std::nullopt;
}

/// A shift takes only the low bits of its count, whatever that count's type.
Expr as_count(NodePool& pool, Expr count) {
    if (const std::optional<std::uint64_t> number = whole_number(count); number && *number < 64) {
        return pool.integer(static_cast<std::int64_t>(*number));
    }
    const bool widens = count->kind == Kind::cast && count->operands[0]->type == "int" &&
                        (count->type == "uint" || count->type == "ulong");
    return widens ? count->operands[0] : count;
}

Expr sum_of(NodePool& pool, const Sum& sum) {
    Expr total = pool.integer(sum.constant);
    for (const auto& [term, factor] : sum.terms) {
        total = plus(pool, times(pool, term, pool.integer(factor)), total);
    }
    return total;
}

/// `(4 * x + 6) & 3` is 2, and `(4 * x + 6) >> 2` is `x + 1`.
Expr folded_bits(NodePool& pool, const std::string& operation, Expr left, std::int64_t right) {
    const std::int64_t step = operation == "&" ? right + 1 : std::int64_t{1} << right;
    Sum sum;
    sum.add(left, 1, true);
    const auto is_multiple = [&](const auto& term) { return term.second % step == 0; };
    if (!sum.is_modest() || !std::has_single_bit(static_cast<std::uint64_t>(step))) {
        return nullptr;
    }
    if (operation == "&" && (std::erase_if(sum.terms, is_multiple) != 0 || sum.terms.empty())) {
        sum.constant &= right;
        return sum.terms.empty() ? pool.integer(sum.constant)
                                 : pool.binary("&", sum_of(pool, sum), pool.integer(right));
    }
    if (operation == ">>" && std::ranges::all_of(sum.terms, is_multiple)) {
        sum.constant >>= right;
        std::ranges::for_each(sum.terms, [&](auto& term) { term.second /= step; });
        return sum_of(pool, sum);
    }
    return nullptr;
}

}  // namespace

Expr folded(NodePool& pool, const std::string& operation, Expr left, Expr right) {
    if (left->type.empty() || is_vector(left->type) || is_vector(right->type) || is_floating(left->type)) {
        return nullptr;
    }
    if (left->type.ends_with('*')) {
        return operation == "+" && right == pool.integer(0) ? left : nullptr;
    }
    if (const std::optional<std::uint64_t> factor = whole_number(right);
        operation == "*" && left->type == "ulong" && factor && *factor > 0xffff && std::has_single_bit(*factor)) {
        return pool.binary("<<", left, pool.integer(std::countr_zero(*factor)));
    }
    const bool is_shift = operation == ">>" || operation == "<<";
    right = is_shift ? as_count(pool, right) : right;
    // An address that depends on a sample keeps its order of terms, so only its outermost factor goes.
    const auto [multiple, addend] = split_addend(left);
    if (const auto [scaled, factor] = split_factor(multiple);
        operation == ">>" && right->kind == Kind::integer && right->value > 0 && right->value < 31 &&
        factor == std::int64_t{1} << right->value && scaled->type == "int") {
        return plus(pool, scaled, pool.integer(addend >> right->value));
    }
    const bool has_bits = left->type == "int" && !left->has(trait::data | trait::pinned) &&
                          right->kind == Kind::integer && right->value >= 0 &&
                          (operation == "&" || (operation == ">>" && right->value < 31));
    const Expr plain = has_bits ? folded_bits(pool, operation, left, right->value) : nullptr;
    return plain != nullptr || !is_shift ? plain : pool.binary(operation, left, right);
}

}  // namespace halation::inspect

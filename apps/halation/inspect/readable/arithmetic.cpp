#include "inspect/readable/arithmetic.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

constexpr std::int64_t modest = 1 << 30;

/// The values of a type that C promotes to `int`, or of `int` itself.
std::optional<std::pair<std::int64_t, std::int64_t>> range_of(const std::string& type) {
    static const std::map<std::string, std::pair<std::int64_t, std::int64_t>> ranges = {
        {"bool", {0, 1}},       {"uchar", {0, 255}},        {"char", {-128, 127}},
        {"ushort", {0, 65535}}, {"short", {-32768, 32767}}, {"int", {INT32_MIN + 1, INT32_MAX}}};
    return ranges.contains(type) ? std::optional(ranges.at(type)) : std::nullopt;
}

bool is_address(Expr value) {
    return value->type == "int" && !value->has(trait::data | trait::pinned);
}

/// As an operand of scalar arithmetic, `(int)byte` is the same as `byte`.
Expr without_promotion(Expr value) {
    while (value->kind == Kind::cast) {
        const Expr inner = value->operands[0];
        const auto to = range_of(value->type);
        const auto from = inner->kind == Kind::integer ? std::pair(inner->value, inner->value) : range_of(inner->type);
        if (!to || !from || from->first < to->first || from->second > to->second) {
            break;
        }
        value = inner;
    }
    return value;
}

/// Of a byte or a short, and below 2^22, so that hundreds of them add up within an `int`.
bool is_small_multiple(Expr value) {
    const auto [scaled, factor] = split_factor(value);
    const auto range = range_of(scaled->type);
    return scaled != value && range && range->second * std::abs(factor) < 1 << 22;
}

/// The argument that a row's number is multiplied by, or null.
Expr stride_of(Expr term) {
    return term->is("*") && term->operands[1]->kind == Kind::parameter ? term->operands[1] : nullptr;
}

/// Such as `2 * item + x`, in a loop over x. A multiple of it is best taken apart, to show where the item starts.
bool is_scaled_start(Expr sum) {
    const Expr start = sum->operands[0];
    return sum->operands[1]->is_name() && sum->operands[1]->innermost_loop != 0 && !start->has(trait::counter) &&
           start->has(trait::group) && split_factor(start).first != start;
}

/// What changes most often comes last, so that sums start alike and can share their beginnings.
auto place_in_sum(const std::pair<Expr, std::int64_t>& term) {
    const Expr value = term.first;
    return std::tuple(value->has(trait::counter), value->innermost_loop, stride_of(value) != nullptr,
                      !value->has(trait::group), !value->has(trait::thread),
                      value->is_name() ? value->traits & trait::dimensions : 0, value->id);
}

Expr written_out(NodePool& pool, Sum sum);

/// `y * stride + 2 * stride` becomes `(y + 2) * stride`.
void collect_rows(NodePool& pool, Sum& sum) {
    for (std::size_t index = 0; index < sum.terms.size(); ++index) {
        const Expr stride = stride_of(sum.terms[index].first);
        const auto has_stride = [&](const auto& term) {
            return term.first == stride || stride_of(term.first) == stride;
        };
        if (stride == nullptr ||
            (std::ranges::count_if(sum.terms, has_stride) < 2 && std::abs(sum.terms[index].second) == 1)) {
            continue;
        }
        Sum rows;
        for (const auto& term : sum.terms) {
            if (has_stride(term)) {
                rows.add(term.first == stride ? pool.integer(1) : term.first->operands[0], term.second);
            }
        }
        if (rows.is_modest()) {
            const auto others =
                std::remove_if(sum.terms.begin() + static_cast<std::ptrdiff_t>(index) + 1, sum.terms.end(), has_stride);
            sum.terms.erase(others, sum.terms.end());
            for (auto& term : std::span(sum.terms).first(index)) {
                term.second = has_stride(term) ? 0 : term.second;
            }
            sum.terms[index] = {pool.binary("*", written_out(pool, rows), stride), 1};
        }
    }
}

Expr written_out(NodePool& pool, Sum sum) {
    collect_rows(pool, sum);
    std::erase_if(sum.terms, [](const auto& term) { return term.second == 0; });
    std::ranges::sort(sum.terms, {}, place_in_sum);
    const auto positive = std::ranges::find_if(sum.terms, [](const auto& term) { return term.second > 0; });
    if (positive != sum.terms.end()) {
        std::rotate(sum.terms.begin(), positive, positive + 1);
    }
    Expr total = nullptr;
    for (const auto& [value, factor] : sum.terms) {
        const Expr term = std::abs(factor) == 1 ? value : pool.binary("*", value, pool.integer(std::abs(factor)));
        total = total != nullptr ? pool.binary(factor > 0 ? "+" : "-", total, term)
                : factor > 0     ? term
                                 : pool.operation(Kind::unary, "-", {term});
    }
    return total == nullptr    ? pool.integer(sum.constant)
           : sum.constant == 0 ? total
                               : pool.binary(sum.constant > 0 ? "+" : "-", total, pool.integer(std::abs(sum.constant)));
}

Expr standard_binary(NodePool& pool, const std::string& operation, Expr left, Expr right) {
    if (!left->type.empty() && !right->type.empty() && !is_vector(left->type) && !is_vector(right->type)) {
        left = without_promotion(left);
        right = without_promotion(right);
    }
    if (operation == "|" && left == pool.integer(0) && right->text.ends_with("_MEM_FENCE")) {
        return right;
    }
    if (const Expr plain = folded(pool, operation, left, right)) {
        return plain;
    }
    const auto is_stride = [](Expr value) {
        return value->kind == Kind::parameter && value->text.find("stride") != std::string::npos;
    };
    if (operation == "*" && is_address(left) && is_address(right) && right->kind != Kind::integer &&
        (left->kind == Kind::integer || is_stride(left) ||
         (left->kind == Kind::parameter && right->kind != Kind::parameter))) {
        std::swap(left, right);
    }
    const Expr plain = pool.binary(operation, left, right);
    if (is_address(left) && is_address(right) &&
        (plain->is_sum() || (operation == "*" && right->kind == Kind::integer))) {
        Sum sum;
        sum.add(plain, 1);
        return sum.is_modest() ? written_out(pool, sum) : plain;
    }
    return operation == "+" && plain->type == "int" && right->value < 0
               ? pool.binary("-", left, pool.integer(-right->value))
               : plain;
}

/// In `max(min(x, high) + a, low + b)`, moves `a` inside and `b` outside. The bounds are then the same for all of a
/// window's samples.
Expr standard_clamp(NodePool& pool, const std::string& outer, const Exprs& operands) {
    const auto [inner, inner_addend] = split_addend(operands[0]);
    const auto [bound, bound_addend] =
        operands[1]->kind == Kind::integer ? std::pair(pool.integer(0), operands[1]->value) : split_addend(operands[1]);
    const auto is_small = [](Expr value) {
        return std::abs(value->kind == Kind::integer ? value->value : split_addend(value).second) < modest / 4;
    };
    if (inner->kind != Kind::call || inner->text != (outer == "max" ? "min" : "max") || inner->operands.size() != 2 ||
        bound->has(trait::group | trait::thread | trait::counter) || !std::ranges::all_of(operands, is_small) ||
        !std::ranges::all_of(inner->operands, is_small)) {
        return pool.operation(Kind::call, outer, operands);
    }
    const Expr shift = pool.integer(inner_addend - bound_addend);
    const Expr shifted = pool.operation(Kind::call, inner->text,
                                        {plus(pool, inner->operands[0], shift), plus(pool, inner->operands[1], shift)});
    return plus(pool, pool.operation(Kind::call, outer, {shifted, bound}), pool.integer(bound_addend));
}

/// A comparison is an `int` in C, whereas a `bool` widens to all ones in a vector and picks other overloads.
Expr truly_typed(NodePool& pool, Expr value) {
    const bool is_test = value->type == "bool" && (value->kind == Kind::binary || value->kind == Kind::unary);
    return is_test ? pool.operation(Kind::cast, "bool", {value}) : value;
}

}  // namespace

void Sum::add(Expr value, std::int64_t factor, bool distributes) {
    const auto is_int = [](Expr each) { return each->type == "int"; };
    const bool can_open = --steps_left_ > 0 && is_int(value) && std::abs(factor) < modest;
    const auto [scaled, scale] = split_factor(value);
    if (value->kind == Kind::integer && std::abs(factor) < modest && std::abs(constant) < modest) {
        constant += factor * value->value;
    } else if (can_open && value->is_sum()) {
        add(value->operands[0], factor, distributes);
        add(value->operands[1], value->is("+") ? factor : -factor, distributes);
    } else if (can_open && value->kind == Kind::unary && value->text == "-") {
        add(value->operands[0], -factor, distributes);
    } else if (can_open && scaled != value &&
               (distributes || !scaled->is_sum() || is_scaled_start(scaled) ||
                stride_of(scaled->operands[1]) != nullptr)) {
        add(scaled, factor * scale, distributes);
    } else if (can_open && scaled != value && std::abs(factor * scale) > 1) {
        add_term(scaled, factor * scale);
    } else {
        add_term(value, factor);
    }
}

void Sum::add_term(Expr value, std::int64_t factor) {
    if (const auto same = std::ranges::find(terms, value, &std::pair<Expr, std::int64_t>::first);
        same != terms.end() && std::abs(same->second) < modest) {
        same->second += factor;
    } else {
        terms.emplace_back(value, factor);
    }
}

bool Sum::is_modest() const {
    return steps_left_ > 0 && std::abs(constant) < modest &&
           std::ranges::all_of(terms, [](const auto& term) { return std::abs(term.second) < modest; });
}

Expr converted(NodePool& pool, Expr value, const std::string& type) {
    if (value->type == type) {
        return value;
    }
    // Halide casts a pointer even to the type that it has, or only to drop its `const`.
    if (type.ends_with('*') && value->is_name() && !value->type.starts_with("__local") &&
        element_of(type) == element_of(value->type)) {
        return value;
    }
    if (std::int64_t number = 0; value->kind == Kind::constant && (value->type == "ulong" || value->type == "long")) {
        // Halide writes a byte's 3 as (uchar)(3ul).
        const char* const digits = value->text.data();
        const auto [end, error] = std::from_chars(digits, digits + value->text.size(), number);
        if (error == std::errc() && number > INT32_MIN && number <= INT32_MAX) {
            return converted(pool, pool.integer(number), type);
        }
        if (error == std::errc() && type == "uint" && number > 0 && number <= UINT32_MAX) {
            return pool.constant(std::to_string(number) + "u", type);
        }
    }
    if (value->kind == Kind::integer && value->value >= 0 && type == "uint") {
        return pool.constant(value->text + "u", type);
    }
    if (range_of(type) && type != "bool" && value->is_sum() && value->type == "int") {
        // The low bits of a sum depend only on the low bits of its terms.
        const auto widened = [&](Expr term) {
            const Expr wide = term->kind == Kind::cast && term->type == type ? term->operands[0] : term;
            return wide->type == "int" && (wide->is_sum() || is_small_multiple(wide)) ? wide : term;
        };
        value = pool.binary(value->text, widened(value->operands[0]), widened(value->operands[1]));
    }
    if (value->kind == Kind::cast && value->operands[0]->kind == Kind::choice &&
        (type == "uint" || type == "int" || type == "float") &&
        std::ranges::count(std::span(value->operands[0]->operands).last(2), value->type, &Node::type) == 2) {
        // A choice between two bytes is a byte.
        return converted(pool, value->operands[0], type);
    }
    const bool widens_twice = type == "int" || is_floating(type);
    return pool.operation(Kind::cast, type,
                          {is_vector(type)                                          ? truly_typed(pool, value)
                           : widens_twice && without_promotion(value)->type != type ? without_promotion(value)
                                                                                    : value});
}

Expr standard(NodePool& pool, Kind kind, const std::string& text, Exprs operands) {
    if (kind == Kind::cast) {
        return converted(pool, operands[0], text);
    }
    if (kind == Kind::binary) {
        return standard_binary(pool, text, operands[0], operands[1]);
    }
    if (kind == Kind::unary && text == "!" && operands[0]->is("==") && operands[0]->type == "bool") {
        return pool.binary("!=", operands[0]->operands[0], operands[0]->operands[1]);
    }
    if (kind == Kind::call && (text == "min" || text == "max") && operands.size() == 2 &&
        std::ranges::all_of(operands, is_address)) {
        if (operands[0]->kind == Kind::integer && operands[1]->kind == Kind::integer) {
            return operands[(operands[0]->value < operands[1]->value) == (text == "min") ? 0 : 1];
        }
        // The coordinate comes first, and its bound second.
        const auto variety = [](Expr value) {
            return std::pair(value->has(trait::group | trait::thread | trait::counter), value->kind != Kind::integer);
        };
        if (variety(operands[0]) < variety(operands[1])) {
            std::swap(operands[0], operands[1]);
        }
        return standard_clamp(pool, text, operands);
    }
    for (Expr& operand : operands) {
        operand = kind == Kind::call ? truly_typed(pool, operand) : operand;
    }
    return pool.operation(kind, text, std::move(operands));
}

Expr plus(NodePool& pool, Expr value, Expr addend) {
    return addend == pool.integer(0) ? value : standard_binary(pool, "+", value, addend);
}

Expr times(NodePool& pool, Expr value, Expr factor) {
    return factor == pool.integer(1) ? value : standard_binary(pool, "*", value, factor);
}

}  // namespace halation::inspect

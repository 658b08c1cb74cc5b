#include "inspect/readable/spelling.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

constexpr int choice_precedence = 3;
constexpr int unary_precedence = 20;
constexpr int primary_precedence = 30;

}  // namespace

std::string Spelling::text_of(Expr value) const {
    const std::string* name = names_.find(value);
    return name != nullptr ? *name : spelt_out(value);
}

std::string Spelling::operand(Expr value, int least) const {
    const int own = names_.find(value) != nullptr ? primary_precedence
                    : value->kind == Kind::binary ? precedence_of(value->text)
                    : value->kind == Kind::choice ? choice_precedence
                    : value->kind == Kind::unary || value->kind == Kind::cast || value->text.starts_with('-') ||
                            value->text.starts_with('(')
                        ? unary_precedence
                        : primary_precedence;
    return own >= least ? text_of(value) : fmt::format("({})", text_of(value));
}

/// Brackets stay around shifts, bit operations and "&&" within "||", whose order few readers know by heart.
std::string Spelling::binary_text(Expr value, const std::string& operation) const {
    const int own = precedence_of(value->text);
    const bool is_logical = own <= precedence_of("&&");
    const bool is_bitwise = own == precedence_of("<<") || (!is_logical && own <= precedence_of("&"));
    const auto side = [&](std::size_t index) {
        const Expr inner = value->operands[index];
        const int least = inner->is(value->text) && (is_logical || (is_bitwise && index == 0)) ? own
                          : is_bitwise                                                         ? unary_precedence
                          : is_logical                                                         ? precedence_of("==")
                          : own < precedence_of("<<")                                          ? precedence_of("+")
                                                      : own + static_cast<int>(index);
        return operand(inner, least);
    };
    return fmt::format("{} {} {}", side(0), operation, side(1));
}

/// For integers, "x < n" in place of "x + 1 <= n", and "9 - x" in place of "-x + 9".
std::string Spelling::plainest_binary_text(Expr value) const {
    const Expr left = value->operands[0];
    const Expr right = value->operands[1];
    if (left->type != "int" || right->type != "int" || names_.find(left) != nullptr) {
        return binary_text(value, value->text);
    }
    if (value->is("<=") && left->is("+") && left->operands[1]->value == 1) {
        return operand(left->operands[0], precedence_of("+")) + " < " + operand(right, precedence_of("+"));
    }
    if (value->is("+") && right->kind == Kind::integer && left->kind == Kind::unary && left->text == "-") {
        return right->text + " - " + operand(left->operands[0], precedence_of("*"));
    }
    return binary_text(value, value->text);
}

std::string Spelling::spelt_out(Expr value) const {
    const Exprs& operands = value->operands;
    std::vector<std::string> listed;
    switch (value->kind) {
        case Kind::binary:
            return plainest_binary_text(value);
        case Kind::unary:
            return value->text +
                   (value->text == "&" ? spelt_out(operands[0]) : operand(operands[0], unary_precedence + 1));
        case Kind::cast:
            return fmt::format(
                "({}){}", value->type,
                operand(operands[0], is_vector(value->type) ? primary_precedence + 1 : unary_precedence));
        case Kind::choice:
            return fmt::format("{} ? {} : {}", operand(operands[0], choice_precedence + 1),
                               operand(operands[1], choice_precedence + 1), text_of(operands[2]));
        case Kind::element:
            return operand(operands[0], primary_precedence) + "[" + text_of(operands[1]) + "]";
        case Kind::member:
            return operand(operands[0], primary_precedence) + "." + value->text;
        case Kind::call:
        case Kind::table:
            std::ranges::transform(operands, std::back_inserter(listed), [&](Expr each) { return text_of(each); });
            return value->kind == Kind::call ? fmt::format("{}({})", value->text, fmt::join(listed, ", "))
                                             : fmt::format("{{{}}}", fmt::join(listed, ", "));
        default:
            return names_.find(value) != nullptr ? *names_.find(value) : value->text;
    }
}

std::string Spelling::negation_of(Expr test) const {
    const bool is_plain = names_.find(test) == nullptr && (test->is("<") || test->is("<=")) &&
                          test->operands[0]->type == "int" && test->operands[1]->type == "int";
    return is_plain ? binary_text(test, test->is("<") ? ">=" : ">")
                    : fmt::format("!{}", operand(test, unary_precedence));
}

}  // namespace halation::inspect

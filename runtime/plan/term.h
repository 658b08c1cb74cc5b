#pragma once

#include <memory>
#include <string>
#include <vector>

#include "steps/plan.h"
#include "steps/tuned.h"

namespace halation {

/// A part of a formula, written with C++'s operators. A number becomes part of the generated code; a number that
/// depends on the request is a `parameter`, so that one prebuilt pipeline serves all its values.
class Term {
public:
    struct Part {
        Node node;
        std::vector<Term> arguments = {};
        /// For a read: the value, and the window that is read of it.
        Operand source = {};
    };

    // NOLINTNEXTLINE(google-explicit-constructor): formulas are written with plain numbers.
    Term(double literal) : Term(Part{{.value = literal}}) {}
    explicit Term(Part part) : part_(std::make_shared<const Part>(std::move(part))) {}

    [[nodiscard]] const Part& part() const { return *part_; }

private:
    std::shared_ptr<const Part> part_;
};

[[nodiscard]] Term apply(Op op, std::vector<Term> arguments = {});
/// `name` labels the argument in generated code. Parameters with the same name and value are one.
[[nodiscard]] Term parameter(std::string name, const Tuned& number);
/// The cell (dx, dy) of a window, counted from its top left.
[[nodiscard]] Term read(const Operand& window, int dx, int dy, int channel = Read::own_channel);
/// The sample at the output's own place.
[[nodiscard]] inline Term sample(int value, int channel = Read::own_channel) {
    return read({value}, 0, 0, channel);
}
/// A channel of an image of one pixel.
[[nodiscard]] inline Term statistic(int value, int channel) {
    return read({.value = value, .x = whole_axis, .y = whole_axis, .z = whole_axis}, 0, 0, channel);
}

/// Promises that a read or a parameter, and all sums and products of such terms, are whole and fit an i16.
[[nodiscard]] Term shortened(const Term& term);
/// Ends that promise.
[[nodiscard]] Term widened(const Term& term);

[[nodiscard]] inline Term operator+(const Term& a, const Term& b) {
    return apply(Op::add, {a, b});
}
[[nodiscard]] inline Term operator-(const Term& a, const Term& b) {
    return apply(Op::subtract, {a, b});
}
[[nodiscard]] inline Term operator*(const Term& a, const Term& b) {
    return apply(Op::multiply, {a, b});
}
[[nodiscard]] inline Term operator/(const Term& a, const Term& b) {
    return apply(Op::divide, {a, b});
}
[[nodiscard]] inline Term operator<(const Term& a, const Term& b) {
    return apply(Op::less, {a, b});
}
[[nodiscard]] inline Term operator>(const Term& a, const Term& b) {
    return apply(Op::less, {b, a});
}
[[nodiscard]] inline Term operator<=(const Term& a, const Term& b) {
    return apply(Op::less_equal, {a, b});
}
[[nodiscard]] inline Term operator>=(const Term& a, const Term& b) {
    return apply(Op::less_equal, {b, a});
}
[[nodiscard]] inline Term operator&&(const Term& a, const Term& b) {
    return apply(Op::both, {a, b});
}
[[nodiscard]] inline Term operator||(const Term& a, const Term& b) {
    return apply(Op::either, {a, b});
}
[[nodiscard]] inline Term equal(const Term& a, const Term& b) {
    return apply(Op::equal, {a, b});
}
[[nodiscard]] inline Term min(const Term& a, const Term& b) {
    return apply(Op::minimum, {a, b});
}
[[nodiscard]] inline Term max(const Term& a, const Term& b) {
    return apply(Op::maximum, {a, b});
}
[[nodiscard]] inline Term abs(const Term& a) {
    return apply(Op::abs, {a});
}
[[nodiscard]] inline Term floor(const Term& a) {
    return apply(Op::floor, {a});
}
[[nodiscard]] inline Term select(const Term& test, const Term& if_true, const Term& if_false) {
    return apply(Op::select, {test, if_true, if_false});
}

/// `numerator / denominator`, rounded half up, for a positive denominator. OpenCL's division may be a few bits off, so
/// a product has the last word. That is exact for whole numbers within the float's digits, and else repeatable.
[[nodiscard]] inline Term rounded_quotient(const Term& numerator, const Term& denominator) {
    const Term estimate = floor(numerator * (1 / denominator));
    return estimate + (numerator >= (estimate + 0.5) * denominator);
}

/// The same for `sum + offset` and a divisor that the planner knows.
[[nodiscard]] inline Term exact_quotient(const Term& sum, const Tuned& offset, double divisor) {
    return rounded_quotient(sum + parameter("offset", offset), parameter("divisor", divisor));
}

/// A step without its shape. Equal terms become one node.
[[nodiscard]] Step formula_step(const std::vector<Term>& results, bool treats_channels_alike);

}  // namespace halation

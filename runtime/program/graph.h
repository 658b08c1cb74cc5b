#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "steps/formula.h"

namespace halation::program {

/// A node of an expression. It knows no shapes, so one serves inputs of any type and any number of channels.
struct Expression {
    Op op = Op::literal;
    /// Earlier expressions, or -1. A read that has any is at these addresses, and not at an offset.
    std::array<int, 3> arguments = {-1, -1, -1};
    /// Of a literal.
    double value = 0;
    /// Of a parameter.
    Origin origin = Origin::planner;
    /// Of a read, `operand` is the definition, and the offsets count from the pixel that is being made. Of a `param`,
    /// `operand` is its place among the program's.
    Read read = {};
    /// Unless this is -1, a parameter is the width or the height of this definition, or with the planner as its origin
    /// the channels. Once the planner has given it a value, this is the definition's rule of `SizeRules`.
    int measured = -1;

    [[nodiscard]] bool is_addressed() const { return op == Op::read && arguments[0] >= 0; }
};

/// `across * x + down * y + constant`.
struct Affine {
    double across = 0;
    double down = 0;
    double constant = 0;
};

/// All the expressions of a program. Equal ones are one, and operations on literals are done at once.
class Graph {
public:
    [[nodiscard]] const Expression& operator[](int index) const { return expressions_[index]; }
    [[nodiscard]] int size() const { return static_cast<int>(expressions_.size()); }

    int add(const Expression& expression);
    int literal(double value) { return add({.value = value}); }
    int parameter(Origin origin, int index = 0) {
        return add({.op = Op::parameter, .origin = origin, .read = {.operand = index}});
    }
    int read(const Read& read) { return add({.op = Op::read, .read = read}); }
    /// At an offset and in one channel, if the addresses say no more. The third may be -1.
    int read_at(int image, const std::array<int, 3>& addresses);
    int apply(Op op, int a = -1, int b = -1, int c = -1);
    /// Joins the terms in pairs, then the pairs, and so on, which keeps a long sum's error and depth small.
    int reduce(Op op, std::vector<int> terms);

    /// The functions that are made of several operations. NaN and infinities give what they give in C.
    int power(int base, int exponent);
    int exp(int argument);
    int log(int argument);
    int log2(int argument);
    int round(int argument);
    int ceil(int argument) { return negate(apply(Op::floor, negate(argument))); }
    int sign(int argument);
    int tan(int argument) { return apply(Op::divide, apply(Op::sin, argument), apply(Op::cos, argument)); }
    int tanh(int argument);
    /// Python's `//` and `%`.
    int whole_quotient(int dividend, int divisor);
    int remainder(int dividend, int divisor);
    int negate(int argument) { return apply(Op::multiply, argument, literal(-1)); }
    int is_zero(int argument) { return apply(Op::equal, argument, literal(0)); }
    /// The same number, but not by `==`, which finds missing samples where their marker is 0.
    int is_false(int argument) { return apply(Op::select, argument, literal(0), literal(1)); }

    /// The same operation on other arguments.
    int with_arguments(int index, const std::function<int(int)>& replacement);
    /// With what `replacement` gives for a leaf or a read, where it gives anything.
    int substituted(int root, const std::function<std::optional<int>(const Expression&)>& replacement);

    /// The image that an expression only reads in place.
    [[nodiscard]] std::optional<int> image_in(int index) const;
    [[nodiscard]] bool uses(int root, Op op) const;
    /// Whether it is x or y, for the axis 0 or 1, plus what is the same for all pixels. For the axis 2 it is only that.
    [[nodiscard]] bool is_shift(int root, std::size_t axis) const;
    /// Of an expression that is made only of numbers and of `variable`.
    [[nodiscard]] std::optional<double> value_at(int root, int variable, double value) const;
    [[nodiscard]] std::optional<double> constant(int index) const;
    [[nodiscard]] const std::optional<Affine>& affine(int index) const { return affine_[index]; }
    /// Whether it is the same for every pixel of an image of any size.
    [[nodiscard]] bool is_uniform(int index) const { return is_uniform_[index]; }
    /// `root` and all that it is made from, each after its arguments.
    [[nodiscard]] std::vector<int> parts_of(int root) const;

private:
    using Key = std::tuple<Op, std::array<int, 3>, std::uint64_t, Origin, Read, int>;

    int logarithm(Op op, int argument);
    [[nodiscard]] bool is_power_of_two(int index) const;
    [[nodiscard]] std::optional<Affine> affine_of(const Expression& expression) const;

    std::vector<Expression> expressions_;
    std::vector<std::optional<Affine>> affine_;
    std::vector<bool> is_uniform_;
    std::map<Key, int> known_;
};

}  // namespace halation::program

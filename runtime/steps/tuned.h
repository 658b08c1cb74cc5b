#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

/// Numbers of a plan that follow a compiled function's params, such as a sigma that it gets at run time.
///
/// A rule is an expression in C, over the floats `params` and the functions of `driver/weights.h`. That of a number is
/// a double, and that of a table a pointer to doubles. It is empty for what is constant.
namespace halation {

struct Tuned {
    // NOLINTNEXTLINE(google-explicit-constructor): most numbers are constants.
    Tuned(double number = 0, std::string text = {}) : value(number), rule(std::move(text)) {}
    // NOLINTNEXTLINE(google-explicit-constructor)
    Tuned(int number) : value(number) {}

    [[nodiscard]] bool varies() const { return !rule.empty(); }
    /// The rule, or else the constant.
    [[nodiscard]] std::string text() const;

    /// Where it varies, this only stands in for it in the plan.
    double value;
    std::string rule;
    /// Unless this is -1, the number comes with each run, as this value of the plan, which has one pixel.
    int image = -1;
};

[[nodiscard]] Tuned operator+(const Tuned& a, const Tuned& b);
[[nodiscard]] Tuned operator-(const Tuned& a, const Tuned& b);
[[nodiscard]] Tuned operator*(const Tuned& a, const Tuned& b);
[[nodiscard]] Tuned operator/(const Tuned& a, const Tuned& b);
[[nodiscard]] Tuned lesser_of(const Tuned& a, const Tuned& b);
[[nodiscard]] Tuned greater_of(const Tuned& a, const Tuned& b);
[[nodiscard]] Tuned rounded_down(const Tuned& a);
[[nodiscard]] Tuned rounded_up(const Tuned& a);
[[nodiscard]] Tuned rounded_off(const Tuned& a);
[[nodiscard]] Tuned root_of(const Tuned& a);
/// `a` where `test` is above 0, and else 0.
[[nodiscard]] Tuned if_positive(const Tuned& test, const Tuned& a);

/// A flag's number with its range. Of the two ends, the one of the greater size stands in for it.
struct Adjustable : Tuned {
    // NOLINTNEXTLINE(google-explicit-constructor)
    Adjustable(double number = 0) : Tuned(number), least(number), most(number) {}
    Adjustable(double low, double high, std::string text);

    [[nodiscard]] std::array<double, 2> ends() const { return {least, most}; }

    double least, most;
};

/// A table of `count` zeros, for a function to fill.
[[nodiscard]] Tuned new_table(std::size_t count);
/// The rule that calls a function. It is empty unless `varies`.
[[nodiscard]] std::string rule_of_call(bool varies, std::string_view function, const std::vector<Tuned>& arguments);

}  // namespace halation

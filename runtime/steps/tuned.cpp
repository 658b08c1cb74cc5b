#include "steps/tuned.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace halation {
namespace {

/// `pattern` has {0} and {1} for the two.
Tuned combined(double value, std::string_view pattern, const Tuned& a, const Tuned& b = 0) {
    return {value, a.varies() || b.varies() ? fmt::format(fmt::runtime(pattern), a.text(), b.text()) : ""};
}

}  // namespace

/// The shortest digits that give the double back, with a point.
std::string Tuned::text() const {
    return varies() ? rule : fmt::format("{:#}", value);
}

Tuned operator+(const Tuned& a, const Tuned& b) {
    return combined(a.value + b.value, "({0} + {1})", a, b);
}

Tuned operator-(const Tuned& a, const Tuned& b) {
    return combined(a.value - b.value, "({0} - {1})", a, b);
}

Tuned operator*(const Tuned& a, const Tuned& b) {
    return combined(a.value * b.value, "({0} * {1})", a, b);
}

Tuned operator/(const Tuned& a, const Tuned& b) {
    return combined(a.value / b.value, "({0} / {1})", a, b);
}

Tuned lesser_of(const Tuned& a, const Tuned& b) {
    return combined(std::min(a.value, b.value), "__builtin_fmin({0}, {1})", a, b);
}

Tuned greater_of(const Tuned& a, const Tuned& b) {
    return combined(std::max(a.value, b.value), "__builtin_fmax({0}, {1})", a, b);
}

Tuned rounded_down(const Tuned& a) {
    return combined(std::floor(a.value), "__builtin_floor({0})", a);
}

Tuned rounded_up(const Tuned& a) {
    return combined(std::ceil(a.value), "__builtin_ceil({0})", a);
}

Tuned rounded_off(const Tuned& a) {
    return combined(std::round(a.value), "__builtin_round({0})", a);
}

Tuned root_of(const Tuned& a) {
    return combined(std::sqrt(a.value), "__builtin_sqrt({0})", a);
}

Tuned if_positive(const Tuned& test, const Tuned& a) {
    return combined(test.value > 0 ? a.value : 0, "({0} > 0 ? {1} : 0.0)", test, a);
}

Adjustable::Adjustable(double low, double high, std::string text)
    : Tuned(std::abs(low) > std::abs(high) ? low : high, low == high ? "" : std::move(text)), least(low), most(high) {}

Tuned new_table(std::size_t count) {
    return {0, fmt::format("(double[{}]){{0}}", count)};
}

std::string rule_of_call(bool varies, std::string_view function, const std::vector<Tuned>& arguments) {
    std::vector<std::string> texts(arguments.size());
    std::ranges::transform(arguments, texts.begin(), &Tuned::text);
    return varies ? fmt::format("{}({})", function, fmt::join(texts, ", ")) : "";
}

}  // namespace halation

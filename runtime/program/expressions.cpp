#include "program/expressions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/types.h"

namespace halation::program {
namespace {

/// Bounds on the work and the memory of a program within the other limits, once it is written out.
constexpr std::size_t most_written_bytes = std::size_t{128} << 20U;
constexpr int most_operations = 4 * max_terms;

struct Comparison {
    std::string_view symbol;
    Op op;
    bool swaps = false;
    bool negates = false;
};
constexpr auto comparisons = std::to_array<Comparison>({{"<=", Op::less_equal},
                                                        {">=", Op::less_equal, true},
                                                        {"<", Op::less},
                                                        {">", Op::less, true},
                                                        {"==", Op::equal},
                                                        {"!=", Op::equal, false, true}});

}  // namespace

double ExpressionParser::read_constant(std::string_view what) {
    const std::size_t position = scanner_.position();
    const std::optional<double> number = graph_.constant(fixed_expression());
    if (!number || !std::isfinite(*number)) {
        scanner_.fail(position, fmt::format("{} must be a finite number that is the same for all pixels", what));
    }
    return *number;
}

int ExpressionParser::whole_number(std::string_view what, int least, int most) {
    const std::size_t position = scanner_.position();
    const double number = read_constant(what);
    if (!is_whole(number) || number < least || number > most) {
        scanner_.fail(position, fmt::format("{} must be a whole number within the limits of {} and {}, not {}", what,
                                            least, most, number));
    }
    return static_cast<int>(number);
}

int ExpressionParser::nested(int (ExpressionParser::*parse)()) {
    if (++depth_ > max_nesting) {
        scanner_.fail(scanner_.position(), fmt::format("this is nested past the limit of {} levels", max_nesting));
    }
    const int expression = (this->*parse)();
    --depth_;
    return expression;
}

int ExpressionParser::fixed_expression() {
    const bool before = std::exchange(fixes_params_, true);
    const int expression = nested(&ExpressionParser::either);
    fixes_params_ = before;
    return expression;
}

int ExpressionParser::with_fixed_params(int expression, bool is_in_flag) {
    const auto stays_free = [&](const Param& param) {
        const ParseOptions& options = program_.options;
        return is_in_flag && param.range &&
               (options.keeps_ranges || std::ranges::count(options.given, param.name) != 0);
    };
    return graph_.substituted(expression, [&](const Expression& leaf) -> std::optional<int> {
        if (leaf.origin != Origin::caller || stays_free(program_.params[leaf.read.operand])) {
            return std::nullopt;
        }
        Param& param = program_.params[leaf.read.operand];
        param.is_fixed = true;
        return graph_.literal(param.value);
    });
}

int ExpressionParser::piped() {
    const std::size_t position = scanner_.position();
    const std::size_t first_read = reads_.size();
    const int expression = either();
    std::vector<StageText> stages;
    while (!scanner_.sees("||") && scanner_.take("|")) {
        const std::size_t start = scanner_.position();
        if (scanner_.next_name().empty()) {
            scanner_.fail_expecting("a stage");
        }
        stages.push_back({scanner_.take_stage([&](auto name, auto at) { return param_text(name, at); }), start});
    }
    return stages.empty() ? expression : staged(expression, position, first_read, std::move(stages));
}

int ExpressionParser::either() {
    int left = both();
    while (scanner_.take_word("or")) {
        left = graph_.apply(Op::either, left, both());
    }
    return left;
}

int ExpressionParser::both() {
    int left = negation();
    while (scanner_.take_word("and")) {
        left = graph_.apply(Op::both, left, negation());
    }
    return left;
}

int ExpressionParser::negation() {
    return scanner_.take_word("not") ? graph_.is_false(nested(&ExpressionParser::negation)) : comparison();
}

/// As in Python, `a < b < c` is `a < b and b < c`.
int ExpressionParser::comparison() {
    int left = sum();
    std::vector<int> tests;
    for (;;) {
        const auto* const found =
            std::ranges::find_if(comparisons, [&](const Comparison& each) { return scanner_.take(each.symbol); });
        if (found == comparisons.end()) {
            return tests.empty() ? left : graph_.reduce(Op::both, tests);
        }
        const int right = sum();
        const int test = found->swaps ? graph_.apply(found->op, right, left) : graph_.apply(found->op, left, right);
        tests.push_back(found->negates ? graph_.is_zero(test) : test);
        left = right;
    }
}

int ExpressionParser::sum() {
    for (int left = product();;) {
        const bool adds = scanner_.take("+");
        if (!adds && !scanner_.take("-")) {
            return left;
        }
        left = graph_.apply(adds ? Op::add : Op::subtract, left, product());
    }
}

int ExpressionParser::product() {
    for (int left = signed_power();;) {
        if (scanner_.take("//")) {
            left = graph_.whole_quotient(left, signed_power());
        } else if (scanner_.take("%")) {
            left = graph_.remainder(left, signed_power());
        } else if (const bool multiplies = scanner_.take("*"); multiplies || scanner_.take("/")) {
            left = graph_.apply(multiplies ? Op::multiply : Op::divide, left, signed_power());
        } else {
            return left;
        }
    }
}

/// A power binds more tightly than a sign before it, and less than one after it: `-2^-1` is -(2^(-1)).
int ExpressionParser::signed_power() {
    if (scanner_.take("-")) {
        return graph_.negate(nested(&ExpressionParser::signed_power));
    }
    if (scanner_.take("+")) {
        return nested(&ExpressionParser::signed_power);
    }
    const int base = operand();
    return scanner_.take("^") || scanner_.take("**") ? graph_.power(base, nested(&ExpressionParser::signed_power))
                                                     : base;
}

int ExpressionParser::operand() {
    const std::size_t position = scanner_.position();
    if (scanner_.bytes_read() > most_written_bytes || graph_.size() > most_operations) {
        scanner_.fail(position, fmt::format("with its ranges written out, the program is past the limit of {} MiB or "
                                            "{} operations",
                                            most_written_bytes >> 20U, most_operations));
    }
    if (const std::optional<double> number = scanner_.take_number()) {
        return graph_.literal(*number);
    }
    if (scanner_.sees("(")) {
        const std::size_t opened = scanner_.open();
        const int inner = nested(&ExpressionParser::piped);
        scanner_.close(opened);
        return inner;
    }
    return named(position);
}

}  // namespace halation::program

#include "program/expressions.h"

#include <array>
#include <numbers>
#include <utility>

#include "core/limits.h"
#include "core/types.h"
#include "program/functions.h"

namespace halation::program {
namespace {

/// Bounds on the work and the memory of a program within the other limits, once its ranges are written out.
constexpr std::size_t most_written_bytes = std::size_t{16} << 20U;
constexpr int most_operations = 1 << 20;
constexpr int most_images = 4 * max_definitions;

constexpr auto keywords = std::to_array<std::string_view>({"x", "y", "width", "height", "pi", "and", "or", "not"});
constexpr auto reductions = std::to_array<std::pair<std::string_view, Op>>(
    {{"sum", Op::add}, {"minimum", Op::minimum}, {"maximum", Op::maximum}});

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

struct Range {
    std::string_view name;
    int first = 0;
    int last = 0;
};

}  // namespace

int ExpressionParser::read_image(std::string_view name) {
    current_.name = name;
    const std::size_t position = scanner_.position();
    const int expression = piped();
    const int image = as_image(expression, position, 0);
    // A copy of an input is an image of floats, and a stage treats that otherwise than bytes.
    const bool is_input = program_.definitions[image].kind == Definition::Kind::input;
    return is_input ? add({.kind = Definition::Kind::formula,
                           .name = "",
                           .position = position,
                           .expressions = {expression},
                           .reads = {expression}})
                    : image;
}

double ExpressionParser::read_constant(std::string_view what) {
    const std::size_t position = scanner_.position();
    const std::optional<double> number = graph_.constant(fixed_expression());
    if (!number || !std::isfinite(*number)) {
        scanner_.fail(position, fmt::format("{} must be a finite number that is the same for all pixels", what));
    }
    return *number;
}

std::string_view ExpressionParser::read_new_name() {
    const std::size_t position = scanner_.position();
    const std::string_view name = scanner_.expect_name("a name");
    if (std::ranges::count(keywords, name) != 0 || name == "in") {
        scanner_.fail(position, fmt::format("{} is a word of the language; choose another name", in_quotes(name)));
    }
    if (names_.contains(name)) {
        scanner_.fail(position, fmt::format("{} is defined twice; choose another name", in_quotes(name)));
    }
    return name;
}

void ExpressionParser::set_border(Border border, double value) {
    current_.border = border;
    current_.border_value = value;
}

int ExpressionParser::add(Definition definition) {
    if (std::ssize(program_.definitions) >= most_images) {
        scanner_.fail(definition.position,
                      fmt::format("this is past the limit of {} images, with those in brackets", most_images));
    }
    definition.name = current_.name;
    definition.border = current_.border;
    definition.border_value = current_.border_value;
    program_.definitions.push_back(std::move(definition));
    return static_cast<int>(program_.definitions.size()) - 1;
}

std::vector<int> ExpressionParser::take_reads(std::size_t first) {
    std::vector<int> taken(reads_.begin() + static_cast<std::ptrdiff_t>(first), reads_.end());
    reads_.resize(first);
    return taken;
}

int ExpressionParser::as_image(int expression, std::size_t position, std::size_t first_read) {
    Definition formula{Definition::Kind::formula, "", position, {expression}};
    formula.reads = take_reads(first_read);
    const Expression& root = graph_[expression];
    return root.op == Op::read && root.read == Read{root.read.operand} ? root.read.operand : add(std::move(formula));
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
    if (stages.empty()) {
        return expression;
    }
    Definition staged{Definition::Kind::stages, "", stages.front().position};
    const int count = static_cast<int>(program_.definitions.size());
    staged.source = as_image(expression, position, first_read);
    if (staged.source == count) {
        const Definition formula = program_.definitions.back();
        const auto same = std::ranges::find_if(program_.definitions, [&](const Definition& each) {
            return std::tie(each.kind, each.expressions, each.reads, each.border, each.border_value) ==
                   std::tie(formula.kind, formula.expressions, formula.reads, formula.border, formula.border_value);
        });
        staged.source = std::min(count, static_cast<int>(same - program_.definitions.begin()));
        program_.definitions.resize(staged.source == count ? count + 1 : count);
    }
    staged.stages = std::move(stages);
    // The body of a range may pipe the same image each time that it is read, and so may two sums.
    const auto known = std::ranges::find_if(program_.definitions, [&](const Definition& each) {
        return each.kind == staged.kind && each.source == staged.source &&
               std::ranges::equal(each.stages, staged.stages, {}, &StageText::words, &StageText::words);
    });
    return noted({known != program_.definitions.end() ? static_cast<int>(known - program_.definitions.begin())
                                                      : add(std::move(staged))});
}

std::string ExpressionParser::param_text(std::string_view name, std::size_t position) {
    const auto found = names_.find(name);
    if (found == names_.end() || found->second.kind == Meaning::Kind::image) {
        std::vector<std::string_view> known;
        std::ranges::transform(program_.params, std::back_inserter(known), &Param::name);
        scanner_.fail(position, fmt::format("{} is not a param{}", in_quotes(name), did_you_mean(name, known)));
    }
    if (found->second.kind == Meaning::Kind::counter) {
        return std::to_string(found->second.index);
    }
    Param& param = program_.params[found->second.index];
    param.is_fixed = true;
    return fmt::format("{}", param.value);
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
        const bool multiplies = scanner_.take("*");
        if (!multiplies && !scanner_.take("/")) {
            return left;
        }
        left = graph_.apply(multiplies ? Op::multiply : Op::divide, left, signed_power());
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
    return named(scanner_.expect_name("a number, a name or '('"), position);
}

int ExpressionParser::named(std::string_view name, std::size_t position) {
    if (name == "x" || name == "y") {
        return graph_.apply(name == "x" ? Op::x : Op::y);
    }
    if (name == "width" || name == "height") {
        return graph_.parameter(name == "width" ? Origin::width : Origin::height);
    }
    if (name == "pi") {
        return graph_.literal(std::numbers::pi);
    }
    const auto own = names_.find(name);
    const auto* const over_range = std::ranges::find(reductions, name, &std::pair<std::string_view, Op>::first);
    const auto function = std::ranges::find(functions(), name, &Function::name);
    const bool is_joining = name == "stack" || name == "with_alpha";
    const bool is_built_in = over_range != reductions.end() || function != functions().end() || is_joining;
    const bool is_call = scanner_.sees("(");

    // The program's own names hide the functions, except in a call that could not be a read.
    if (own != names_.end() && own->second.kind == Meaning::Kind::image) {
        Scanner ahead = scanner_;
        if (!is_built_in || !ahead.take("(") || ahead.next_name() == "x") {
            return read_of(own->second.index, name);
        }
    } else if (own != names_.end() && !(is_built_in && is_call)) {
        if (is_call) {
            scanner_.fail(position, fmt::format("{} is a number, so it takes no address", in_quotes(name)));
        }
        const auto [kind, index] = own->second;
        if (kind == Meaning::Kind::counter) {
            return graph_.literal(index);
        }
        Param& param = program_.params[index];
        param.is_fixed = param.is_fixed || fixes_params_;
        return fixes_params_ ? graph_.literal(param.value) : graph_.parameter(Origin::caller, index);
    }
    if (!is_built_in && name == "pow") {
        scanner_.fail(position, "there is no pow; write a^b");
    }
    if (!is_built_in) {
        scanner_.fail(position, name == current_.name ? fmt::format("{} cannot be made from itself", in_quotes(name))
                                                      : fmt::format("{} is not defined before this{}", in_quotes(name),
                                                                    did_you_mean(name, known_names())));
    }
    if (!is_call) {
        scanner_.fail(position, fmt::format("{0} is a function; write {0}(...)", name));
    }
    if (over_range != reductions.end()) {
        return reduction(over_range->second, name, position);
    }
    if (is_joining) {
        return joined(name == "stack" ? Definition::Kind::stack : Definition::Kind::with_alpha, position);
    }
    const std::vector<int> given = arguments();
    if (std::ssize(given) < function->arguments || (std::ssize(given) > function->arguments && !function->takes_more)) {
        scanner_.fail(position, fmt::format("{} takes {} argument{}{}, not {}", name, function->arguments,
                                            function->arguments == 1 ? "" : "s", function->takes_more ? " or more" : "",
                                            given.size()));
    }
    return function->make(graph_, given);
}

std::vector<std::string_view> ExpressionParser::known_names() const {
    std::vector<std::string_view> known;
    std::ranges::transform(names_, std::back_inserter(known), [](const auto& each) { return each.first; });
    std::ranges::transform(functions(), std::back_inserter(known), &Function::name);
    std::ranges::transform(reductions, std::back_inserter(known), [](const auto& each) { return each.first; });
    known.insert(known.end(), {"stack", "with_alpha", "width", "height", "pi", "x", "y"});
    return known;
}

std::vector<int> ExpressionParser::arguments() {
    const std::size_t opened = scanner_.open();
    std::vector<int> given = {nested(&ExpressionParser::piped)};
    while (scanner_.take(",")) {
        given.push_back(nested(&ExpressionParser::piped));
    }
    scanner_.close(opened);
    return given;
}

int ExpressionParser::joined(Definition::Kind kind, std::size_t position) {
    const std::size_t first_read = reads_.size();
    std::vector<int> parts = arguments();
    if (kind == Definition::Kind::with_alpha && parts.size() != 2) {
        scanner_.fail(position,
                      fmt::format("with_alpha takes the colour and the alpha, not {} arguments", parts.size()));
    }
    Definition definition{kind, "", position, std::move(parts)};
    definition.reads = take_reads(first_read);
    return noted({add(std::move(definition))});
}

int ExpressionParser::read_of(int definition, std::string_view name) {
    Read read{definition};
    if (scanner_.sees("(")) {
        const std::size_t opened = scanner_.open();
        read.dx = offset(Op::x, name);
        scanner_.expect(",", "',' and the row");
        read.dy = offset(Op::y, name);
        if (scanner_.take(",")) {
            read.channel = whole_number("a channel", 0, max_channels - 1);
        }
        scanner_.close(opened);
    }
    // An image that is one number everywhere is just that number, whatever the size of the images beside it.
    const Definition& image = program_.definitions[definition];
    const bool is_number = image.kind == Definition::Kind::formula && graph_.is_uniform(image.expressions.front());
    return is_number && read == Read{definition} ? image.expressions.front() : noted(read);
}

int ExpressionParser::offset(Op axis, std::string_view name) {
    const std::size_t position = scanner_.position();
    const std::optional<Affine> address = graph_.affine(fixed_expression());
    const bool is_x = axis == Op::x;
    if (!address || address->across != (is_x ? 1 : 0) || address->down != (is_x ? 0 : 1) ||
        !is_whole(address->constant)) {
        scanner_.fail(position, fmt::format("this address must be {} plus a whole offset, as in {}(x + 1, y - 2)",
                                            is_x ? "x" : "y", name));
    }
    if (std::abs(address->constant) > max_offset) {
        scanner_.fail(position, fmt::format("an offset of {} is past the limit of {}", address->constant, max_offset));
    }
    return static_cast<int>(address->constant);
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

int ExpressionParser::reduction(Op op, std::string_view name, std::size_t position) {
    const std::size_t opened = scanner_.open();
    std::vector<Range> ranges;
    double count = 1;
    while (scanner_.sees_name_before('=')) {
        const std::size_t start = scanner_.position();
        Range& range = ranges.emplace_back(Range{read_new_name()});
        scanner_.take("=");
        range.first = whole_number("a range's start", -max_image_side, max_image_side);
        scanner_.expect("..", "'..' and the range's end");
        range.last = whole_number("a range's end", -max_image_side, max_image_side);
        scanner_.expect(",", "',' and an expression");
        if (range.last < range.first) {
            scanner_.fail(start,
                          fmt::format("the range {}..{} is empty; write its lower end first", range.first, range.last));
        }
        if (ranges.size() == 2 && ranges.front().name == range.name) {
            scanner_.fail(start, fmt::format("{} names both ranges", in_quotes(range.name)));
        }
        count *= range.last - range.first + 1;
    }
    if (ranges.empty() || ranges.size() > 2) {
        scanner_.fail(position, fmt::format("{0} takes one or two ranges, as in {0}(i = -2..2, j = -2..2, "
                                            "in(x + i, y + j)){1}",
                                            name, op == Op::add ? "" : "; for plain numbers there are min and max"));
    }
    const auto check_terms = [&](double terms) {
        if (terms > max_terms) {
            scanner_.fail(
                position,
                fmt::format("with its ranges written out, the program is past the limit of {} terms", max_terms));
        }
    };
    check_terms(terms_ + count);

    const std::size_t body = scanner_.position();
    const int across = ranges.front().last - ranges.front().first + 1;
    std::vector<int> terms;
    for (int term = 0; term < count; ++term) {
        names_[ranges.back().name] = {Meaning::Kind::counter, ranges.back().first + term / across};
        names_[ranges.front().name] = {Meaning::Kind::counter, ranges.front().first + term % across};
        scanner_.go_to(body);
        const int before = terms_;
        terms.push_back(nested(&ExpressionParser::either));
        // A body with ranges of its own has counted its terms.
        terms_ += terms_ == before ? 1 : 0;
        check_terms(terms_);
    }
    for (const Range& range : ranges) {
        names_.erase(range.name);
    }
    scanner_.close(opened);
    return graph_.reduce(op, std::move(terms));
}

}  // namespace halation::program

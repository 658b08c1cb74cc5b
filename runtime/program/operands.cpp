// What starts with a name: reads, calls of functions, and ranges.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "core/limits.h"
#include "core/types.h"
#include "program/expressions.h"
#include "program/functions.h"

namespace halation::program {
namespace {

constexpr auto keywords =
    std::to_array<std::string_view>({"x", "y", "width", "height", "pi", "and", "or", "not", "in"});
/// Beside `functions()`.
constexpr auto forms = std::to_array<std::string_view>(
    {"sum", "minimum", "maximum", "stack", "with_alpha", "image", "mean", "percentile", "channels"});

const Function* function_named(std::string_view name) {
    const auto found = std::ranges::find(functions(), name, &Function::name);
    return found == functions().end() ? nullptr : &*found;
}

bool is_built_in(std::string_view name) {
    return function_named(name) != nullptr || std::ranges::count(forms, name) != 0;
}

/// Version 1 let a program call these though it used their names for something else.
bool is_built_in_since_version_1(std::string_view name) {
    const Function* const function = function_named(name);
    return function != nullptr ? function->version == 1 : std::ranges::count(std::span(forms).first(5), name) != 0;
}

struct Range {
    std::string name;
    int first = 0;
    int last = 0;
};

}  // namespace

std::string ExpressionParser::read_name(std::string_view what) {
    std::string name(scanner_.expect_name(what));
    if (scanner_.take("[")) {
        name += fmt::format("[{}]", whole_number("an index", -max_image_side, max_image_side));
        scanner_.expect("]", "']'");
    }
    return name;
}

std::string ExpressionParser::read_new_name(bool may_be_taken) {
    const std::size_t position = scanner_.position();
    std::string name = read_name("a name");
    if (std::ranges::count(keywords, name.substr(0, name.find('['))) != 0) {
        scanner_.fail(position, fmt::format("{} is a word of the language; choose another name", in_quotes(name)));
    }
    const std::optional<Meaning> taken = names.find(name);
    if (taken && (!may_be_taken || taken->kind == Meaning::Kind::param || taken->kind == Meaning::Kind::counter)) {
        scanner_.fail(position, fmt::format("{} is defined twice; choose another name", in_quotes(name)));
    }
    return name;
}

void ExpressionParser::fail_undefined(const std::string& name, std::size_t position) const {
    std::vector<std::string_view> known = names.visible();
    std::ranges::transform(functions(), std::back_inserter(known), &Function::name);
    known.insert(known.end(), forms.begin(), forms.end());
    known.insert(known.end(), {"width", "height", "pi", "x", "y"});
    const bool is_later = names.scope.moment && names.is_declared(name);
    scanner_.fail(
        position,
        name == "pow"                ? "there is no pow; write a^b"
        : name == name_ && !is_later ? fmt::format("{} cannot be made from itself", in_quotes(name))
        : is_later
            ? fmt::format("{} is not defined before this function; a function cannot use itself or what follows it",
                          in_quotes(name))
        : name == "c" ? "c is a channel only within image(...)"
                      : fmt::format("{} is not defined before this{}", in_quotes(name), did_you_mean(name, known)));
}

int ExpressionParser::named(std::size_t position) {
    const std::string name = read_name("a number, a name or '('");
    if (name == "x" || name == "y") {
        return graph_.apply(name == "x" ? Op::x : Op::y);
    }
    if (name == "width" || name == "height") {
        const Origin origin = name == "width" ? Origin::width : Origin::height;
        return scanner_.sees("(") ? measure(origin) : graph_.parameter(origin);
    }
    if (name == "pi") {
        return graph_.literal(std::numbers::pi);
    }
    // The program's own names hide the functions, except in a call that could not be a read.
    if (const std::optional<Meaning> own = names.find(name)) {
        Scanner ahead = scanner_;
        const bool is_image = own->kind == Meaning::Kind::image || own->kind == Meaning::Kind::expression;
        if (own->kind == Meaning::Kind::function || !is_built_in_since_version_1(name) || !ahead.take("(") ||
            (is_image && ahead.next_name() == "x")) {
            return value_of(*own, name, position);
        }
    }
    if (name == "c" && extent_) {
        return graph_.apply(Op::channel);
    }
    if (!is_built_in(name)) {
        fail_undefined(name, position);
    }
    if (!scanner_.sees("(")) {
        scanner_.fail(position, fmt::format("{0} is a function; write {0}(...)", name));
    }
    return built_in(name, position);
}

int ExpressionParser::value_of(Meaning meaning, const std::string& name, std::size_t position) {
    const auto [kind, index] = meaning;
    if (kind == Meaning::Kind::function) {
        return call(index, name, position);
    }
    if (kind == Meaning::Kind::image || (kind == Meaning::Kind::expression && scanner_.sees("("))) {
        return read_of(image_of(meaning));
    }
    if (scanner_.sees("(")) {
        scanner_.fail(position, fmt::format("{} is a number, so it takes no address", in_quotes(name)));
    }
    if (kind == Meaning::Kind::counter) {
        if (!names.scope.own.contains(name)) {
            used_counters.insert(name);
        }
        return graph_.literal(index);
    }
    if (kind == Meaning::Kind::expression) {
        // An image that is one number everywhere is just that number, whatever the size of the images beside it.
        if (const Kept& kept = kept_[index]; kept.image && !graph_.is_uniform(kept.expression)) {
            return read_of(*kept.image);
        }
        kept_[index].was_put_in_place = true;
        reads_.insert(reads_.end(), kept_[index].reads.begin(), kept_[index].reads.end());
    }
    const int value = kind == Meaning::Kind::param ? graph_.parameter(Origin::caller, index) : kept_[index].expression;
    return fixes_params_ ? with_fixed_params(value) : value;
}

int ExpressionParser::built_in(const std::string& name, std::size_t position) {
    if (name == "sum" || name == "minimum" || name == "maximum") {
        Scanner ahead = scanner_;
        ahead.open();
        return ahead.sees_name_before('=') ? reduction(name == "sum"       ? Op::add
                                                       : name == "minimum" ? Op::minimum
                                                                           : Op::maximum,
                                                       name, position)
                                           : total(name == "sum"       ? Total::sum
                                                   : name == "minimum" ? Total::minimum
                                                                       : Total::maximum,
                                                   name, position);
    }
    if (name == "mean" || name == "percentile") {
        return total(name == "mean" ? Total::mean : Total::percentile, name, position);
    }
    if (name == "stack" || name == "with_alpha") {
        return joined(name == "stack" ? Definition::Kind::stack : Definition::Kind::with_alpha, position);
    }
    if (name == "image" || name == "channels") {
        return name == "image" ? sized_image(position) : measure(Origin::planner);
    }
    const Function& function = *function_named(name);
    const std::vector<int> given = arguments();
    if (std::ssize(given) < function.arguments || (std::ssize(given) > function.arguments && !function.takes_more)) {
        scanner_.fail(position, fmt::format("{} takes {} argument{}{}, not {}", name, function.arguments,
                                            function.arguments == 1 ? "" : "s", function.takes_more ? " or more" : "",
                                            given.size()));
    }
    return function.make(graph_, given);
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

/// Params in a constant offset or channel are fixed, unless they have a range. Those in any other address stay free.
int ExpressionParser::read_of(int definition) {
    if (!scanner_.sees("(")) {
        return noted(graph_.read({definition}));
    }
    const std::size_t opened = scanner_.open();
    std::array<int, 3> address = {-1, -1, -1};
    std::array<std::size_t, 3> starts = {};
    for (std::size_t axis = 0; axis < address.size() && (axis < 2 || scanner_.sees(",")); ++axis) {
        axis > 0 ? scanner_.expect(",", "',' and the row") : void();
        starts.at(axis) = scanner_.position();
        address.at(axis) = nested(&ExpressionParser::piped);
    }
    const auto is_constant_but_for_params = [&](std::size_t axis) {
        const int expression = address.at(axis);
        const auto as_number = [&](const Expression& leaf) {
            const bool may_be_fixed = leaf.origin == Origin::caller && !program_.params[leaf.read.operand].range;
            return may_be_fixed ? std::optional(graph_.literal(program_.params[leaf.read.operand].value))
                                : std::nullopt;
        };
        return expression >= 0 && graph_.is_shift(expression, axis) &&
               (graph_.affine(expression) || graph_.affine(graph_.substituted(expression, as_number)));
    };
    const std::size_t end = scanner_.position();
    const bool is_offset = is_constant_but_for_params(0) && is_constant_but_for_params(1);
    for (std::size_t axis = 0; is_offset && axis < address.size(); ++axis) {
        if (is_constant_but_for_params(axis) && !graph_.affine(address.at(axis))) {
            scanner_.go_to(starts.at(axis));
            address.at(axis) = fixed_expression();
        }
    }
    scanner_.go_to(end);
    scanner_.close(opened);
    return noted(graph_.read_at(definition, address));
}

Meaning ExpressionParser::read_function(const std::string& name) {
    OwnFunction function{.arguments = {}, .takes_image = {}, .moment = names.now()};
    const std::size_t opened = scanner_.open();
    while (!scanner_.sees(")") || !function.arguments.empty()) {
        const std::size_t position = scanner_.position();
        const std::string_view argument = scanner_.expect_name("an argument's name");
        if (std::ranges::count(keywords, argument) + std::ranges::count(function.arguments, argument) != 0) {
            scanner_.fail(position, fmt::format("{} cannot be an argument of {}; choose another name",
                                                in_quotes(argument), in_quotes(name)));
        }
        function.arguments.emplace_back(argument);
        if (!scanner_.take(",")) {
            break;
        }
    }
    scanner_.close(opened);
    scanner_.expect("=", "'='");
    function.takes_image.resize(function.arguments.size());
    function.body = scanner_.position();
    scanner_.skip_statement();
    functions_.push_back(std::move(function));
    return {Meaning::Kind::function, static_cast<int>(functions_.size()) - 1};
}

int ExpressionParser::call(int function, const std::string& name, std::size_t position) {
    if (!scanner_.sees("(")) {
        scanner_.fail(position, fmt::format("{0} is a function; write {0}(...)", name));
    }
    const std::optional<Extent> outer = std::exchange(extent_, extent_if_needed());
    const std::size_t opened = scanner_.open(), first_read = reads_.size();
    std::vector<int> given;
    while (given.empty() ? !scanner_.sees(")") : scanner_.take(",")) {
        const std::size_t start = scanner_.position();
        const int expression = nested(&ExpressionParser::piped);
        kept_.push_back({expression, take_reads(first_read), start, extent_});
        given.push_back(static_cast<int>(kept_.size()) - 1);
    }
    scanner_.close(opened);
    OwnFunction& own = functions_[function];
    if (given.size() != own.arguments.size()) {
        scanner_.fail(position, fmt::format("{} takes {} argument{}, not {}", name, own.arguments.size(),
                                            own.arguments.size() == 1 ? "" : "s", given.size()));
    }

    Names::Scope scope{own.moment};
    for (std::size_t index = 0; index < given.size(); ++index) {
        scope.own[own.arguments[index]] = {Meaning::Kind::expression, given[index]};
    }
    std::swap(names.scope, scope);
    const Scanner caller = scanner_;
    int value = 0;
    // An argument that turns out to be an image, after it was put in its place, needs a second reading.
    for (bool is_settled = false; !is_settled;) {
        for (std::size_t index = 0; index < given.size(); ++index) {
            own.takes_image[index] ? void(image_of({Meaning::Kind::expression, given[index]})) : void();
        }
        reads_.resize(first_read);
        scanner_.start_statement(own.body);
        scanner_.context.call = caller.context.call.value_or(position);
        value = nested(&ExpressionParser::piped);
        if (!scanner_.is_at_line_end()) {
            scanner_.fail_expecting("an operator or the end of the line");
        }
        is_settled = true;
        for (std::size_t index = 0; index < given.size(); ++index) {
            const Kept& kept = kept_[given[index]];
            is_settled = is_settled && (own.takes_image[index] || !kept.image || !kept.was_put_in_place);
            own.takes_image[index] = own.takes_image[index] || kept.image;
        }
    }
    scanner_.return_to(caller);
    std::swap(names.scope, scope);
    extent_ = outer;
    kept_.resize(given.empty() ? kept_.size() : given.front());
    return value;
}

std::string ExpressionParser::param_text(std::string_view name, std::size_t position) {
    const std::optional<Meaning> found = names.find(name);
    if (found && found->kind == Meaning::Kind::counter) {
        used_counters.emplace(name);
        return std::to_string(found->index);
    }
    if (found && (found->kind == Meaning::Kind::param || found->kind == Meaning::Kind::expression)) {
        const int value = found->kind == Meaning::Kind::param ? graph_.parameter(Origin::caller, found->index)
                                                              : kept_[found->index].expression;
        const int rest = with_fixed_params(value, true);
        if (const std::optional<double> number = graph_.constant(rest)) {
            return fmt::format("{}", *number);
        }
        if (std::vector<int>& known = program_.in_flags;
            program_.options.keeps_ranges || !program_.options.given.empty()) {
            const auto place = std::ranges::find(known, rest) - known.begin();
            known.resize(std::max<std::size_t>(known.size(), place + 1), rest);
            return fmt::format("${}", place);
        }
    }
    std::vector<std::string_view> known;
    std::ranges::transform(program_.params, std::back_inserter(known), &Param::name);
    scanner_.fail(position,
                  fmt::format("{} is not a param or a plain number{}", in_quotes(name), did_you_mean(name, known)));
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
    if (ranges.size() > 2) {
        scanner_.fail(
            position,
            fmt::format("{0} takes one or two ranges, as in {0}(i = -2..2, j = -2..2, in(x + i, y + j))", name));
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
        names.scope.own[ranges.back().name] = {Meaning::Kind::counter, ranges.back().first + term / across};
        names.scope.own[ranges.front().name] = {Meaning::Kind::counter, ranges.front().first + term % across};
        scanner_.go_to(body);
        const int before = terms_;
        terms.push_back(nested(&ExpressionParser::either));
        // A body with ranges of its own has counted its terms. The first says how many the others will have.
        terms_ += terms_ == before ? 1 : 0;
        check_terms(term == 0 ? before + count * (terms_ - before) : terms_);
    }
    for (const Range& range : ranges) {
        names.scope.own.erase(range.name);
    }
    scanner_.close(opened);
    return graph_.reduce(op, std::move(terms));
}

}  // namespace halation::program

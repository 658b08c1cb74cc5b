// Halide's kernels and printed formulas both have one statement in a line, and declare each name before they use it.
// So it is enough to follow the types through the expression of each line that has a double.
#include "opencl/soft_doubles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "core/words.h"
#include "embedded/soft_doubles_functions.h"

namespace halation::opencl {
namespace {

/// Of a number, or of those in an array.
enum class Width { integer, single, wide };

struct Typed {
    std::string text;
    Width width = Width::integer;
};

struct Untranslatable {};

using Tokens = std::vector<std::string_view>;

/// Each token is a part of `line`. Comments are left out.
Tokens tokens_of(std::string_view line) {
    const auto is_word = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
    };
    Tokens tokens;
    for (std::size_t at = 0, end = 0; at < line.size() && line.substr(at, 2) != "//"; at = end) {
        const std::string_view two = line.substr(at, 2);
        const bool is_number = std::isdigit(static_cast<unsigned char>(line[at])) != 0;
        for (end = at; end < line.size() && (is_word(line[end]) || (is_number && line[end - 1] == 'e' &&
                                                                    (line[end] == '+' || line[end] == '-')));) {
            ++end;
        }
        if (two == "/*") {
            end = std::min(line.find("*/", at), line.size()) + 2;
            continue;
        }
        end = std::max(
            end, at + (two == "<=" || two == ">=" || two == "==" || two == "!=" || two == "&&" || two == "||" ? 2 : 1));
        if (line[at] != ' ') {
            tokens.push_back(line.substr(at, end - at));
        }
    }
    return tokens;
}

class Translator {
public:
    std::string translated(std::string_view line) {
        tokens_ = tokens_of(line);
        declare();
        const auto is_wide = [&](std::string_view token) { return width_of(token) == Width::wide; };
        if (std::ranges::none_of(tokens_, is_wide)) {
            return std::string(line);
        }
        const auto sign =
            std::ranges::find_if(tokens_, [](std::string_view token) { return token == "=" || token == "return"; });
        if (sign == tokens_.end()) {
            return copied(tokens_);
        }
        const std::span target(tokens_.begin(), sign);
        const Width wanted = *sign == "return" ? returned_ : width_of_target(target);
        next_ = target.size() + 1;
        const Typed value = expression();
        expect(";");
        return fmt::format("{} {} {};", copied(target), *sign, converted(value, wanted));
    }

private:
    [[nodiscard]] Width width_of(std::string_view name) const {
        const auto known = widths_.find(name);
        return known != widths_.end() ? known->second : Width::integer;
    }

    /// The type of a declaration, a cast or an array comes before any index.
    [[nodiscard]] Width width_of_target(std::span<const std::string_view> target) const {
        Width widest = Width::integer;
        for (const std::string_view token : std::span(target.begin(), std::ranges::find(target, "["))) {
            widest = types_.contains(token) || widest == Width::integer ? width_of(token) : widest;
        }
        return widest;
    }

    void declare() {
        for (std::size_t index = 0; index + 1 < tokens_.size(); ++index) {
            std::size_t name = index + 1;
            while (name + 1 < tokens_.size() && (tokens_[name] == "*" || tokens_[name] == "restrict")) {
                ++name;
            }
            if (types_.contains(tokens_[index]) && tokens_[name] != ")" && tokens_[name] != ";") {
                widths_.insert_or_assign(std::string(tokens_[name]), width_of(tokens_[index]));
                returned_ = index == 1 && tokens_.front() == "inline" ? width_of(tokens_[index]) : returned_;
            }
        }
    }

    static std::string copied(std::span<const std::string_view> tokens) {
        std::string text;
        for (std::size_t index = 0; index < tokens.size(); ++index) {
            const bool is_apart = index > 0 && tokens[index - 1].end() != tokens[index].begin();
            text += fmt::format("{}{}", is_apart ? " " : "", tokens[index] == "double" ? "ulong" : tokens[index]);
        }
        return text;
    }

    static std::string converted(const Typed& value, Width to) {
        if ((value.width == Width::wide) == (to == Width::wide)) {
            return value.text;
        }
        const bool has_float = value.width == Width::single || to == Width::single;
        return fmt::format("wide_{}_{}({})", to == Width::wide ? "from" : "to", has_float ? "float" : "long",
                           value.text);
    }

    bool take(std::string_view token) {
        const bool is_next = next_ < tokens_.size() && tokens_[next_] == token;
        next_ += is_next ? 1 : 0;
        return is_next;
    }

    void expect(std::string_view token) {
        if (!take(token)) {
            throw Untranslatable();
        }
    }

    /// All up to the next such token, which is taken too.
    std::span<const std::string_view> until(std::string_view token) {
        const std::size_t first = next_;
        for (; next_ < tokens_.size() && tokens_[next_] != token; ++next_) {
        }
        expect(token);
        return std::span(tokens_).subspan(first, next_ - 1 - first);
    }

    Typed expression() {
        Typed condition = operations(0);
        if (!take("?")) {
            return condition;
        }
        const Typed first = expression();
        expect(":");
        const Typed second = expression();
        const Width width = std::max(first.width, second.width);
        return {fmt::format("({} ? {} : {})", condition.text, converted(first, width), converted(second, width)),
                width};
    }

    /// Those that bind at least as tightly as `level`.
    Typed operations(int level) {
        struct Operator {
            std::string_view sign, pattern;
            int level;
        };
        static constexpr std::array<Operator, 12> all = {{{"||", "", 0},
                                                          {"&&", "", 1},
                                                          {"==", "wide_equal({0}, {1})", 2},
                                                          {"!=", "!wide_equal({0}, {1})", 2},
                                                          {"<", "wide_less({0}, {1})", 3},
                                                          {">", "wide_less({1}, {0})", 3},
                                                          {"<=", "wide_less_equal({0}, {1})", 3},
                                                          {">=", "wide_less_equal({1}, {0})", 3},
                                                          {"+", "wide_add({0}, {1})", 4},
                                                          {"-", "wide_subtract({0}, {1})", 4},
                                                          {"*", "wide_multiply({0}, {1})", 5},
                                                          {"/", "wide_divide({0}, {1})", 5}}};
        Typed left = operand();
        for (;;) {
            const auto* found =
                std::ranges::find_if(all, [&](const Operator& each) { return each.level >= level && take(each.sign); });
            if (found == all.end()) {
                return left;
            }
            const Typed right = operations(found->level + 1);
            const Width width = std::max(left.width, right.width);
            left = {width == Width::wide
                        ? fmt::format(fmt::runtime(found->pattern), converted(left, width), converted(right, width))
                        : fmt::format("({} {} {})", left.text, found->sign, right.text),
                    found->level >= 4 ? width : Width::integer};
        }
    }

    Typed operand() {
        if (take("-")) {
            const Typed value = operand();
            return {fmt::format(fmt::runtime(value.width == Width::wide ? "({} ^ WIDE_SIGN)" : "(-{})"), value.text),
                    value.width};
        }
        Typed value = take("(") ? in_brackets() : word();
        return take("[") ? Typed{fmt::format("{}[{}]", value.text, copied(until("]"))), value.width} : value;
    }

    /// A cast, or an expression.
    Typed in_brackets() {
        if (!types_.contains(tokens_.at(next_)) && !tokens_[next_].starts_with("__")) {
            Typed inner = expression();
            expect(")");
            return inner;
        }
        const std::span type = until(")");
        const Width width = width_of_target(type);
        const Typed value = operand();
        return {fmt::format("(({}){})", copied(type), type.back() == "*" ? value.text : converted(value, width)),
                width};
    }

    Typed word() {
        const std::string word(tokens_.at(next_++));
        if (take("(")) {
            return call(word);
        }
        if (std::isdigit(static_cast<unsigned char>(word.front())) == 0 ||
            word.find_first_of(".e") == std::string::npos) {
            return {word, width_of(word)};
        }
        return word.ends_with('f')
                   ? Typed{word, Width::single}
                   : Typed{fmt::format("{:#x}ul", std::bit_cast<std::uint64_t>(parse_number("a literal", word))),
                           Width::wide};
    }

    Typed call(const std::string& name) {
        std::vector<Typed> arguments;
        for (; !take(")"); take(",")) {
            arguments.push_back(expression());
        }
        const bool takes_wide = std::ranges::count(arguments, Width::wide, &Typed::width) > 0;
        const auto with = [&](const std::string& function, std::optional<Width> taken, Width result) {
            std::vector<std::string> texts;
            std::ranges::transform(arguments, std::back_inserter(texts),
                                   [&](const Typed& each) { return converted(each, taken.value_or(each.width)); });
            return Typed{fmt::format("{}({})", function, fmt::join(texts, ", ")), result};
        };
        static const std::set<std::string> arithmetic = {"fabs", "floor", "fma", "min", "max"};
        if (name.starts_with("as_")) {
            return with(name == "as_double" ? "as_ulong" : name, {}, width_of(name.substr(3)));
        }
        if (!takes_wide || widths_.contains(name)) {
            return with(name, takes_wide ? std::optional(Width::wide) : std::nullopt, width_of(name));
        }
        if (name.starts_with("convert_") && name.ends_with("_sat")) {
            return with(name, Width::integer, Width::integer);
        }
        if (arithmetic.contains(name) || name == "isnan" || name == "isfinite") {
            return with("wide_" + name, Width::wide, arithmetic.contains(name) ? Width::wide : Width::integer);
        }
        throw Untranslatable();
    }

    const std::set<std::string_view> types_ = {"bool", "char", "uchar", "short", "ushort", "int",
                                               "uint", "long", "ulong", "float", "double", "real"};
    std::map<std::string, Width, std::less<>> widths_ = {
        {"double", Width::wide}, {"float", Width::single}, {"NAN", Width::single}, {"INFINITY", Width::single}};
    /// By the function that is being defined.
    Width returned_ = Width::integer;
    Tokens tokens_;
    std::size_t next_ = 0;
};

}  // namespace

std::optional<std::string> with_soft_doubles(std::string_view source) {
    std::string text(embedded::soft_doubles_functions);
    Translator translator;
    try {
        for (const std::string_view line : split(source, "\n")) {
            text += line.find("cl_khr_fp64") != std::string_view::npos ? "" : translator.translated(line) + "\n";
        }
    } catch (const Untranslatable&) {
        return std::nullopt;
    }
    return text;
}

}  // namespace halation::opencl

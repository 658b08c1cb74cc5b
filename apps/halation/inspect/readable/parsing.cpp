// A recursive-descent parser for the statements that Halide writes. Names are resolved here: each declaration makes a
// new node.
#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>

#include "core/words.h"
#include "inspect/readable/statements.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// Of blocks and of brackets together. It bounds the recursion of every pass.
constexpr int deepest_nesting = 300;

std::string type_of_literal(const std::string& text) {
    const auto has = [&](const char* letters) { return text.find_first_of(letters) != std::string::npos; };
    if (has("xX")) {
        return "";
    }
    if (has(".eE")) {
        return text.ends_with('f') ? "float" : text.ends_with('h') ? "half" : "double";
    }
    return !has("lL") ? "" : has("uU") ? "ulong" : "long";
}

/// The Func of "// produce f" or "// consume f", as it is written in the names of arrays.
std::string func_in(std::string_view comment) {
    return replaced(replaced(trimmed(comment.substr(std::string_view("// produce").size())), "$", "__"), ".", "_");
}

class Parser {
public:
    Parser(NodePool& pool, std::span<const Token> tokens, const Exprs& parameters) : pool_(pool), tokens_(tokens) {
        for (const Expr parameter : parameters) {
            names_[parameter->text].push_back(parameter);
        }
    }

    Block whole() {
        Block body = block();
        decline_unless(at_ == tokens_.size());
        return body;
    }

private:
    /// Counts one level of nesting while it lives.
    struct Deeper {
        explicit Deeper(int& nesting) : depth(nesting) { decline_unless(++depth <= deepest_nesting); }
        Deeper(const Deeper&) = delete;
        Deeper& operator=(const Deeper&) = delete;
        ~Deeper() { --depth; }

        int& depth;
    };

    [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
        static const Token end = {Token::Kind::symbol, ""};
        return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : end;
    }
    const Token& next() {
        decline_unless(at_ < tokens_.size());
        return tokens_[at_++];
    }
    bool accept(std::string_view text) { return peek() == text && (++at_, true); }
    void expect(std::string_view text) { decline_unless(accept(text)); }

    /// Such as "__local const float *", if a type comes next.
    std::optional<std::string> type() {
        const auto is_qualifier = [](const std::string& word) {
            return word == "const" || word == "__global" || word == "__local" || word == "__constant" ||
                   word == "__private" || word.starts_with("__address_space_");
        };
        std::string text;
        std::size_t ahead = 0;
        for (; is_qualifier(peek(ahead).text); ++ahead) {
            text += peek(ahead).text + " ";
        }
        if (!is_type_name(peek(ahead).text)) {
            return std::nullopt;
        }
        at_ += ahead;
        text += next().text;
        if (accept("*")) {
            return text + " *";
        }
        decline_unless(ahead == 0);
        return text;
    }

    Block block() {
        const Deeper deeper(nesting_);
        expect("{");
        Block statements;
        const std::vector<std::string> outer_producers = producers_;
        while (!accept("}")) {
            if (peek().kind != Token::Kind::comment) {
                const std::string producer = producers_.empty() ? "" : producers_.back();
                statements.emplace_back(statement()).producer = producer;
            } else if (const std::string& comment = next().text; comment.starts_with("// produce ")) {
                producers_.push_back(func_in(comment));
            } else if (comment.starts_with("// consume ")) {
                std::erase(producers_, func_in(comment));
            } else {
                statements.push_back({Statement::Kind::comment, comment});
            }
        }
        std::erase_if(producers_,
                      [&](const std::string& each) { return std::ranges::count(outer_producers, each) == 0; });
        for (const Statement& each : statements) {
            if (each.kind == Statement::Kind::declare) {
                names_[each.target->text].pop_back();
            }
        }
        return statements;
    }

    Expr declare(const std::string& type) {
        const Token& name = next();
        decline_unless(name.kind == Token::Kind::name);
        return names_[name.text].emplace_back(pool_.name(Kind::variable, name.text, type));
    }

    Statement statement() {
        if (peek() == "{") {
            return {.kind = Statement::Kind::block, .body = block()};
        }
        if (peek() == "if") {
            return branch();
        }
        if (peek() == "for" || peek() == "#") {
            return loop();
        }
        Statement result{Statement::Kind::declare};
        if (const std::optional<std::string> declared = type()) {
            const bool is_array = peek(1) == "[";
            result.target = declare(*declared + (is_array ? " *" : ""));
            if (accept("[")) {
                decline_unless(peek().kind == Token::Kind::number && !declared->ends_with('*'));
                result.text = "[" + next().text + "]";
                expect("]");
            } else if (accept("=")) {
                result.values = {expression()};
            }
        } else if (const Expr first = expression(); accept("=")) {
            decline_unless(first->kind == Kind::variable || first->kind == Kind::element ||
                           (first->kind == Kind::member && first->operands[0]->kind == Kind::variable));
            result = {Statement::Kind::assign, "=", first, {expression()}};
        } else {
            decline_unless(first->kind == Kind::call);
            result = {Statement::Kind::call, "", nullptr, {first}};
        }
        expect(";");
        return result;
    }

    Statement branch() {
        const Deeper deeper(nesting_);
        expect("if");
        expect("(");
        Statement result{.kind = Statement::Kind::branch, .values = {expression()}};
        expect(")");
        result.body = block();
        if (accept("else")) {
            result.otherwise = peek() == "if" ? Block{branch()} : block();
        }
        return result;
    }

    Statement loop() {
        Statement result{Statement::Kind::loop};
        if (accept("#")) {
            expect("pragma");
            expect("unroll");
            result.pragma = "unroll" + (peek().kind == Token::Kind::number ? " " + next().text : "");
        }
        expect("for");
        expect("(");
        expect("int");
        result.target = declare("int");
        expect("=");
        result.values = {expression()};
        expect(";");
        expect(result.target->text);
        result.text = next().text;
        decline_unless(result.text == "<" || result.text == "<=");
        result.values.push_back(binary(precedence_of("<") + 1));
        decline_unless(!result.values[1]->has(trait::pinned));
        for (const std::string_view word :
             {std::string_view(";"), std::string_view(result.target->text), {"++"}, {")"}}) {
            expect(word);
        }
        result.body = block();
        names_[result.target->text].pop_back();
        return result;
    }

    /// Later passes may work an operand out early, so one that C skips must be harmless.
    Expr expression() {
        const Deeper deeper(nesting_);
        const Expr condition = binary(1);
        if (!accept("?")) {
            return condition;
        }
        const Expr chosen = expression();
        expect(":");
        const Expr other = expression();
        decline_unless(!chosen->has(trait::pinned) && !other->has(trait::pinned));
        return pool_.operation(Kind::choice, "?", {condition, chosen, other});
    }

    Expr binary(int loosest) {
        Expr left = unary();
        for (int precedence = 0; (precedence = precedence_of(peek().text)) >= loosest;) {
            const std::string& operation = next().text;
            const Expr right = binary(precedence + 1);
            decline_unless(precedence > precedence_of("&&") || !right->has(trait::pinned));
            // Products are written apart from sums in the end, which would round this one differently.
            const bool may_fuse = (operation == "+" || operation == "-") && (left->is("*") || right->is("*"));
            left = pool_.binary(operation, left, right);
            decline_unless(left->depth <= deepest_nesting && !(may_fuse && is_floating(left->type)));
        }
        return left;
    }

    Expr unary() {
        const Deeper deeper(nesting_);
        if (peek() == "-" || peek() == "!" || peek() == "~" || peek() == "&") {
            const std::string& operation = next().text;
            const Expr operand = unary();
            decline_unless(operation != "&" || operand->kind == Kind::element);
            if (operation == "-" && operand->kind == Kind::constant && operand->type == "long" &&
                !operand->text.starts_with('-')) {
                return pool_.constant("-" + operand->text, "long");
            }
            return operation == "-" && operand->kind == Kind::integer
                       ? pool_.integer(-operand->value)
                       : pool_.operation(Kind::unary, operation, {operand});
        }
        if (!accept("(")) {
            return postfix(primary());
        }
        const std::optional<std::string> target = type();
        const Expr inner = target ? nullptr : expression();
        expect(")");
        if (!target) {
            return postfix(inner);
        }
        if (!is_vector(*target) || peek() != "(") {
            return pool_.operation(Kind::cast, *target, {unary()});
        }
        Exprs lanes = arguments();
        return pool_.operation(lanes.size() == 1 ? Kind::cast : Kind::call,
                               lanes.size() == 1 ? *target : "(" + *target + ")", lanes);
    }

    Expr postfix(Expr value) {
        while (peek() == "[" || peek() == ".") {
            if (accept("[")) {
                value = pool_.operation(Kind::element, "", {value, expression()});
                expect("]");
            } else {
                next();
                value = pool_.operation(Kind::member, next().text, {value});
            }
            decline_unless(value->depth <= deepest_nesting);
        }
        return value;
    }

    Exprs arguments() {
        Exprs all;
        for (expect("("); !accept(")"); all.push_back(expression())) {
            decline_unless(all.empty() || accept(","));
        }
        return all;
    }

    Expr primary() {
        const Token& token = next();
        const std::string& text = token.text;
        if (token.kind == Token::Kind::number) {
            int value = 0;
            const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
            const bool is_decimal = error == std::errc() && *end == '\0' && (text[0] != '0' || text.size() == 1);
            decline_unless(is_decimal || text[0] != '0' || text.size() == 1 || text[1] > '9' || text[1] == '.');
            return is_decimal ? pool_.integer(value) : pool_.constant(text, type_of_literal(text));
        }
        decline_unless(token.kind == Token::Kind::name && text != "sizeof" && text != "return" && text != "while");
        if (peek() == "(") {
            return text == "float_from_bits" && peek(2).kind == Token::Kind::comment
                       ? float_from_bits()
                       : pool_.operation(Kind::call, text, arguments());
        }
        if (!names_[text].empty()) {
            return names_[text].back();
        }
        const bool is_truth = text == "true" || text == "false";
        decline_unless(is_truth || (text[0] >= 'A' && text[0] <= 'Z'));
        return pool_.constant(text, is_truth ? "bool" : "");
    }

    /// `float_from_bits(1065353216 /* 1 */)` becomes 1.0f, with enough digits to give the same bits.
    Expr float_from_bits() {
        expect("(");
        const std::string& digits = next().text;
        next();
        expect(")");
        std::uint32_t bits = 0;
        decline_unless(std::from_chars(digits.data(), digits.data() + digits.size(), bits).ec == std::errc());
        const auto value = std::bit_cast<float>(bits);
        if (!std::isnormal(value) && bits != 0) {
            return pool_.constant(fmt::format("as_float({:#x}u)", bits), "float");
        }
        const std::string shortest = fmt::format("{}", value);
        return pool_.constant(shortest + (shortest.find_first_of(".e") == std::string::npos ? ".0f" : "f"), "float");
    }

    NodePool& pool_;
    std::span<const Token> tokens_;
    std::size_t at_ = 0;
    int nesting_ = 0;
    /// The Funcs that are being produced, from the outermost on.
    std::vector<std::string> producers_;
    /// The innermost declaration of each name is last.
    std::map<std::string, Exprs> names_;
};

}  // namespace

Block parse_body(NodePool& pool, std::span<const Token> tokens, const Exprs& parameters) {
    return Parser(pool, tokens, parameters).whole();
}

}  // namespace halation::inspect

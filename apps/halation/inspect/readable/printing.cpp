// Writes statements as OpenCL C. A part that makes a line too long is given a name on a line before it.
#include <functional>
#include <utility>

#include "core/words.h"
#include "inspect/readable/spelling.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// Deeper blocks are not indented further, so that their lines keep some room.
constexpr std::size_t deepest_indent = 48;

std::string declaration(const std::string& type, const std::string& name) {
    return type + (type.ends_with('*') ? "" : " ") + name;
}

/// How a line that follows `last` continues it: ints share their type, and arrays stand side by side.
std::string continuation(std::string_view last, std::string_view next) {
    const auto declares_array = [](std::string_view line) {
        return line.ends_with("];") && line.find('=') == std::string_view::npos &&
               is_type_name(line.substr(0, line.find(' ')));
    };
    const auto declares_ints = [&](std::string_view line) {
        return line.starts_with("int ") && line.ends_with(';') && !declares_array(line);
    };
    return declares_ints(last) && declares_ints(next) ? fmt::format(",{}", next.substr(std::string_view("int").size()))
           : declares_array(last) && declares_array(next) ? fmt::format("; {}", next)
                                                          : "";
}

class Printer : private Spelling {
public:
    explicit Printer(Names& names) : Spelling(names), names_(names) {}

    std::string whole(const Block& body) {
        line("{");
        print_inside(body);
        line("}");
        return std::move(text_);
    }

private:
    [[nodiscard]] std::size_t indent() const { return std::min(4 * depth_, deepest_indent); }

    void line(const std::string& text) {
        const std::string lines = wrapped(text, std::string(indent(), ' '), std::string(indent() + 4, ' '));
        const std::size_t before = text_.empty() ? 0 : text_.rfind('\n', text_.size() - 2) + 1;
        const std::string_view last = std::string_view(text_).substr(before);
        const std::string rest = last.find_first_not_of(' ') == indent() ? continuation(trimmed(last), text) : "";
        if (std::exchange(may_continue_, true) && !rest.empty() && last.size() + rest.size() - 2 <= line_width) {
            text_.replace(text_.size() - 2, 1, rest);
            line_start_ = before;
        } else {
            line_start_ = text_.size();
            text_ += lines;
        }
    }

    /// At the end of the line that starts here if there is room, and else above it.
    void comment_on(std::size_t start, const std::string& comment, bool may_follow = true) {
        const std::size_t end = text_.find('\n', start);
        if (may_follow && end - start + comment.size() + 5 <= line_width &&
            text_.substr(start, end - start).find("//") == std::string::npos) {
            text_.insert(end, "  // " + comment);
        } else {
            text_.insert(start,
                         wrapped(comment, std::string(indent(), ' ') + "// ", std::string(indent(), ' ') + "// "));
        }
    }

    /// The body of the statement whose head was the last line. A single statement goes without braces, and on
    /// the same line if it fits.
    void print_and_close(const Block& body) {
        const std::size_t head_start = line_start_, head_end = text_.size();
        print_inside(body);
        const std::string inner = "\n" + std::string(indent() + 4, ' ');
        int statements = 0;
        for (std::size_t at = head_end - 1; (at = text_.find(inner, at)) != std::string::npos; ++at) {
            statements += text_[at + inner.size()] == ' ' || text_[at + inner.size()] == '}' ? 0 : 1;
        }
        constexpr std::string_view opening = " {\n";
        if (statements == 1 && text_.compare(head_end - opening.size() - 1, 1, ")") == 0 && body.size() == 1 &&
            !body.front().is_inert() && body.front().kind != Statement::Kind::declare && indent() < deepest_indent) {
            const std::size_t gap = opening.size() + indent() + 4;
            const bool fits =
                text_.find('\n', head_end) + 1 == text_.size() && text_.size() - head_start - gap <= line_width;
            text_.replace(head_end - opening.size(), fits ? gap : opening.size(), fits ? " " : "\n");
            may_continue_ = false;
        } else {
            line("}");
        }
    }

    void print_inside(const Block& block) {
        const std::size_t scope = names_.mark();
        ++depth_;
        std::ranges::for_each(block, [&](const Statement& statement) { print(statement); });
        --depth_;
        names_.forget(scope);
    }

    void print(const Statement& statement) {
        std::ranges::for_each(statement.definitions, [&](Expr value) { define(value); });
        may_continue_ = may_continue_ && statement.heading.empty();
        const std::size_t start = text_.size();
        const std::size_t own_start =
            statement.kind == Statement::Kind::loop ? print_loop(statement) : print_other(statement);
        if (!statement.remark.empty()) {
            comment_on(own_start, statement.remark);
        }
        if (!statement.heading.empty()) {
            // An array's declaration and a loop's head stand above the code too.
            const bool is_head = statement.kind == Statement::Kind::declare
                                     ? !statement.text.empty()
                                     : text_.find(" {\n", start) + 2 == text_.find('\n', start);
            comment_on(start, statement.heading, is_head && start == own_start);
        }
    }

    /// Returns where its own first line starts.
    std::size_t print_other(const Statement& statement) {
        if (statement.kind == Statement::Kind::comment) {
            text_ += std::string(indent(), ' ') + statement.text + "\n";
            return line_start_;
        }
        if (statement.kind == Statement::Kind::declare) {
            names_.give(statement.target);
        }
        line(fitted(statement.operands(),
                    statement.text == "+=" || statement.text == "-=", [&] { return head_of(statement); }));
        const std::size_t start = line_start_;
        if (!statement.is_inert()) {
            names_.expire();
        }
        if (statement.kind == Statement::Kind::branch && statement.otherwise.empty() && statement.body.size() == 1 &&
            statement.body.front().kind == Statement::Kind::assign) {
            print_and_close(statement.body);
        } else if (statement.kind == Statement::Kind::branch) {
            print_branches(statement);
        }
        return start;
    }

    [[nodiscard]] std::string head_of(const Statement& statement) const {
        const std::string value = statement.values.empty() ? "" : text_of(statement.values[0]);
        switch (statement.kind) {
            case Statement::Kind::declare:
                return declaration(statement.text.empty() ? statement.target->type : element_of(statement.target->type),
                                   text_of(statement.target)) +
                       statement.text + (value.empty() ? ";" : " = " + value + ";");
            case Statement::Kind::assign:
                return fmt::format("{} {} {};", spelt_out(statement.target), statement.text, value);
            case Statement::Kind::branch:
                return "if (" + value + ") {";
            case Statement::Kind::leave:
                return fmt::format("if ({}) break;", negation_of(statement.values[0]));
            default:
                return value + ";";
        }
    }

    void print_branches(const Statement& branch) {
        print_inside(branch.body);
        if (branch.otherwise.size() == 1 && branch.otherwise[0].kind == Statement::Kind::branch) {
            const Statement& next = branch.otherwise[0];
            const std::string head = "} else " + head_of(next);
            if (next.definitions.empty() && !has_product_in_sum(next.values[0]) &&
                indent() + head.size() <= line_width) {
                line(head);
                print_branches(next);
                return;
            }
        }
        if (!branch.otherwise.empty()) {
            line("} else {");
            print_inside(branch.otherwise);
        }
        line("}");
    }

    [[nodiscard]] std::string head_of_loop(const Statement& loop, const std::string& counter) const {
        // As an operator, the pragma needs no line of its own.
        return fmt::format("{4}for (int {0} = {1}; {0} {2} {3}; {0}++) {{", counter, text_of(loop.values[0]), loop.text,
                           operand(loop.values[1], precedence_of("+")),
                           loop.pragma.empty() ? "" : fmt::format("_Pragma(\"{}\") ", loop.pragma));
    }

    /// A loop that holds only another, or only a test, shares its line with that. Returns where the line starts.
    std::size_t print_loop(const Statement& loop) {
        std::ignore = fitted(loop.values, false, [&] { return head_of_loop(loop, "a_counter"); });
        const std::size_t scope = names_.mark();
        std::string head = head_of_loop(loop, names_.give(loop.target));
        names_.expire();
        const Block* body = &loop.body;
        if (const Statement* inner = body->size() == 1 ? body->data() : nullptr;
            inner != nullptr && inner->definitions.empty() && inner->heading.empty() && inner->remark.empty() &&
            inner->otherwise.empty() &&
            (inner->kind == Statement::Kind::loop ||
             (inner->kind == Statement::Kind::branch && !inner->values[0]->has(trait::data)))) {
            const std::size_t mark = names_.mark();
            const std::string next = inner->kind == Statement::Kind::loop
                                         ? head_of_loop(*inner, names_.give(inner->target))
                                         : head_of(*inner);
            if (indent() + head.size() - 1 + next.size() <= line_width) {
                head.replace(head.size() - 1, 1, next);
                body = &inner->body;
            } else {
                names_.forget(mark);
            }
        }
        line(head);
        const std::size_t start = line_start_;
        print_and_close(*body);
        names_.forget(scope);
        return start;
    }

    /// Gives the expression a variable.
    void define(Expr value) {
        if (names_.find(value) != nullptr) {
            return;
        }
        const bool is_table = value->kind == Kind::table;
        const auto text = [&](const std::string& name) {
            return is_table ? fmt::format("const {} {}[] = {};", element_of(value->type), name, spelt_out(value))
                            : fmt::format("{} = {};", declaration(value->type, name), spelt_out(value));
        };
        std::ignore = fitted(value->operands, value->is_sum(), [&] { return text("a_long_name"); });
        line(text(names_.give(value)));
    }

    /// The text of a line, after defining those of its `parts` that must not or cannot stand in it.
    std::string fitted(const Exprs& parts, bool are_added, const std::function<std::string()>& text) {
        for (const Expr part : parts) {
            define_products(part, are_added);
        }
        constexpr std::size_t room_for_a_name = 24;
        for (std::string tried = text();; tried = text()) {
            Candidate best;
            for (const Expr part : indent() + tried.size() > line_width ? parts : Exprs()) {
                find_longest(part, line_width - indent() - room_for_a_name, best);
            }
            if (best.value == nullptr) {
                return tried;
            }
            define(best.value);
        }
    }

    /// Within one expression, a compiler may fuse a float product with a sum, which rounds differently.
    void define_products(Expr value, bool is_added) {
        if (names_.find(value) != nullptr) {
            return;
        }
        if (is_added && value->is("*") && is_floating(value->type)) {
            define(value);
            return;
        }
        for (const Expr inner : value->operands) {
            value->kind == Kind::choice ? define_loads(inner) : void();
            define_products(inner, value->is_sum() || (is_added && value->kind == Kind::unary));
        }
    }

    /// Halide loads both sides of a choice. A driver would branch around a load within one, which is slower.
    void define_loads(Expr value) {
        if (names_.find(value) != nullptr || !value->has(trait::reads) || value->has(trait::effects)) {
            return;
        }
        if (value->kind == Kind::element && value->operands[0]->type.starts_with("__global") && !value->type.empty()) {
            define(value);
        } else {
            std::ranges::for_each(value->operands, [&](Expr inner) { define_loads(inner); });
        }
    }

    [[nodiscard]] bool has_product_in_sum(Expr value) const {
        return names_.find(value) == nullptr &&
               ((value->is_sum() && is_floating(value->type)) ||
                std::ranges::any_of(value->operands, [&](Expr inner) { return has_product_in_sum(inner); }));
    }

    struct Candidate {
        Expr value = nullptr;
        /// Anything shorter would gain nothing from a name.
        std::size_t length = 20;
    };

    /// Looks for the longest part that fits a line of its own, and returns about the length of `value`.
    std::size_t find_longest(Expr value, std::size_t room, Candidate& best, bool is_location = false) const {
        if (names_.find(value) != nullptr || value->operands.empty()) {
            return text_of(value).size();
        }
        std::size_t length = value->text.size() + 2 * value->operands.size() - (value->kind == Kind::binary ? 2 : 0);
        for (const Expr inner : value->operands) {
            length += find_longest(inner, room, best, value->kind == Kind::unary && value->text == "&");
        }
        if (length > best.length && length <= room && !is_location && !value->type.empty() &&
            !value->has(trait::effects) && text_of(value).size() <= room) {
            best = {value, length};
        }
        return length;
    }

    Names& names_;
    std::string text_;
    std::size_t depth_ = 0;
    /// Of the last line that was begun.
    std::size_t line_start_ = 0;
    bool may_continue_ = false;
};

}  // namespace

std::string print_body(const Block& body, Names& names) {
    return Printer(names).whole(body);
}

std::string wrapped(std::string_view text, const std::string& first, const std::string& further) {
    std::string lines = first;
    std::size_t column = first.size();
    bool is_line_empty = true;
    for (const std::string_view word : split(text, " ")) {
        if (!is_line_empty) {
            const bool fits = column + 1 + word.size() <= line_width;
            lines += fits ? " " : "\n" + further;
            column = fits ? column + 1 : further.size();
        }
        lines += word;
        column += word.size();
        is_line_empty = false;
    }
    return lines + "\n";
}

}  // namespace halation::inspect

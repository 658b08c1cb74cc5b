#pragma once

#include <optional>
#include <span>

#include "inspect/readable/expressions.h"
#include "inspect/tokens.h"

/// A kernel's body as a tree, and the passes that turn Halide's into one for people, in the order in which they run.
namespace halation::inspect {

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
    enum class Kind : std::uint8_t {
        declare,  ///< `target`, with a value or none. `text` is an array's size in its brackets.
        assign,   ///< `text` is the operator.
        call,
        loop,    ///< `target` counts from the first value while it is `text` ("<" or "<=") the second.
        branch,  ///< On its value, to `body` or `otherwise`.
        leave,   ///< Ends the loop around it unless its value holds.
        block,
        comment
    };

    Kind kind;
    std::string text = {};
    Expr target = nullptr;
    Exprs values = {};
    Block body = {};
    Block otherwise = {};
    std::string pragma = {};  ///< Of a loop, such as "unroll".
    /// Expressions that get a name just before this statement, each after its own operands.
    Exprs definitions = {};
    /// The Func of the last `// produce` that no `// consume` has ended, if any.
    std::string producer = {};
    /// Comments: one on the code from here on, and one on this statement's own body.
    std::string heading = {}, remark = {};

    [[nodiscard]] bool declares() const { return kind == Kind::declare || kind == Kind::loop; }
    /// Without the statements inside it.
    [[nodiscard]] Statement head() const { return {kind, text, target, values}; }
    /// Its values, and the operands of what it assigns to. Each may be given a name, unlike the target itself.
    [[nodiscard]] Exprs operands() const {
        Exprs all = values;
        if (kind == Kind::assign) {
            all.insert(all.end(), target->operands.begin(), target->operands.end());
        }
        return all;
    }
    /// The element or the address that it stores to, or null.
    [[nodiscard]] Expr location() const {
        if (kind == Kind::call && values[0]->text.starts_with("vstore") && !values[0]->operands.empty()) {
            return values[0]->operands.back();
        }
        return kind == Kind::assign && target->kind == Node::Kind::element ? target : nullptr;
    }
    /// Whatever was read before it is the same after it.
    [[nodiscard]] bool is_inert() const {
        return kind == Kind::comment || (kind == Kind::declare && (values.empty() || !values[0]->has(trait::effects)));
    }
};

/// Visits these statements and all inside them, in the order of the text.
void for_each_statement(std::span<const Statement> statements, const auto& visit) {
    for (const Statement& statement : statements) {
        visit(statement);
        for_each_statement(statement.body, visit);
        for_each_statement(statement.otherwise, visit);
    }
}

/// Each node in these statements once, before its operands. A variable's declaration does not count.
[[nodiscard]] Exprs nodes_in(std::span<const Statement> statements);

/// Thrown to give up on a kernel or on a loop, whose code then stays as it is.
struct Declined {};

inline void decline_unless(bool condition) {
    if (!condition) {
        throw Declined();
    }
}

/// parsing.cpp. `tokens` run from the opening brace to the closing one. Declines unless all is of the plain kind that
/// Halide writes, so that the later passes need not know the whole of C.
[[nodiscard]] Block parse_body(NodePool& pool, std::span<const Token> tokens, const Exprs& parameters);

/// inlining.cpp. Puts each temporary's value where it is used, unless memory might change in between.
void inline_temporaries(NodePool& pool, Block& body);

/// local_arrays.cpp. Gives each Func in local memory a pointer of its own name.
void name_local_arrays(NodePool& pool, Block& body);

/// rolling.cpp. Turns repeated statements, and sums of many like terms, into loops that the driver unrolls again.
void roll_up(NodePool& pool, Block& body);

/// merging.cpp, for `roll_up`. One loop that does what these copies do in turn, if they differ only in numbers and
/// arguments. A number that moves in equal steps is worked out from the loop's counter, and any other comes from a
/// table. Addresses get tables only if `tabulates_addresses`. No copy may use a variable that another declares.
[[nodiscard]] std::optional<Statement> merged(NodePool& pool, const std::vector<std::span<const Statement>>& copies,
                                              bool tabulates_addresses);

/// labelling.cpp. Fills in `heading` with the Func that is produced, and `remark` for the copies of a body.
void label_parts(Block& body);

/// sharing.cpp. Fills in `definitions` with the tables, and with what would otherwise be written more than once.
void share_expressions(Block& body);

inline constexpr std::size_t line_width = 120;
class Names;

/// printing.cpp. From the opening brace to the closing one, in lines that fit. `names` has those of the parameters.
[[nodiscard]] std::string print_body(const Block& body, Names& names);
/// Whole lines, broken at spaces. The first starts with `first` and the others with `further`.
[[nodiscard]] std::string wrapped(std::string_view text, const std::string& first, const std::string& further);

}  // namespace halation::inspect

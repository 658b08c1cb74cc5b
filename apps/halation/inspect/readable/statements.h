#pragma once

#include <functional>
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
    std::string pragma = {};  ///< Before a loop.
    /// Expressions that get a name just before this statement, each after its own operands.
    Exprs definitions = {};

    [[nodiscard]] bool declares() const { return kind == Kind::declare || kind == Kind::loop; }
    /// Whatever was read before it is the same after it.
    [[nodiscard]] bool is_inert() const {
        return kind == Kind::comment || (kind == Kind::declare && (values.empty() || !values[0]->has(trait::effects)));
    }
};

/// Calls `visit` once for each node in these statements, but not for a variable where it is declared.
void for_each_node(std::span<const Statement> statements, const std::function<void(Expr)>& visit);

/// parsing.cpp. `tokens` run from the opening brace to the closing one. Gives nothing unless all is of the plain kind
/// that Halide writes, so that the later passes need not know the whole of C.
[[nodiscard]] std::optional<Block> parse_body(NodePool& pool, std::span<const Token> tokens, const Exprs& parameters);

/// inlining.cpp. Puts each temporary's value where it is used, unless memory might change in between.
void inline_temporaries(NodePool& pool, Block& body);

/// rolling.cpp. Turns repeated statements, and sums of many like terms, into loops that the driver unrolls again.
void roll_up(NodePool& pool, Block& body);

/// sharing.cpp. Fills in `definitions` with the tables, and with what would otherwise be written more than once.
void share_expressions(Block& body);

}  // namespace halation::inspect

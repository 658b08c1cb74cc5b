// Halide gives each operation a temporary. One that reads nothing has the same value anywhere in its scope, so it
// always goes. One that reads goes if all its uses come before anything can write: up to the next statement that is
// more than a declaration.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "inspect/readable/arithmetic.h"
#include "inspect/readable/statements.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// A deeper expression keeps its temporary, which bounds the recursion of later passes.
constexpr int deepest_inlined = 500;

void list_once(Expr value, std::unordered_set<Expr>& seen, Exprs& nodes) {
    if (seen.insert(value).second) {
        nodes.push_back(value);
        for (const Expr operand : value->operands) {
            list_once(operand, seen, nodes);
        }
    }
}

/// The traits of `get_group_id(n)` or `get_local_id(n)`, and 0 for anything else.
unsigned traits_of_id(Expr value) {
    const bool is_group = value->text == "get_group_id";
    if (value->kind != Kind::call || (!is_group && value->text != "get_local_id") || value->operands.size() != 1 ||
        value->operands[0]->kind != Kind::integer) {
        return 0;
    }
    return (is_group ? trait::group : trait::thread) | trait::first_dimension
                                                           << std::clamp<std::int64_t>(value->operands[0]->value, 0, 2);
}

/// `a = a + b` becomes `a += b`.
void shorten_assignment(Statement& assignment) {
    const Expr target = assignment.target;
    Expr value = assignment.values[0];
    value = value->kind == Kind::cast && value->type == target->type ? value->operands[0] : value;
    if (target->has(trait::effects) || (!value->is_sum() && !value->is("*"))) {
        return;
    }
    if (value->operands[0] == target || (value->operands[1] == target && !value->is("-"))) {
        assignment.text = value->text + "=";
        assignment.values = {value->operands[value->operands[0] == target ? 1 : 0]};
    }
}

class Inliner {
public:
    explicit Inliner(NodePool& pool) : pool_(pool) {}

    /// Numbers the stretches in which nothing is written, and notes in which one each variable is last used.
    void survey(const Block& block) {
        for (const Statement& statement : block) {
            stretch_ += statement.kind == Statement::Kind::loop ? 1 : 0;
            for (const Expr node : nodes_in(std::array{statement.head()})) {
                last_used_[node] = stretch_;
            }
            if (statement.kind == Statement::Kind::assign && statement.target->kind != Kind::element) {
                last_assigned_[statement.target->is_name() ? statement.target : statement.target->operands[0]] =
                    stretch_;
            }
            if (statement.kind == Statement::Kind::declare) {
                declared_[statement.target] = stretch_;
            }
            stretch_ += statement.is_inert() ? 0 : 1;
            survey(statement.body);
            survey(statement.otherwise);
        }
        stretch_ += block.empty() ? 0 : 1;
    }

    void rewrite(Block& block) {
        Block kept;
        for (Statement& statement : block) {
            const bool copies_result = is_copy_of_result(statement, kept);
            for (Expr& value : statement.values) {
                value = rewritten(value);
            }
            if (statement.kind == Statement::Kind::assign) {
                statement.target = rewritten(statement.target);
                shorten_assignment(statement);
            } else if (statement.declares() && !keep_declaration(statement, copies_result)) {
                continue;
            }
            rewrite(statement.body);
            rewrite(statement.otherwise);
            kept.push_back(std::move(statement));
        }
        block = std::move(kept);
    }

private:
    Expr rewritten(Expr value) {
        if (const auto known = values_.find(value); known != values_.end() || value->operands.empty()) {
            return known != values_.end() ? known->second : value;
        }
        Exprs operands;
        for (const Expr operand : value->operands) {
            operands.push_back(rewritten(operand));
        }
        return values_[value] = standard(pool_, value->kind, value->text, std::move(operands));
    }

    /// Halide sets a variable in both arms of an `if`, and then copies it. It does not change after that.
    bool is_copy_of_result(const Statement& statement, const Block& before) {
        const Expr original =
            statement.kind == Statement::Kind::declare && !statement.values.empty() ? statement.values[0] : nullptr;
        return last_assigned_.contains(original) && last_assigned_[original] < declared_[statement.target] &&
               std::ranges::any_of(
                   before, [&](const Statement& each) { return each.declares() && each.target == values_[original]; });
    }

    /// Decides what stands for the variable from here on.
    bool keep_declaration(Statement& statement, bool copies_result) {
        const Expr variable = statement.target;
        const Expr value = statement.values.empty() ? nullptr : statement.values[0];
        const bool changes = last_assigned_.contains(variable);
        unsigned traits = trait::data | (changes ? trait::reads : 0);
        if (statement.kind == Statement::Kind::loop) {
            traits = changes ? traits : trait::counter;
        } else if (value != nullptr && !changes && traits_of_id(value) != 0) {
            traits = traits_of_id(value);
            if (!last_used_.contains(variable)) {
                return false;
            }
        } else if (value != nullptr && !changes && !value->has(trait::effects) && value->depth < deepest_inlined &&
                   (!value->has(trait::reads) || copies_result || last_used_[variable] <= declared_[variable])) {
            values_[variable] = converted(pool_, value, variable->type);
            return false;
        }
        statement.target = values_[variable] = pool_.name(Kind::variable, variable->text, variable->type, traits);
        return true;
    }

    NodePool& pool_;
    int stretch_ = 0;
    std::unordered_map<Expr, int> declared_;
    std::unordered_map<Expr, int> last_used_;
    std::unordered_map<Expr, int> last_assigned_;
    std::unordered_map<Expr, Expr> values_;
};

}  // namespace

Exprs nodes_in(std::span<const Statement> statements) {
    std::unordered_set<Expr> seen;
    Exprs nodes;
    for_each_statement(statements, [&](const Statement& statement) {
        if (statement.kind == Statement::Kind::assign) {
            list_once(statement.target, seen, nodes);
        }
        for (const Expr value : statement.values) {
            list_once(value, seen, nodes);
        }
    });
    return nodes;
}

void inline_temporaries(NodePool& pool, Block& body) {
    Inliner inliner(pool);
    inliner.survey(body);
    inliner.rewrite(body);
}

}  // namespace halation::inspect

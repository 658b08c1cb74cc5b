// Finds what Halide has unrolled, which comes in three forms: statements that repeat; `if`s nested one in the other,
// one for each row that may lie past the image's edge; and a long sum in one expression.
#include <algorithm>
#include <set>

#include "inspect/readable/arithmetic.h"
#include "inspect/readable/statements.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;
using Copies = std::vector<std::span<const Statement>>;

/// In statements, of a loop's body.
constexpr std::size_t longest_period = 64;
constexpr std::size_t shortest_rolled_sum = 5;
constexpr std::size_t longest_rolled_sum = 2000;

/// Like `Node::shape`.
std::size_t shape_of(const Statement& outer) {
    std::size_t digest = 0;
    for_each_statement({&outer, 1}, [&](const Statement& statement) {
        digest = mixed(mixed(mixed(digest, statement.text), statement.kind), statement.body.size());
        digest = mixed(digest, statement.target != nullptr ? statement.target->shape : 0);
        for (const Expr value : statement.values) {
            digest = mixed(digest, value->shape);
        }
    });
    return digest;
}

/// Whether `later` uses a variable that `earlier` declares.
bool leaks(std::span<const Statement> earlier, std::span<const Statement> later) {
    std::set<Expr> declared;
    for (const Statement& statement : earlier) {
        if (statement.kind == Statement::Kind::declare) {
            declared.insert(statement.target);
        }
    }
    return !declared.empty() &&
           std::ranges::any_of(nodes_in(later), [&](Expr node) { return declared.contains(node); });
}

/// Puts an array's declaration just before its first use in `block`, or inside that statement if it is the only one.
void declare_late(Statement array, Block& block) {
    const auto is_in = [&](std::span<const Statement> part) {
        return std::ranges::count(nodes_in(part), array.target) != 0;
    };
    const auto first = std::ranges::find_if(block, [&](const Statement& each) { return is_in(std::span(&each, 1)); });
    if (first != block.end() && first->kind != Statement::Kind::loop && !is_in({first + 1, block.end()}) &&
        !is_in(std::array{first->head()}) && is_in(first->body) != is_in(first->otherwise)) {
        Block& inner = is_in(first->body) ? first->body : first->otherwise;
        declare_late(std::move(array), inner);
        return;
    }
    block.insert(first, std::move(array));
}

/// Halide gives each unrolled copy arrays of its own, but declares them all at the top, each in a block. Neither is
/// needed here, since variables are named last.
void dissolve_blocks(Block& block) {
    Block flat;
    Block arrays;
    for (Statement& statement : block) {
        dissolve_blocks(statement.body);
        dissolve_blocks(statement.otherwise);
        if (statement.kind == Statement::Kind::block) {
            std::ranges::move(statement.body, std::back_inserter(flat));
        } else {
            (statement.kind == Statement::Kind::declare && !statement.text.empty() ? arrays : flat)
                .push_back(std::move(statement));
        }
    }
    for (Statement& array : arrays) {
        declare_late(std::move(array), flat);
    }
    block = std::move(flat);
}

/// The first numbers in an expression's addresses, by which a window's samples sort into rows and columns.
void list_numbers(Expr value, std::vector<std::int64_t>& numbers) {
    constexpr std::size_t enough = 100;
    const auto [rest, addend] = split_addend(value);
    numbers.push_back(addend + value->value);
    for (auto operand = rest->operands.rbegin(); operand != rest->operands.rend() && numbers.size() < enough;
         ++operand) {
        list_numbers(*operand, numbers);
    }
}

class Roller {
public:
    explicit Roller(NodePool& pool) : pool_(pool) {}

    void roll(Block& block) {
        Block result;
        for (Statement& statement : block) {
            roll_guards(statement);
            roll(statement.body);
            roll(statement.otherwise);
            std::map<Expr, Expr> replacements;
            for (Expr& value : statement.values) {
                value = statement.kind == Statement::Kind::loop ? value : with_sums_rolled(value, result, replacements);
            }
            result.push_back(std::move(statement));
        }
        block = std::move(result);
        roll_repeats(block);
    }

private:
    /// Inner loops come first, so each round may give the next one loops to repeat. Tables of addresses are the last
    /// resort, since they hide a window's rows and columns.
    void roll_repeats(Block& block) {
        for (const bool tabulates : {false, true}) {
            for (std::size_t period = 1; period <= std::min(longest_period, block.size() / 2);) {
                period = roll_period(block, period, tabulates) ? 1 : period + 1;
            }
        }
    }

    bool roll_period(Block& block, std::size_t period, bool tabulates) {
        std::vector<std::size_t> shapes(block.size());
        std::ranges::transform(block, shapes.begin(), [](const Statement& each) { return shape_of(each); });
        Block result;
        for (std::size_t first = 0; first < block.size();) {
            std::size_t end = first + period;
            while (end < block.size() && shapes[end] == shapes[end - period]) {
                ++end;
            }
            std::optional<Statement> loop =
                longest_loop(std::span(block).subspan(first), period, (end - first) / period, tabulates);
            const std::size_t taken = loop ? period * loop->values[1]->value : 1;
            result.push_back(loop ? std::move(*loop) : std::move(block[first]));
            first += taken;
        }
        const bool has_rolled = result.size() < block.size();
        block = std::move(result);
        return has_rolled;
    }

    /// Over at most `most` copies from the start of `rest`, if that is worth a loop.
    std::optional<Statement> longest_loop(std::span<const Statement> rest, std::size_t period, std::size_t most,
                                          bool tabulates) {
        if (most < 2) {
            return std::nullopt;
        }
        // Any two numbers are in equal steps, so two copies of simple statements may well be a coincidence.
        constexpr std::size_t many_inner_statements = 4;
        std::size_t statements = 0;
        for_each_statement(rest.first(period), [&](const Statement&) { ++statements; });
        std::size_t least = statements >= period + many_inner_statements ? 2 : 3;
        least += tabulates ? 2 : 0;
        Copies copies;
        for (std::size_t start = 0;
             most >= least && copies.size() < most && !leaks(rest.subspan(start, period), rest.subspan(start + period));
             start += period) {
            copies.push_back(rest.subspan(start, period));
        }
        // If some copies merge, so do fewer.
        std::optional<Statement> best;
        for (most = copies.size(); least <= most;) {
            const std::size_t count = best ? (least + most + 1) / 2 : least;
            if (std::optional<Statement> loop = merged(pool_, {copies.data(), copies.data() + count}, tabulates)) {
                best = std::move(loop);
                least = count + 1;
            } else {
                most = count - 1;
            }
        }
        return best;
    }

    /// `if (a) { A; if (b) { B; ... } }` becomes a loop that is left at the first condition that fails.
    void roll_guards(Statement& outermost) {
        const auto is_guard = [](const Statement& each) {
            return each.kind == Statement::Kind::branch && each.otherwise.empty() && !each.body.empty();
        };
        std::vector<const Statement*> guards;
        for (const Statement* guard = &outermost; is_guard(*guard); guard = &guard->body.back()) {
            guards.push_back(guard);
        }
        if (guards.size() < 3) {
            return;
        }
        std::vector<Block> levels;
        for (const Statement* guard : guards) {
            const std::span own = std::span(guard->body).first(guard->body.size() - (guard == guards.back() ? 0 : 1));
            if (leaks(own, std::span(guard->body).subspan(own.size()))) {
                return;
            }
            Block& level = levels.emplace_back(Block{{.kind = Statement::Kind::leave, .values = guard->values}});
            level.insert(level.end(), own.begin(), own.end());
        }
        if (std::optional<Statement> loop = merged(pool_, {levels.begin(), levels.end()}, false)) {
            outermost = std::move(*loop);
        }
    }

    /// Appends to `block` the loops that work out the long sums in `value`.
    Expr with_sums_rolled(Expr value, Block& block, std::map<Expr, Expr>& replacements) {
        if (!value->has(trait::reads) || value->operands.empty()) {
            return value;
        }
        if (const auto known = replacements.find(value); known != replacements.end()) {
            return known->second;
        }
        if (value->is_sum() && !value->has(trait::effects) && is_type_name(value->type) && !unrolled_.contains(value)) {
            const Expr total = pool_.name(Kind::variable, "sum", value->type, trait::reads | trait::data);
            const Block steps = value->type == "int" ? steps_in_any_order(value, total) : steps_in_order(value, total);
            Block rolled;
            if (steps.size() >= shortest_rolled_sum && steps.size() <= longest_rolled_sum && sums_left_-- > 0) {
                roll(rolled = steps);
            }
            if (!rolled.empty() && std::ranges::count(rolled, total, &Statement::target) * 2 <= std::ssize(steps)) {
                std::ranges::move(rolled, std::back_inserter(block));
                return replacements[value] = total;
            }
            mark_unrolled(value);
        }
        Exprs operands;
        for (const Expr operand : value->operands) {
            operands.push_back(with_sums_rolled(operand, block, replacements));
        }
        return replacements[value] = pool_.operation(value->kind, value->text, std::move(operands));
    }

    /// The parts of a sum that did not roll are not tried again.
    void mark_unrolled(Expr sum) {
        if (sum->is_sum() && unrolled_.insert(sum).second) {
            std::ranges::for_each(sum->operands, [&](Expr operand) { mark_unrolled(operand); });
        }
    }

    /// Integers add up to the same in any order, so they are sorted by where they are read.
    Block steps_in_any_order(Expr value, Expr total) {
        Sum sum;
        sum.add(value, 1, true);
        if (!sum.is_modest()) {
            return {};
        }
        std::vector<std::tuple<std::size_t, std::vector<std::int64_t>, std::size_t>> order;
        std::map<std::size_t, std::size_t> first_of_shape;
        for (const auto& term : sum.terms) {
            auto& key = order.emplace_back(first_of_shape.try_emplace(term.first->shape, order.size()).first->second,
                                           std::vector<std::int64_t>(), order.size());
            list_numbers(term.first, std::get<1>(key));
        }
        std::ranges::sort(order);
        Block steps = {{Statement::Kind::declare, "", total, {pool_.integer(sum.constant)}}};
        const bool has_weights = std::ranges::any_of(sum.terms, [](const auto& term) { return term.second != 1; });
        for (const auto& key : order) {
            const auto [term, factor] = sum.terms[std::get<2>(key)];
            steps.push_back({Statement::Kind::assign,
                             "+=",
                             total,
                             {has_weights ? pool_.binary("*", term, pool_.integer(factor)) : term}});
        }
        return steps;
    }

    /// Floats are added in the order of the source, in which only the two sides of a "+" may change places.
    static Block steps_in_order(Expr value, Expr total) {
        const auto continues = [&](Expr part) { return part->is_sum() && part->type == total->type; };
        Block steps;
        while (continues(value)) {
            const bool is_on_right = value->is("+") && !continues(value->operands[0]) && continues(value->operands[1]);
            steps.push_back(
                {Statement::Kind::assign, value->text + "=", total, {value->operands[is_on_right ? 0 : 1]}});
            value = value->operands[is_on_right ? 1 : 0];
        }
        steps.push_back({Statement::Kind::declare, "", total, {value}});
        std::ranges::reverse(steps);
        return steps;
    }

    NodePool& pool_;
    std::set<Expr> unrolled_;
    /// Sums within sums are tried once for each place, and a graph may have very many places.
    int sums_left_ = 10'000;
};

/// An `if` that holds only another joins it.
void join_conditions(NodePool& pool, Block& block) {
    for (Statement& statement : block) {
        join_conditions(pool, statement.body);
        join_conditions(pool, statement.otherwise);
        const auto is_test = [](const Statement& each) {
            return each.kind == Statement::Kind::branch && each.otherwise.empty() &&
                   !each.values[0]->has(trait::pinned);
        };
        if (is_test(statement) && statement.body.size() == 1 && is_test(statement.body[0])) {
            statement.values[0] = pool.binary("&&", statement.values[0], statement.body[0].values[0]);
            statement.body = Block(std::move(statement.body[0].body));
        }
    }
}

}  // namespace

void roll_up(NodePool& pool, Block& body) {
    dissolve_blocks(body);
    Roller(pool).roll(body);
    join_conditions(pool, body);
}

}  // namespace halation::inspect

// Walks all copies side by side (anti-unification). Each function takes the same part of every copy, and gives the one
// part that stands for them, or declines.
#include <algorithm>
#include <functional>

#include "inspect/readable/arithmetic.h"
#include "inspect/readable/statements.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// The same part of each of `wholes`.
template <typename Whole>
auto each(const std::vector<Whole>& wholes, const auto& part) {
    std::vector<std::decay_t<decltype(std::invoke(part, wholes[0]))>> parts(wholes.size());
    std::ranges::transform(wholes, parts.begin(), part);
    return parts;
}

template <typename Whole>
bool are_equal(const std::vector<Whole>& wholes, const auto& part) {
    return std::ranges::adjacent_find(wholes, std::not_equal_to(), part) == wholes.end();
}

bool reads_table(Expr value) {
    return value->kind == Kind::element && value->operands[0]->kind == Kind::table;
}

class Merger {
public:
    Merger(NodePool& pool, bool tabulates_addresses)
        : pool_(pool),
          counter_(pool.name(Kind::variable, "", "int", trait::counter)),
          tabulates_addresses_(tabulates_addresses) {}

    [[nodiscard]] Expr counter() const { return counter_; }

    Block merge(const std::vector<std::span<const Statement>>& copies) {
        decline_unless(are_equal(copies, std::ranges::size));
        Block block;
        for (std::size_t index = 0; index < copies[0].size(); ++index) {
            block.push_back(merge(each(copies, [&](auto copy) { return &copy[index]; })));
        }
        return block;
    }

private:
    Statement merge(const std::vector<const Statement*>& copies) {
        decline_unless(are_equal(copies, [](auto* copy) {
            return std::tuple(copy->kind, copy->text, copy->values.size(), copy->pragma, copy->producer);
        }));
        Statement result{.kind = copies[0]->kind,
                         .text = copies[0]->text,
                         .pragma = copies[0]->pragma,
                         .producer = copies[0]->producer};
        if (copies[0]->target != nullptr) {
            const Exprs targets = each(copies, &Statement::target);
            if (result.declares() &&
                are_equal(targets, [](Expr target) { return std::pair(target->type, target->traits); })) {
                known_[targets] = targets[0];
            }
            result.target = merge(targets, false);
        }
        for (std::size_t index = 0; index < copies[0]->values.size(); ++index) {
            const Exprs values = each(copies, [&](auto* copy) { return copy->values[index]; });
            decline_unless(result.kind != Statement::Kind::loop || are_equal(values, std::identity()));
            result.values.push_back(merge(values, false));
        }
        result.body = merge(each(copies, [](auto* copy) { return std::span<const Statement>(copy->body); }));
        result.otherwise = merge(each(copies, [](auto* copy) { return std::span<const Statement>(copy->otherwise); }));
        return result;
    }

    Expr merge(const Exprs& copies, bool is_address) {
        if (are_equal(copies, std::identity())) {
            return copies[0];
        }
        const auto known = known_.find(copies);
        return known != known_.end() ? known->second : known_[copies] = merge_different(copies, is_address);
    }

    Expr merge_different(const Exprs& copies, bool is_address) {
        const Expr first = copies[0];
        if (std::ranges::all_of(copies, [](Expr copy) { return copy->operands.empty() && copy->kind != Kind::call; })) {
            return merge_leaves(copies, is_address);
        }
        if (std::ranges::any_of(copies, reads_table)) {
            return merge_tables(copies);
        }
        for (const auto& [split, join] : {std::pair(&split_addend, &plus), {&split_factor, &times}}) {
            if (std::ranges::any_of(copies, [split = split](Expr copy) { return split(copy).first != copy; })) {
                const Exprs rests = each(copies, [split = split](Expr copy) { return split(copy).first; });
                const Exprs numbers =
                    each(copies, [&, split = split](Expr copy) { return pool_.integer(split(copy).second); });
                // A copy without a number may be of a narrower type, which an overloaded call would notice.
                decline_unless(are_equal(copies, &Node::type));
                return converted(pool_, join(pool_, merge(rests, is_address), merge(numbers, is_address)), "int");
            }
        }
        const auto operation = [](Expr copy) {
            return std::tuple(copy->kind, copy->text, copy->type, copy->operands.size());
        };
        decline_unless(are_equal(copies, operation) && !first->operands.empty());
        Exprs operands;
        for (std::size_t index = 0; index < first->operands.size(); ++index) {
            operands.push_back(merge(each(copies, [&](Expr copy) { return copy->operands[index]; }),
                                     is_address || first->kind == Kind::element || first->text.starts_with("vload")));
        }
        return standard(pool_, first->kind, first->text, std::move(operands));
    }

    Expr merge_leaves(const Exprs& copies, bool is_address) {
        const Expr first = copies[0];
        const bool are_integers = std::ranges::all_of(copies, [](Expr copy) { return copy->kind == Kind::integer; });
        const std::int64_t step = copies[1]->value - first->value;
        if (are_integers && std::abs(step) * std::ssize(copies) < INT32_MAX &&
            std::ranges::adjacent_find(copies, [&](Expr one, Expr next) { return next->value - one->value != step; }) ==
                copies.end()) {
            return plus(pool_, times(pool_, counter_, pool_.integer(step)), first);
        }
        decline_unless(!are_integers || !is_address || tabulates_addresses_);
        decline_unless(is_type_name(first->type) && are_equal(copies, &Node::type) &&
                       std::ranges::count(copies, Kind::variable, &Node::kind) == 0);
        return table_element(is_address ? "offsets" : "factors", copies, counter_);
    }

    /// Each inner loop's table becomes a row of one table. A row in equal steps is no table, so it ends the loop.
    Expr merge_tables(const Exprs& copies) {
        decline_unless(std::ranges::all_of(copies, reads_table) && are_equal(copies, [](Expr copy) {
                           return std::pair(copy->type, copy->operands[0]->operands.size());
                       }));
        const Expr table = copies[0]->operands[0];
        const Expr column = merge(each(copies, [](Expr copy) { return copy->operands[1]; }), true);
        if (are_equal(copies, [](Expr copy) { return copy->operands[0]; })) {
            return table_element(table->text, table->operands, column);
        }
        Exprs cells;
        for (const Expr copy : copies) {
            std::ranges::copy(copy->operands[0]->operands, std::back_inserter(cells));
        }
        return table_element(table->text, cells,
                             plus(pool_, times(pool_, counter_, pool_.integer(std::ssize(table->operands))), column));
    }

    Expr table_element(const std::string& name, const Exprs& cells, Expr index) {
        return pool_.operation(Kind::element, "", {pool_.operation(Kind::table, name, cells), index});
    }

    NodePool& pool_;
    Expr counter_;
    bool tabulates_addresses_;
    std::map<Exprs, Expr> known_;
};

}  // namespace

std::optional<Statement> merged(NodePool& pool, const std::vector<std::span<const Statement>>& copies,
                                bool tabulates_addresses) {
    try {
        Merger merger(pool, tabulates_addresses);
        return Statement{.kind = Statement::Kind::loop,
                         .text = "<",
                         .target = merger.counter(),
                         .values = {pool.integer(0), pool.integer(std::ssize(copies))},
                         .body = merger.merge(copies),
                         .pragma = "unroll"};
    } catch (const Declined&) {
        return std::nullopt;
    }
}

}  // namespace halation::inspect

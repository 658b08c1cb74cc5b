// Common subexpressions. Each node learns at which statements it is written, from the outermost expressions inwards.
// One that is worth a name is defined before the first statement that holds all its uses, and its own operands are
// then written only there.
#include <algorithm>

#include "inspect/readable/statements.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// The statements from the kernel's body down to one of them, each with the block that it is in.
using Place = std::vector<std::pair<Block*, std::size_t>>;

struct LaterFirst {
    bool operator()(Expr one, Expr other) const { return one->id > other->id; }
};
using Uses = std::map<Expr, std::vector<Place>, LaterFirst>;

void note_uses(Block& block, Place& place, Uses& uses) {
    for (std::size_t index = 0; index < block.size(); ++index) {
        Statement& statement = block[index];
        place.emplace_back(&block, index);
        // A pointer that is declared has a name already.
        const bool is_pointer = statement.kind == Statement::Kind::declare && statement.target->type.ends_with('*');
        for (const Expr value : is_pointer ? Exprs() : statement.operands()) {
            uses[value].push_back(place);
        }
        note_uses(statement.body, place, uses);
        note_uses(statement.otherwise, place, uses);
        place.pop_back();
    }
}

/// The last statement that is, holds or comes before both.
Place before_both(Place one, const Place& other) {
    std::size_t depth = 0;
    while (depth + 1 < std::min(one.size(), other.size()) && one[depth] == other[depth] &&
           one[depth + 1].first == other[depth + 1].first) {
        ++depth;
    }
    one.resize(depth + 1);
    one.back().second = std::min(one.back().second, other[depth].second);
    return one;
}

/// Whether nothing can be written from the first of two statements up to the second.
bool reads_the_same(const Place& first, const Place& second) {
    const auto& [block, index] = first.back();
    return block == second.back().first &&
           std::ranges::all_of(std::span(*block).subspan(index, second.back().second - index), &Statement::is_inert);
}

/// A name costs a line, and the reader must look it up. `x + 1` is not worth that, nor is `x + y * 4` twice.
bool is_worth_a_name(Expr value, std::size_t uses) {
    if (value->kind == Kind::unary && value->text == "-") {
        return false;
    }
    Expr uncast = value;
    while (uncast->kind == Kind::cast) {
        uncast = uncast->operands[0];
    }
    if (uncast->kind == Kind::integer || uncast->kind == Kind::constant) {
        return false;
    }
    const auto is_counter = [](Expr each) { return each->is_name() && each->has(trait::counter); };
    // Nor is `rows[y]`, or `start + y` in a loop over y, since `start` then gets a name. The same
    // holds for `start & 3`.
    if ((value->kind == Kind::element && value->depth == 1 && value->operands[0]->kind == Kind::variable) ||
        (value->is("+") && is_counter(value->operands[1]) && !value->operands[0]->has(trait::counter))) {
        return false;
    }
    constexpr std::size_t often = 4;
    if (value->is("&") && value->type == "int" && !value->has(trait::data) &&
        value->operands[1]->kind == Kind::integer) {
        return uses >= often;
    }
    const bool is_simple = value->depth == 1 && value->kind != Kind::call && value->kind != Kind::element;
    const bool names_several = std::ranges::count_if(value->operands, &Node::is_name) > 1;
    const bool is_short = value->depth == 2 && value->is_sum() && value->type == "int" && !value->has(trait::reads) &&
                          std::ranges::any_of(value->operands, &Node::is_name);
    return value->type.ends_with('*') ? uses > 1
           : is_simple                ? names_several && uses >= often
                                      : uses > (is_short ? 2 : 1);
}

/// The statement of the outermost of the loops just around a place that `value` does not depend on.
Place outside_loops(Expr value, Place place) {
    const Exprs parts = nodes_in(std::array{Statement{.kind = Statement::Kind::call, .values = {value}}});
    for (; place.size() > 1; place.pop_back()) {
        const auto& [block, index] = place[place.size() - 2];
        bool depends = (*block)[index].kind != Statement::Kind::loop;
        for_each_statement({&(*block)[index], 1}, [&](const Statement& inner) {
            depends = depends || (inner.declares() && std::ranges::count(parts, inner.target) != 0);
        });
        if (depends) {
            break;
        }
    }
    return place;
}

/// A work-item's coordinates are defined together, after its numbers.
Place with_coordinates(Expr value, Place place) {
    auto& [block, index] = place.back();
    const auto is_id = [](const Statement& each) { return each.declares() && each.target->has(trait::dimensions); };
    if (place.size() == 1 && value->type == "int" && value->has(trait::dimensions) &&
        !value->has(trait::data | trait::counter) && (value->is_sum() || value->is("*"))) {
        while (index > 0 && !is_id((*block)[index - 1])) {
            --index;
        }
    }
    return place;
}

/// Returns where the expression is written out.
std::vector<Place> define(Expr value, std::vector<Place> places, Block& body) {
    const auto define_at = [&](const Place& place) {
        Exprs& definitions = (*place.back().first)[place.back().second].definitions;
        definitions.insert(definitions.begin(), value);
        return std::vector<Place>{place};
    };
    if (value->kind == Kind::table) {
        return define_at({{&body, 0}});
    }
    if (value->operands.empty() || value->type.empty() || value->has(trait::effects)) {
        return places;
    }
    const bool is_worth = is_worth_a_name(value, places.size());
    if (!value->has(trait::pinned)) {
        Place first = places[0];
        for (const Place& place : places) {
            first = before_both(std::move(first), place);
        }
        // A driver lifts no call that has a branch out of a loop, as Halation's generators have done.
        if (const Place lifted = value->text == "stand_in" ? outside_loops(value, first) : first; lifted != first) {
            return define_at(lifted);
        }
        return is_worth ? define_at(with_coordinates(value, first)) : places;
    }
    if (!is_worth) {
        return places;
    }
    std::ranges::sort(places);
    std::vector<Place> written;
    for (auto same = places.begin(), end = same; same != places.end(); same = end) {
        end = std::find_if(same, places.end(), [&](const Place& later) { return !reads_the_same(*same, later); });
        written.push_back(end - same > 1 ? define_at(*same)[0] : *same);
    }
    return written;
}

}  // namespace

void share_expressions(Block& body) {
    Uses uses;
    Place place;
    note_uses(body, place, uses);
    // Operands come later in this order, so all their uses are known by their turn.
    for (auto& [value, places] : uses) {
        // What has its address taken must be written out, so only its operands are uses.
        const Exprs& operands =
            value->kind == Kind::unary && value->text == "&" ? value->operands[0]->operands : value->operands;
        for (const Place& written : define(value, std::move(places), body)) {
            for (const Expr operand : operands) {
                uses[operand].push_back(written);
            }
        }
    }
}

}  // namespace halation::inspect

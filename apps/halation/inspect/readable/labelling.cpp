// Says what each part of a body is for. Halide's own "// produce" comes before the code of all that a Func needs, so it
// is put back by what each statement stores.
#include <algorithm>
#include <set>
#include <utility>

#include "inspect/readable/naming.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// The Funcs that these statements store.
std::set<std::string> funcs_of(std::span<const Statement> statements) {
    std::set<std::string> funcs;
    for_each_statement(statements, [&](const Statement& statement) {
        Expr array = statement.location();
        while (array != nullptr && !array->operands.empty()) {
            array = array->operands[0];
        }
        if (array != nullptr) {
            // A private array may be a part of a Tuple, or only help to make a Func.
            const bool is_produced =
                !statement.producer.empty() && array->kind == Kind::variable && !array->type.starts_with("__");
            funcs.insert(is_produced ? statement.producer : array->text);
        }
    });
    return funcs;
}

void add_headings(Block& block) {
    std::string current;
    // The first of the statements that only prepare for the next store.
    std::size_t start = 0;
    for (std::size_t index = 0; index < block.size(); ++index) {
        Statement& statement = block[index];
        const std::set<std::string> funcs = funcs_of({&statement, 1});
        if (funcs.size() > 1) {
            add_headings(statement.body);
            add_headings(statement.otherwise);
            current.clear();
        } else if (funcs.size() == 1 && std::exchange(current, *funcs.begin()) != *funcs.begin()) {
            block[start].heading = "produce " + shorter(current, current.ends_with("_0"));
        }
        const bool is_set_up = statement.kind == Statement::Kind::declare && statement.text.empty() &&
                               (statement.target->has(trait::dimensions) || statement.target->type.ends_with('*'));
        start = !funcs.empty() || statement.kind == Statement::Kind::call || is_set_up ? index + 1 : start;
    }
}

/// The arrays that serve one Func are declared together.
void gather_arrays(Block& block) {
    auto after_arrays = block.end();
    for (auto statement = block.begin(); statement != block.end(); ++statement) {
        gather_arrays(statement->body);
        gather_arrays(statement->otherwise);
        after_arrays = statement->heading.empty() ? after_arrays : block.end();
        if (statement->kind == Statement::Kind::declare && !statement->text.empty()) {
            after_arrays = after_arrays == block.end() ? statement : after_arrays;
            std::rotate(after_arrays++, statement, statement + 1);
        }
    }
}

/// How many clamps, choices and tests keep its addresses within an image.
std::size_t checks_in(std::span<const Statement> statements) {
    return std::ranges::count_if(nodes_in(statements), [](Expr node) {
        const bool checks =
            node->kind == Kind::choice || node->type == "bool" ||
            (node->kind == Kind::call && (node->text == "min" || node->text == "max" || node->text == "stand_in"));
        return checks && !node->has(trait::data) && node->has(trait::counter | trait::thread | trait::group);
    });
}

bool compares_position(Expr test) {
    if (test->is("&&") || test->is("||")) {
        return std::ranges::any_of(test->operands, compares_position);
    }
    return (test->is("<") || test->is("<=")) && !test->has(trait::data) &&
           test->has(trait::counter | trait::thread | trait::group);
}

/// Halide copies a body to leave the checks out of one copy. Around a GPU's loop it puts that copy first in an `if`.
/// Any other loop it splits into two or three, with the same variable.
void mark_interiors(Block& block) {
    for (std::size_t first = 0, end = 0; first < block.size(); first = end) {
        const auto is_copy = [&](const Statement& other) {
            return other.kind == Statement::Kind::loop && block[first].kind == other.kind &&
                   !other.target->text.empty() && shorter(other.target->text) == shorter(block[first].target->text) &&
                   !funcs_of(other.body).empty() && funcs_of(other.body) == funcs_of(block[first].body) &&
                   std::ranges::any_of(other.values, [](Expr bound) { return bound->kind != Kind::integer; });
        };
        end = first + 1;
        while (is_copy(block[first]) && end < block.size() && is_copy(block[end])) {
            ++end;
        }
        const std::span copies = std::span(block).subspan(first, end - first);
        const auto checks = [](const Statement& copy) { return checks_in(copy.body); };
        Statement& plainest = *std::ranges::min_element(copies, {}, checks);
        Statement& interior = copies.size() == 3 ? copies[1] : plainest;
        if (copies.size() <= 3 && checks(plainest) < checks(*std::ranges::max_element(copies, {}, checks))) {
            for (Statement& copy : copies) {
                copy.remark = &copy == &interior ? "interior" : "edge";
            }
        }
    }
    for (Statement& statement : block) {
        if (statement.kind == Statement::Kind::branch && compares_position(statement.values[0]) &&
            !funcs_of(statement.body).empty() && funcs_of(statement.body) == funcs_of(statement.otherwise) &&
            checks_in(statement.body) <= checks_in(statement.otherwise) &&
            (statement.otherwise.size() > 1 || statement.otherwise[0].otherwise.empty() ||
             compares_position(statement.otherwise[0].values[0]))) {
            statement.remark = "interior";
        }
        mark_interiors(statement.body);
        mark_interiors(statement.otherwise);
    }
}

}  // namespace

void label_parts(Block& body) {
    if (funcs_of(body).size() > 1) {
        add_headings(body);
    }
    gather_arrays(body);
    mark_interiors(body);
}

}  // namespace halation::inspect
